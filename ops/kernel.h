/* What a kernel works with. The op's shape function has already accepted the inputs, with all their values
 * known, so a kernel repeats none of its checks. A kernel gives ST_INVALID where TensorFlow fails and
 * ST_DECLINED for what it does not implement. It never guesses. */
#ifndef GRAPHOPT_OPS_KERNEL_H
#define GRAPHOPT_OPS_KERNEL_H

#include "base/checked.h"
#include "graph/ir/node_traits.h"
#include "ops/work.h"

/* What an evaluation may still use. Running out declines it. */
typedef struct Budget {
    int64_t bytes;
    int64_t work; /* roughly, elements touched or multiplications */
    bool is_exceeded;
} Budget;

static inline Status budget_exceeded(Budget *budget, const char *message, Error *err)
{
    budget->is_exceeded = true;
    return fail(err, ST_DECLINED, "%s", message);
}

struct EvalCtx {
    const Node *node;        /* for attributes alone */
    const Tensor *const *in; /* dense and aligned, so `data` can be indexed; but for a gather's table */
    const Fact *inferred;    /* the type and shape of each output, from the shape function */
    const Tensor **out;      /* may share the elements of an input */
    int input_count, output_count;
    bool approximate; /* preset from the traits and types; a kernel may correct it for the case at hand */
    Budget *budget;
    Arena *arena; /* for outputs and working memory alike */
    Error *err;
};

/* Makes output `port` with the inferred type and shape. `*elements` is not cleared. */
Status eval_output(EvalCtx *c, int port, void **elements);

/* The same where the shape depends on the data. */
Status eval_output_shaped(EvalCtx *c, int port, Shape shape, void **elements);

/* Zeroed working memory, charged to the budget. */
Status eval_scratch(EvalCtx *c, int64_t count, size_t size, void **memory);

/* Charges count * cost_each, for work beyond reading each input and writing each output once. */
Status eval_charge(EvalCtx *c, int64_t count, int64_t cost_each);

/* ST_DECLINED, naming the type. */
Status eval_unsupported_type(EvalCtx *c, DType type);

/* The kernel of every op that gives input 0's elements in the inferred shape. */
Status eval_same_elements(EvalCtx *c);

/* Shape functions that many groups share. */
Status shape_like_first_input(ShapeCtx *c); /* output 0 has input 0's shape */
Status shape_pass_through(ShapeCtx *c);     /* output 0 is input 0, with all that is known of it */
Status shape_all_scalars(ShapeCtx *c);

/* A row. After the kernel come any other facts, by name: `.family = FAMILY_POOLING`. */
#define ROW(code, effect, traits, shape, ...) \
    { \
        code, effect, traits, shape, .eval = __VA_ARGS__ \
    }
#define PURE(code, ...) ROW(code, EFFECT_PURE, __VA_ARGS__)

/* The rows of one file. */
typedef struct OpGroup {
    const char *name;
    const OpDef *rows;
    size_t count;
} OpGroup;

#endif
