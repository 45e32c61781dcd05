/* Replaces the reads of a TensorList or a TensorArray by the tensors that were written, where the indices are
 * known, as after unrolling. Sound because a list is a value, and an array's element is written at most once,
 * before any read that its flow leads to. */
#include "graph/flow/order.h"
#include "passes/match.h"
#include "passes/pass.h"

enum { MAX_ITEMS = 1 << 16, STEPS_PER_NODE = 256 };

typedef struct Unpacker {
    PassCtx *ctx;
    Map unpacked; /* by the node that wrote all rows of a tensor: its Unpack */
    int64_t steps_left;
} Unpacker;

/* One item: a tensor, or a row of one. */
typedef struct Item {
    Node *writer;
    int32_t input;
    int64_t row; /* or -1 */
} Item;

typedef struct Reading {
    Node *reader, *array; /* `array` is NULL for a list */
    const int64_t *indices;
    Item *items;
    int64_t count, missing;
    Map positions; /* by index: the first place in `items` that wants it */
} Reading;

static bool is_array_read(const Node *node)
{
    return node_is(node, OP_TensorArrayReadV3) || node_is(node, OP_TensorArrayGatherV3);
}

static bool is_single_read(const Node *node)
{
    return node_is(node, OP_TensorArrayReadV3) || node_is(node, OP_TensorListGetItem);
}

static bool is_read(const Node *node)
{
    return is_array_read(node) || is_single_read(node) || node_is(node, OP_TensorListStack) ||
           node_is(node, OP_TensorListGather);
}

static bool is_array_write(const Node *node)
{
    return node_is(node, OP_TensorArrayWriteV3) || node_is(node, OP_TensorArrayScatterV3);
}

static bool is_involved(const Node *node)
{
    return is_read(node) || node_is(node, OP_TensorArrayV3);
}

static bool is_plain(Node *node)
{
    return !node_is_fed(node) && !(node->flags & NODE_DEAD) && node_is_well_typed(node);
}

static Dim list_length(Port list)
{
    return port_fact(list)->contents ? port_fact(list)->contents->length : DIM_UNKNOWN;
}

static Str index_key(const int64_t *index)
{
    return (Str){(const char *)index, sizeof *index};
}

static bool choose_indices(Reading *r, Arena *arena)
{
    bool takes_all = node_is(r->reader, OP_TensorListStack);
    const Tensor *given = takes_all ? NULL : port_value(node_input(r->reader, 1));
    r->count = takes_all ? list_length(node_input(r->reader, 0)) : given ? given->count : 0;
    if (r->count < 1 || r->count > MAX_ITEMS || (is_single_read(r->reader) && r->count > 1)) return false;
    int64_t *indices = NEW_ARRAY(arena, int64_t, r->count);
    r->items = NEW_ARRAY(arena, Item, r->count);
    for (int64_t i = 0; i < r->count; i++) {
        indices[i] = given ? tensor_int(given, i) : i;
        void **slot = map_slot(&r->positions, index_key(&indices[i]));
        r->missing += !*slot;
        if (!*slot) *slot = &r->items[i];
    }
    r->indices = indices;
    return true;
}

/* The walk goes back in time, so the first write that it meets counts. */
static void note_write(Reading *r, int64_t index, Item written)
{
    Item *item = map_get(&r->positions, index_key(&index));
    if (!item || item->writer) return;
    *item = written;
    r->missing--;
}

static bool note_rows(Unpacker *u, Reading *r, Node *writer, int32_t input, const Tensor *indices)
{
    Dim rows = shape_dim(input_shape(writer, input), 0);
    if (rows < 0 || rows > MAX_ITEMS || (indices && indices->count != rows)) return false;
    if (!indices && r->count == 1) {
        if (r->indices[0] >= 0 && r->indices[0] < rows)
            note_write(r, r->indices[0], (Item){writer, input, r->indices[0]});
        return true;
    }
    u->steps_left -= rows / STEPS_PER_NODE;
    for (int64_t row = rows; row-- > 0;)
        note_write(r, indices ? tensor_int(indices, row) : row, (Item){writer, input, row});
    return true;
}

/* Notes what the node wrote. Gives the input that holds what was there before, or -1. */
static int32_t step_back(Unpacker *u, Reading *r, Node *node)
{
    int64_t index = 0;
    if (!is_plain(node) || (is_array_write(node) && port_origin(node_input(node, 0)).node != r->array))
        return -1;
    switch (node->op->code) {
    case OP_Identity: return 0;
    case OP_TensorListFromTensor: note_rows(u, r, node, 0, NULL); return -1;
    case OP_TensorListPushBack:
        if ((index = list_length(node_input(node, 0))) < 0) return -1;
        note_write(r, index, (Item){node, 1, -1});
        return 0;
    case OP_TensorListSetItem:
    case OP_TensorArrayWriteV3:
        if (!port_int(node_input(node, 1), &index)) return -1;
        note_write(r, index, (Item){node, 2, -1});
        return r->array ? 3 : 0;
    case OP_TensorArrayScatterV3: {
        const Tensor *indices = port_value(node_input(node, 1));
        return indices && note_rows(u, r, node, 2, indices) ? 3 : -1;
    }
    default: return -1;
    }
}

static bool find_items(Unpacker *u, Reading *r)
{
    Node *node = r->reader;
    for (int32_t input = r->array ? 2 : 0; input >= 0 && r->missing && u->steps_left-- > 0;) {
        node = node_input(node, input).node;
        input = step_back(u, r, node);
    }
    for (int64_t i = 0; i < r->count && !r->missing; i++) {
        Item item = r->items[i] = *(Item *)map_get(&r->positions, index_key(&r->indices[i]));
        Port source = node_input(item.writer, item.input);
        if (port_type(source) != output_type(r->reader) || (source.node->flags & NODE_MUTABLE)) return false;
    }
    return !r->missing;
}

static Port item_port(Unpacker *u, Item item)
{
    Port source = node_input(item.writer, item.input);
    if (item.row < 0) return source;
    Node **unpack =
        (Node **)map_slot(&u->unpacked, (Str){(const char *)&item.writer->id, sizeof item.writer->id});
    if (!*unpack || node_is_removed(*unpack)) {
        AttrList attrs = ATTRS(attr_of_int(u->ctx->arena, "num", port_fact(source)->shape.dims[0]));
        *unpack = build_node(u->ctx->rw, item.writer, "rows", (NodeSpec){OP_Unpack, PORTS(source), attrs});
    }
    return port_of(*unpack, (int32_t)item.row);
}

static bool unpack_read(Unpacker *u, Node *reader, Arena *arena)
{
    Reading r = {reader, .positions.arena = arena};
    if (is_array_read(reader) &&
        !node_is(r.array = port_origin(node_input(reader, 0)).node, OP_TensorArrayV3))
        return false;
    if (!choose_indices(&r, arena) || !find_items(u, &r)) return false;
    Port *items = NEW_ARRAY(arena, Port, r.count);
    for (int64_t i = 0; i < r.count; i++) items[i] = item_port(u, r.items[i]);
    rewrite_replace(
        u->ctx->rw, reader,
        (NodeSpec){is_single_read(reader) ? OP_Identity : OP_Pack, {items, (size_t)r.count}, NO_ATTRS});
    return true;
}

/* Each write becomes the flow that it was given, so the edges through it keep their meaning. */
static bool drop_unread_array(PassCtx *ctx, Node *array)
{
    NodeList writes = {0};
    if (node_is_named(array)) return false;
    FOR_EACH_USE(use, array) {
        if (use->port != 0) continue;
        if (!is_array_write(use->user) || edge_index(use) != 0 || !is_plain(use->user)) return false;
        VEC_PUSH(ctx->scratch, &writes, use->user);
    }
    for (size_t i = 0; i < writes.count; i++) {
        Node *write = writes.items[i];
        rewrite_replace(ctx->rw, write, (NodeSpec){OP_Identity, PORTS(node_input(write, 3)), NO_ATTRS});
    }
    Port flow = build_const(ctx->rw, array, "flow", tensor_scalar_int(ctx->arena, DT_F32, 0));
    rewrite_replace(ctx->rw, array, (NodeSpec){OP_IdentityN, PORTS(flow, flow), NO_ATTRS});
    return true;
}

static Status run(PassCtx *ctx)
{
    Unpacker u = {ctx, .unpacked.arena = ctx->scratch,
                  .steps_left = STEPS_PER_NODE * (int64_t)ctx->graph->node_count};
    NodeList nodes = graph_order_of(ctx->graph, is_involved, ctx->scratch);
    Arena working = {0};
    for (size_t i = 0; i < nodes.count && rewrite_allowed(ctx->rw); i++) {
        Node *node = nodes.items[i];
        if (node_is_removed(node) || !is_plain(node)) continue;
        bool reads = is_read(node);
        if (reads ? unpack_read(&u, node, &working) : drop_unread_array(ctx, node))
            rewrite_commit(ctx->rw, reads ? "known-items" : "unread-array", node);
        arena_reset(&working);
    }
    arena_free(&working);
    return ST_OK;
}

const Pass pass_unpack_lists = {
    .name = "unpack-lists",
    .help = "turn TensorLists and TensorArrays whose indices are known into Pack and Unpack",
    .needs_facts = true,
    .needs_op = is_involved,
    .run = run};
