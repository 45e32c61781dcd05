/* Takes a scalar factor to the weights or constants that can hold it, however far away, through ops that
 * commute with it. Sound because every tensor whose value changes on the way is read only by such ops. */
#include <math.h>

#include "passes/fold_weights/layer.h"
#include "passes/growth.h"
#include "passes/operands.h"
#include "passes/registry.h"
#include "passes/targets/target.h"

enum { MAX_CHANGED = 48, MAX_READERS = 16, MAX_SIGNATURES = 4, MAX_CONSTANT_ELEMENTS = 1 << 14 };

/* Leaves the tensors on the way far from overflowing. */
static const double max_factor = 0x1p24;

/* A constant input that takes the factor, or its inverse. */
typedef struct Sink {
    Node *node;
    int32_t input;
    bool is_layer, is_inverse;
} Sink;

typedef struct Journey {
    PassCtx *ctx;
    int64_t allowance;
    double factor;
    Node *changed[MAX_CHANGED];
    int changed_count;
    Sink sinks[MAX_CHANGED];
    int sink_count;
} Journey;

static Side whole_side(const Layer *layer)
{
    return (Side){{.count = 1}, .run = shape_count(input_shape(layer->node, layer->weights))};
}

static bool add_sink(Journey *journey, Sink sink)
{
    if (journey->sink_count == MAX_CHANGED) return false;
    journey->sinks[journey->sink_count++] = sink;
    return true;
}

/* A few users of one kind are likely the same layer, and will get equal copies, which `cse` joins again. */
static bool is_shared_by_signatures(const Node *weights, const Node *layer)
{
    if (weights->use_count < 2 || weights->use_count > MAX_SIGNATURES || node_is_named(weights)) return false;
    FOR_EACH_USE(use, weights)
        if (!node_same_operation(use->user, layer)) return false;
    return true;
}

static bool sink_into_layer(Journey *journey, Node *node, int32_t data)
{
    Layer layer;
    if (!read_layer(node, &layer) || (data >= 0 && data != layer.data)) return false;
    Side side = whole_side(&layer);
    Affine affine = {1, &journey->factor, NULL};
    bool is_free = is_shared_by_signatures(node->inputs[layer.weights].source, node);
    return !rescaling_obstacle(journey->ctx->scratch, &layer, &side, &affine,
                               is_free ? INT64_MAX : journey->allowance) &&
           add_sink(journey, (Sink){node, layer.weights, .is_layer = true});
}

static bool sink_into_constant(Journey *journey, Node *node, int32_t input, bool is_inverse)
{
    const Tensor *value = port_value(node_input(node, input));
    if (!value || value->count > MAX_CONSTANT_ELEMENTS) return false;
    for (int64_t i = 0; i < value->count; i++) {
        double magnitude = fabs(tensor_double(value, i));
        if (magnitude != 0 &&
            !(magnitude > 1 / (max_factor * max_factor * max_factor) && magnitude < max_factor * max_factor))
            return false;
    }
    return add_sink(journey, (Sink){node, input, .is_inverse = is_inverse});
}

static bool is_bilinear(const Node *node)
{
    return node->data_count == 2 && (node_is(node, OP_Mul) || node_family(node) == FAMILY_MATRIX_PRODUCT ||
                                     node_family(node) == FAMILY_EINSUM);
}

static bool is_shift(const Node *node)
{
    return node_is_add(node) || node_is(node, OP_Sub) || node_family(node) == FAMILY_BIAS;
}

/* Whether f(c x) is c f(x) in that input. */
static bool commutes(const Node *node, int32_t input, double factor)
{
    if (node->output_count != 1) return false;
    if (is_bilinear(node)) return true;
    if (input != 0) return false;
    return node_row(node)->moves == INPUT_0 || node_is(node, OP_Pad) || node_has_trait(node, TRAIT_LINEAR) ||
           (factor > 0 && node_has_trait(node, TRAIT_SCALES_IF_POSITIVE));
}

static bool is_plain(const Journey *journey, Node *node)
{
    return node->output_count > 0 && computed_by(port_of(node, 0)) && !port_fact(port_of(node, 0))->value &&
           (output_type(node) == DT_F32 || output_type(node) == DT_F64) && !reader_needs(journey->ctx, node);
}

static bool has_changed(const Journey *journey, const Node *node)
{
    for (int i = 0; i < journey->changed_count; i++)
        if (journey->changed[i] == node) return true;
    return false;
}

/* Reaching a node twice would give it the factor twice. */
static bool change(Journey *journey, Node *node)
{
    if (journey->changed_count == MAX_CHANGED || node_is_named(node) || node->use_count > MAX_READERS ||
        has_changed(journey, node))
        return false;
    journey->changed[journey->changed_count++] = node;
    return true;
}

static bool reads_value(const Edge *use)
{
    return !edge_is_control(use) && !node_has_trait(use->user, TRAIT_READS_ONLY_SHAPE);
}

static bool is_sink(const Journey *journey, const Node *node)
{
    for (int i = 0; i < journey->sink_count; i++)
        if (journey->sinks[i].node == node) return true;
    return false;
}

static bool pass_on(Journey *journey, Node *user, int32_t input)
{
    if (!is_plain(journey, user) || is_sink(journey, user)) return false;
    if (sink_into_layer(journey, user, input)) return true;
    if (node_is(user, OP_Mul) && sink_into_constant(journey, user, 1 - input, false)) return true;
    if (is_shift(user)) return sink_into_constant(journey, user, 1 - input, true) && change(journey, user);
    return commutes(user, input, journey->factor) && change(journey, user);
}

/* What follows the scaling goes without the factor until each path meets a sink. */
static bool go_downstream(Journey *journey, Node *scaling)
{
    if (!change(journey, scaling)) return false;
    for (int next = 0; next < journey->changed_count; next++)
        FOR_EACH_USE(use, journey->changed[next])
            if (reads_value(use) && !pass_on(journey, use->user, edge_index(use))) return false;
    return true;
}

static bool has_one_reader(const Node *node)
{
    int readers = 0;
    FOR_EACH_USE(use, node) readers += reads_value(use);
    return readers == 1;
}

/* NOLINTNEXTLINE(misc-no-recursion): at most MAX_CHANGED deep */
static bool go_upstream(Journey *journey, Port port)
{
    Node *node = port.node;
    if (!is_plain(journey, node) || node->output_count != 1 || !change(journey, node) ||
        !has_one_reader(node))
        return false;
    if (sink_into_layer(journey, node, -1)) return true;
    for (int32_t i = 0; i < node->data_count && i < 2; i++) {
        int sink_count = journey->sink_count;
        if (node_is(node, OP_Mul) && sink_into_constant(journey, node, i, false)) return true;
        bool passes = is_shift(node) ? sink_into_constant(journey, node, 1 - i, false)
                                     : commutes(node, i, journey->factor);
        if (passes && go_upstream(journey, node_input(node, i))) return true;
        journey->sink_count = sink_count;
    }
    return false;
}

static void fill_sink(const Journey *journey, Sink sink)
{
    PassCtx *ctx = journey->ctx;
    Layer layer;
    if (sink.is_layer && read_layer(sink.node, &layer)) {
        Side side = whole_side(&layer);
        rescale_weights(ctx, &layer, &side, &journey->factor);
        return;
    }
    const Tensor *old = port_value(node_input(sink.node, sink.input));
    double *values = NEW_ARRAY(ctx->scratch, double, old->count);
    for (int64_t i = 0; i < old->count; i++)
        values[i] = sink.is_inverse ? tensor_double(old, i) / journey->factor
                                    : tensor_double(old, i) * journey->factor;
    const Tensor *scaled = tensor_of_doubles(ctx->arena, old->dtype, old->shape, values);
    rewrite_set_input(ctx->rw, sink.node, sink.input, build_const(ctx->rw, sink.node, "scaled", scaled));
}

static bool move_scale(PassCtx *ctx, Node *scaling, int64_t allowance)
{
    double value = 0;
    int32_t data = node_is(scaling, OP_Mul) && port_scalar(node_input(scaling, 0), &value);
    const Journey start = {ctx, .allowance = allowance};
    Journey journey = start;
    if (!port_scalar(node_input(scaling, 1 - data), &value) ||
        !(fabs(value) <= max_factor && fabs(value) >= 1 / max_factor) || !is_plain(&journey, scaling))
        return false;
    double factor = journey.factor = node_is(scaling, OP_Mul) ? value : 1 / value;
    if (!go_upstream(&journey, node_input(scaling, data))) {
        journey = start;
        journey.factor = factor;
        if (!go_downstream(&journey, scaling)) {
            pass_remark(ctx, scaling,
                        "distant-scale declined: on both sides its factor meets an op that it cannot pass");
            return false;
        }
    }
    for (int i = 0; i < journey.sink_count; i++) fill_sink(&journey, journey.sinks[i]);
    rewrite_forward(ctx->rw, scaling, node_input(scaling, data));
    return true;
}

static bool is_scaling(const Node *node)
{
    return node_is(node, OP_Mul) || node_is(node, OP_RealDiv);
}

static Status run(PassCtx *ctx)
{
    int64_t allowance = copy_allowance(ctx);
    FOR_EACH_NODE(node, ctx->graph)
        if (is_scaling(node) && node->data_count == 2 && rewrite_allowed(ctx->rw) &&
            move_scale(ctx, node, allowance))
            rewrite_commit(ctx->rw, "distant-scale", node);
    return ST_OK;
}

const Pass pass_scales = {.name = "scales",
                          .help = "move scalar factors into weights, across attention, gates and pooling",
                          .level = 3,
                          .needs_facts = true,
                          .comes_last = true,
                          .needs_op = is_scaling,
                          .run = run};
