/* Leads OpenCV's importer past the places where it would guess a layout wrongly. Sound because each detour
 * only moves elements there and back. Its nodes are marked, so that no other pass takes them out again. */
#include "graph/flow/order.h"
#include "passes/opencv/detours.h"
#include "passes/targets/target.h"

enum { MAX_SPELT_BYTES = 64 << 20, MAX_SWEEPS = 8 };

static const struct {
    const char *rule, *objection;
} flaws[] = {
    [FLAW_PLAIN_IMAGE] = {"as-image",
                          "It needs an image with the channels first, and has one with them last."},
    [FLAW_UNSEEN_IMAGE] = {"stated-image", "It does not take the operand for the image that it is."},
    [FLAW_FALSE_IMAGE] = {"no-image", "It takes the operand for an image."},
    [FLAW_RESHAPE] = {"as-image", "It swaps the sizes, and leaves the elements as they are."},
    [FLAW_TRANSPOSE] = {"in-rank-five", "It transposes four axes only between NHWC and NCHW."},
    [FLAW_BROADCAST] = {"full-operands", "It broadcasts only one pixel over an image."},
    [FLAW_CONSTANT_AXES] = {"as-matrix", "It lays the constant along other axes."},
    [FLAW_SOFTMAX] = {"as-matrix", "It works along the second axis."},
    [FLAW_REDUCTION] = {"as-pixels", "It reduces only an image, along one axis or over its pixels."},
    [FLAW_CONCAT] = {"as-matrix", "It joins along another axis."},
    [FLAW_BATCH] = {"one-batch-axis", "It takes the operands for images."},
    [FLAW_FALSE_BIAS] = {"plain-sum", "It takes this for the bias of the layer before."},
    [FLAW_BATCHED_SHIFT] = {"scaled-sum", "It adds a constant vector only to a batch of one."},
    [FLAW_NO_LAYER] = {"own-layer", "It gives only what a layer computes."},
    [FLAW_MERGED_PAD] = {"stated-image", "It takes the Pad before for the convolution's own padding."},
    [FLAW_REPEATED_VALUE] = {"spelt-constant",
                             "It needs every element of a constant, and the file has only one."},
    [FLAW_CONSTANTS] = {"detour", "It does not compute with constants alone."},
    [FLAW_OTHER] = {"detour", "It does not take this form of the op."},
    [FLAW_NAMELESS_OUTPUT] = {"own-layer", NULL},
    [FLAW_GROUPED_BIAS] = {"plain-sum", NULL},
    [FLAW_MAYBE_BATCHED_SHIFT] = {"scaled-sum", NULL},
    [FLAW_PLAIN_RESHAPE] = {"as-image", NULL},
    [FLAW_PLAIN_TRANSPOSE] = {"in-rank-five", NULL},
};

static bool spell_constants(PassCtx *ctx, const Node *node)
{
    bool changed = false;
    for (int32_t i = 0; i < node->data_count; i++) {
        Node *constant = seen_input(node, i).node;
        if (!is_written_once(constant) || tensor_bytes(node_const_value(constant)) > MAX_SPELT_BYTES)
            continue;
        Tensor *value = arena_copy(ctx->arena, node_const_value(constant), 1, sizeof(Tensor));
        value->is_spelt_out = true;
        rewrite_set_attr(ctx->rw, constant, attr_of_tensor(ctx->arena, "value", value));
        changed = true;
    }
    return changed;
}

static bool is_about_operands(Flaw flaw)
{
    return flaw == FLAW_PLAIN_IMAGE || flaw == FLAW_UNSEEN_IMAGE || flaw == FLAW_FALSE_IMAGE ||
           flaw == FLAW_MERGED_PAD;
}

/* A detour spells a batch as -1, which beside a 0 stands for something else. */
static bool has_empty_operand(const Node *node)
{
    for (int32_t i = 0; i < node->data_count; i++) {
        Shape shape = input_shape(node, i);
        for (int axis = 0; axis < shape.rank; axis++)
            if (shape.dims[axis] == 0 && dtype_is_float(node_input_type(node, i))) return true;
    }
    return false;
}

/* Whether the detour has been taken already, and did not help. */
static bool was_tried(const Node *node, Flaw flaw)
{
    for (int32_t i = 0; i < node->data_count && is_about_operands(flaw); i++) {
        const Node *source = node->inputs[i].source;
        if (!node_is(source, OP_MaxPool) || !node_attr_bool(source, FOR_THE_READER)) continue;
        const Node *earlier = source->inputs[0].source;
        if (node_is(earlier, OP_MaxPool) && node_attr_bool(earlier, FOR_THE_READER)) return true;
    }
    return false;
}

static bool mend(PassCtx *ctx, Node *node, const Seen *all, uint32_t id_limit)
{
    const Target *target = ctx->options->target;
    Flaw flaw = all[node->id].flaw;
    if (flaw == FLAW_REPEATED_VALUE) return spell_constants(ctx, node);
    if (!node_is_computation(node) || target_refuses(target, node, NULL)) return false;
    if (target_fuses(target, node) && output_type(node) != DT_F32) return false;
    if (has_empty_operand(node) || was_tried(node, flaw)) return false;
    Draft draft = draft_for_reader(ctx, flaws[flaw].rule, node);
    if (!is_about_operands(flaw)) return draft_apply_as(&draft, node, detour(&draft, node, flaw));
    if (flaw == FLAW_PLAIN_IMAGE && node_is(node, OP_Reshape))
        draft_fail(&draft, "the detour would start with the same step");
    if (node_is_named(node) && node->output_count > 1) draft_fail(&draft, "the caller names its outputs");
    Port *inputs = NEW_ARRAY(ctx->scratch, Port, node->data_count);
    for (int32_t i = 0; i < node->data_count; i++) {
        Port seen = seen_input(node, i);
        if (seen.node->id >= id_limit) return false;
        bool is_sound = seen_as_constant(seen) || port_type(seen) != DT_F32 ||
                        (flaw == FLAW_PLAIN_IMAGE && !all[seen.node->id].is_plain);
        inputs[i] = is_sound ? node_input(node, i) : mended_operand(&draft, node_input(node, i), flaw);
    }
    Port result = draft_like(&draft, node, (Ports){inputs, (size_t)node->data_count}, NO_ATTRS);
    for (int32_t i = 0; i < node->output_count; i++)
        if (i == 0 || port_is_used(port_of(node, i)))
            draft_replace(&draft, port_of(node, i), port_of(result.node, i));
    return draft_apply(&draft);
}

static bool awaits_folding(const Node *node, const Seen *all, uint32_t id_limit)
{
    for (int32_t i = 0; i < node->data_count; i++) {
        const Node *source = seen_input(node, i).node;
        if (source->id < id_limit && all[source->id].flaw == FLAW_CONSTANTS) return true;
    }
    return all[node->id].flaw == FLAW_CONSTANTS;
}

/* A detour changes the guesses after it, so a flaw is mended only where no other has been mended shortly
 * before. */
static bool sweep(PassCtx *ctx)
{
    uint32_t id_limit = ctx->graph->id_limit;
    const Seen *all = opencv_view(ctx->graph, ctx->scratch);
    NodeList order = graph_order(ctx->graph);
    order.items = arena_copy(ctx->scratch, order.items, order.count, sizeof(Node *));
    bool *is_unsettled = NEW_ARRAY(ctx->scratch, bool, id_limit), changed = false;
    for (size_t i = 0; i < order.count && rewrite_allowed(ctx->rw); i++) {
        Node *node = order.items[i];
        if (node_is_removed(node)) continue;
        FOR_EACH_DATA_INPUT(edge, node)
            is_unsettled[node->id] |= edge->source->id >= id_limit || is_unsettled[edge->source->id];
        Flaw flaw = all[node->id].flaw;
        bool waits =
            (is_unsettled[node->id] && is_about_operands(flaw)) || awaits_folding(node, all, id_limit);
        if (node_row(node)->axes == AXES_IMAGE || node_is(node, OP_MatMul)) is_unsettled[node->id] = false;
        if (!flaw || waits || node_is_fed(node) || !mend(ctx, node, all, id_limit)) continue;
        rewrite_commit(ctx->rw, flaws[flaw].rule, node);
        is_unsettled[node->id] = changed = true;
    }
    return changed;
}

static Status run(PassCtx *ctx)
{
    for (int i = 0; i < MAX_SWEEPS && !ctx->graph->function && sweep(ctx); i++) flow_update(ctx->graph);
    return ST_OK;
}

static const char **objections(Graph *graph, Arena *arena)
{
    const Seen *all = opencv_view(graph, arena);
    const char **reasons = NEW_ARRAY(arena, const char *, graph->id_limit);
    FOR_EACH_NODE(node, graph) reasons[node->id] = flaws[all[node->id].flaw].objection;
    return reasons;
}

const Pass pass_opencv = {.name = "opencv",
                          .help =
                              "lead OpenCV's importer past the places where it would guess a layout wrongly",
                          .needs_facts = true,
                          .comes_last = true,
                          .bends_extremes = true,
                          .run = run,
                          .objections = objections};
