/* TensorFlow does a BiasAdd, and a rectifier after it, inside the kernel of a MatMul or a convolution, but
 * only if they follow it directly. Views between them move to the end. */
#include "passes/products/products.h"

enum { MAX_VIEWS = 4 };

Port added_bias(Node *node, int32_t data, int64_t count)
{
    bool is_bias = node_is(node, OP_BiasAdd) && data == 0 && !node_has_channels_first(node);
    if (!is_bias && !node_is_add(node)) return (Port){0};
    Port bias = node_input(node, 1 - data);
    Shape shape = port_fact(bias)->shape, whole = input_shape(node, data);
    if (shape_count(shape) != count || shape.rank > whole.rank) return (Port){0};
    int64_t left = count;
    for (int axis = 1; left > 1; axis++) {
        if (shape_dim(shape, -axis) != shape_dim(whole, -axis)) return (Port){0};
        left /= shape_dim(shape, -axis);
    }
    return bias;
}

/* The one edge that takes the node's value, as opposed to its shape. */
static const Edge *only_reader(const Node *node)
{
    const Edge *reader = NULL;
    if (node_is_named(node) || node->use_count > MAX_VIEWS) return NULL;
    FOR_EACH_USE(use, node) {
        if (!edge_is_control(use) && node_has_trait(use->user, TRAIT_READS_ONLY_SHAPE)) continue;
        if (reader || edge_is_control(use) || !computed_by(port_of(use->user, 0))) return NULL;
        reader = use;
    }
    return reader;
}

typedef struct Epilogue {
    Node *views[MAX_VIEWS];
    int view_count;
    Port bias;
    Node *sum, *rectifier, *last;
    bool is_adjacent; /* as TensorFlow needs it */
} Epilogue;

static const Edge *reader_past_views(Epilogue *epilogue, const Node *node)
{
    const Edge *use = node_sole_use(node) ? only_reader(node) : NULL;
    while (use && edge_index(use) == 0 && epilogue->view_count < MAX_VIEWS && node_is_view(use->user) &&
           node_sole_use(use->user)) {
        epilogue->views[epilogue->view_count++] = use->user;
        use = only_reader(use->user);
    }
    return use;
}

static bool read_epilogue(Epilogue *epilogue, Node *layer)
{
    Dim channels = shape_dim(output_shape(layer), -1);
    const Edge *use = channels > 0 ? reader_past_views(epilogue, layer) : NULL;
    if (!use) return false;
    epilogue->last = epilogue->sum = use->user;
    epilogue->bias = added_bias(use->user, edge_index(use), channels);
    if (!epilogue->bias.node) return false;
    int views_before = epilogue->view_count;
    use = reader_past_views(epilogue, epilogue->sum);
    if (use && node_has_trait(use->user, TRAIT_FUSES_AFTER_BIAS))
        epilogue->last = epilogue->rectifier = use->user;
    else
        epilogue->view_count = views_before;
    epilogue->is_adjacent = node_is(epilogue->sum, OP_BiasAdd) && !epilogue->view_count;
    return true;
}

bool fuse_bias(PassCtx *ctx, Node *product)
{
    Epilogue epilogue = {0};
    if (!is_float_product(product) || node_family(product) == FAMILY_EINSUM) return false;
    if (shape_count(input_shape(product, 1)) == 0) return false; /* the fused kernel would forget the bias */
    bool is_batched = node_family(product) == FAMILY_MATRIX_PRODUCT && !node_is(product, OP_MatMul);
    if (is_batched && (input_shape(product, 1).rank != 2 || operand_is_flipped(product, 0))) return false;
    if (node_is(product, OP_Conv2D) ? !is_plain_convolution(product) : node_has_channels_first(product))
        return false;
    if (!read_epilogue(&epilogue, product) || (epilogue.is_adjacent && !is_batched)) return false;

    Draft draft = draft_new(ctx, "fused-bias", product);
    draft.beside = epilogue.last;
    /* The estimate is for Eigen's kernels, but oneDNN fuses a depthwise layer too. */
    if (node_family(product) == FAMILY_DEPTHWISE) draft.margin = -0.05;
    Port data = node_input(product, 0), weights = node_input(product, 1), result;
    if (is_batched) {
        Dim depth = shape_dim(port_fact(weights)->shape, operand_is_flipped(product, 1));
        if (depth < 1) return decline(ctx, "fused-bias", product, "the length of its sums is not known");
        Port rows = draft_reshape(&draft, data, (Shape){2, (const Dim[]){DIM_UNKNOWN, depth}}, data);
        result =
            draft_product(&draft, (Factor){.port = rows}, (Factor){weights, operand_is_flipped(product, 1)});
    } else {
        result = draft_with_input(&draft, product, 0, data);
    }
    Port bias = draft_reshape(&draft, epilogue.bias,
                              (Shape){1, (const Dim[]){shape_dim(output_shape(product), -1)}}, epilogue.bias);
    result = DRAFT(&draft, OP_BiasAdd, result, bias);
    if (epilogue.rectifier) result = draft_with_input(&draft, epilogue.rectifier, 0, result);
    if (is_batched) result = draft_reshape(&draft, result, output_shape(product), data);
    for (int i = 0; i < epilogue.view_count; i++)
        result = draft_with_input(&draft, epilogue.views[i], 0, result);
    return draft_apply_as(&draft, epilogue.last, result);
}
