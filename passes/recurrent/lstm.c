/* The LSTM:  memory' = sigmoid(forget) * memory + sigmoid(input) * tanh(candidate)
 *            hidden' = sigmoid(output) * tanh(memory') */
#include "passes/recurrent/cells.h"

/* Finds the variable whose new value is `result` and whose old one is a factor of a term of it. */
static bool match_memory(Lstm *lstm, Port result, Port *forget, Port *update)
{
    const Loop *loop = lstm->cell.loop;
    for (int order = 0; order < 4; order++) {
        Port kept, old;
        if (!match_operands(loop, result, OP_Add, order & 1, &kept, update) ||
            !match_operands(loop, kept, OP_Mul, order & 2, forget, &old))
            continue;
        const Variable *variable = loop_variable_at(loop, old);
        if (variable && variable != lstm->hidden.variable && match_state(loop, variable, &lstm->memory) &&
            port_equal(lstm->memory.result, result))
            return true;
    }
    return false;
}

static bool match_update(Lstm *lstm, Port update)
{
    for (int swapped = 0; swapped < 2; swapped++) {
        Port input, candidate;
        if (match_operands(lstm->cell.loop, update, OP_Mul, swapped, &input, &candidate) &&
            match_gate(&lstm->cell, input, OP_Sigmoid, &lstm->input) &&
            match_gate(&lstm->cell, candidate, OP_Tanh, &lstm->candidate))
            return true;
    }
    return false;
}

static const char *gates_obstacle(Lstm *lstm, Port output, Port forget, Port update)
{
    Cell *cell = &lstm->cell;
    if (!match_gate(cell, output, OP_Sigmoid, &lstm->output) ||
        !match_gate(cell, forget, OP_Sigmoid, &lstm->forget) || !match_update(lstm, update))
        return "a gate is not the usual activation of products with invariant weights";
    Port state = lstm->hidden.variable->current;
    if (!take_inputs(cell, &lstm->input, state) || !gate_takes(cell, &lstm->input, state) ||
        !gate_takes(cell, &lstm->forget, state) || !gate_takes(cell, &lstm->candidate, state) ||
        !gate_takes(cell, &lstm->output, state))
        return "its gates do not all take the state and the same inputs";
    return loop_shape(cell->loop, lstm->memory.variable->current).dims[1] == cell->units
               ? NULL
               : "its states differ in width";
}

/* False for what does not look like an LSTM at all. */
static bool match_lstm(Lstm *lstm, const char **obstacle)
{
    const Loop *loop = lstm->cell.loop;
    for (int swapped = 0; swapped < 2; swapped++) {
        Port output, squashed, forget, update;
        if (!match_operands(loop, lstm->hidden.result, OP_Mul, swapped, &output, &squashed) ||
            squashed.node->data_count != 1 || !loop_producer(loop, squashed, squashed.node->op->code) ||
            !match_memory(lstm, loop_input(loop, squashed.node, 0), &forget, &update))
            continue;
        lstm->squashed = squashed;
        *obstacle = node_is(squashed.node, OP_Tanh) ? gates_obstacle(lstm, output, forget, update)
                                                    : "its activation is not tanh";
        return true;
    }
    return false;
}

AttrList plain_lstm_attrs(const Loop *loop)
{
    Arena *arena = loop->ctx->arena;
    AttrList attrs =
        attrs_with(loop->arena, NO_ATTRS, attr_make(arena, STR("cell_clip"), ATTR_FLOAT, &(float){-1}));
    return attrs_with(loop->arena, attrs, attr_make(arena, STR("forget_bias"), ATTR_FLOAT, &(float){0}));
}

/* LSTMBlockCell refuses an empty batch, and broadcasts nothing. */
static bool can_fuse_step(const Lstm *lstm)
{
    const Loop *loop = lstm->cell.loop;
    const Variable *hidden = lstm->hidden.variable, *memory = lstm->memory.variable;
    Dim rows = loop_shape(loop, hidden->current).dims[0];
    return rows > 0 && loop_shape(loop, memory->current).dims[0] == rows &&
           inputs_have_rows(&lstm->cell, rows);
}

static void fuse_step(const Lstm *lstm)
{
    const Cell *cell = &lstm->cell;
    Loop *loop = cell->loop;
    const Variable *hidden = lstm->hidden.variable;
    Gates gates = GATES(&lstm->input, &lstm->candidate, &lstm->forget, &lstm->output);
    Port weights = gate_weights(cell, gates, hidden->current), biases = gate_biases(cell, gates);
    Emitter in = loop_emitter(loop, lstm->hidden.result.node);
    Port unused = emit_zeros(&in, DT_F32, (Shape){1, &cell->units});
    Ports inputs = PORTS(joined_inputs(cell, &in), loop_in_body(loop, lstm->memory.variable->current),
                         loop_in_body(loop, hidden->current), loop_pass_in(loop, weights), unused, unused,
                         unused, loop_pass_in(loop, biases));
    Node *fused = emit_with(&in, OP_LSTMBlockCell, inputs, plain_lstm_attrs(loop)).node;
    loop_replace(loop, lstm->hidden.result, port_of(fused, LSTM_HIDDEN_OUTPUT));
    loop_replace(loop, lstm->memory.result, port_of(fused, LSTM_MEMORY_OUTPUT));
    loop_commit(loop, "lstm-cell");
}

bool fuse_lstm(Loop *loop, const State *hidden)
{
    Lstm lstm = {.cell = {loop, .units = loop_shape(loop, hidden->variable->current).dims[1]},
                 .hidden = *hidden};
    const char *obstacle = NULL;
    if (!match_lstm(&lstm, &obstacle)) return false;
    if (!obstacle)
        obstacle = sharing_obstacle(&lstm.cell, PORTS(hidden->result, lstm.memory.result),
                                    GATES(&lstm.input, &lstm.forget, &lstm.candidate, &lstm.output));
    bool is_stacked = !obstacle && inputs_are_stacked(&lstm.cell);
    if (is_stacked && lstm.cell.input_width * 4 * lstm.cell.units > MAX_LSTM_INPUT_WEIGHTS)
        obstacle = "with so many weights, projecting all its inputs ahead of the loop is faster";
    bool is_whole = false;
    if (!obstacle) {
        obstacle = is_stacked ? sequence_obstacle(&lstm)
                              : "its inputs cannot be had before the loop, and its batch may be empty";
        is_whole = !obstacle;
        if (!is_stacked && can_fuse_step(&lstm)) obstacle = NULL;
    }
    if (obstacle) {
        pass_remark(loop->ctx, hidden->result.node, "this LSTM is not fused: %s", obstacle);
        return false;
    }
    if (!loop_may_write(loop, OPS(OP_LSTMBlockCell, OP_BlockLSTM, OP_BlockLSTMV2))) return false;
    if (loop_claim(loop)) (is_whole ? fuse_sequence : fuse_step)(&lstm);
    return true;
}
