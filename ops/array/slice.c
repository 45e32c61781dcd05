/* Reading and writing slices. */
#include "ops/array/movement.h"
#include "ops/array/slicing.h"

/* The part of a dense tensor that a slice covers. */
typedef struct Window {
    View view;
    DimList lengths;
} Window;

static bool find_window(const Slicing *slicing, Shape input, Window *window)
{
    if (!shape_is_known(slicing->result)) return false;
    *window = (Window){.view = view_dense(input)};
    bool is_empty = shape_count(slicing->result) == 0;
    for (int axis = 0; axis < slicing->rank; axis++) {
        const AxisSlice *slice = &slicing->axes[axis];
        if (!slice->is_known) return false;
        dims_push(&window->lengths, slice->length);
        if (is_empty) continue;
        window->view.offset += slice->begin * window->view.strides[axis];
        window->view.strides[axis] *= slice->step;
    }
    return true;
}

static Shape window_shape(const Window *window)
{
    return (Shape){window->lengths.rank, window->lengths.dims};
}

/* The specification starts at input 1 in every op here. */
static Status resolve(const Node *node, Shape input, const Fact *const *in, Slicing *slicing, Arena *arena,
                      Error *err)
{
    return resolve_slice(node, input, in + 1, slicing, arena, err);
}

static Status eval_window(EvalCtx *c, Shape input, Window *window)
{
    Fact facts[4];
    const Fact *in[4] = {0};
    for (int i = 1; i < c->input_count && i < 4; i++) {
        facts[i] = fact_of_value(c->in[i]);
        in[i] = &facts[i];
    }
    Slicing slicing;
    TRY(resolve(c->node, input, in, &slicing, c->arena, c->err));
    return find_window(&slicing, input, window) ? ST_OK : decline(c, "the slice has too many axes");
}

static Status shape_of_slice(ShapeCtx *c)
{
    const Fact *input = c->in[0];
    Slicing slicing;
    TRY(resolve(c->node, input->shape, c->in, &slicing, c->arena, c->err));
    c->out[0].shape = slicing.result;
    Window window;
    if (input->elements && find_window(&slicing, input->shape, &window))
        track_view(c, 0, input, &window.view, window_shape(&window));
    return ST_OK;
}

static Status eval_slice(EvalCtx *c)
{
    Window window;
    TRY(eval_window(c, c->in[0]->shape, &window));
    return eval_view(c, 0, c->in[0], &window.view, window_shape(&window));
}

static Status shape_of_slice_gradient(ShapeCtx *c)
{
    TRY(require_rank(c, 0, 1, 1));
    TRY(input_as_shape(c, 0, &c->out[0].shape));
    Slicing slicing;
    TRY(resolve(c->node, c->out[0].shape, c->in, &slicing, c->arena, c->err));
    return merge_shape(c, &slicing.result, c->in[4]->shape);
}

static Status eval_slice_gradient(EvalCtx *c)
{
    void *out;
    Window window;
    TRY(eval_filled_output(c, NULL, &out));
    TRY(eval_window(c, c->out[0]->shape, &window));
    View dense = view_dense(window_shape(&window));
    copy_view(out, &window.view, c->in[4]->data, &dense, window_shape(&window), element_size(c->in[4]));
    return ST_OK;
}

enum { SLICES = TRAIT_EXACT | TRAIT_FAILS_ON_LAYOUT | TRAIT_XLA_AGREES | TRAIT_XLA_CLAMPS };

static const OpDef rows[] = {
    PURE(OP_Slice, SLICES, shape_of_slice, eval_slice, .family = FAMILY_SLICE,
         .floats = FLOAT_ADDS_NO_DENORMALS, .moves = INPUT_0),
    PURE(OP_StridedSlice, SLICES, shape_of_slice, eval_slice, .family = FAMILY_SLICE,
         .floats = FLOAT_ADDS_NO_DENORMALS, .moves = INPUT_0),
    MOVEMENT(OP_StridedSliceGrad, shape_of_slice_gradient, eval_slice_gradient),
    MOVEMENT(OP_TensorStridedSliceUpdate, shape_like_first_input, NULL),
};

const OpGroup slice_group = {"Slices", rows, COUNT(rows)};
