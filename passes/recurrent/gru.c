/* The GRU that resets its state before the candidate's product:
 *     hidden' = update * hidden + (1 - update) * tanh([x, reset * hidden] W + b)
 * TensorFlow has no op for a whole sequence of it, and none at all for the kind that resets afterwards. */
#include "passes/recurrent/cells.h"

/* weight * near + (1 - weight) * far */
typedef struct Blend {
    Port weight, near, far;
} Blend;

typedef struct Gru {
    Cell cell;
    Port state, reset_state;
    Gate reset, update, candidate;
} Gru;

static bool is_complement(const Loop *loop, Port port, Port weight)
{
    Port one, other;
    if (!match_operands(loop, port, OP_Sub, false, &one, &other) || !port_equal(other, weight)) return false;
    const Tensor *value = loop_fact(loop, one)->value;
    return value && value->count == 1 && value->shape.rank <= 2 && tensor_double(value, 0) == 1;
}

/* As it is defined, or as far + weight * (near - far). */
static bool match_blend(const Loop *loop, Port port, Blend *blend)
{
    for (int order = 0; order < 8; order++) {
        Port term, rest, factor, other;
        if (!match_operands(loop, port, OP_Add, order & 1, &term, &rest) ||
            !match_operands(loop, term, OP_Mul, order & 2, &blend->weight, &factor))
            continue;
        blend->near = factor;
        if (match_operands(loop, rest, OP_Mul, order & 4, &other, &blend->far) &&
            is_complement(loop, other, blend->weight))
            return true;
        if (match_operands(loop, factor, OP_Sub, false, &blend->near, &blend->far) &&
            port_equal(blend->far, rest))
            return true;
    }
    return false;
}

static bool match_reset(Gru *gru)
{
    for (int i = 0; i < 2 * gru->candidate.term_count; i++) {
        Port reset, state;
        gru->reset_state = gru->candidate.terms[i / 2].source;
        if (match_operands(gru->cell.loop, gru->reset_state, OP_Mul, i & 1, &reset, &state) &&
            port_equal(state, gru->state) && match_gate(&gru->cell, reset, OP_Sigmoid, &gru->reset))
            return true;
    }
    return false;
}

static const char *gru_obstacle(Gru *gru, const Blend *blend, Port result)
{
    Cell *cell = &gru->cell;
    bool keeps_near = port_equal(blend->near, gru->state);
    if (!match_gate(cell, blend->weight, OP_Sigmoid, &gru->update) ||
        !match_gate(cell, keeps_near ? blend->far : blend->near, OP_Tanh, &gru->candidate) ||
        !match_reset(gru))
        return "it resets its state after the product, or a gate is not the usual activation of products "
               "with invariant weights";
    gru->update.is_negated = !keeps_near; /* 1 - sigmoid(x) is sigmoid(-x) */
    if (!take_inputs(cell, &gru->update, gru->state) || !gate_takes(cell, &gru->update, gru->state) ||
        !gate_takes(cell, &gru->reset, gru->state) || !gate_takes(cell, &gru->candidate, gru->reset_state))
        return "its gates do not all take the state and the same inputs";
    if (!inputs_have_rows(cell, loop_shape(cell->loop, gru->state).dims[0]))
        return "its inputs and its state may differ in their batch sizes";
    if (inputs_are_stacked(cell) && cell->input_width * 3 * cell->units > MAX_GRU_INPUT_WEIGHTS)
        return "with so many weights, projecting all its inputs ahead of the loop is faster";
    return sharing_obstacle(cell, PORTS(result), GATES(&gru->reset, &gru->update, &gru->candidate));
}

static void build_cell(const Gru *gru, const State *hidden)
{
    enum { HIDDEN_OUTPUT = 3 };
    const Cell *cell = &gru->cell;
    Loop *loop = cell->loop;
    Gates gates = GATES(&gru->reset, &gru->update), candidate = GATES(&gru->candidate);
    Ports outside =
        PORTS(gate_weights(cell, gates, gru->state), gate_weights(cell, candidate, gru->reset_state),
              gate_biases(cell, gates), gate_biases(cell, candidate));
    Emitter in = loop_emitter(loop, hidden->result.node);
    Port inputs[6] = {joined_inputs(cell, &in), loop_in_body(loop, gru->state)};
    for (size_t i = 0; i < outside.count; i++) inputs[2 + i] = loop_pass_in(loop, outside.items[i]);
    Node *fused = emit_with(&in, OP_GRUBlockCell, (Ports){inputs, COUNT(inputs)}, NO_ATTRS).node;
    loop_replace(loop, hidden->result, port_of(fused, HIDDEN_OUTPUT));
    loop_commit(loop, "gru-cell");
}

bool fuse_gru(Loop *loop, const State *hidden)
{
    Port state = hidden->variable->current;
    Gru gru = {.cell = {loop, .units = loop_shape(loop, state).dims[1]}, .state = state};
    Blend blend;
    if (!match_blend(loop, hidden->result, &blend) ||
        port_equal(blend.near, state) == port_equal(blend.far, state))
        return false;
    const char *obstacle = gru_obstacle(&gru, &blend, hidden->result);
    if (obstacle) {
        pass_remark(loop->ctx, hidden->result.node, "this GRU is not fused: %s", obstacle);
        return false;
    }
    if (!loop_may_write(loop, OPS(OP_GRUBlockCell))) return false;
    if (loop_claim(loop)) build_cell(&gru, hidden);
    return true;
}
