/* All the steps of an LSTM as one BlockLSTM. The loop then only reads the states, and mostly goes.
 *
 * That op knows no mask. So each row of the batch has its unmasked steps moved to the front, and afterwards
 * each step looks up the state that followed the last unmasked step up to it. */
#include "graph/ir/node_traits.h"
#include "passes/recurrent/cells.h"
#include "passes/sequence/batch.h"
#include "passes/sequence/counting.h"
#include "passes/sequence/shapes.h"

enum { HIDDEN, MEMORY, STATE_COUNT };

typedef struct Run {
    const Lstm *lstm;
    Loop *loop;
    const Emitter *e;
    Size trips, rows;
    Port inputs;              /* [trips, rows, width] */
    Port starts[STATE_COUNT]; /* [rows, units] */
    Port steps;               /* how many are computed */
    Port slots;     /* with a mask: for each step and row, its state among the start and the results */
    Port row_limit; /* if the states are broadcast: 0 without trips, and otherwise no limit */
} Run;

static const State *state_at(const Lstm *lstm, int which)
{
    return which == HIDDEN ? &lstm->hidden : &lstm->memory;
}

static Dim batch_size(const Lstm *lstm)
{
    return loop_shape(lstm->cell.loop, lstm->cell.inputs[0]).dims[0];
}

/* Where the mask holds a row back, the fused op gives its old state in place of the cell's result. */
static bool hides_masked_results(const Lstm *lstm, const State *state)
{
    const Loop *loop = lstm->cell.loop;
    int32_t hidden_readers = state == &lstm->memory; /* the tanh */
    for (size_t i = 0; i < loop->members.count; i++) {
        const Member *member = loop->members.items[i];
        const Node *user = member->node;
        for (int32_t k = 0; !member->alias.node && member->place == PLACE_BODY && k < user->data_count; k++)
            hidden_readers +=
                port_equal(loop_input(loop, user, k), state->result) &&
                (selects_by_mask(loop, state, user, k) || node_has_trait(user, TRAIT_READS_ONLY_SHAPE));
    }
    return hidden_readers == loop_readers(loop, state->result);
}

static const char *mask_obstacle(const Lstm *lstm)
{
    const Loop *loop = lstm->cell.loop;
    Port mask = lstm->hidden.mask;
    if (!port_equal(mask, lstm->memory.mask) || lstm->hidden.mask_keeps != lstm->memory.mask_keeps)
        return "its two states are not masked alike";
    if (!mask.node) return NULL;
    if (loop_timing(loop, mask) != TIMING_STACKED) return "its mask cannot be had before the loop";
    if (!dim_same(loop_shape(loop, mask).dims[0], batch_size(lstm)))
        return "its mask may not have a row for each of the batch";
    return loop_readers(loop, lstm->squashed) == 1 && hides_masked_results(lstm, &lstm->hidden) &&
                   hides_masked_results(lstm, &lstm->memory)
               ? NULL
               : "what it computes in masked steps is used";
}

const char *sequence_obstacle(const Lstm *lstm)
{
    const Cell *cell = &lstm->cell;
    const Loop *loop = cell->loop;
    if (!loop_can_replace_end(loop, lstm->hidden.variable) ||
        !loop_can_replace_end(loop, lstm->memory.variable))
        return "the loop has effects, or the caller fetches its state";
    if (!inputs_have_rows(cell, batch_size(lstm))) return "its inputs may differ in their batch sizes";
    if (!rows_fit_in_memory(loop, (Shape){2, (Dim[]){batch_size(lstm), cell->units}}))
        return "its states for all trips might take too much memory";
    return mask_obstacle(lstm);
}

static Port stacked_inputs(const Run *run)
{
    const Cell *cell = &run->lstm->cell;
    Port parts[MAX_TERMS];
    for (int i = 0; i < cell->input_count; i++) {
        parts[i] = batch_outside(run->loop, cell->inputs[i]);
        if (loop_timing(run->loop, cell->inputs[i]) == TIMING_INVARIANT)
            parts[i] = repeat_for_trips(run->loop, parts[i], 2);
    }
    return emit_concat(run->e, (Ports){parts, (size_t)cell->input_count}, 2);
}

static bool states_have_batch_size(const Lstm *lstm)
{
    for (int i = 0; i < STATE_COUNT; i++)
        if (!dim_same(shape_dim(port_fact(state_at(lstm, i)->variable->start)->shape, 0), batch_size(lstm)))
            return false;
    return true;
}

static Port first_rows(const Run *run, Port x, int axis)
{
    return emit_range_of(run->e, x, axis, LITERAL(0), (Size){.port = run->row_limit});
}

/* The first trip would broadcast the inputs and the states against each other. Without trips they need not
 * fit, so none of their rows are then taken. */
static void broadcast_batches(Run *run)
{
    const Emitter *e = run->e;
    const Cell *cell = &run->lstm->cell;
    run->row_limit = EMIT(e, OP_Mul, EMIT(e, OP_Minimum, emit_size(e, run->trips), emit_int(e, 1)),
                          emit_int(e, INT32_MAX));
    run->inputs = first_rows(run, run->inputs, 1);
    Port rows = emit_sizes(e, SIZES(size_of_axis(e, run->inputs, 1)));
    for (int i = 0; i < STATE_COUNT; i++) {
        run->starts[i] = first_rows(run, run->starts[i], 0);
        rows = EMIT(e, OP_BroadcastArgs, rows, emit_sizes(e, SIZES(size_of_axis(e, run->starts[i], 0))));
    }
    run->rows = (Size){.port = emit_row(e, rows, 0)};
    run->inputs = EMIT(e, OP_BroadcastTo, run->inputs,
                       emit_sizes(e, SIZES(run->trips, run->rows, LITERAL(cell->input_width))));
    for (int i = 0; i < STATE_COUNT; i++)
        run->starts[i] =
            EMIT(e, OP_BroadcastTo, run->starts[i], emit_sizes(e, SIZES(run->rows, LITERAL(cell->units))));
}

static void close_holes(Run *run)
{
    const Emitter *e = run->e;
    const State *state = &run->lstm->hidden;
    Port mask = batch_outside(run->loop, state->mask), rows = emit_size(e, run->rows), zero = emit_int(e, 0);
    mask = emit_reshape(e, mask, SIZES(run->trips, size_of_axis(e, mask, 1)));
    if (state->mask_keeps) mask = EMIT(e, OP_LogicalNot, mask);
    if (run->row_limit.node) mask = first_rows(run, mask, 1);
    Port taken = EMIT(e, OP_Cumsum, emit_cast(e, mask, DT_I32), zero);
    run->slots =
        EMIT(e, OP_AddV2, EMIT(e, OP_Mul, taken, rows), EMIT(e, OP_Range, zero, rows, emit_int(e, 1)));
    run->steps =
        EMIT(e, OP_Maximum, EMIT(e, OP_Max, taken, emit_sizes(e, SIZES(LITERAL(0), LITERAL(1)))), zero);

    /* A negative segment is dropped. */
    Port segments = EMIT(e, OP_SelectV2, mask, EMIT(e, OP_Sub, run->slots, rows), emit_int(e, -1));
    Port moved = EMIT(e, OP_UnsortedSegmentSum, run->inputs, segments,
                      EMIT(e, OP_Mul, emit_size(e, run->trips), rows));
    run->inputs = emit_reshape(e, moved, SIZES(run->trips, run->rows, LITERAL(run->lstm->cell.input_width)));
}

static Port open_holes(const Run *run, Port start, Port states)
{
    const Emitter *e = run->e;
    Size units = LITERAL(run->lstm->cell.units);
    Port all = emit_concat(e, PORTS(start, emit_reshape(e, states, SIZES(LITERAL(-1), units))), 0);
    return emit_reshape(e, EMIT(e, OP_Gather, all, run->slots), SIZES(run->trips, run->rows, units));
}

static Node *build_block(const Run *run)
{
    const Lstm *lstm = run->lstm;
    const Cell *cell = &lstm->cell;
    Port state = lstm->hidden.variable->current;
    Gates old_order = GATES(&lstm->input, &lstm->candidate, &lstm->forget, &lstm->output);
    bool is_old = gates_are_adjacent(cell, old_order, state);
    Gates gates = is_old ? old_order : GATES(&lstm->input, &lstm->forget, &lstm->candidate, &lstm->output);
    Port unused = emit_zeros(run->e, DT_F32, (Shape){1, &cell->units});
    Ports inputs =
        PORTS(emit_cast(run->e, run->steps, DT_I64), run->inputs, run->starts[MEMORY], run->starts[HIDDEN],
              gate_weights(cell, gates, state), unused, unused, unused, gate_biases(cell, gates));
    return emit_with(run->e, is_old ? OP_BlockLSTM : OP_BlockLSTMV2, inputs,
                     is_old ? plain_lstm_attrs(run->loop) : NO_ATTRS)
        .node;
}

static Port final_state(const Run *run, const Variable *variable, Port states)
{
    const Emitter *e = run->e;
    Port start = loop_import(run->loop, variable->start);
    if (!run->row_limit.node || !run->loop->may_be_empty) return last_row_or(run->loop, states, start);
    Port last = emit_range_of(e, states, 0, LITERAL(-1), LITERAL(INT32_MAX));
    Size kept = {.port = EMIT(e, OP_Sub, emit_int(e, INT32_MAX), run->row_limit)};
    return emit_concat(e,
                       PORTS(emit_reshape(e, last, SIZES(run->rows, LITERAL(run->lstm->cell.units))),
                             emit_range_of(e, start, 0, LITERAL(0), kept)),
                       0);
}

void fuse_sequence(const Lstm *lstm)
{
    static const int32_t outputs[STATE_COUNT] = {
        [HIDDEN] = LSTM_HIDDEN_OUTPUT, [MEMORY] = LSTM_MEMORY_OUTPUT};
    Loop *loop = lstm->cell.loop;
    Run run = {lstm, loop, &loop->out, .trips = trip_count(loop)};
    run.inputs = stacked_inputs(&run);
    run.rows = size_of_axis(run.e, run.inputs, 1);
    run.steps = emit_size(run.e, run.trips);
    for (int i = 0; i < STATE_COUNT; i++)
        run.starts[i] = loop_import(loop, state_at(lstm, i)->variable->start);
    if (!states_have_batch_size(lstm)) broadcast_batches(&run);
    if (lstm->hidden.mask.node) close_holes(&run);

    Node *block = build_block(&run);
    for (int i = 0; i < STATE_COUNT; i++) {
        const State *state = state_at(lstm, i);
        Port states = port_of(block, outputs[i]);
        if (run.slots.node) states = open_holes(&run, run.starts[i], states);
        Port row = read_from_rows(loop, state->variable->next, states);
        if (run.slots.node) loop_replace(loop, state->result, row);
        loop_replace_end(loop, state->variable, final_state(&run, state->variable, states));
    }
    loop_commit(loop, "lstm-sequence");
}
