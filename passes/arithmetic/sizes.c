/* Reads each shape and size from the earliest tensor that has it. Equal reads then merge, and a tensor that
 * was computed only to be measured goes. The new source is an ancestor of the old, so it ran anyway. */
#include "graph/flow/order.h"
#include "passes/arithmetic/rules.h"
#include "passes/targets/target.h"

typedef struct Sizes {
    PassCtx *ctx;
    Map origins; /* from a tensor and a symbol to the earliest tensor on its path that has that size */
    PortList path;
} Sizes;

/* As a symbol, this asks for the whole shape. */
enum { WHOLE_SHAPE = DIM_UNKNOWN };

static int axis_of(Port port, Dim symbol)
{
    Shape shape = port_fact(port)->shape;
    for (int axis = 0; axis < shape.rank; axis++)
        if (shape.dims[axis] == symbol) return axis;
    return -1;
}

static bool spells_size(Port port, Dim symbol)
{
    const Fact *fact = port_fact(port);
    for (int64_t i = 0; fact->elements && i < shape_count(fact->shape); i++)
        if (!fact->elements[i].known && fact->elements[i].value == symbol) return true;
    return false;
}

/* One step towards the origin, which for a size may lead through the vectors that spell it. */
static bool step_back(Port port, Dim symbol, Port *earlier)
{
    if (symbol == WHOLE_SHAPE) return shape_parent(port, earlier);
    const Node *node = computed_by(port);
    for (int32_t i = 0; node && i < node->data_count && i < MATCH_DEPTH; i++) {
        *earlier = node_input(node, i);
        if (axis_of(*earlier, symbol) >= 0 || spells_size(*earlier, symbol)) return true;
    }
    return false;
}

static void **origin_slot(Sizes *sizes, Port port, Dim symbol)
{
    int64_t key[] = {port.node->id, port.index, symbol};
    return map_slot_copying(&sizes->origins, (Str){(const char *)key, sizeof key});
}

/* Every tensor on the way remembers the answer, so all the searches together take linear time. */
static Port find_origin(Sizes *sizes, Port port, Dim symbol)
{
    Port *origin = NULL;
    sizes->path.count = 0;
    do {
        origin = *origin_slot(sizes, port, symbol);
        if (origin && !node_is_removed(origin->node)) break;
        origin = NULL;
        VEC_PUSH(sizes->ctx->scratch, &sizes->path, port);
    } while (step_back(port, symbol, &port));

    while (sizes->path.count) {
        port = VEC_POP(&sizes->path);
        if (!origin && (symbol == WHOLE_SHAPE || axis_of(port, symbol) >= 0))
            origin = arena_copy(sizes->ctx->scratch, &port, 1, sizeof port);
        *origin_slot(sizes, port, symbol) = origin;
    }
    return origin ? *origin : port;
}

static bool only_measures(const Node *node)
{
    return node_has_trait(node, TRAIT_READS_ONLY_SHAPE) && !node_is(node, OP_ShapeN);
}

static void measure(PassCtx *ctx, Node *node, Port source)
{
    const Attr *type = attrs_find(node->attrs, STR("out_type"));
    rewrite_replace(ctx->rw, node, (NodeSpec){node->op->code, PORTS(source), type ? ATTRS(type) : NO_ATTRS});
}

static bool measure_earlier(Sizes *sizes, Node *node)
{
    Port source = node_input(node, 0);
    Port origin = find_origin(sizes, source, WHOLE_SHAPE);
    bool keeps_type = node_is(node, OP_ZerosLike) || node_is(node, OP_OnesLike);
    if (port_equal(origin, source) || (keeps_type && port_type(origin) != port_type(source))) return false;
    measure(sizes->ctx, node, origin);
    return true;
}

/* The symbol that a node picks out of a shape as a scalar, or DIM_UNKNOWN. */
static Dim picked_size(const Edge *use)
{
    Port picked = port_of(use->user, 0);
    if (edge_index(use) != 0 || edge_is_control(use) || !computed_with(picked, OP_StridedSlice))
        return DIM_UNKNOWN;
    Element size = fact_element(port_fact(picked), 0);
    return port_fact(picked)->shape.rank == 0 && !size.known ? size.value : DIM_UNKNOWN;
}

static void pick_axis(PassCtx *ctx, Node *slice, Port shape, int64_t axis)
{
    int64_t end = axis + 1, stride = 1;
    Ports inputs = PORTS(shape, build_int_vector(ctx->rw, slice, "begin", DT_I32, &axis, 1),
                         build_int_vector(ctx->rw, slice, "end", DT_I32, &end, 1),
                         build_int_vector(ctx->rw, slice, "strides", DT_I32, &stride, 1));
    const Attr *shrink = attr_of_int(ctx->arena, "shrink_axis_mask", 1);
    rewrite_replace(ctx->rw, slice, (NodeSpec){OP_StridedSlice, inputs, ATTRS(shrink)});
}

/* If single sizes are all that is taken from a Shape, and one earlier tensor has them all, it is measured. */
static bool pick_earlier(Sizes *sizes, Node *shape)
{
    if (!node_is(shape, OP_Shape) || node_is_named(shape) || !shape->uses) return false;
    Port source = node_input(shape, 0), origin = source;
    FOR_EACH_USE(use, shape) {
        Dim symbol = picked_size(use);
        if (symbol == DIM_UNKNOWN) return false;
        Port found = find_origin(sizes, source, symbol);
        if (port_equal(found, source) || axis_of(found, symbol) < 0) return false;
        if (use != shape->uses && !port_equal(found, origin)) return false;
        origin = found;
    }
    PassCtx *ctx = sizes->ctx;
    const Attr *type = attrs_find(shape->attrs, STR("out_type"));
    NodeSpec spec = {OP_Shape, PORTS(origin), type ? ATTRS(type) : NO_ATTRS};
    Port earlier = port_of(build_node(ctx->rw, shape, "earlier", spec), 0);
    NodeList slices = {0};
    FOR_EACH_USE(use, shape) VEC_PUSH(ctx->scratch, &slices, use->user);
    for (size_t i = 0; i < slices.count; i++)
        pick_axis(ctx, slices.items[i], earlier, axis_of(origin, picked_size(&slices.items[i]->inputs[0])));
    return true;
}

void read_sizes_early(PassCtx *ctx)
{
    Sizes sizes = {.ctx = ctx, .origins = {.arena = ctx->scratch}};
    NodeList order = graph_order_of(ctx->graph, only_measures, ctx->scratch);
    for (size_t i = 0; i < order.count && rewrite_allowed(ctx->rw); i++) {
        Node *node = sweep_up(order, i);
        if (!only_measures(node) || (node->flags & (NODE_REMOVED | NODE_DEAD))) continue;
        if (!computed_by(port_of(node, 0)) || reader_needs(ctx, node)) continue;
        if (pick_earlier(&sizes, node))
            rewrite_commit(ctx->rw, "earlier-size", node);
        else if (measure_earlier(&sizes, node))
            rewrite_commit(ctx->rw, "earlier-shape", node);
    }
}

static bool same_sizes(const Fact *a, const Fact *b)
{
    if (!b->elements || a->dtype != b->dtype || !shape_same(a->shape, b->shape)) return false;
    for (int64_t i = 0; i < shape_count(a->shape); i++) {
        Element x = a->elements[i], y = b->elements[i];
        if (x.known != y.known || x.value != y.value || (!x.known && x.value == DIM_UNKNOWN)) return false;
    }
    return true;
}

/* Sizes that were taken apart and put together again are the tensor that they came from. */
static bool reuse_sizes(PassCtx *ctx, Node *node)
{
    const Fact *fact = node->output_count == 1 ? port_fact(port_of(node, 0)) : NULL;
    if (!fact || !fact->elements || node_is(node, OP_Identity)) return false;
    const Node *pending[MATCH_DEPTH] = {node};
    for (int next = 0, count = 1; next < count; next++) {
        for (int32_t i = 0; i < pending[next]->data_count && i < MATCH_DEPTH; i++) {
            Port port = node_input(pending[next], i);
            if (same_sizes(fact, port_fact(port))) return forward_to(ctx, node, port);
            if (port_fact(port)->elements && computed_by(port) && count < MATCH_DEPTH)
                pending[count++] = port.node;
        }
    }
    return false;
}

/* The shape of what was reshaped or filled is the vector that asked for it, unless that held a -1. */
static bool reuse_request(PassCtx *ctx, Node *shape)
{
    const Node *made = computed_by(node_input(shape, 0));
    int32_t request = made ? node_first_input_among(made, node_row(made)->spells_shape) : -1;
    const Fact *fact = port_fact(port_of(shape, 0));
    return request >= 0 && fact->elements && same_sizes(fact, input_fact(made, request)) &&
           forward_to(ctx, shape, node_input(made, request));
}

static const Rule rules[] = {{OP_UNKNOWN, "same-sizes", reuse_sizes},
                             {OP_Shape, "same-sizes", reuse_request}};
RULE_FAMILY(size_rules);
