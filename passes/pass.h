/* What a pass is, and what it works with. */
#ifndef GRAPHOPT_PASSES_PASS_H
#define GRAPHOPT_PASSES_PASS_H

#include "base/checked.h"
#include "graph/calls/duties.h"
#include "graph/edit/builder.h"
#include "graph/ir/model.h"

typedef struct PassOptions {
    int level;                   /* 1: every bit is kept. 2: folding may move rounding. 3: so may anything. */
    int64_t max_const_bytes;     /* how much one fold may add to the file */
    int64_t max_loop_steps;      /* constant-fold: node executions for one constant loop */
    bool fold_quantized;         /* constant-fold, fold-weights: go through Dequantize and fake-quant nodes */
    bool keep_xla_functions;     /* inline: respect _noinline beside _XlaMustCompile too */
    int64_t max_inlined_nodes;   /* inline: the size of the model up to which shared functions are copied */
    int64_t max_unrolled_trips;  /* unroll */
    const struct Target *target; /* the reader of the result; NULL for TensorFlow */
    const struct RuleSet *user_rules; /* those of --rules, or NULL */
} PassOptions;

#define DEFAULT_PASS_OPTIONS \
    ((PassOptions){.level = 2, \
                   .max_const_bytes = 64 << 10, \
                   .max_loop_steps = 100000, \
                   .max_inlined_nodes = 2000000, \
                   .max_unrolled_trips = 64})

/* The last library_survey of a pipeline, and the state of the model after it. */
typedef struct LastSurvey {
    uint64_t version;
    int64_t rewrites;
    FunctionList order;
} LastSurvey;

typedef struct PassCtx {
    Model *model;
    Graph *graph;
    Rewriter *rw;
    const PassOptions *options;
    Arena *arena;   /* the model's, for what goes into the graph */
    Arena *scratch; /* emptied after the pass */
    Journal *journal;
    LastSurvey *survey;
    Error *err;
    unsigned avoids;             /* the duties that the pass does not keep */
    bool serves_target;          /* the pass runs only because the target lists it */
    struct Estimator *estimator; /* made when first needed; see eval/cost.h */
} PassCtx;

/* A pass starts with the flow up to date. A pass that finds nothing to do must edit nothing. */
typedef struct Pass {
    const char *name;
    const char *help;
    int level;        /* the lowest -O level whose default pipeline has it; 0 if it runs only when asked */
    bool needs_facts; /* they are inferred anew at most once a round, and are fresh in the last round */
    bool whole_model; /* runs once a round with the top-level graph, not once for each graph */
    bool only_prunes; /* so it can add no fault and needs no flow, and both analyses can wait for less work */
    bool comes_last;  /* hinders other passes, so it runs only in a round in which they changed nothing */
    bool bends_extremes; /* at any level, it may change what becomes of NaN, an infinity or a denormal */
    unsigned keeps;      /* the duties that it keeps; it may edit no graph that has another */
    /* If set, the pass is skipped on a graph in which no op satisfies it; see graph_has_op. */
    bool (*needs_op)(const Node *node);
    Status (*run)(PassCtx *ctx);
    /* For a pass that serves one reader: by node id, why that would refuse a node, or NULL. The facts are
     * current. */
    const char **(*objections)(Graph *graph, Arena *arena);
    const struct Pass *twin; /* does the same to functions; choosing or skipping this pass does so to both */
} Pass;

/* A local rewrite. It must make the graph simpler, so that rules cannot cycle. */
typedef struct Rule {
    OpCode op;                               /* OP_UNKNOWN tries it on every node */
    const char *name;                        /* keys the report's counts */
    bool (*apply)(PassCtx *ctx, Node *node); /* true if it edited; the driver commits */
} Rule;

/* Tries the rules on every node that is well typed and not fed, inputs first, and again on the
 * neighbours of each edit. */
Status apply_rules(PassCtx *ctx, const Rule *rules, size_t count);

/* The same, on the nodes that `accepts`. */
Status apply_rules_where(PassCtx *ctx, const Rule *rules, size_t count, bool (*accepts)(const Node *node));

/* A context for another graph of the model, with its flow up to date, for a pass that edits several. */
PassCtx pass_ctx_for(const PassCtx *ctx, Graph *graph);
PassCtx pass_ctx_without_flow(const PassCtx *ctx, Graph *graph);

/* library_survey, unless nothing was edited since the last. */
FunctionList pass_survey(const PassCtx *ctx);

/* Says why the pass leaves a node alone. */
#define pass_remark(ctx, node, ...) journal_remark((ctx)->journal, node, __VA_ARGS__)

#endif
