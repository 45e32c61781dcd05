/* A TensorArray that is filled at once with the rows of a tensor, and then only read, is that tensor: each
 * read is a Gather of the same rows. This is how a recurrent layer takes in its sequence. */
#include "passes/arithmetic/rules.h"

typedef struct RowArray {
    Node *array, *scatter;
    NodeList reads;
    NodeList carriers; /* take the scatter's flow to the reads, each after its input */
} RowArray;

enum { READ_INDEX = 1, READ_FLOW = 2, SCATTER_INDICES = 1, SCATTER_VALUE = 2, SCATTER_FLOW = 3 };

static bool is_plain(Node *node)
{
    return !node_is_named(node) && !(node->flags & (NODE_PINNED | NODE_DEAD)) && node_is_well_typed(node);
}

static bool is_carrier(Node *node)
{
    return (node_is(node, OP_Identity) || node_is_constant_enter(node)) && is_plain(node);
}

static bool is_read(Node *node)
{
    bool reads = node_is(node, OP_TensorArrayReadV3) || node_is(node, OP_TensorArrayGatherV3);
    return reads && !node_is_fed(node) && !(node->flags & (NODE_PINNED | NODE_DEAD)) &&
           node_is_well_typed(node);
}

/* Follows the handle, which may go to one scatter and to reads, and counts the reads. */
static bool follow_handle(Arena *arena, RowArray *rows, size_t *read_count)
{
    NodeList pending = {0};
    VEC_PUSH(arena, &pending, rows->array);
    while (pending.count) {
        const Node *node = VEC_POP(&pending);
        FOR_EACH_USE(use, node) {
            Node *user = use->user;
            if (node == rows->array && node_is(user, OP_TensorArrayScatterV3) && !edge_is_control(use)) {
                if (rows->scatter && rows->scatter != user) return false;
                rows->scatter = user;
            } else if (use->port == 0 && is_carrier(user) && !node_has_controls(user)) {
                VEC_PUSH(arena, &pending, user);
            } else if (use->port == 0 && is_read(user)) {
                ++*read_count;
            } else {
                return false;
            }
        }
    }
    return rows->scatter && is_plain(rows->scatter) &&
           port_equal(node_input(rows->scatter, 0), port_of(rows->array, 0)) &&
           port_equal(node_input(rows->scatter, SCATTER_FLOW), port_of(rows->array, 1));
}

/* A gather of no items takes their shape from its attribute, be that true or not. Without one, it fails. */
static bool gives_rows(const Node *read, Shape all_rows)
{
    Shape declared = node_attr_shape(read, "element_shape");
    if (!node_is(read, OP_TensorArrayGatherV3) || !shape_is_known(declared)) return true;
    if (shape_count(input_shape(read, READ_INDEX)) > 0) return true;
    return all_rows.rank > 0 && shape_same(declared, (Shape){all_rows.rank - 1, all_rows.dims + 1});
}

/* Follows the scatter's flow, which may only go to reads of this array. */
static bool follow_flow(Arena *arena, RowArray *rows)
{
    for (size_t next = 0; next <= rows->carriers.count; next++) {
        const Node *node = next ? rows->carriers.items[next - 1] : rows->scatter;
        FOR_EACH_USE(use, node) {
            Node *user = use->user;
            if (edge_is_control(use)) continue;
            if (is_carrier(user)) {
                VEC_PUSH(arena, &rows->carriers, user);
                continue;
            }
            if (!is_read(user) || edge_index(use) != READ_FLOW) return false;
            if (port_origin(node_input(user, 0)).node != rows->array) return false;
            if (output_type(user) != port_type(node_input(rows->scatter, SCATTER_VALUE))) return false;
            if (!gives_rows(user, input_shape(rows->scatter, SCATTER_VALUE))) return false;
            VEC_PUSH(arena, &rows->reads, user);
        }
    }
    return true;
}

static bool counts_from_zero(Port indices)
{
    const Node *range = computed_with(indices, OP_Range);
    if (range) return port_is_all(node_input(range, 0), 0) && port_is_all(node_input(range, 2), 1);
    const Tensor *values = port_value(indices);
    if (!values || values->count > values->stored + 1) return false;
    for (int64_t i = 0; i < values->count; i++)
        if (tensor_int(values, i) != i) return false;
    return true;
}

/* An element that was never written would read as zeros, where a Gather fails. */
static bool fills_every_element(const RowArray *rows)
{
    Port size = node_input(rows->array, 0);
    Port indices = node_input(rows->scatter, SCATTER_INDICES);
    const Node *range = computed_with(indices, OP_Range);
    if (!counts_from_zero(indices)) return false;
    if (range && port_equal(node_input(range, 1), size)) return true;
    Element count = fact_element(port_fact(size), 0);
    return (!count.known || count.value >= 0) &&
           (dim_same(count.value, shape_dim(input_shape(rows->scatter, SCATTER_VALUE), 0)) ||
            dim_same(count.value, shape_dim(port_fact(indices)->shape, 0)));
}

/* The path of the flow carries the tensor instead. Nothing reaches the array afterwards. */
static void carry_rows(PassCtx *ctx, const RowArray *rows)
{
    Port indices = node_input(rows->scatter, SCATTER_INDICES);
    Port value = node_input(rows->scatter, SCATTER_VALUE);
    rewrite_overwrite(ctx->rw, rows->scatter, (NodeSpec){OP_Identity, PORTS(value), NO_ATTRS});
    rewrite_depend(ctx->rw, rows->scatter, indices);
    FOR_EACH_INPUT(edge, rows->array) rewrite_depend(ctx->rw, rows->scatter, edge_source(edge));
    const Attr *type = attr_of_type(ctx->arena, "T", port_type(value));
    for (size_t i = 0; i < rows->carriers.count; i++)
        rewrite_set_attr(ctx->rw, rows->carriers.items[i], type);
    for (size_t i = 0; i < rows->reads.count; i++) {
        Node *read = rows->reads.items[i];
        Ports inputs = PORTS(node_input(read, READ_FLOW), node_input(read, READ_INDEX));
        rewrite_overwrite(ctx->rw, read, (NodeSpec){OP_Gather, inputs, NO_ATTRS});
    }
}

static bool is_array(const Node *node)
{
    return node_is(node, OP_TensorArrayV3);
}

void gather_from_arrays(PassCtx *ctx)
{
    if (!graph_has_op(ctx->graph, is_array)) return;
    FOR_EACH_NODE(node, ctx->graph) {
        if (!is_array(node) || !rewrite_allowed(ctx->rw) || !is_plain(node)) continue;
        RowArray rows = {.array = node};
        size_t read_count = 0;
        if (!follow_handle(ctx->scratch, &rows, &read_count) || !follow_flow(ctx->scratch, &rows)) continue;
        if (read_count == 0 || rows.reads.count != read_count || !fills_every_element(&rows)) continue;
        carry_rows(ctx, &rows);
        rewrite_commit(ctx->rw, "array-of-rows", node);
    }
}
