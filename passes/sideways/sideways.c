/* Does like work on several tensors in one wide op. Sound because each element meets the operands that it met
 * in its own lane, and because a wide op that replaces several nodes needs nothing that one of them did not,
 * apart from constants. Only the order of a product's or a sum's additions can change. */
#include "passes/registry.h"
#include "passes/sideways/lanes.h"

enum { MAX_TERMS = 256, MAX_SIBLINGS = 256, MAX_FOLLOWED = 16 };

/* Separate lanes may run on separate cores, so a small saving is none. */
static const double margin = 0.1;

static Draft sideways_draft(PassCtx *ctx, const char *rule, Node *subject)
{
    Draft draft = draft_new(ctx, rule, subject);
    draft.margin = margin;
    return draft;
}

static bool is_usable(Node *node)
{
    DType type = output_type(node);
    return computed_by(port_of(node, 0)) && !(node->flags & (NODE_DEAD | NODE_FAILS)) && dtype_regroups(type);
}

static Port *moved_inputs(Arena *arena, const Node *node, size_t *count)
{
    Port *ports = NEW_ARRAY(arena, Port, node->data_count);
    *count = 0;
    FOR_EACH_DATA_INPUT(edge, node)
        if (node_moves_input(node, edge_index(edge))) ports[(*count)++] = edge_source(edge);
    return ports;
}

/* The number of lanes from the first on that can be widened together. */
static size_t run_length(Lanes lanes)
{
    size_t count = 1;
    while (count < lanes.count && lanes_are_alike(lanes.at[0], lanes.at[count]) &&
           lanes_fit((Lanes){(const Port[]){lanes.at[0], lanes.at[count]}, 2, lanes.axis}))
        count++;
    return count;
}

/* The lanes along a new axis. They are widened along their last one, where layers have their channels. */
static Port stack_lanes(Widener *widener, Lanes lanes, int new_axis)
{
    Draft *draft = widener->draft;
    Shape shape = lane_shape(lanes, 0);
    lanes.axis = shape.rank - (shape.rank >= 2 || (shape.rank == 1 && new_axis == 0));
    Port wide = widen(widener, lanes);
    if (draft->obstacle) return wide;
    Dim dims[MAX_RANK + 1];
    for (int i = 0; i < shape.rank; i++) dims[i + (i >= lanes.axis)] = shape.dims[i];
    dims[lanes.axis] = (Dim)lanes.count;
    return draft_move_axis(draft, draft_reshape(draft, wide, (Shape){shape.rank + 1, dims}, wide), lanes.axis,
                           new_axis);
}

static bool are_one_run(Lanes lanes)
{
    lanes.axis = lane_shape(lanes, 0).rank;
    return lanes.count >= 2 && lanes.axis != RANK_UNKNOWN && run_length(lanes) == lanes.count;
}

static bool widen_stack(PassCtx *ctx, Node *node, Lanes lanes, int64_t axis)
{
    if (!are_one_run(lanes)) return false;
    Draft draft = sideways_draft(ctx, "joined-lanes", node);
    Widener widener = {&draft, .may_join = true};
    return draft_apply_as(&draft, node, stack_lanes(&widener, lanes, (int)axis));
}

static bool widen_pack(PassCtx *ctx, Node *pack)
{
    Lanes lanes;
    int64_t axis = node_attr_int(pack, "axis");
    if (!is_usable(pack) || !normalize_axis(output_shape(pack).rank, &axis)) return false;
    lanes.at = moved_inputs(ctx->scratch, pack, &lanes.count);
    return widen_stack(ctx, pack, lanes, axis);
}

/* Whether each lane only gains the axis that it is joined along. */
static bool spells_a_stack(Lanes lanes)
{
    for (size_t i = 0; i < lanes.count; i++) {
        const Node *expand = computed_with(lanes.at[i], OP_ExpandDims);
        int64_t axis;
        if (!expand || !port_int(node_input(expand, 1), &axis)) return false;
        if (!normalize_axis(lane_shape(lanes, i).rank, &axis) || axis != lanes.axis) return false;
    }
    return true;
}

static bool widen_concat(PassCtx *ctx, Node *concat)
{
    int64_t axis;
    int32_t axis_input = node_first_input_among(concat, node_row(concat)->names_axes);
    if (!is_usable(concat) || !port_int(node_input(concat, axis_input), &axis)) return false;
    if (!normalize_axis(output_shape(concat).rank, &axis)) return false;
    Lanes rest = {.axis = (int)axis};
    rest.at = moved_inputs(ctx->scratch, concat, &rest.count);
    if (spells_a_stack(rest)) return widen_stack(ctx, concat, lane_inputs(ctx->scratch, rest, 0, 0), axis);

    Draft draft = sideways_draft(ctx, "joined-lanes", concat);
    PortList runs = {0};
    for (size_t count = 0; rest.count; rest.at += count, rest.count -= count) {
        count = lane_shape(rest, 0).rank > axis ? run_length(rest) : 1;
        Widener widener = {&draft, .may_join = true};
        VEC_PUSH(ctx->scratch, &runs,
                 count > 1 ? widen(&widener, (Lanes){rest.at, count, rest.axis}) : *rest.at);
    }
    if (runs.count == (size_t)concat->data_count - 1) return false;
    return draft_apply_as(&draft, concat, draft_concat(&draft, (Ports){runs.items, runs.count}, (int)axis));
}

static bool is_sum(const Node *node)
{
    return node_is_add(node) || node_is(node, OP_AddN);
}

/* A sum within a sum of the same shape. One that adds a constant is a lane's own bias. */
static bool is_partial_sum(Port port, Shape shape)
{
    const Node *node = computed_for_one(port);
    return node && is_sum(node) && shape_same(port_fact(port)->shape, shape) &&
           !port_value(node_input(node, node->data_count - 1));
}

static bool widen_sum(PassCtx *ctx, Node *sum)
{
    const Node *user = only_user(sum);
    Shape shape = output_shape(sum);
    if (!is_usable(sum) || shape.rank < 1 || (user && is_sum(user) && is_partial_sum(port_of(sum, 0), shape)))
        return false;
    PortList pending = {0}, terms = {0};
    for (int32_t i = sum->data_count; i-- > 0;) VEC_PUSH(ctx->scratch, &pending, node_input(sum, i));
    while (pending.count) {
        Port term = VEC_POP(&pending);
        if (terms.count + pending.count >= MAX_TERMS || !shape_same(port_fact(term)->shape, shape))
            return false;
        if (!is_partial_sum(term, shape))
            VEC_PUSH(ctx->scratch, &terms, term);
        else
            for (int32_t i = term.node->data_count; i-- > 0;)
                VEC_PUSH(ctx->scratch, &pending, node_input(term.node, i));
    }
    Lanes lanes = {terms.items, terms.count, 0};
    if (lanes.count < 3 || !are_one_run(lanes)) return false;
    Draft draft = sideways_draft(ctx, "summed-lanes", sum);
    Widener widener = {&draft, .may_join = true};
    Port stacked = stack_lanes(&widener, lanes, shape.rank - 1);
    return draft_apply_as(&draft, sum, DRAFT(&draft, OP_Sum, stacked, draft_int(&draft, shape.rank - 1)));
}

/* The one user of a lane, if its other operands are constants. */
static Node *next_in_lane(Port lane)
{
    Node *user = NULL;
    if (node_is_named(lane.node) || lane.node->use_count > MAX_SIBLINGS) return NULL;
    FOR_EACH_USE(use, lane.node) {
        if (use->port != lane.index) continue;
        if (user) return NULL;
        user = use->user;
    }
    if (!user || !(node_has_trait(user, TRAIT_ELEMENTWISE) || node_family(user) == FAMILY_BIAS)) return NULL;
    FOR_EACH_DATA_INPUT(edge, user)
        if (!port_equal(edge_source(edge), lane) && !constant_behind(edge_source(edge))) return NULL;
    bool keeps_shape = shape_same(output_shape(user), port_fact(lane)->shape);
    return keeps_shape && is_usable(user) && user->scope == lane.node->scope ? user : NULL;
}

/* Moves each lane on for as long as they all do the same. False if they did not move. */
static bool follow(Arena *arena, Lanes *lanes)
{
    int steps = 0;
    for (; steps < MAX_FOLLOWED; steps++) {
        Port *next = NEW_ARRAY(arena, Port, lanes->count);
        for (size_t i = 0; i < lanes->count; i++) {
            next[i] = port_of(next_in_lane(lanes->at[i]), 0);
            if (!next[i].node || !lanes_are_alike(next[0], next[i])) return steps > 0;
        }
        lanes->at = next;
    }
    return true;
}

/* Computes the lanes as one, and parts them again. In a loop the new constants hang from a node that
 * `subject` needs, so that must precede every lane. */
static bool widen_and_split(PassCtx *ctx, const char *rule, Node *subject, Lanes lanes)
{
    Draft draft = sideways_draft(ctx, rule, subject);
    Widener widener = {.draft = &draft};
    Port wide = widen(&widener, lanes);
    int64_t *widths = NEW_ARRAY(ctx->scratch, int64_t, lanes.count);
    for (size_t i = 0; i < lanes.count; i++) widths[i] = lane_width(lanes, i);
    Ports inputs =
        PORTS(wide, draft_ints(&draft, widths, (int64_t)lanes.count), draft_int(&draft, lanes.axis));
    AttrList count = ATTRS(attr_of_int(ctx->arena, "num_split", (int64_t)lanes.count));
    Node *split = draft_node(&draft, (NodeSpec){OP_SplitV, inputs, count}).node;
    for (size_t i = 0; i < lanes.count; i++) draft_replace(&draft, lanes.at[i], port_of(split, (int32_t)i));
    return draft_apply(&draft);
}

static bool widen_after_split(PassCtx *ctx, Node *split)
{
    int64_t axis;
    int32_t axis_input = node_first_input_among(split, node_row(split)->names_axes);
    if (split->output_count < 2 || !is_usable(split) || !port_int(node_input(split, axis_input), &axis) ||
        !normalize_axis(output_shape(split).rank, &axis))
        return false;
    Port *pieces = NEW_ARRAY(ctx->scratch, Port, split->output_count);
    for (int32_t i = 0; i < split->output_count; i++) pieces[i] = port_of(split, i);
    Lanes lanes = {pieces, (size_t)split->output_count, (int)axis};
    return follow(ctx->scratch, &lanes) && widen_and_split(ctx, "split-lanes", split, lanes);
}

static bool are_siblings(Node *layer, Node *other)
{
    Ports both = PORTS(port_of(layer, 0), port_of(other, 0));
    return lanes_are_alike(both.items[0], both.items[1]) && !node_has_controls(other) &&
           constant_behind(node_input(other, 1)) && !(other->flags & NODE_DEAD) &&
           lanes_fit((Lanes){both.items, 2, output_shape(layer).rank - 1});
}

/* Each layer finds the whole group, so only the first of it goes on. */
static bool widen_siblings(PassCtx *ctx, Node *layer)
{
    Port input = node_input(layer, 0);
    if (input.node->use_count < 2 || input.node->use_count > MAX_SIBLINGS || !is_usable(layer) ||
        output_shape(layer).rank < 2 || !are_siblings(layer, layer))
        return false;
    PortList siblings = {0};
    FOR_EACH_USE(use, input.node) {
        if (use->port != input.index || edge_index(use) != 0 || !node_is(use->user, layer->op->code))
            continue;
        if (!are_siblings(layer, use->user)) continue;
        if (use->user->position < layer->position) return false;
        VEC_PUSH(ctx->scratch, &siblings, port_of(use->user, 0));
    }
    if (siblings.count < 2) return false;
    Lanes lanes = {siblings.items, siblings.count, output_shape(layer).rank - 1};
    follow(ctx->scratch, &lanes);
    return widen_and_split(ctx, "shared-input", layer, lanes);
}

static const Rule joins[] = {
    {OP_Concat, "joined-lanes", widen_concat}, {OP_ConcatV2, "joined-lanes", widen_concat},
    {OP_Pack, "joined-lanes", widen_pack},     {OP_Add, "summed-lanes", widen_sum},
    {OP_AddV2, "summed-lanes", widen_sum},     {OP_AddN, "summed-lanes", widen_sum},
};

static const Rule forks[] = {
    {OP_MatMul, "shared-input", widen_siblings},   {OP_BatchMatMulV2, "shared-input", widen_siblings},
    {OP_Conv2D, "shared-input", widen_siblings},   {OP_Split, "split-lanes", widen_after_split},
    {OP_SplitV, "split-lanes", widen_after_split},
};

/* Lanes that meet again need no Split, so they go first. */
static Status run(PassCtx *ctx)
{
    TRY(apply_rules(ctx, joins, COUNT(joins)));
    return apply_rules(ctx, forks, COUNT(forks));
}

const Pass pass_sideways = {.name = "sideways",
                            .help = "do like work on several tensors in one wide or batched op",
                            .level = 3,
                            .needs_facts = true,
                            .comes_last = true,
                            .run = run};
