/* Runs two graphs on the same feeds, and compares their outputs and what they write to variables. */
#ifndef GRAPHOPT_EVAL_COMPARE_H
#define GRAPHOPT_EVAL_COMPARE_H

#include "eval/difference.h"
#include "eval/interpreter.h"

/* One use of a graph from a fresh state. The ports are of one graph; in another they go by name. */
typedef struct Scenario {
    const Feed *feeds;
    size_t feed_count;
    NodeList initializers; /* run first, one at a time, with the same feeds */
    PortList outputs;      /* a control port is a target */
    uint64_t seed;         /* of the values that variables start with */
    uint64_t shuffle;      /* as for a session */
    int64_t step_limit;
    Budget budget;
    Storage storage;
    Map *variables; /* if set, keeps the values that variables start with from play to play */
} Scenario;

/* Where the variables of a graph get their values. */
typedef enum Start { START_SEEDED, START_FROM_LOADERS, START_SAVED_BY_NAME } Start;

/* A graph, and what it needs besides a scenario. Only the graph must be set. */
typedef struct Subject {
    Graph *graph;
    FeedList feeds;   /* of its own ports */
    NodeList loaders; /* run before the initializers, and found by name like them */
    Start start;      /* unless it is seeded, writes to variables are not compared */
    Map renamed;      /* see subject_rename */
} Subject;

/* Has `own` stand for a port of the scenario, whatever their names. */
void subject_rename(Subject *subject, Port port, Port own, Arena *arena);

/* False if the subject has nothing that stands for this port of a scenario. */
bool subject_find(const Subject *subject, Port port, Port *own);

typedef struct Hooks {
    Observer observer;
    Interceptor interceptor;
} Hooks;

typedef struct Outcome {
    const Tensor **values; /* one for each output; NULL for a target and for a dead tensor */
    NamedValues variables; /* those that were written */
    const Node *culprit;   /* after a failure, if a node is to blame */
    int64_t steps, work;
    struct Transcript *transcript; /* if one was written; see eval/transcript.h */
} Outcome;

/* ST_DIFFERENT if the graph lacks an output or an initializer. A feed that it lacks is left out. */
Status scenario_play(const Scenario *scenario, const Subject *subject, Hooks hooks, Outcome *outcome,
                     Arena *arena, Error *err);

/* ST_DIFFERENT, with the first disagreement as the message. An output that was dead in the reference may be
 * anything. `differences` has room for each output, and `*differing` is set if one of them is at fault. */
Status outcome_compare(const Scenario *scenario, const Outcome *expected, const Outcome *found,
                       double tolerance, Difference *differences, Port *differing, Arena *arena, Error *err);

#endif
