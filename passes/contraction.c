#include "passes/contraction.h"

static void label_matrices(const Node *product, Equation *equation)
{
    *equation = (Equation){.input_count = 2};
    Subscripts *all[] = {&equation->inputs[0], &equation->inputs[1], &equation->output};
    const char *const last_two[] = {operand_is_flipped(product, 0) ? "ki" : "ik",
                                    operand_is_flipped(product, 1) ? "jk" : "kj", "ij"};
    for (size_t i = 0; i < COUNT(all); i++)
        *all[i] = (Subscripts){2, 0, {(Label)last_two[i][0], (Label)last_two[i][1]}};
}

const char *read_contraction(const Node *product, Contraction *contraction)
{
    Equation *equation = &contraction->equation;
    Error ignored;
    if (product->data_count != 2) return "it has one operand";
    if (node_family(product) != FAMILY_EINSUM)
        label_matrices(product, equation);
    else if (equation_parse(node_attr_string(product, "equation"), equation, &ignored) != ST_OK ||
             equation->input_count != 2)
        return "its equation is not understood";
    int ranks[] = {input_shape(product, 0).rank, input_shape(product, 1).rank};
    if (ranks[0] == RANK_UNKNOWN || ranks[1] == RANK_UNKNOWN ||
        equation_expand(equation, ranks, &ignored) != ST_OK)
        return "a rank is unknown";
    for (int side = 0; side < 2; side++) {
        const Subscripts *own = &equation->inputs[side];
        contraction->operands[side] = node_input(product, side);
        for (int i = 0; i < own->count; i++) {
            Label label = own->labels[i];
            int other = subscripts_find(&equation->inputs[1 - side], label);
            int kept = subscripts_occurrences(&equation->output, label);
            if (subscripts_occurrences(own, label) > 1 || kept > 1 || (other < 0 && !kept))
                return "it takes a diagonal, or sums one operand alone";
            /* A batch axis broadcasts in a matrix product as it does under an ellipsis; a summed one does
             * not. */
            if (label >= FIRST_BROADCAST_LABEL && !kept) return "it sums what it broadcasts";
        }
    }
    return NULL;
}

/* The labels of `order` that are, or are not, in each of two other lists. */
static Subscripts select_labels(const Subscripts *order, const Subscripts *a, bool in_a, const Subscripts *b,
                                bool in_b)
{
    Subscripts found = {0};
    for (int i = 0; i < order->count; i++)
        if ((subscripts_find(a, order->labels[i]) >= 0) == in_a &&
            (subscripts_find(b, order->labels[i]) >= 0) == in_b)
            found.labels[found.count++] = order->labels[i];
    return found;
}

static Subscripts joined(Subscripts first, const Subscripts *second, const Subscripts *third)
{
    for (int i = 0; i < second->count; i++) first.labels[first.count++] = second->labels[i];
    for (int i = 0; i < third->count; i++) first.labels[first.count++] = third->labels[i];
    return first;
}

static bool labels_equal(const Subscripts *a, const Subscripts *b)
{
    return a->count == b->count && memcmp(a->labels, b->labels, (size_t)a->count) == 0;
}

static Port reorder(Draft *draft, Port tensor, const Subscripts *from, const Subscripts *to)
{
    int64_t order[MAX_RANK];
    for (int i = 0; i < to->count; i++) order[i] = subscripts_find(from, to->labels[i]);
    return draft_transpose(draft, tensor, order);
}

typedef struct Operand {
    Port port;
    const Subscripts *labels;
    Subscripts free;
} Operand;

static Dim size_of(const Operand *operand, Label label)
{
    return shape_dim(port_fact(operand->port)->shape, subscripts_find(operand->labels, label));
}

/* Of the labels together: the one size that is not 1, even a symbol; or their product, if that is known. */
static Dim joint_size(const Operand *operand, const Subscripts *labels)
{
    Dim size = 1;
    for (int i = 0; i < labels->count; i++) {
        Dim own = size_of(operand, labels->labels[i]);
        if (size == 1 || own == 1)
            size = size == 1 ? own : size;
        else if (!dim_is_known(size) || !dim_is_known(own) || !checked_mul(size, own, &size))
            return DIM_UNKNOWN;
    }
    return size;
}

/* Batch axes, then two of which each joins a group of labels. */
static Factor as_matrices(Draft *draft, const Operand *operand, const Subscripts *batch,
                          const Subscripts *rows, const Subscripts *columns, unsigned form)
{
    Subscripts wanted = joined(*batch, rows, columns), flipped = joined(*batch, columns, rows);
    bool flips = (form & CONTRACTION_FLIPS) && !port_value(operand->port) &&
                 !labels_equal(operand->labels, &wanted) &&
                 (labels_equal(operand->labels, &flipped) ||
                  (columns->count && rows->count &&
                   operand->labels->labels[wanted.count - 1] == flipped.labels[wanted.count - 1]));
    Port ordered = reorder(draft, operand->port, operand->labels, flips ? &flipped : &wanted);
    if (rows->count <= 1 && columns->count <= 1) {
        if (!(flips ? columns : rows)->count)
            ordered = DRAFT(draft, OP_ExpandDims, ordered, draft_int(draft, batch->count));
        if (!(flips ? rows : columns)->count)
            ordered = DRAFT(draft, OP_ExpandDims, ordered, draft_int(draft, batch->count + 1));
        return (Factor){ordered, flips};
    }
    Dim dims[MAX_RANK + 2];
    for (int i = 0; i < batch->count; i++) dims[i] = size_of(operand, batch->labels[i]);
    dims[batch->count + flips] = joint_size(operand, rows);
    dims[batch->count + !flips] = joint_size(operand, columns);
    return (Factor){draft_reshape(draft, ordered, (Shape){batch->count + 2, dims}, operand->port), flips};
}

/* Under an ellipsis an axis may be broadcast; under a letter both operands have the same size. */
static Dim batch_size(const Operand *left, Port product, const Subscripts *batch, int axis)
{
    Dim size = shape_dim(port_fact(product)->shape, axis);
    return size == DIM_UNKNOWN && batch->labels[axis] < FIRST_BROADCAST_LABEL
               ? size_of(left, batch->labels[axis])
               : size;
}

/* Either operand may be the one that tells a size. */
static Port as_tensor(Draft *draft, Port product, const Operand *left, const Operand *right,
                      const Subscripts *batch)
{
    if (draft->obstacle || (left->free.count == 1 && right->free.count == 1)) return product;
    if (left->free.count <= 1 && right->free.count <= 1) {
        const int64_t last_two[] = {batch->count, batch->count + 1};
        const Attr *axes =
            attr_make_list(draft->ctx->arena, STR("squeeze_dims"), ATTR_INT, last_two + left->free.count,
                           (size_t)(2 - left->free.count - right->free.count));
        return draft_node(draft, (NodeSpec){OP_Squeeze, PORTS(product), ATTRS(axes)});
    }
    Dim dims[3 * MAX_RANK];
    Shape shape = {0, dims};
    for (; shape.rank < batch->count; shape.rank++)
        dims[shape.rank] = batch_size(left, product, batch, shape.rank);
    for (int i = 0; i < left->free.count; i++) dims[shape.rank++] = size_of(left, left->free.labels[i]);
    for (int i = 0; i < right->free.count; i++) dims[shape.rank++] = size_of(right, right->free.labels[i]);
    Port witness = shape_is_known(port_fact(left->port)->shape) ? right->port : left->port;
    return draft_reshape(draft, product, shape, witness);
}

Port draft_contraction(Draft *draft, const Contraction *contraction, unsigned form)
{
    const Subscripts *output = &contraction->equation.output;
    int first = (form & CONTRACTION_SWAPS) != 0;
    Operand left = {contraction->operands[first], .labels = &contraction->equation.inputs[first]};
    Operand right = {contraction->operands[!first], .labels = &contraction->equation.inputs[!first]};
    Subscripts batch = select_labels(output, left.labels, true, right.labels, true);
    Subscripts summed =
        select_labels(port_value(left.port) ? right.labels : left.labels,
                      port_value(left.port) ? left.labels : right.labels, true, output, false);
    left.free = select_labels(output, left.labels, true, right.labels, false);
    right.free = select_labels(output, left.labels, false, right.labels, true);
    if (batch.count + 2 > MAX_RANK) return draft_fail(draft, "a rank is too high");
    Factor a = as_matrices(draft, &left, &batch, &left.free, &summed, form);
    Factor b = as_matrices(draft, &right, &batch, &summed, &right.free, form);
    Port product = as_tensor(draft, draft_product(draft, a, b), &left, &right, &batch);
    Subscripts order = joined(batch, &left.free, &right.free);
    return reorder(draft, product, &order, output);
}
