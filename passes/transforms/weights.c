/* round_weights and quantize_weights, which trade precision for a smaller download. They reach into
 * functions, where a frozen loop has its weights. */
#include <math.h>

#include "passes/transforms/steps.h"

enum { LEAST_ROUNDED_ELEMENTS = 16, DEFAULT_STEPS = 256, DEFAULT_QUANTIZED_ELEMENTS = 1024 };

typedef struct Weights {
    const Tensor *tensor;
    const float *values;
    float least, most;
} Weights;

/* False unless the node is a float32 constant that has a finite range, and spells out every element. */
static bool read_weights(const Node *node, int64_t least_count, Arena *arena, Weights *weights)
{
    const Tensor *tensor = node_const_value(node);
    if (!tensor || tensor->dtype != DT_F32 || tensor->count < max_i64(least_count, 1) ||
        tensor->stored < tensor->count / 4)
        return false;
    *weights = (Weights){tensor, tensor_dense(arena, tensor)->data, INFINITY, -INFINITY};
    for (int64_t i = 0; i < tensor->count; i++) {
        float value = weights->values[i];
        if (isnan(value)) return false;
        if (value < weights->least) weights->least = value;
        if (value > weights->most) weights->most = value;
    }
    return isfinite(weights->most - weights->least);
}

static void round_one(TransformCtx *c, Node *node, const Weights *weights, int64_t steps)
{
    float width = (weights->most - weights->least) / (float)steps;
    if (!isnormal(width)) return;
    float *rounded = arena_alloc_raw(c->arena, (size_t)weights->tensor->count, sizeof(float));
    for (int64_t i = 0; i < weights->tensor->count; i++)
        rounded[i] = weights->least + width * (floorf((weights->values[i] - weights->least) / width) + 0.5F);
    rewrite_set_attr(
        c->rw, node,
        attr_of_tensor(c->arena, "value", tensor_wrap(c->arena, DT_F32, weights->tensor->shape, rounded)));
    rewrite_commit(c->rw, "round", node);
}

/* As Dequantize reads it in MIN_FIRST mode, where zero is exact. */
static void quantize_one(TransformCtx *c, Node *node, const Weights *weights, int64_t steps)
{
    double least = fminf(weights->least, 0), most = fmaxf(weights->most, 0);
    if (!isnormal((float)((most - least) / (double)steps))) return;
    double scale = (double)steps / (most - least), origin = round(least * scale);
    uint8_t *levels = arena_alloc_raw(c->arena, (size_t)weights->tensor->count, 1);
    for (int64_t i = 0; i < weights->tensor->count; i++)
        levels[i] = (uint8_t)fmin(fmax(round(weights->values[i] * scale) - origin, 0), (double)steps);
    Port quantized = build_const(c->rw, node, "quantized_const",
                                 tensor_wrap(c->arena, DT_QU8, weights->tensor->shape, levels));
    Port low =
        build_const(c->rw, node, "quantized_min", tensor_of_doubles(c->arena, DT_F32, SHAPE_SCALAR, &least));
    Port high =
        build_const(c->rw, node, "quantized_max", tensor_of_doubles(c->arena, DT_F32, SHAPE_SCALAR, &most));
    rewrite_overwrite(c->rw, node,
                      (NodeSpec){OP_Dequantize, PORTS(quantized, low, high),
                                 ATTRS(attr_of_string(c->arena, "mode", STR("MIN_FIRST")))});
    rewrite_commit(c->rw, "quantize", node);
}

static Status edit_weights(TransformCtx *c, int64_t least_count, int64_t steps,
                           void (*edit)(TransformCtx *, Node *, const Weights *, int64_t))
{
    Arena dense = {0};
    GraphList graphs = graphs_of(c->job->model, c->scratch);
    for (size_t i = 0; i < graphs.count && c->rw->status == ST_OK; i++) {
        Graph *graph = c->rw->graph = graphs.items[i];
        flow_update(graph);
        FOR_EACH_NODE(node, graph) {
            Weights weights;
            if (!(node->flags & NODE_NEW) && read_weights(node, least_count, &dense, &weights))
                edit(c, node, &weights, steps);
            arena_reset(&dense);
        }
        rewrite_finish(graph);
    }
    arena_free(&dense);
    return ST_OK;
}

Status round_weights(TransformCtx *c)
{
    int64_t steps = DEFAULT_STEPS;
    TRY(step_count(c->step, "num_steps", &steps, c->err));
    if (!steps) return fail(c->err, ST_USAGE, "num_steps must be at least 1");
    return edit_weights(c, LEAST_ROUNDED_ELEMENTS, steps, round_one);
}

Status quantize_weights(TransformCtx *c)
{
    int64_t least_count = DEFAULT_QUANTIZED_ELEMENTS;
    TRY(step_count(c->step, "minimum_size", &least_count, c->err));
    return edit_weights(c, least_count, UINT8_MAX, quantize_one);
}
