/* Choosing between two tensors, element by element. */
#include "ops/math/elementwise.h"
#include "ops/math/entrywise.h"
#include "ops/walk.h"

/* With a known condition, the result is known where the chosen operand is. */
static void follow_condition(ShapeCtx *c)
{
    const Tensor *condition = c->in[0]->value;
    Fact *out = &c->out[0];
    if (!condition) return;
    if (tensor_is_uniform(condition)) {
        const Fact *chosen = c->in[tensor_int(condition, 0) ? 1 : 2];
        if (shape_same(chosen->shape, out->shape)) {
            out->value = chosen->value;
            out->elements = chosen->elements;
            return;
        }
    }
    int64_t count = shape_count(out->shape);
    Element *entries = condition->count == count ? track_output(c, 0) : NULL;
    for (int64_t i = 0; entries && i < count; i++)
        entries[i] = operand_entry(c->in[tensor_int(condition, i) ? 1 : 2], i, count);
}

/* The condition is a scalar, a vector that picks rows, or shaped like the operands. */
static Status shape_of_select(ShapeCtx *c)
{
    Shape condition = c->in[0]->shape, *shape = &c->out[0].shape;
    *shape = c->in[1]->shape;
    TRY(merge_shape(c, shape, c->in[2]->shape));
    if (condition.rank == 1 && shape->rank > 0) {
        Dim rows = shape->dims[0];
        TRY(merge_dim(c, &rows, condition.dims[0]));
        *shape = shape_with_dim(c->arena, *shape, 0, rows);
    } else if (condition.rank > 1 || shape->rank == 0) {
        TRY(merge_shape(c, shape, condition));
    }
    follow_condition(c);
    return ST_OK;
}

static Status shape_of_select_v2(ShapeCtx *c)
{
    TRY(shape_broadcast_inputs(c));
    follow_condition(c);
    return ST_OK;
}

static Status eval_select(EvalCtx *c)
{
    void *out;
    TRY(eval_output(c, 0, &out));
    Shape shape = c->out[0]->shape;
    View views[3];
    for (int i = 0; i < 3; i++) views[i] = view_broadcast(c->in[i]->shape, shape.rank);
    if (node_is(c->node, OP_Select)) views[0] = view_dense(c->in[0]->shape);

    size_t size = dtype_size(c->out[0]->dtype);
    for (Walk w = walk_over(shape, views, 3); walk_next(&w); out = element_at(out, w.length, size)) {
        const uint8_t *condition = (const uint8_t *)c->in[0]->data + w.at[0];
        for (int64_t first = 0, end = 0; first < w.length; first = end) {
            uint8_t holds = condition[first * w.step[0]];
            while (end < w.length && condition[end * w.step[0]] == holds) end++;
            int chosen = holds ? 1 : 2;
            const void *from =
                const_element_at(c->in[chosen]->data, w.at[chosen] + first * w.step[chosen], size);
            copy_run(element_at(out, first, size), 1, from, w.step[chosen], end - first, size);
        }
    }
    return ST_OK;
}

static const OpDef rows[] = {
    PURE(OP_Select, TRAIT_EXACT | TRAIT_XLA_AGREES, shape_of_select, eval_select, .moves = ALL_BUT_FIRST,
         .operations = one_for_each_result),
    PURE(OP_SelectV2, TRAIT_EXACT | TRAIT_ELEMENTWISE | TRAIT_BROADCASTS | TRAIT_TOTAL | TRAIT_XLA_AGREES,
         shape_of_select_v2, eval_select, .moves = ALL_BUT_FIRST),
};

const OpGroup select_group = {"Selection", rows, COUNT(rows)};
