/* Sketches nodes, and builds them once the draft is accepted. */
#include "passes/draft/sketch.h"

#include <math.h>

#include "eval/infer.h"
#include "passes/targets/target.h"

/* Less than this is noise, and taking it could undo another rewrite. */
static const double least_gain = 5e-8;

Draft draft_for_reader(PassCtx *ctx, const char *rule, Node *subject)
{
    Draft draft = draft_lowering(ctx, rule, subject);
    draft.mark = attr_of_bool(ctx->arena, FOR_THE_READER, true);
    return draft;
}

Port draft_fail(Draft *draft, const char *obstacle)
{
    if (!draft->obstacle) draft->obstacle = obstacle;
    return port_of(draft->subject, 0);
}

static bool is_constant(Port port)
{
    const Sketch *sketch = sketch_of(port.node);
    return sketch ? sketch->is_constant : port_fact(port)->value != NULL;
}

/* Otherwise the node would run where the old ones were dead, and might fail there. */
static bool waits_for_scope(const Sketch *sketch)
{
    const Node *beside = sketch->beside;
    FOR_EACH_DATA_INPUT(edge, &sketch->node) {
        const Sketch *source = sketch_of(edge->source);
        if (is_constant(edge_source(edge))) continue;
        const Scope *scope = source ? source->beside->scope : port_scope(edge_source(edge));
        if (scope == beside->scope || scope_implies(beside->frame, scope, beside->scope)) return true;
    }
    return false;
}

static Sketch *add_sketch(Draft *draft, NodeSpec spec)
{
    PassCtx *ctx = draft->ctx;
    const Op *op = model_builtin_op(ctx->model, spec.op);
    Sketch *sketch = NEW(ctx->scratch, Sketch);
    Node *node = &sketch->node;
    *sketch = (Sketch){.beside = draft->beside, .is_constant = true};
    *node = (Node){.op = op, .id = SKETCH_ID, .graph = ctx->graph, .extra = draft->beside->extra};
    node->data_count = node->input_count = (int32_t)spec.inputs.count;
    node->inputs = NEW_ARRAY(ctx->scratch, Edge, spec.inputs.count);
    DType *types = NEW_ARRAY(ctx->scratch, DType, spec.inputs.count);
    for (size_t i = 0; i < spec.inputs.count; i++) {
        Port input = spec.inputs.items[i];
        node->inputs[i] = (Edge){.source = input.node, .user = node, .port = input.index};
        types[i] = port_type(input);
        sketch->is_constant &= is_constant(input);
    }
    if (draft->mark && spec.inputs.count) spec.attrs = attrs_with(ctx->scratch, spec.attrs, draft->mark);
    node->attrs = infer_attrs(ctx->scratch, op->signature, spec.attrs, types, spec.inputs.count);
    node->output_count = node_count_args(node, op->signature->outputs, op->signature->output_count);
    VEC_PUSH(ctx->scratch, &draft->sketches, sketch);
    return sketch;
}

Port draft_node(Draft *draft, NodeSpec spec)
{
    if (draft->obstacle) return draft_fail(draft, NULL);
    Arena *scratch = draft->ctx->scratch;
    Sketch *sketch = add_sketch(draft, spec);
    Node *node = &sketch->node;
    if (!node_is_well_typed(node)) return draft_fail(draft, "the types would not fit");
    if (!sketch->is_constant && !waits_for_scope(sketch))
        return draft_fail(draft, "a new node would run outside the branch or the loop's body");
    const Fact **inputs = NEW_ARRAY(scratch, const Fact *, node->data_count);
    for (int32_t i = 0; i < node->data_count; i++) inputs[i] = input_fact(node, i);
    node->facts = NEW_ARRAY(scratch, Fact, node->output_count);
    Error ignored;
    if (infer_outputs(node, inputs, node->facts, SMALL_BUDGET, scratch, &ignored) == ST_INVALID)
        return draft_fail(draft, "the shapes would not fit");
    return port_of(node, 0);
}

Port draft_like(Draft *draft, const Node *like, Ports inputs, AttrList changes)
{
    Arena *scratch = draft->ctx->scratch;
    const Signature *signature = like->op->signature;
    AttrList attrs = {0};
    for (size_t i = 0; i < like->attrs.count; i++)
        if (signature_find_attr(signature, like->attrs.items[i]->name))
            attrs = attrs_with(scratch, attrs, like->attrs.items[i]);
    for (size_t i = 0; i < signature->input_count; i++)
        attrs = attrs_without(scratch, attrs_without(scratch, attrs, signature->inputs[i].type_attr),
                              signature->inputs[i].count_attr);
    for (size_t i = 0; i < changes.count; i++) attrs = attrs_with(scratch, attrs, changes.items[i]);
    return draft_node(draft, (NodeSpec){like->op->code, inputs, attrs});
}

Port draft_with_input(Draft *draft, const Node *like, int32_t index, Port input)
{
    Port *inputs = NEW_ARRAY(draft->ctx->scratch, Port, like->data_count);
    for (int32_t i = 0; i < like->data_count; i++) inputs[i] = i == index ? input : node_input(like, i);
    return draft_like(draft, like, (Ports){inputs, (size_t)like->data_count}, NO_ATTRS);
}

Port draft_const(Draft *draft, const Tensor *value, Node *origin)
{
    PassCtx *ctx = draft->ctx;
    AttrList attrs =
        ATTRS(model_dtype_attr(ctx->model, value->dtype), attr_of_tensor(ctx->arena, "value", value));
    Port port = draft_node(draft, (NodeSpec){OP_Const, NO_PORTS, attrs});
    if (!draft->obstacle) sketch_of(port.node)->origin = origin;
    return port;
}

const Tensor *constant_behind(Port port)
{
    return port_value(port) ? node_const_value(port_origin(port).node) : NULL;
}

Port draft_detached(Draft *draft, Port port)
{
    const Tensor *value = constant_behind(port);
    return value ? draft_const(draft, value, port.node) : draft_fail(draft, "an operand is not a constant");
}

void draft_replace(Draft *draft, Port old, Port new)
{
    VEC_PUSH(draft->ctx->scratch, &draft->swaps, (Swap){old, new});
}

bool decline(PassCtx *ctx, const char *rule, const Node *subject, const char *obstacle)
{
    pass_remark(ctx, subject, "%s declined: %s", rule, obstacle);
    return false;
}

static Port built_port(Port port)
{
    const Sketch *sketch = sketch_of(port.node);
    return sketch ? port_of(sketch->built, port.index) : port;
}

/* The sketch's attributes are partly in scratch memory, but those that follow from the inputs are made anew.
 */
static NodeSpec spec_of(Draft *draft, const Sketch *sketch)
{
    const Node *node = &sketch->node;
    Arena *arena = draft->ctx->arena;
    Port *inputs = NEW_ARRAY(draft->ctx->scratch, Port, node->data_count);
    for (int32_t i = 0; i < node->data_count; i++) inputs[i] = built_port(node_input(node, i));
    const Attr **attrs = NEW_ARRAY(draft->ctx->scratch, const Attr *, node->attrs.count);
    for (size_t i = 0; i < node->attrs.count; i++) {
        const Attr *attr = node->attrs.items[i];
        bool may_be_inferred = !attr->encoded.data && (attr->kind == ATTR_TYPE || attr->kind == ATTR_INT);
        attrs[i] =
            may_be_inferred && !attr->is_list ? attr_make(arena, attr->name, attr->kind, attr->values) : attr;
    }
    return (NodeSpec){node->op->code, {inputs, (size_t)node->data_count}, {attrs, node->attrs.count}};
}

/* Then the old node can become the new one, and keep its name. */
static bool takes_over(const Swap *swap)
{
    const Sketch *sketch = sketch_of(swap->new.node);
    return sketch && sketch->node.use_count == 1 && sketch->node.output_count == 1 &&
           sketch->node.data_count > 0 && swap->old.node->output_count == 1;
}

static void build(Draft *draft)
{
    Rewriter *rw = draft->ctx->rw;
    for (size_t i = 0; i < draft->swaps.count; i++)
        if (takes_over(&draft->swaps.items[i]))
            sketch_of(draft->swaps.items[i].new.node)->built = draft->swaps.items[i].old.node;
    for (size_t i = 0; i < draft->sketches.count; i++) {
        Sketch *sketch = draft->sketches.items[i];
        if (!sketch->is_needed || sketch->built) continue;
        const char *hint = str_copy(draft->ctx->scratch, sketch->node.op->name).data;
        sketch->built = build_node(rw, sketch->beside, hint, spec_of(draft, sketch));
        if (draft->swaps.count == 1) gate_like(rw, sketch->built, draft->swaps.items[0].old.node);
    }
    /* Forwarding moves uses, so it comes after every edit that adds one. */
    for (size_t i = 0; i < draft->swaps.count; i++) {
        const Swap *swap = &draft->swaps.items[i];
        if (takes_over(swap)) rewrite_replace(rw, swap->old.node, spec_of(draft, sketch_of(swap->new.node)));
    }
    for (size_t i = 0; i < draft->swaps.count; i++) {
        const Swap *swap = &draft->swaps.items[i];
        if (takes_over(swap)) continue;
        if (swap->old.node->output_count == 1 ||
            (draft->is_lowering && draft->swaps.count == 1 && node_uses_only_first_output(swap->old.node)))
            rewrite_forward(rw, swap->old.node, built_port(swap->new));
        else
            rewrite_redirect(rw, swap->old, built_port(swap->new));
    }
}

double draft_gain(Draft *draft)
{
    if (!draft->obstacle && !draft->is_weighed) weigh_draft(draft, &draft->before, &draft->after);
    draft->is_weighed = true;
    return draft->obstacle ? -INFINITY
                           : draft->before - draft->after - least_gain - (draft->margin * draft->before);
}

bool draft_apply(Draft *draft)
{
    bool is_gain = draft_gain(draft) > 0 || draft->is_lowering;
    if (draft->obstacle) return decline(draft->ctx, draft->rule, draft->subject, draft->obstacle);
    if (is_gain)
        build(draft);
    else
        pass_remark(draft->ctx, draft->subject,
                    "%s declined: it would take about %.1f us in place of %.1f us", draft->rule,
                    draft->after * 1e6, draft->before * 1e6);
    return is_gain;
}

bool draft_fastest(Draft empty, void (*sketch)(Draft *draft, int form, const void *context), int forms,
                   const void *context)
{
    Draft best = empty;
    sketch(&best, 0, context);
    for (int form = 1; form < forms; form++) {
        Draft other = empty;
        sketch(&other, form, context);
        if (draft_gain(&other) > draft_gain(&best)) best = other;
    }
    return draft_apply(&best);
}
