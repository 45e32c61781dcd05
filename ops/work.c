#include "ops/work.h"

double work_size(WorkCtx *c, Dim size)
{
    c->is_partial |= !dim_is_known(size);
    return dim_is_known(size) ? (double)size : c->unknown_size;
}

static double extent(WorkCtx *c, Shape shape, int first, int end)
{
    if (shape.rank == RANK_UNKNOWN) return work_size(c, DIM_UNKNOWN);
    if (first < 0) first += shape.rank;
    if (end <= 0) end += shape.rank;
    double product = 1;
    for (int axis = first < 0 ? 0 : first; axis < end && axis < shape.rank; axis++)
        product *= work_size(c, shape.dims[axis]);
    return product;
}

double work_extent(WorkCtx *c, int input, int first, int end)
{
    return input < c->node->data_count ? extent(c, input_fact(c->node, input)->shape, first, end) : 0;
}

double work_inputs(WorkCtx *c, int input)
{
    return work_extent(c, input, 0, 0);
}

double work_results(WorkCtx *c)
{
    const Node *node = c->node;
    return extent(c, node->facts && node->output_count > 0 ? node->facts[0].shape : SHAPE_UNKNOWN, 0, 0);
}

double one_for_each_input(WorkCtx *c)
{
    return work_inputs(c, 0);
}

double one_for_each_result(WorkCtx *c)
{
    return work_results(c);
}

Work node_work(const Node *node, double unknown_size)
{
    const OpDef *row = node->op->def;
    WorkCtx c = {node, unknown_size, false};
    double operations = row->operations                   ? row->operations(&c)
                        : row->traits & TRAIT_ELEMENTWISE ? work_results(&c)
                                                          : 0;
    return (Work){operations, row->weight, c.is_partial};
}
