/* Runs a whole graph on the CPU, as TensorFlow's executor would. */
#ifndef GRAPHOPT_EVAL_INTERPRETER_H
#define GRAPHOPT_EVAL_INTERPRETER_H

#include "ops/kernel.h"

/* Feeding a control port, with no value, stands for that node having run and been live. */
typedef struct Feed {
    Port port;
    const Tensor *value;
} Feed;

/* Sees each live tensor of the graph, though not of the functions that it calls, in order of execution. */
typedef struct Observer {
    void (*see)(void *context, Port port, const Tensor *value);
    void *context;
} Observer;

typedef struct RunRequest {
    const Feed *feeds;
    size_t feed_count;
    const Port *fetches; /* a control port is a target */
    size_t fetch_count;
    int64_t step_limit;       /* node executions */
    Budget budget;            /* `bytes` bounds what is held at one time, `work` the whole run */
    Observer observer;        /* optional */
    bool allows_dead_fetches; /* each gives NULL, where TensorFlow would fail */
} RunRequest;

typedef struct RunResult {
    const Tensor **values; /* one for each fetch; NULL for a target */
    bool approximate;      /* a kernel that is not bit-exact took part */
    const Node *culprit;   /* after a failure, the node that the message names, or NULL */
} RunResult;

/* One run from a fresh state, with the results in `arena`. Its cost depends on the ancestors of the fetches,
 * not on the size of the graph. ST_INVALID where TensorFlow would fail; ST_DECLINED for an op that cannot be
 * evaluated, or past a limit. */
Status interpret(Graph *graph, const RunRequest *request, RunResult *result, Arena *arena, Error *err);

/* State that lasts from one run to the next: variables, tables and the positions of random ops. */
typedef struct Session Session;

typedef struct SessionOptions {
    /* If set, gives a variable the value that it starts with, or NULL for none. */
    const Tensor *(*initial_value)(void *context, const Node *variable, Str name, Arena *arena);
    void *context;
    /* Every execution of every unseeded random op draws the same numbers, so that two graphs agree however
     * their nodes are named and however often they are copied. Otherwise its name seeds it. */
    bool repeat_draws;
    /* If not 0, seeds a random choice among the nodes that are ready, which brings races to light. */
    uint64_t shuffle;
} SessionOptions;

Session *session_new(SessionOptions options);
void session_free(Session *session);

/* Like interpret, but on the session's state. */
Status session_run(Session *session, Graph *graph, const RunRequest *request, RunResult *result, Arena *arena,
                   Error *err);

typedef struct NamedValue {
    Str name;
    const Tensor *value;
} NamedValue;

typedef VEC(NamedValue) NamedValues;

/* Copies of the variables that a run has assigned to, in the order of their first assignments. */
NamedValues session_written_variables(const Session *session, Arena *arena);

#endif
