/* Elementwise work between two views, or between two transposes that cancel, can be done on the tensor as it
 * was before the first one. Each element meets the same operands, so the result is exact. */
#include "passes/arithmetic/rules.h"
#include "passes/targets/target.h"

enum { MAX_REGION = 16, MAX_OPERANDS = 2 };

/* The elementwise nodes that feed `last`, each after its inputs. */
typedef struct Region {
    Node *last;
    bool is_transposed;
    Node *members[MAX_REGION];
    int count, visits;
    Node *entry;   /* one of the views or transposes that lead in; they all start from one shape */
    bool has_rows; /* some operand is a vector along the last axis */
} Region;

static int member_index(const Region *region, const Node *node)
{
    for (int i = 0; i < region->count; i++)
        if (region->members[i] == node) return i;
    return -1;
}

static bool is_member_op(const Region *region, const Node *node)
{
    if (node_has_controls(node) || node_is_named(node) || node->output_count != 1) return false;
    if (node_is(node, OP_BiasAdd)) return !node_has_channels_first(node);
    /* A kernel may treat the tail of a buffer differently, and a transpose moves it. */
    if (region->is_transposed && node_depends_on_position(node)) return false;
    return node_has_trait(node, TRAIT_ELEMENTWISE) &&
           (node->data_count == 1 ||
            (node->data_count == MAX_OPERANDS && node_has_trait(node, TRAIT_BROADCASTS)));
}

static bool is_entry(const Region *region, Node *node)
{
    if (region->is_transposed) return node_is(node, OP_Transpose) && transposes_cancel(node, region->last);
    if (!node_is_view(node)) return false;
    return !region->entry || region->entry == node ||
           shape_same(input_shape(node, 0), input_shape(region->entry, 0));
}

/* Scalars and rows reach the region as they are. */
static bool is_side_operand(Port port)
{
    int rank = port_fact(port)->shape.rank;
    return rank == 0 || rank == 1;
}

/* NOLINTNEXTLINE(misc-no-recursion): at most MAX_REGION deep */
static bool collect(Region *region, Port port)
{
    if (is_side_operand(port)) {
        region->has_rows |= port_fact(port)->shape.rank == 1;
        return true;
    }
    Node *node = computed_by(port);
    if (!node || !shape_same(output_shape(node), input_shape(region->last, 0))) return false;
    if (member_index(region, node) >= 0) return true;
    if (is_entry(region, node)) {
        region->entry = node;
        return true;
    }
    if (!is_member_op(region, node) || region->visits++ == MAX_REGION) return false;
    FOR_EACH_DATA_INPUT(edge, node)
        if (!collect(region, edge_source(edge))) return false;
    region->members[region->count++] = node;
    return true;
}

static bool is_used_only_within(const Region *region, const Node *node)
{
    if (node_is_named(node) || node->use_count > MAX_OPERANDS * MAX_REGION) return false;
    FOR_EACH_USE(use, node) {
        bool is_exit = use->user == region->last && edge_index(use) == 0;
        if (!is_exit && member_index(region, use->user) < 0) return false;
    }
    return true;
}

static bool find_region(Region *region)
{
    if (!collect(region, node_input(region->last, 0)) || !region->count || !region->entry) return false;
    for (int i = 0; i < region->count; i++)
        if (!is_used_only_within(region, region->members[i])) return false;
    if (!region->has_rows) return true;
    Shape before = input_shape(region->entry, 0);
    return !region->is_transposed && before.rank >= 2 &&
           dim_same(shape_dim(before, -1), shape_dim(output_shape(region->entry), -1));
}

/* Copies the members, whose shapes change, onto the tensors before the entries. */
static Port rebuild(PassCtx *ctx, const Region *region)
{
    Node *copies[MAX_REGION] = {NULL};
    for (int i = 0; i < region->count; i++) {
        const Node *member = region->members[i];
        Port inputs[MAX_OPERANDS];
        for (int32_t j = 0; j < member->data_count; j++) {
            Port port = node_input(member, j);
            int index = member_index(region, port.node);
            if (index >= 0)
                inputs[j] = port_of(copies[index], 0);
            else
                inputs[j] = is_side_operand(port) ? port : node_input(port.node, 0);
        }
        copies[i] = build_copy(ctx->rw, member, member->name, (Ports){inputs, (size_t)member->data_count});
    }
    return port_of(copies[region->count - 1], 0);
}

static bool merge_views_around(PassCtx *ctx, Node *view)
{
    Region region = {.last = view};
    if (!node_is_view(view) || !find_region(&region)) return false;
    if (ctx->options->target && node_attr_bool(region.entry, FOR_THE_READER)) return false;
    Shape before = input_shape(region.entry, 0);
    bool saves_node = shape_same(before, output_shape(view)) || is_used_only_within(&region, region.entry);
    return saves_node && can_reshape_from(view, before) && reshape_from(ctx, view, rebuild(ctx, &region));
}

static bool cancel_transposes_around(PassCtx *ctx, Node *transpose)
{
    Region region = {.last = transpose, .is_transposed = true};
    return find_region(&region) && forward_to(ctx, transpose, rebuild(ctx, &region));
}

static const Rule rules[] = {
    {OP_UNKNOWN, "views-around-elementwise", merge_views_around},
    {OP_Transpose, "transposes-around-elementwise", cancel_transposes_around},
};
RULE_FAMILY(region_rules);
