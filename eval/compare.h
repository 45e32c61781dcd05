/* Runs two graphs on the same feeds, and compares their outputs and what they write to variables. */
#ifndef GRAPHOPT_EVAL_COMPARE_H
#define GRAPHOPT_EVAL_COMPARE_H

#include "eval/difference.h"
#include "eval/interpreter.h"

/* One use of a graph from a fresh state. The ports are the reference's; in another graph they go by name. */
typedef struct Scenario {
    const Feed *feeds;
    size_t feed_count;
    NodeList initializers; /* run first, one at a time, with the same feeds */
    PortList outputs;      /* a control port is a target */
    uint64_t seed;         /* of the values that variables start with */
    uint64_t shuffle;      /* as for a session */
    int64_t step_limit;
    Budget budget;
} Scenario;

typedef struct Outcome {
    const Tensor **values; /* one for each output; NULL for a target and for a dead tensor */
    NamedValues variables; /* those that were written */
    const Node *culprit;   /* after a failure, if a node is to blame */
} Outcome;

/* ST_DIFFERENT if the graph lacks an output or an initializer. A feed that it lacks is left out. */
Status scenario_play(const Scenario *scenario, Graph *graph, Observer observer, Outcome *outcome,
                     Arena *arena, Error *err);

/* ST_DIFFERENT, with the first disagreement as the message. An output that was dead in the reference may be
 * anything. `differences` has room for each output, and `*differing` is set if one of them is at fault. */
Status outcome_compare(const Scenario *scenario, const Outcome *expected, const Outcome *found,
                       double tolerance, Difference *differences, Port *differing, Arena *arena, Error *err);

/* The earliest node of `candidate` that differs from its namesake in `reference` and that leads to `output`
 * by way of no node that agrees. NULL if none is found. */
const Node *first_divergence(const Scenario *scenario, Graph *reference, Graph *candidate, Port output,
                             double tolerance, Arena *arena);

#endif
