/* Fused LSTM and GRU cells. */
#include <math.h>

#include "ops/nn/contract.h"
#include "ops/nn/groups.h"
#include "ops/nn/operand.h"
#include "ops/nn/reals.h"
#include "ops/sigmoid.h"

typedef struct CellSizes {
    int64_t batch, inputs, units;
} CellSizes;

/* [x, h] * weights + bias, with `width` columns. */
static Status affine(EvalCtx *c, CellSizes sizes, const double *x, const double *h, const double *weights,
                     const double *bias, int64_t width, double *result)
{
    for (int64_t row = 0; row < sizes.batch; row++)
        memcpy(result + row * width, bias, (size_t)width * sizeof *bias);
    for (int part = 0; part < 2; part++) {
        int64_t depth = part == 0 ? sizes.inputs : sizes.units;
        Product product = {.type = DT_F64, .left = part == 0 ? x : h, .right = weights, .result = result};
        product_add_loop(&product, sizes.batch, depth, 0, width);
        product_add_loop(&product, width, 0, 1, 1);
        product_add_loop(&product, depth, 1, width, 0);
        TRY(contract_accumulate(c, &product));
        weights += depth * width;
    }
    return ST_OK;
}

static Status match_layer(ShapeCtx *c, int weights, int bias, Dim inputs, Dim units, int64_t gates)
{
    TRY(operand_match(c, weights, 2, (Dim[]){dim_add(inputs, units), dim_mul(units, gates)}));
    return operand_match(c, bias, 1, (Dim[]){dim_mul(units, gates)});
}

/* Every output starts as zeros. */
static Status cell_begin(EvalCtx *c, int first_input, const double **in, double **out, int output_count)
{
    bool has_columns =
        shape_dim(c->in[first_input]->shape, -1) > 0 && shape_dim(c->inferred[0].shape, -1) > 0;
    bool takes_no_rows = has_columns && !node_is(c->node, OP_LSTMBlockCell);
    if (!takes_no_rows && (c->in[first_input]->count == 0 || shape_count(c->inferred[0].shape) == 0))
        return decline(c, "the cell is empty");
    TRY(input_reals(c, first_input, c->input_count - first_input, in));
    for (int port = 0; port < output_count; port++) TRY(result_reals(c, port, &out[port]));
    return ST_OK;
}

static Status cell_finish(EvalCtx *c, double *const *out, int output_count)
{
    for (int port = 0; port < output_count; port++) TRY(output_reals(c, port, out[port]));
    return ST_OK;
}

/* The ops for a whole sequence take its length before these, and give x and each output a time axis. */
enum { LSTM_X, OLD_STATE, OLD_H, LSTM_WEIGHTS, PEEP_INPUT, PEEP_FORGET, PEEP_OUTPUT, LSTM_BIAS, LSTM_INPUTS };
enum { INPUT_GATE, STATE, FORGET_GATE, OUTPUT_GATE, CANDIDATE, SQUASHED_STATE, LSTM_H, LSTM_OUTPUTS };
enum { LSTM_GATES = 4 };

static Status shape_lstm(ShapeCtx *c)
{
    int first = c->input_count - LSTM_INPUTS;
    Dim x[3], out[] = {DIM_UNKNOWN, DIM_UNKNOWN, DIM_UNKNOWN}, *state = out + first;
    TRY(operand_scalars(c, 0, first));
    TRY(operand_dims(c, first + LSTM_X, first + 2, x));
    memcpy(out, x, (size_t)(first + 1) * sizeof(Dim));
    TRY(operand_match(c, first + OLD_STATE, 2, state));
    TRY(operand_match(c, first + OLD_H, 2, state));

    TRY(match_layer(c, first + LSTM_WEIGHTS, first + LSTM_BIAS, x[first + 1], state[1], LSTM_GATES));
    for (int port = 0; port < c->output_count; port++)
        c->out[port].shape = shape_make(c->arena, first + 2, out);
    return ST_OK;
}

/* Writes one time step, from element `start` of each output on. */
static void lstm_step(const Node *node, CellSizes sizes, const double *const *in, const double *gates,
                      double *const *out, int64_t start)
{
    double forget_bias = node_attr_float(node, "forget_bias"), clip = node_attr_float(node, "cell_clip");
    bool peeps = node_attr_bool(node, "use_peephole"), forget_comes_second = node_is(node, OP_BlockLSTMV2);
    int64_t units = sizes.units, candidate = forget_comes_second ? 2 * units : units,
            forget = 3 * units - candidate;
    for (int64_t i = 0, at = start; i < sizes.batch * units; i++, at++) {
        int64_t unit = i % units;
        const double *gate = gates + i / units * LSTM_GATES * units + unit;
        double old = in[OLD_STATE][i];
        out[INPUT_GATE][at] = sigmoid(gate[0] + (peeps ? old * in[PEEP_INPUT][unit] : 0));
        out[FORGET_GATE][at] =
            sigmoid(gate[forget] + forget_bias + (peeps ? old * in[PEEP_FORGET][unit] : 0));
        out[CANDIDATE][at] = tanh(gate[candidate]);
        double state = out[INPUT_GATE][at] * out[CANDIDATE][at] + out[FORGET_GATE][at] * old;
        if (clip > 0 && fabs(state) > clip) state = copysign(clip, state);
        out[STATE][at] = state;
        out[SQUASHED_STATE][at] = tanh(state);
        out[OUTPUT_GATE][at] = sigmoid(gate[3 * units] + (peeps ? state * in[PEEP_OUTPUT][unit] : 0));
        out[LSTM_H][at] = out[OUTPUT_GATE][at] * out[SQUASHED_STATE][at];
    }
}

static Status eval_lstm(EvalCtx *c)
{
    int first = c->input_count - LSTM_INPUTS;
    Shape x = c->in[first + LSTM_X]->shape;
    CellSizes sizes = {shape_dim(x, -2), shape_dim(x, -1), shape_dim(c->inferred[0].shape, -1)};
    int64_t steps = first ? tensor_int(c->in[0], 0) : 1;
    if (first && (steps < 0 || steps > x.dims[0]))
        return decline(c, "the length is not that of a part of the sequence");
    for (int i = first + PEEP_INPUT; i < first + LSTM_BIAS; i++)
        if (!shape_same(c->in[i]->shape, (Shape){1, &sizes.units}))
            return decline(c, "input %d needs an entry for each unit", i);
    const double *in[LSTM_INPUTS];
    double *out[LSTM_OUTPUTS], *gates;
    TRY(cell_begin(c, first, in, out, COUNT(out)));
    TRY(eval_scratch(c, sizes.batch * sizes.units, LSTM_GATES * sizeof *gates, (void **)&gates));
    for (int64_t step = 0; step < steps; step++) {
        int64_t start = step * sizes.batch * sizes.units;
        TRY(affine(c, sizes, in[LSTM_X], in[OLD_H], in[LSTM_WEIGHTS], in[LSTM_BIAS], LSTM_GATES * sizes.units,
                   gates));
        lstm_step(c->node, sizes, in, gates, out, start);
        in[LSTM_X] += sizes.batch * sizes.inputs;
        in[OLD_STATE] = out[STATE] + start;
        in[OLD_H] = out[LSTM_H] + start;
    }
    return cell_finish(c, out, COUNT(out));
}

enum { GRU_X, GRU_OLD_H, GATE_WEIGHTS, CANDIDATE_WEIGHTS, GATE_BIAS, CANDIDATE_BIAS, GRU_INPUTS };
enum { RESET_GATE, UPDATE_GATE, GRU_CANDIDATE, GRU_H, GRU_OUTPUTS };

static Status shape_gru(ShapeCtx *c)
{
    Dim x[2];
    TRY(operand_dims(c, GRU_X, 2, x));
    Dim state[] = {x[0], DIM_UNKNOWN};
    TRY(operand_match(c, GRU_OLD_H, 2, state));
    TRY(match_layer(c, GATE_WEIGHTS, GATE_BIAS, x[1], state[1], 2));
    TRY(match_layer(c, CANDIDATE_WEIGHTS, CANDIDATE_BIAS, x[1], state[1], 1));
    for (int port = 0; port < c->output_count; port++) c->out[port].shape = shape_make(c->arena, 2, state);
    return ST_OK;
}

static Status eval_gru(EvalCtx *c)
{
    CellSizes sizes = {c->in[GRU_X]->shape.dims[0], c->in[GRU_X]->shape.dims[1],
                       c->in[GRU_OLD_H]->shape.dims[1]};
    int64_t count = c->in[GRU_OLD_H]->count, units = sizes.units;
    const double *in[GRU_INPUTS];
    double *out[GRU_OUTPUTS], *gates, *kept;
    TRY(cell_begin(c, 0, in, out, COUNT(out)));
    TRY(eval_scratch(c, count, 2 * sizeof *gates, (void **)&gates));
    TRY(result_reals(c, GRU_H, &kept));
    TRY(affine(c, sizes, in[GRU_X], in[GRU_OLD_H], in[GATE_WEIGHTS], in[GATE_BIAS], 2 * units, gates));
    for (int64_t i = 0; i < count; i++) {
        const double *gate = gates + i / units * 2 * units + i % units;
        out[RESET_GATE][i] = sigmoid(gate[0]);
        out[UPDATE_GATE][i] = sigmoid(gate[units]);
        kept[i] = out[RESET_GATE][i] * in[GRU_OLD_H][i];
    }
    TRY(affine(c, sizes, in[GRU_X], kept, in[CANDIDATE_WEIGHTS], in[CANDIDATE_BIAS], units,
               out[GRU_CANDIDATE]));
    for (int64_t i = 0; i < count; i++) {
        double candidate = out[GRU_CANDIDATE][i] = tanh(out[GRU_CANDIDATE][i]);
        out[GRU_H][i] = out[UPDATE_GATE][i] * (in[GRU_OLD_H][i] - candidate) + candidate;
    }
    return cell_finish(c, out, COUNT(out));
}

static double lstm_operations(WorkCtx *c)
{
    int first = c->node->data_count > LSTM_INPUTS;
    return 2 * work_extent(c, first + LSTM_X, 0, -1) * work_inputs(c, first + LSTM_WEIGHTS);
}

static double gru_operations(WorkCtx *c)
{
    return 2 * work_extent(c, GRU_X, 0, 1) *
           (work_inputs(c, GATE_WEIGHTS) + work_inputs(c, CANDIDATE_WEIGHTS));
}

static const OpDef rows[] = {
    PURE(OP_LSTMBlockCell, 0, shape_lstm, eval_lstm, .family = FAMILY_RECURRENT, .weight = WEIGHT_PRODUCT,
         .operations = lstm_operations),
    PURE(OP_BlockLSTM, 0, shape_lstm, eval_lstm, .family = FAMILY_RECURRENT, .weight = WEIGHT_PRODUCT,
         .operations = lstm_operations),
    PURE(OP_BlockLSTMV2, 0, shape_lstm, eval_lstm, .family = FAMILY_RECURRENT, .weight = WEIGHT_PRODUCT,
         .operations = lstm_operations),
    PURE(OP_GRUBlockCell, 0, shape_gru, eval_gru, .family = FAMILY_RECURRENT, .weight = WEIGHT_PRODUCT,
         .operations = gru_operations),
};

const OpGroup recurrent_group = {"recurrent", rows, COUNT(rows)};
