/* Recognizes LSTM and GRU cells by their dataflow, and gives them to TensorFlow's fused ops. Sound because a
 * match fixes the whole function from the old state and the inputs to the new state, and the fused op
 * computes that function with its sums in another order. */
#include "graph/ir/node_traits.h"
#include "passes/recurrent/cells.h"
#include "passes/sequence/batch.h"

typedef struct Choice {
    Port mask, when_true, when_false;
} Choice;

/* A choice of whole rows. A Select takes a vector for them, or a column that is repeated to the full width.
 */
static bool match_choice(const Loop *loop, Port port, Choice *choice)
{
    const Node *select = loop_producer(loop, port, OP_SelectV2);
    if (!select) select = loop_producer(loop, port, OP_Select);
    if (!select || loop_shape(loop, port).rank != 2) return false;
    *choice = (Choice){loop_input(loop, select, 0), loop_input(loop, select, 1), loop_input(loop, select, 2)};
    const Node *repeat = loop_producer(loop, choice->mask, OP_Tile);
    if (!repeat) repeat = loop_producer(loop, choice->mask, OP_BroadcastTo);
    Shape shape = loop_shape(loop, choice->mask);
    if (shape.rank == 1) return node_is(select, OP_Select);
    if (repeat && shape.rank == 2) {
        Shape column = loop_shape(loop, loop_input(loop, repeat, 0));
        if (column.rank != 2 || !dim_same(column.dims[0], shape.dims[0])) return false;
        choice->mask = loop_input(loop, repeat, 0);
        shape = column;
    }
    return shape.rank == 2 && shape.dims[1] == 1;
}

bool match_state(const Loop *loop, const Variable *variable, State *state)
{
    const Fact *fact = loop_fact(loop, variable->current);
    if (variable->is_unchanged || fact->dtype != DT_F32 || fact->shape.rank != 2 ||
        fact->shape.dims[1] <= 0 || fact->shape.dims[1] > INT16_MAX)
        return false;
    *state = (State){variable, .result = variable->next};
    Choice choice;
    if (!match_choice(loop, variable->next, &choice)) return true;
    state->mask = choice.mask;
    state->mask_keeps = port_equal(choice.when_true, variable->current);
    state->result = state->mask_keeps ? choice.when_false : choice.when_true;
    return state->mask_keeps || port_equal(choice.when_false, variable->current);
}

bool selects_by_mask(const Loop *loop, const State *state, const Node *user, int32_t index)
{
    Choice choice;
    return match_choice(loop, port_of((Node *)user, 0), &choice) && port_equal(choice.mask, state->mask) &&
           index == (state->mask_keeps ? 2 : 1);
}

bool inputs_are_stacked(const Cell *cell)
{
    for (int i = 0; i < cell->input_count; i++)
        if (loop_timing(cell->loop, cell->inputs[i]) == TIMING_CARRIED) return false;
    return cell->loop->bound_count > 0;
}

static void need(const Loop *loop, bool *is_needed, Ports results, Port port)
{
    const Member *member = loop_member(loop, port.node);
    for (size_t i = 0; i < results.count; i++)
        if (port_equal(port, results.items[i])) return;
    if (member) is_needed[member->position] = true;
}

const char *sharing_obstacle(const Cell *cell, Ports results, Gates gates)
{
    const Loop *loop = cell->loop;
    bool *is_needed = NEW_ARRAY(loop->arena, bool, loop->members.count);
    for (size_t i = 0; i < loop->variables.count; i++)
        need(loop, is_needed, results, loop->variables.items[i]->next);
    for (size_t i = loop->members.count; i-- > 0;) {
        const Member *member = loop->members.items[i];
        if (member->variable || member->entry || (member->is_sound && !is_needed[i]) || member->alias.node)
            continue;
        for (int32_t k = 0; k < member->node->data_count; k++)
            need(loop, is_needed, results, loop_input(loop, member->node, k));
    }
    for (int i = 0; i < gates.count; i++)
        for (int k = 0; k < gates.items[i]->term_count; k++)
            if (is_needed[loop_member(loop, gates.items[i]->terms[k].product)->position])
                return "its gates have other uses";
    return NULL;
}

Port joined_inputs(const Cell *cell, const Emitter *in)
{
    Port parts[MAX_TERMS];
    for (int i = 0; i < cell->input_count; i++) parts[i] = loop_in_body(cell->loop, cell->inputs[i]);
    return emit_concat(in, (Ports){parts, (size_t)cell->input_count}, 1);
}

static bool has_sigmoid(const Loop *loop)
{
    for (size_t i = 0; i < loop->members.count; i++)
        if (node_is(loop->members.items[i]->node, OP_Sigmoid)) return true;
    return false;
}

static void fuse_cell(Loop *loop)
{
    if (!has_sigmoid(loop) || !may_batch(loop)) return;
    classify_members(loop);
    for (size_t i = 0; i < loop->variables.count; i++) {
        State state;
        if (match_state(loop, loop->variables.items[i], &state) &&
            (fuse_lstm(loop, &state) || fuse_gru(loop, &state)))
            return;
    }
}

static Status run(PassCtx *ctx)
{
    return visit_loops(ctx, NULL, fuse_cell);
}

const Pass pass_recurrent = {.name = "recurrent",
                             .help = "replace LSTM and GRU cells by TensorFlow's fused ops",
                             .level = 3,
                             .whole_model = true,
                             .comes_last = true,
                             .run = run};
