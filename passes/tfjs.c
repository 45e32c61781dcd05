/* Lowerings for TensorFlow.js that the rule notation cannot state. Both give the same values. */
#include "base/checked.h"
#include "passes/pass.h"

/* It gives what it finds as a vector, whatever shape the keys have. Each key is looked up by itself. */
static bool flatten_keys(PassCtx *ctx, Node *node)
{
    Port table = node_input(node, 0), keys = node_input(node, 1), fallback = node_input(node, 2);
    if (port_fact(keys)->shape.rank == 1 || port_fact(fallback)->shape.rank != 0) return false;
    Rewriter *rw = ctx->rw;
    Port any_length = build_int_vector(rw, node, "flat_shape", DT_I32, (const int64_t[]){-1}, 1);
    Node *flat = build_node(rw, node, "keys", (NodeSpec){OP_Reshape, PORTS(keys, any_length), NO_ATTRS});
    Node *found = build_node(rw, node, "flat",
                             (NodeSpec){node->op->code, PORTS(table, port_of(flat, 0), fallback), NO_ATTRS});
    FOR_EACH_CONTROL_INPUT(edge, node) rewrite_add_control(rw, found, edge->source);
    Node *shape = build_node(rw, node, "shape", (NodeSpec){OP_Shape, PORTS(keys), NO_ATTRS});
    rewrite_replace(rw, node, (NodeSpec){OP_Reshape, PORTS(port_of(found, 0), port_of(shape, 0)), NO_ATTRS});
    return true;
}

/* Only its GatherNd takes strings, such as labels. */
static bool gather_strings(PassCtx *ctx, Node *node)
{
    int64_t axis = 0;
    if (node_attr_type(node, "Tparams") != DT_STRING || node_attr_int(node, "batch_dims") ||
        (node_is(node, OP_GatherV2) && (!fact_int(input_fact(node, 2), &axis) || axis != 0)))
        return false;
    /* GatherNd refuses an empty tensor, even if its rows are all that is empty. */
    Shape shape = input_fact(node, 0)->shape;
    if (shape.rank < 1 || shape_count((Shape){shape.rank - 1, shape.dims + 1}) < 1) return false;
    Port last = build_const(ctx->rw, node, "axis", tensor_scalar_int(ctx->arena, DT_I32, -1));
    Node *indices = build_node(ctx->rw, node, "indices",
                               (NodeSpec){OP_ExpandDims, PORTS(node_input(node, 1), last), NO_ATTRS});
    rewrite_replace(ctx->rw, node,
                    (NodeSpec){OP_GatherNd, PORTS(node_input(node, 0), port_of(indices, 0)), NO_ATTRS});
    return true;
}

static Status run(PassCtx *ctx)
{
    static const Rule rules[] = {{OP_LookupTableFind, "flat-keys", flatten_keys},
                                 {OP_LookupTableFindV2, "flat-keys", flatten_keys},
                                 {OP_Gather, "strings", gather_strings},
                                 {OP_GatherV2, "strings", gather_strings}};
    return apply_rules(ctx, rules, COUNT(rules));
}

const Pass pass_tfjs = {.name = "tfjs",
                        .help = "write lookups in tables and in lists of strings as TensorFlow.js takes them",
                        .needs_facts = true,
                        .run = run};
