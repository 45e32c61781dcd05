/* Runs a whole graph on the CPU, as TensorFlow's executor would. */
#ifndef GRAPHOPT_EVAL_INTERPRETER_H
#define GRAPHOPT_EVAL_INTERPRETER_H

#include "ops/kernel.h"

/* Feeding a control port, with no value, stands for that node having run and been live. */
typedef struct Feed {
    Port port;
    const Tensor *value;
} Feed;

typedef VEC(Feed) FeedList;

/* Sees each live tensor of the graph, though not of the functions that it calls, in order of execution. */
typedef struct Observer {
    void (*see)(void *context, Port port, const Tensor *value);
    void *context;
} Observer;

/* One execution of a node that is neither a call nor control flow. */
typedef struct Execution {
    const Node *node;
    const Tensor *const *in; /* NULL for a handle or a list */
    const Tensor **out;      /* likewise, and after a failure */
    int input_count, output_count;
    Status status;
    bool is_loading; /* the run only makes the model ready */
    Arena *arena;    /* lasts until the outputs are taken over */
    Error *err;
} Execution;

/* Is shown the executions that fail within the limits, and those of the nodes that it wants, in functions
 * too. It may put other outputs in their place, and gives the status that then holds. */
typedef struct Interceptor {
    bool (*wants)(void *context, const Node *node);
    Status (*revise)(void *context, Execution *execution);
    void *context;
} Interceptor;

typedef struct RunRequest {
    const Feed *feeds;
    size_t feed_count;
    const Port *fetches; /* a control port is a target */
    size_t fetch_count;
    int64_t step_limit;       /* node executions */
    Budget budget;            /* `bytes` bounds what is held at one time, `work` the whole run */
    Observer observer;        /* optional */
    Interceptor interceptor;  /* optional */
    bool is_loading;          /* it makes the model ready, so its writes are not listed */
    bool allows_dead_fetches; /* each gives NULL, where TensorFlow would fail */
} RunRequest;

typedef struct RunResult {
    const Tensor **values; /* one for each fetch; NULL for a target */
    bool approximate;      /* a kernel that is not bit-exact took part */
    const Node *culprit;   /* after a failure, the node that the message names, or NULL */
    int64_t steps, work;   /* what the run used, whether or not it succeeded */
} RunResult;

/* One run from a fresh state, with the results in `arena`. Its cost depends on the ancestors of the fetches,
 * not on the size of the graph. ST_INVALID where TensorFlow would fail; ST_DECLINED for an op that cannot be
 * evaluated, or past a limit. */
Status interpret(Graph *graph, const RunRequest *request, RunResult *result, Arena *arena, Error *err);

/* State that lasts from one run to the next: variables, tables and the positions of random ops. */
typedef struct Session Session;

/* All that a model may read. It names a key or an asset, but never chooses a file. Each function is optional,
 * and what it gives lasts as long as the session. */
typedef struct Storage {
    Status (*read_saved)(void *context, Str key, Str slice, const Tensor **tensor, Error *err);
    Status (*read_asset)(void *context, Str path, Str *bytes, Error *err);
    void *context;
} Storage;

typedef struct SessionOptions {
    /* If set, gives a variable the value that it starts with, which outlasts the session; or NULL. */
    const Tensor *(*initial_value)(void *context, const Node *variable, Str name);
    void *context;
    /* Every execution of every unseeded random op draws the same numbers, so that two graphs agree however
     * their nodes are named and however often they are copied. Otherwise its name seeds it. */
    bool repeat_draws;
    /* If not 0, seeds a random choice among the nodes that are ready, which brings races to light. */
    uint64_t shuffle;
    Storage storage;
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
