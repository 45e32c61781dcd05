#include "passes/functional/import.h"

#include "graph/calls/call_attrs.h"

/* Past this, a prefix is numbered, or a deep chain of calls would give names of quadratic size. */
enum { MAX_PREFIX = 200 };

Port import_gate(Importer *importer)
{
    if (importer->gate) return control_of(importer->gate);
    Rewriter *rw = importer->ctx->rw;
    Node *node = importer->call->node;
    importer->gate = build_node(rw, node, "inputs", (NodeSpec){OP_NoOp, NO_PORTS, NO_ATTRS});
    for (int32_t i = 0; i < node->input_count; i++) rewrite_depend(rw, importer->gate, node_input(node, i));
    flow_annotate(importer->gate);
    return control_of(importer->gate);
}

Port import_argument(Importer *importer, int32_t index)
{
    const Call *call = importer->call;
    if (!importer->gates_everything) return call_argument(call, index);
    if (!importer->arguments[index].node) {
        DType type = call->callees[0]->signature->inputs[index].type;
        Node *gated = build_identity(importer->ctx, call->node, "argument", call_argument(call, index), type);
        rewrite_depend(importer->ctx->rw, gated, import_gate(importer));
        importer->arguments[index] = port_of(gated, 0);
    }
    return importer->arguments[index];
}

/* A control edge from an argument says nothing that the gate does not. */
static bool stand_in_for_argument(Copier *copier, Port original, Port *stand_in)
{
    if (!node_is(original.node, OP__Arg)) return false;
    if (original.index != CONTROL_PORT)
        *stand_in = import_argument(copier->context, parameter_index(original.node));
    return true;
}

static Str prefix_for(const Node *node, Arena *arena)
{
    if (node->name.size > MAX_PREFIX) return str_format(arena, "call_%u/", node->id);
    return str_format(arena, "%.*s/", STR_ARG(node->name));
}

void importer_init(Importer *importer, const Site *site, bool always_gate)
{
    PassCtx *ctx = site->ctx;
    const Node *node = site->call.node;
    *importer = (Importer){
        .copier = {ctx->rw, prefix_for(node, ctx->scratch), stand_in_for_argument, .context = importer},
        .ctx = ctx,
        .call = &site->call,
        .gates_everything = always_gate || node_is_conditional(node) || (node->flags & NODE_PINNED),
        .arguments = NEW_ARRAY(ctx->scratch, Port, site->call.argument_count),
        .first_unsettled = ctx->graph->nodes.count,
    };
    if (importer->gates_everything) importer->copier.anchor = import_gate(importer).node;
}

NodeList import_settle(Importer *importer)
{
    const NodeList *all = &importer->ctx->graph->nodes;
    NodeList added = {0};
    for (; importer->first_unsettled < all->count; importer->first_unsettled++) {
        Node *copy = all->items[importer->first_unsettled];
        if (call_overrides_devices(importer->call) || !copy->extra->device.size)
            rewrite_set_device(importer->ctx->rw, copy, importer->call->node->extra->device);
        node_count_function_uses(copy);
        VEC_PUSH(importer->ctx->scratch, &added, copy);
    }
    return added;
}
