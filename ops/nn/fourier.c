/* Fourier transforms over the last one to three axes, computed in double. */
#include <complex.h>
#include <math.h>

#include "ops/array/movement.h"
#include "ops/nn/groups.h"
#include "ops/nn/operand.h"
#include "ops/nn/window.h"

static bool is_inverse(const Node *node)
{
    return node->op->name.data[0] == 'I';
}

/* A real transform of length n has n / 2 + 1 frequencies along its last axis. */
static Status shape_real_transform(ShapeCtx *c)
{
    int rank = node_row(c->node)->spatial_rank;
    Dim lengths[MAX_SPATIAL_RANK];
    TRY(require_min_rank(c, 0, rank));
    TRY(operand_match(c, 1, 1, (Dim[]){rank}));
    for (int axis = 0; axis < rank; axis++) lengths[axis] = element_as_dim(fact_element(c->in[1], axis));
    Dim *last = &lengths[rank - 1];
    if (dtype_kind(c->out[0].dtype) == KIND_COMPLEX && *last != 0)
        *last = dim_is_known(*last) ? *last / 2 + 1 : DIM_UNKNOWN;
    c->out[0].shape = shape_with_tail(c->arena, c->in[0]->shape, rank, lengths, rank);
    return ST_OK;
}

static int64_t least_factor(int64_t length)
{
    for (int64_t factor = 2; factor * factor <= length; factor++)
        if (length % factor == 0) return factor;
    return length;
}

static Complex times(Complex a, Complex b)
{
    return __builtin_complex(creal(a) * creal(b) - cimag(a) * cimag(b),
                             creal(a) * cimag(b) + cimag(a) * creal(b));
}

/* Stockham's form of the mixed-radix transform. `roots` has the powers of the root of unity. The result is in
 * the array that it returns. */
static Complex *transform_line(Complex *from, Complex *to, const Complex *roots, int64_t length)
{
    for (int64_t done = 1; done < length;) {
        int64_t factor = least_factor(length / done), rest = length / done / factor;
        for (int64_t k = 0; k < done * factor; k++) {
            for (int64_t i = 0; i < rest; i++) {
                Complex sum = 0;
                for (int64_t part = 0; part < factor; part++)
                    sum += times(from[((k % done) * factor + part) * rest + i],
                                 roots[k * part % (done * factor) * rest]);
                to[k * rest + i] = sum;
            }
        }
        Complex *swapped = from;
        from = to;
        to = swapped;
        done *= factor;
    }
    return from;
}

static Status transform_axis(EvalCtx *c, Complex *values, Shape shape, int axis)
{
    int64_t length = shape.dims[axis], inner = dims_product(shape, axis + 1, shape.rank),
            count = shape_count(shape);
    Complex *roots = NULL;
    for (int64_t rest = length; rest > 1; rest /= least_factor(rest))
        TRY(eval_charge(c, count, 8 * least_factor(rest)));
    TRY(eval_scratch(c, length, 3 * sizeof(Complex), (void **)&roots));
    double sign = is_inverse(c->node) ? 1 : -1, scale = is_inverse(c->node) ? 1 / (double)length : 1;
    for (int64_t i = 0; i < length; i++) {
        double angle = 2 * M_PI * (double)i / (double)length;
        roots[i] = __builtin_complex(cos(angle), sign * sin(angle));
    }
    for (int64_t line = 0; line < count / length; line++) {
        Complex *first = values + line / inner * inner * length + line % inner, *copy = roots + length;
        for (int64_t i = 0; i < length; i++) copy[i] = first[i * inner];
        const Complex *result = transform_line(copy, copy + length, roots, length);
        for (int64_t i = 0; i < length; i++) first[i * inner] = result[i] * scale;
    }
    return ST_OK;
}

/* The corner of `values` that has the shape `to`, with zeros where that is larger. */
static Status resize(EvalCtx *c, Complex **values, Shape from, Shape to)
{
    Complex *resized = NULL;
    Dim shared[MAX_RANK];
    for (int axis = 0; axis < to.rank; axis++) shared[axis] = min_i64(from.dims[axis], to.dims[axis]);
    TRY(eval_scratch(c, shape_count(to), sizeof(Complex), (void **)&resized));
    View source = view_dense(from), target = view_dense(to);
    copy_view(resized, &target, *values, &source, (Shape){to.rank, shared}, sizeof(Complex));
    *values = resized;
    return ST_OK;
}

/* The upper frequencies of a real signal mirror the lower ones. */
static void mirror(Complex *values, int64_t count, int64_t length)
{
    for (Complex *line = values; line < values + count; line += length)
        for (int64_t i = length / 2 + 1; i < length; i++) line[i] = conj(line[length - i]);
}

static Status check_lengths(EvalCtx *c, Shape signal, int first_axis)
{
    Shape in = c->in[0]->shape;
    if (shape_count(signal) <= 0 || !c->in[0]->count)
        return decline(c, "an empty transform is not implemented");
    for (int axis = first_axis; axis < in.rank; axis++) {
        bool is_halved = c->input_count > 1 && is_inverse(c->node) && axis == in.rank - 1;
        if (in.dims[axis] < (is_halved ? signal.dims[axis] / 2 + 1 : signal.dims[axis]))
            return reject(c, "the input is shorter than the transform");
    }
    return ST_OK;
}

static Status eval_transform(EvalCtx *c)
{
    Shape in = c->in[0]->shape, out = c->inferred[0].shape, signal = out;
    int first_axis = in.rank - node_row(c->node)->spatial_rank;
    if (first_axis < 0) return reject(c, "the input has too few axes");
    if (c->input_count > 1)
        signal = shape_with_dim(c->arena, out, out.rank - 1, tensor_int(c->in[1], c->in[1]->count - 1));
    TRY(check_lengths(c, signal, first_axis));
    Complex *values = NULL;
    TRY(eval_input_as(c, 0, DT_C128, (const void **)&values));
    for (int64_t i = 0; i < c->in[0]->count; i++)
        if (!isfinite(creal(values[i])) || !isfinite(cimag(values[i])))
            return decline(c, "an input is not finite");
    TRY(resize(c, &values, in, signal));
    for (int axis = first_axis; axis < in.rank; axis++) {
        if (axis == in.rank - 1 && !dtype_is_float(c->in[0]->dtype) && c->input_count > 1)
            mirror(values, shape_count(signal), signal.dims[axis]);
        TRY(transform_axis(c, values, signal, axis));
    }
    TRY(resize(c, &values, signal, out));
    return eval_output_from(c, 0, DT_C128, values);
}

#define COMPLEX_TRANSFORM(name, rank, form) \
    PURE(OP_##name, 0, shape_like_first_input, eval_transform, .spatial_rank = (rank), .import_form = (form))
#define REAL_TRANSFORM(name, rank) \
    PURE(OP_##name, 0, shape_real_transform, eval_transform, .spatial_rank = (rank))

static const OpDef rows[] = {
    COMPLEX_TRANSFORM(FFT, 1, ">0"),  COMPLEX_TRANSFORM(FFT2D, 2, ">1"),  COMPLEX_TRANSFORM(FFT3D, 3, ">2"),
    COMPLEX_TRANSFORM(IFFT, 1, ">0"), COMPLEX_TRANSFORM(IFFT2D, 2, ">1"), COMPLEX_TRANSFORM(IFFT3D, 3, ">2"),
    REAL_TRANSFORM(RFFT, 1),          REAL_TRANSFORM(RFFT2D, 2),          REAL_TRANSFORM(RFFT3D, 3),
    REAL_TRANSFORM(IRFFT, 1),         REAL_TRANSFORM(IRFFT2D, 2),         REAL_TRANSFORM(IRFFT3D, 3),
};

const OpGroup fourier_group = {"Fourier transforms", rows, COUNT(rows)};
