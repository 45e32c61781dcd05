/* Stacks and TensorArrays.
 *
 * An array's handle carries what was declared, which the runtime enforces. Its flow carries the shape of what
 * was written, so that this reaches a fixed point through loops. But a flow is only a float that orders ops,
 * and a reader may be given a stale one or another array's. So it is believed only if the array has one
 * writer and all its ops use its own flow; otherwise the handle is marked `is_unwritten`. A gradient array's
 * handle carries nothing, since its ops are given the forward array's flow. */
#include "ops/state/groups.h"

enum { MAX_WALKED = 128 };

/* A bounded set of nodes that is also a queue. */
typedef struct NodeSet {
    const Node *nodes[MAX_WALKED];
    int count;
} NodeSet;

static bool set_add(NodeSet *set, const Node *node)
{
    for (int i = 0; i < set->count; i++)
        if (set->nodes[i] == node) return true;
    if (set->count == MAX_WALKED) return false;
    set->nodes[set->count++] = node;
    return true;
}

static bool is_writer(const Node *node)
{
    return node_is(node, OP_TensorArrayWriteV3) || node_is(node, OP_TensorArrayScatterV3) ||
           node_is(node, OP_TensorArraySplitV3);
}

static bool is_reader(const Node *node)
{
    return node_is(node, OP_TensorArrayReadV3) || node_is(node, OP_TensorArrayGatherV3) ||
           node_is(node, OP_TensorArrayConcatV3);
}

static bool ignores_elements(const Node *node)
{
    return node_is(node, OP_TensorArraySizeV3) || node_is(node, OP_TensorArrayCloseV3) ||
           node_is(node, OP_TensorArrayGradV3) || node_is(node, OP_TensorArrayGradWithShape);
}

static bool forwards_input(const Node *node)
{
    return node_is(node, OP_Identity) || node_is_enter(node) || node_is_switch(node);
}

/* Collects the readers and the writer. False if the handle goes elsewhere, or there are two writers. */
static bool find_accesses(const Node *array, NodeSet *accesses, const Node **writer)
{
    NodeSet handles = {{array}, 1};
    for (int next = 0; next < handles.count; next++) {
        FOR_EACH_USE(use, handles.nodes[next]) {
            const Node *user = use->user;
            if (edge_is_control(use) || (next == 0 && use->port != 0) || ignores_elements(user)) continue;
            if (is_writer(user)) {
                if (*writer) return false;
                *writer = user;
            }
            bool is_access = is_writer(user) || is_reader(user);
            if (!is_access && !forwards_input(user)) return false;
            if (!set_add(is_access ? accesses : &handles, user)) return false;
        }
    }
    return true;
}

static bool flow_is_believable(const Node *array)
{
    NodeSet upstream = {0};
    const Node *writer = NULL;
    if (!find_accesses(array, &upstream, &writer)) return false;
    int access_count = upstream.count;
    for (int next = 0; next < upstream.count; next++) {
        const Node *node = upstream.nodes[next];
        if (node == array) continue;
        bool is_access = next < access_count;
        bool is_plumbing =
            forwards_input(node) || node_is_merge(node) || node_is_exit(node) || node_is_next_iteration(node);
        if (node->data_count == 0 || (!is_access && !is_plumbing)) return false;
        int32_t first = is_access ? node->data_count - 1 : 0;
        int32_t limit = node_is_merge(node) ? node->data_count : first + 1;
        for (int32_t i = first; i < limit; i++)
            if (!set_add(&upstream, node->inputs[i].source)) return false;
    }
    return true;
}

static Status shape_array(ShapeCtx *c)
{
    Contents declared = {
        .dtype = node_attr_type(c->node, "dtype"),
        .is_unwritten = true,
        .shape = node_attr_shape(c->node, "element_shape"),
        .length = node_attr_bool(c->node, "dynamic_size") ? DIM_UNKNOWN : fact_as_size(c->in[0]),
    };
    if (c->output_count > 1) {
        c->out[1].shape = SHAPE_SCALAR;
        c->out[1].contents = contents_make(c->arena, declared);
        declared.is_unwritten = !flow_is_believable(c->node);
    }
    c->out[0].contents = contents_make(c->arena, declared);
    return ST_OK;
}

static const Fact *flow_input(const ShapeCtx *c)
{
    return c->in[c->input_count - 1];
}

static Status pass_flow(ShapeCtx *c, Shape written)
{
    const Fact *flow = flow_input(c);
    c->out[0].shape = flow->shape;
    if (flow->contents)
        c->out[0].contents =
            contents_make(c->arena, contents_after_write(c->arena, *flow->contents, written));
    return ST_OK;
}

static Status shape_write(ShapeCtx *c)
{
    return pass_flow(c, c->in[2]->shape);
}

static Status shape_scatter(ShapeCtx *c)
{
    return pass_flow(c, shape_of_rows(c->in[c->input_count - 2]->shape));
}

static Status shape_split(ShapeCtx *c)
{
    return pass_flow(c, shape_stacked(c->arena, DIM_UNKNOWN, shape_of_rows(c->in[1]->shape)));
}

/* An element that was never written reads as zeros of the declared shape, so that shape comes first. */
static Shape element_shape(const ShapeCtx *c)
{
    const Contents *declared = c->in[0]->contents;
    const Contents *written = flow_input(c)->contents;
    if (!declared) return SHAPE_UNKNOWN;
    if (declared->is_unwritten || !written) return declared->shape;
    return shape_refined(c->arena, declared->shape, written->shape);
}

static Status shape_read(ShapeCtx *c)
{
    c->out[0].shape = element_shape(c);
    return ST_OK;
}

/* An empty result, and zeros for unwritten elements, can take their shape from the op's own attribute. */
static Status shape_gather(ShapeCtx *c)
{
    Shape element = shape_refined(c->arena, node_attr_shape(c->node, "element_shape"), element_shape(c));
    Dim count = c->input_count == 3 ? shape_dim(c->in[1]->shape, 0) : DIM_UNKNOWN;
    c->out[0].shape = shape_stacked(c->arena, count, element);
    return ST_OK;
}

static Status shape_concat(ShapeCtx *c)
{
    c->out[1].shape = shape_vector(c->arena, DIM_UNKNOWN);
    return ST_OK;
}

static Status shape_size(ShapeCtx *c)
{
    const Contents *declared = c->in[0]->contents;
    c->out[0].shape = SHAPE_SCALAR;
    if (declared && dim_is_known(declared->length))
        c->out[0] = fact_of_value(tensor_scalar_int(c->arena, DT_I32, declared->length));
    return ST_OK;
}

static Status shape_push(ShapeCtx *c)
{
    c->out[0].shape = c->in[1]->shape;
    return ST_OK;
}

#define OWNED(name, shape) ROW(OP_##name, EFFECT_OWNED, 0, shape, NULL)
#define TWO_VERSIONS(name, shape) OWNED(name, shape), OWNED(name##V2, shape)
#define THREE_VERSIONS(name, shape) TWO_VERSIONS(name, shape), OWNED(name##V3, shape)

static const OpDef rows[] = {
    TWO_VERSIONS(Stack, NULL),
    TWO_VERSIONS(StackPush, shape_push),
    TWO_VERSIONS(StackPop, NULL),
    TWO_VERSIONS(StackClose, NULL),

    THREE_VERSIONS(TensorArray, shape_array),
    THREE_VERSIONS(TensorArrayGrad, NULL),
    THREE_VERSIONS(TensorArrayWrite, shape_write),
    THREE_VERSIONS(TensorArrayScatter, shape_scatter),
    THREE_VERSIONS(TensorArraySplit, shape_split),
    TWO_VERSIONS(TensorArrayRead, shape_read),
    ROW(OP_TensorArrayReadV3, EFFECT_OWNED, 0, shape_read, NULL, .indices = INPUT_1,
        .index_bound = item_count, .import_form = "1 0 0"),
    THREE_VERSIONS(TensorArrayGather, shape_gather),
    THREE_VERSIONS(TensorArrayConcat, shape_concat),
    THREE_VERSIONS(TensorArraySize, shape_size),
    THREE_VERSIONS(TensorArrayClose, NULL),
    OWNED(TensorArrayGradWithShape, NULL),
    OWNED(TensorArrayUnpack, shape_scatter),
    OWNED(TensorArrayPack, shape_gather),
};

const OpGroup tensor_array_group = {"tensor arrays", rows, COUNT(rows)};
