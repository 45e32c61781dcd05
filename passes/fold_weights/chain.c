/* Follows the nodes before and after a layer for as long as they only scale, shift or move its channels. */
#include "passes/fold_weights/chain.h"

#include "passes/targets/target.h"

/* Bounds a chain's length times its channels. A longer one is folded a part at a time. */
enum { MAX_CHAIN_WORK = 32 * MAX_CHANNELS };

typedef struct Walk {
    PassCtx *ctx;
    Arena *arena;
    Chain chain;
    Channels channels; /* where the walk has got to */
    Affine step;
} Walk;

/* Most layers have no step beside them, so the numbers are set up only when one may be there. */
static bool read_next(Walk *walk, Step step)
{
    if (!may_be_step(step.node, step.data) || node_attr_bool(step.node, FOR_THE_READER)) return false;
    if (walk->step.count == 0) walk->step = affine_identity(walk->arena, walk->channels.count);
    return read_step(step.node, step.data, &walk->channels, &walk->step) &&
           !reader_needs(walk->ctx, step.node);
}

static void take(Walk *walk, Step step, bool comes_first)
{
    Affine *total = &walk->chain.total;
    if (total->count == 0) *total = affine_identity(walk->arena, walk->channels.count);
    affine_compose(comes_first ? &walk->step : total, comes_first ? total : &walk->step, total);
    VEC_PUSH(walk->arena, &walk->chain.steps, step);
    walk->chain.channels = walk->channels;
}

/* Zeros that are added after a shift would have to be shifted too. */
static bool adds_zeros(const Node *node)
{
    return node_is(node, OP_Pad) || node_is(node, OP_SpaceToBatchND);
}

/* The computation that alone uses the node's result. Its `node` is NULL if there is none. */
static Step sole_user(const Node *node)
{
    const Edge *use = node_sole_use(node);
    return use && use->port == 0 ? (Step){computed_by(port_of(use->user, 0)), edge_index(use)} : (Step){0};
}

Chain chain_after(PassCtx *ctx, Arena *arena, const Layer *layer, bool may_scale)
{
    Walk walk = {ctx, arena, .channels = layer->out.channels};
    int64_t count = walk.channels.count;
    Step next = sole_user(layer->node);
    for (int64_t work = 0; next.node && count && work < MAX_CHAIN_WORK; work += count) {
        if (read_next(&walk, next)) {
            if (!may_scale && affine_scales(&walk.step)) break;
            take(&walk, next, false);
        } else if (next.data != 0 || adds_zeros(next.node) ||
                   !carry_channels(next.node, output_shape(next.node), &walk.channels)) {
            break;
        }
        next = sole_user(next.node);
    }
    return walk.chain;
}

/* The first node after this one that does not just move the channels. */
static Step user_past_moves(const Node *node, Channels *channels)
{
    Step next = sole_user(node);
    while (next.node && next.data == 0 && carry_channels(next.node, output_shape(next.node), channels))
        next = sole_user(next.node);
    return next;
}

bool has_only_bias(const Layer *layer)
{
    Channels channels = layer->out.channels;
    Step bias = user_past_moves(layer->node, &channels);
    if (!bias.node || !(node_is(bias.node, OP_BiasAdd) || node_is_add(bias.node))) return false;
    const Tensor *shifts = port_value(node_input(bias.node, 1 - bias.data));
    if (!shifts || shifts->count == 0 || tensor_double(shifts, 0) == 0) return false;
    Step next = user_past_moves(bias.node, &channels);
    return !next.node || !may_be_step(next.node, next.data);
}

/* The computation that gives `port` to its one user, with the input that it may scale or shift. Its `node` is
 * NULL if there is none, if it broadcasts that input, or if rescaling would make a known value false. */
static Step sole_source(Port port)
{
    Node *node = port.index == 0 && !port_fact(port)->value ? computed_by(port) : NULL;
    if (!node || node->data_count == 0 || !node_sole_use(node)) return (Step){0};
    if (!node_has_trait(node, TRAIT_BROADCASTS) || node->data_count != 2) return (Step){node, 0};
    int32_t data = port_value(node_input(node, 0)) != NULL;
    bool is_constant = port_value(node_input(node, 1 - data)) != NULL;
    bool keeps_shape = shape_broadcasts_into(input_shape(node, 1 - data), input_shape(node, data));
    return (Step){!is_constant || keeps_shape ? node : NULL, data};
}

/* A scalar on one factor of a product, as in GELU's (0.5 * x) * erfc(...), scales the whole product. */
static void take_scaled_factor(Walk *walk, const Node *product)
{
    for (int32_t i = 0; i < 2; i++) {
        Step factor = sole_source(node_input(product, i));
        if (!factor.node || !node_is(factor.node, OP_Mul)) continue;
        if (input_shape(factor.node, 1 - factor.data).rank != 0 || !read_next(walk, factor)) continue;
        take(walk, factor, true);
        return;
    }
}

Chain chain_before(PassCtx *ctx, Arena *arena, const Layer *layer, bool may_shift)
{
    Walk walk = {ctx, arena, .channels = layer->in.channels};
    int64_t count = walk.channels.count;
    Step next = sole_source(node_input(layer->node, layer->data));
    for (int64_t work = 0; next.node && count && work < MAX_CHAIN_WORK; work += count) {
        if (read_next(&walk, next)) {
            if (!may_shift && affine_shifts(&walk.step)) break;
            take(&walk, next, true);
        } else if (next.data != 0 || !carry_channels(next.node, input_shape(next.node, 0), &walk.channels)) {
            if (node_is(next.node, OP_Mul)) take_scaled_factor(&walk, next.node);
            break;
        }
        may_shift = may_shift && !adds_zeros(next.node);
        next = sole_source(node_input(next.node, next.data));
    }
    return walk.chain;
}
