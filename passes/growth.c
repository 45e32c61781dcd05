#include "passes/growth.h"

/* A rewrite that adds no more than a few nodes take is never refused for the sake of the budget. */
enum { BYTES_PER_NODE = 64, FREE_BYTES = 256, ALLOWANCES_PER_MODEL = 4 };

static int64_t saturated_sum(int64_t total, int64_t bytes, int64_t times)
{
    return checked_mul(bytes, times, &bytes) && checked_add(total, bytes, &total) ? total : INT64_MAX;
}

void demand_add(Demand *demand, int64_t bytes, int64_t times)
{
    if (bytes <= 0) return;
    int64_t *total = &demand->bytes[64 - __builtin_clzll((uint64_t)bytes)];
    *total = saturated_sum(*total, bytes, times);
}

int64_t demand_cutoff(const Demand *demand, int64_t budget)
{
    for (size_t bits = 1; bits < COUNT(demand->bytes); bits++) {
        if (demand->bytes[bits] > budget) return ((int64_t)1 << (bits - 1)) - 1;
        budget -= demand->bytes[bits];
    }
    return INT64_MAX;
}

int64_t held_bytes(const Tensor *value)
{
    int64_t count = value->rescaling ? value->count : value->stored;
    if (value->dtype != DT_STRING) return count * (int64_t)dtype_size(value->dtype);
    int64_t bytes = 0;
    for (int64_t i = 0; i < count; i++) {
        Str string;
        tensor_read(value, i, 1, &string);
        bytes += 2 + (int64_t)string.size;
    }
    return bytes;
}

/* A constant counts alike however it is stored, since writing and reading it may change that. */
int64_t graph_bytes(const Graph *graph)
{
    int64_t bytes = (int64_t)graph->node_count * BYTES_PER_NODE;
    FOR_EACH_NODE(node, graph) {
        const Tensor *value = node_const_value(node);
        if (value && !tensor_is_uniform(value)) bytes = saturated_sum(bytes, held_bytes(value), 1);
    }
    return bytes;
}

int64_t growth_allowance(const PassCtx *ctx, const Demand *demand)
{
    int64_t most = ctx->options->max_const_bytes;
    int64_t share = saturated_sum(0, most, ALLOWANCES_PER_MODEL) / (1 + (int64_t)ctx->model->functions.count);
    if (demand_cutoff(demand, share) >= most) return most;
    int64_t cutoff = demand_cutoff(demand, saturated_sum(share, graph_bytes(ctx->graph), 1));
    return min_i64(most, max_i64(cutoff, FREE_BYTES));
}

int64_t copy_allowance(const PassCtx *ctx)
{
    Demand demand = {0};
    FOR_EACH_NODE(node, ctx->graph) {
        const Tensor *value = port_value(port_of(node, 0));
        if (!value || tensor_bytes(value) > ctx->options->max_const_bytes) continue;
        int64_t copies = tensor_is_uniform(value) ? 0 : -1; /* the last user can have the original */
        FOR_EACH_USE(use, node) copies += use->port == 0;
        if (copies > 0) demand_add(&demand, tensor_bytes(value), copies);
    }
    return growth_allowance(ctx, &demand);
}
