/* Merges the constant scales and shifts around a convolution or matrix product into its weights and one bias.
 * The layer is linear, so this is exact but for rounding. Every tensor whose value changes has one use and
 * is not named by the caller. */
#include <math.h>

#include "passes/fold_weights/chain.h"
#include "passes/fold_weights/leftovers.h"
#include "passes/growth.h"
#include "passes/registry.h"

/* A larger shift of the input probably cancels most of it, and summing first would lose those digits. */
static const double max_input_shift = 256;

static void skip_step(PassCtx *ctx, Step step)
{
    rewrite_forward(ctx->rw, step.node, node_input(step.node, step.data));
}

/* BiasAdd where it fits, since importers look for it; else an Add that broadcasts. */
static void become_bias(PassCtx *ctx, Step step, const Channels *channels, const double *shifts)
{
    bool channels_first = channels->inner == 2 && channels->tensor_rank == 4;
    bool is_bias =
        channels->rank == 1 && channels->tensor_rank >= 2 && (channels->inner == 0 || channels_first);
    Dim dims[2 * MAX_RANK];
    Shape shape = {is_bias ? 1 : channels->rank + channels->inner, dims};
    for (int i = 0; i < shape.rank; i++) dims[i] = i < channels->rank ? channels->dims[i] : 1;
    const Tensor *bias = tensor_of_doubles(ctx->arena, output_type(step.node), shape, shifts);
    Ports inputs = PORTS(node_input(step.node, step.data), build_const(ctx->rw, step.node, "bias", bias));
    const Attr *format =
        attr_of_string(ctx->arena, "data_format", channels_first ? STR("NCHW") : STR("NHWC"));
    OpCode add = node_is_add(step.node) ? step.node->op->code : OP_Add;
    rewrite_replace(ctx->rw, step.node,
                    is_bias ? (NodeSpec){OP_BiasAdd, inputs, ATTRS(format)}
                            : (NodeSpec){add, inputs, NO_ATTRS});
}

/* Leaves of the chain after a layer only its last node, as the bias, or not even that. */
static void collapse_into_bias(PassCtx *ctx, const Chain *chain)
{
    Step last = chain->steps.items[chain->steps.count - 1];
    for (size_t i = 0; i < chain->steps.count - 1; i++) skip_step(ctx, chain->steps.items[i]);
    if (affine_shifts(&chain->total))
        become_bias(ctx, last, &chain->channels, chain->total.shift);
    else
        skip_step(ctx, last);
}

/* One run of the pass. The arena is emptied after each layer. */
typedef struct Folder {
    PassCtx *ctx;
    Arena *arena;
    int64_t allowance;
} Folder;

/* The reason goes to the layer and to the nodes that stay, since the user may ask about any of them. */
static bool decline(PassCtx *ctx, const Layer *layer, const Chain *chain, const char *obstacle)
{
    pass_remark(ctx, layer->node, "keeps a scale beside it: %s", obstacle);
    for (size_t i = 0; i < chain->steps.count; i++)
        pass_remark(ctx, chain->steps.items[i].node, "is not folded into '%.*s': %s",
                    STR_ARG(layer->node->name), obstacle);
    return false;
}

static bool scales_alike(const Affine *a, const Affine *b)
{
    return a->count == b->count && memcmp(a->scale, b->scale, (size_t)a->count * sizeof *a->scale) == 0;
}

/* Such as the same layer in several signatures. Their copies will be equal, and `cse` joins them again. */
static bool all_users_scale_alike(const Folder *folder, const Layer *layer, bool is_after,
                                  const Affine *total)
{
    Arena *arena = folder->arena;
    const Node *weights = layer->node->inputs[layer->weights].source;
    if (!node_const_value(weights) || node_is_named(weights) || weights->use_count < 2 ||
        weights->use_count > MAX_LIKE_USERS)
        return false;
    FOR_EACH_USE(use, weights) {
        Layer other;
        if (use->user == layer->node) continue;
        if (!node_same_operation(use->user, layer->node) || !read_layer(use->user, &other) ||
            edge_index(use) != other.weights)
            return false;
        Chain chain = is_after ? chain_after(folder->ctx, arena, &other, true)
                               : chain_before(folder->ctx, arena, &other, false);
        if (!is_after && !scales_alike(&chain.total, total))
            chain = chain_before(folder->ctx, arena, &other, true);
        if (!scales_alike(&chain.total, total)) return false;
    }
    return true;
}

static bool can_fold(const Folder *folder, const Layer *layer, const Side *side, const Chain *chain)
{
    const Affine *total = &chain->total;
    if (!affine_scales(total)) return true;
    bool is_free = all_users_scale_alike(folder, layer, side == &layer->out, total);
    const char *obstacle =
        rescaling_obstacle(folder->arena, layer, side, total, is_free ? INT64_MAX : folder->allowance);
    if (!obstacle && side == &layer->out && !biases_fit(output_type(layer->node), total->shift, total->count))
        obstacle = "the sum before the bias could overflow";
    return !obstacle || decline(folder->ctx, layer, chain, obstacle);
}

static bool fold_after(const Folder *folder, const Layer *layer)
{
    PassCtx *ctx = folder->ctx;
    if (has_only_bias(layer)) return false;
    Chain chain = chain_after(folder->ctx, folder->arena, layer, true);
    if (!can_fold(folder, layer, &layer->out, &chain))
        chain = chain_after(folder->ctx, folder->arena, layer, false);
    if (chain.steps.count == 0 || !biases_fit(output_type(layer->node), chain.total.shift, chain.total.count))
        return false;
    const Node *first = chain.steps.items[0].node;
    bool is_bias = node_is_add(first) || node_is(first, OP_BiasAdd) || node_is(first, OP_Sub);
    if (chain.steps.count == 1 && is_bias && affine_shifts(&chain.total) && !affine_scales(&chain.total))
        return false;
    if (affine_scales(&chain.total)) rescale_weights(ctx, layer, &layer->out, chain.total.scale);
    collapse_into_bias(ctx, &chain);
    return true;
}

static bool has_modest_shifts(const Affine *affine)
{
    for (int64_t c = 0; c < affine->count; c++)
        if (!(fabs(affine->shift[c]) <= max_input_shift)) return false;
    return true;
}

/* Puts a bias after the layer: its users get an Identity, which then becomes the bias. */
static Step append_step(PassCtx *ctx, Node *layer)
{
    Node *bias =
        build_node(ctx->rw, layer, "shifted", (NodeSpec){OP_Identity, PORTS(port_of(layer, 0)), NO_ATTRS});
    for (Edge *use = layer->uses, *next; use; use = next) {
        next = use->next_use;
        if (use->user != bias && !edge_is_control(use)) rewrite_move_use(ctx->rw, use, port_of(bias, 0));
    }
    return (Step){bias, 0};
}

/* The bias that stands for the shifts of a chain before the layer, or NULL if they must stay. */
static double *shifts_as_bias(const Folder *folder, const Layer *layer, const Chain *chain)
{
    Arena *arena = folder->arena;
    const Tensor *weights = layer_weights(layer);
    if (!weights) return NULL;
    if (weights->stored < weights->count && !weights->rescaling && tensor_bytes(weights) > folder->allowance)
        return NULL;
    if (!has_modest_shifts(&chain->total)) return NULL;
    /* A lone shift only moves, unless it finds a bias to join. */
    if (chain->steps.count == 1 && !affine_scales(&chain->total) &&
        !chain_after(folder->ctx, arena, layer, false).steps.count)
        return NULL;
    double *bias = NEW_ARRAY(arena, double, layer->out.channels.count);
    push_shifts_through(layer, chain->total.shift, bias);
    return biases_fit(weights->dtype, bias, layer->out.channels.count) ? bias : NULL;
}

static bool fold_before(const Folder *folder, const Layer *layer)
{
    PassCtx *ctx = folder->ctx;
    Arena *arena = folder->arena;
    bool may_shift = layer->sums_every_weight && layer->out.channels.count && !node_is_named(layer->node);
    Chain chain = chain_before(folder->ctx, arena, layer, may_shift);
    const double *bias = affine_shifts(&chain.total) ? shifts_as_bias(folder, layer, &chain) : NULL;
    if (!bias && affine_shifts(&chain.total)) chain = chain_before(folder->ctx, arena, layer, false);
    if (chain.steps.count == 0 || !can_fold(folder, layer, &layer->in, &chain)) return false;
    if (affine_scales(&chain.total)) rescale_weights(ctx, layer, &layer->in, chain.total.scale);
    for (size_t i = 0; i < chain.steps.count; i++) skip_step(ctx, chain.steps.items[i]);
    if (bias) become_bias(ctx, append_step(ctx, layer->node), &layer->out.channels, bias);
    return true;
}

/* The one data use of each output of a Split, or NULL. */
static Edge **sole_uses_of_pieces(Arena *arena, const Node *split)
{
    Edge **uses = NEW_ARRAY(arena, Edge *, split->output_count);
    int32_t *counts = NEW_ARRAY(arena, int32_t, split->output_count);
    FOR_EACH_USE(use, split)
        if (!edge_is_control(use)) uses[use->port] = counts[use->port]++ ? NULL : use;
    return uses;
}

/* The Split of the last axis that is all that uses the node; or NULL. */
static Node *split_of_channels(Node *node, const Channels *channels)
{
    const Edge *use = node_sole_use(node);
    Node *split = use && edge_index(use) == 1 ? computed_with(port_of(use->user, 0), OP_Split) : NULL;
    int64_t axis;
    if (!split || node_is_named(split) || !port_int(node_input(split, 0), &axis)) return NULL;
    bool is_last = axis == -1 || (axis >= 0 && axis == output_shape(node).rank - 1);
    return is_last && channels->rank == 1 && channels->inner == 0 &&
                   channels->count % split->output_count == 0
               ? split
               : NULL;
}

/* A shift of one piece of the result, such as an LSTM's forget bias, is a shift of those channels. */
static bool fold_after_split(const Folder *folder, const Layer *layer)
{
    PassCtx *ctx = folder->ctx;
    Arena *arena = folder->arena;
    Chain chain = chain_after(folder->ctx, arena, layer, false);
    Node *split = chain.steps.count
                      ? split_of_channels(chain.steps.items[chain.steps.count - 1].node, &chain.channels)
                      : NULL;
    if (!split) return false;
    Channels piece = chain.channels;
    piece.count = piece.dims[0] = piece.count / split->output_count;
    Affine step = affine_identity(arena, piece.count);
    Edge **uses = sole_uses_of_pieces(arena, split);
    for (int32_t i = 0; i < split->output_count; i++) {
        Step shift = {uses[i] ? computed_by(port_of(uses[i]->user, 0)) : NULL,
                      uses[i] ? edge_index(uses[i]) : 0};
        if (!shift.node || !read_step(shift.node, shift.data, &piece, &step) || affine_scales(&step))
            continue;
        for (int64_t c = 0; c < piece.count; c++) chain.total.shift[(i * piece.count) + c] += step.shift[c];
        if (!biases_fit(output_type(layer->node), chain.total.shift, chain.total.count)) return false;
        collapse_into_bias(ctx, &chain);
        skip_step(ctx, shift);
        return true;
    }
    return false;
}

typedef bool (*Fold)(const Folder *folder, const Layer *layer);

static void fold_every_layer(const Folder *folder, const char *rule, Fold fold)
{
    Rewriter *rw = folder->ctx->rw;
    FOR_EACH_NODE(node, rw->graph) {
        Layer layer;
        if (!read_layer(node, &layer) || !rewrite_allowed(rw)) continue;
        if (fold(folder, &layer)) rewrite_commit(rw, rule, node);
        arena_reset(folder->arena);
    }
}

static bool is_split(const Node *node)
{
    return node_is(node, OP_Split);
}

/* What lies between two layers goes into the first, where padding does not matter. */
static Status run(PassCtx *ctx)
{
    Arena arena = {0};
    Folder folder = {ctx, &arena, copy_allowance(ctx)};
    fold_every_layer(&folder, "after-layer", fold_after);
    if (graph_has_op(ctx->graph, is_split)) fold_every_layer(&folder, "after-split", fold_after_split);
    fold_every_layer(&folder, "before-layer", fold_before);
    arena_free(&arena);
    explain_leftovers(ctx);
    return ST_OK;
}

const Pass pass_fold_weights = {
    .name = "fold-weights",
    .help = "merge batch norms and other constant scales and shifts into weights and biases",
    .level = 2,
    .needs_facts = true,
    .needs_op = node_is_layer,
    .run = run,
};
