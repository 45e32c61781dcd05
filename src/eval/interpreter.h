/* Runs a whole graph on the CPU, as TensorFlow's executor would. */
#ifndef GRAPHOPT_EVAL_INTERPRETER_H
#define GRAPHOPT_EVAL_INTERPRETER_H

#include "ops/kernel.h"

typedef struct Feed {
    Port port;
    const Tensor *value;
} Feed;

typedef struct RunRequest {
    const Feed *feeds;
    size_t feed_count;
    const Port *fetches; /* a control port is a target */
    size_t fetch_count;
    int64_t step_limit; /* node executions */
    Budget budget;      /* `bytes` bounds what is held at one time, `work` the whole run */
} RunRequest;

typedef struct RunResult {
    const Tensor **values; /* one for each fetch; NULL for a target */
    bool approximate;      /* a kernel that is not bit-exact took part */
} RunResult;

/* One run from a fresh state, with the results in `arena`. Its cost depends on the ancestors of the fetches,
 * not on the size of the graph. ST_INVALID where TensorFlow would fail; ST_DECLINED for an op that cannot be
 * evaluated, or past a limit. */
Status interpret(Graph *graph, const RunRequest *request, RunResult *result, Arena *arena, Error *err);

#endif
