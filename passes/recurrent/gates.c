#include "passes/recurrent/gates.h"

#include "graph/ir/node_traits.h"
#include "ops/array/slicing.h"
#include "passes/match.h"
#include "passes/sequence/batch.h"

static Dim width_of(const Loop *loop, Port port)
{
    Shape shape = loop_shape(loop, port);
    return shape.rank == 2 ? shape.dims[1] : DIM_UNKNOWN;
}

static bool names_columns(const Loop *loop, const Node *node)
{
    int64_t axis = 0;
    Port port = loop_input(loop, node, node_first_input_among(node, node_row(node)->names_axes));
    return fact_int(loop_fact(loop, port), &axis) && (axis == 1 || axis == -1);
}

static bool split_origin(const Loop *loop, const Node *split, Columns *columns)
{
    int64_t first = columns->first;
    for (int32_t i = 0; i < columns->port.index; i++) {
        Dim width = width_of(loop, port_of(columns->port.node, i));
        if (!dim_is_known(width)) return false;
        first += width;
    }
    if (!names_columns(loop, split)) return false;
    *columns = (Columns){loop_input(loop, split, node_is(split, OP_Split)), first};
    return true;
}

static bool slice_origin(const Loop *loop, const Node *slice, Columns *columns)
{
    const Fact *spec[3] = {0};
    for (int32_t i = 1; i < slice->data_count; i++) spec[i - 1] = loop_fact(loop, loop_input(loop, slice, i));
    Port whole = loop_input(loop, slice, 0);
    Slicing slicing;
    Error ignored;
    Status status = resolve_slice(slice, loop_shape(loop, whole), spec, &slicing, loop->arena, &ignored);
    if (status != ST_OK || slicing.rank != 2 || node_attr_int(slice, "new_axis_mask") ||
        !slicing.axes[0].is_whole || !slicing.axes[1].is_known || slicing.axes[1].step != 1)
        return false;
    *columns = (Columns){whole, columns->first + slicing.axes[1].begin};
    return true;
}

/* The same columns in the tensor that they were cut from. */
static Columns origin_of(const Loop *loop, Columns columns)
{
    for (int depth = 0; depth < MATCH_DEPTH && dim_is_known(width_of(loop, columns.port)); depth++) {
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a tensor with a width has a node
        const Node *node = loop_producer(loop, columns.port, columns.port.node->op->code);
        bool is_split =
            node && (node_is(node, OP_Split) || node_is(node, OP_SplitV)) && columns.port.index < MATCH_DEPTH;
        bool is_slice = node && (node_is(node, OP_Slice) || node_is(node, OP_StridedSlice));
        if (is_split ? !split_origin(loop, node, &columns) : !is_slice || !slice_origin(loop, node, &columns))
            break;
    }
    return columns;
}

static const Term *term_of(const Gate *gate, Port source)
{
    for (int i = 0; i < gate->term_count; i++)
        if (port_equal(gate->terms[i].source, source)) return &gate->terms[i];
    return NULL;
}

static bool add_term(const Loop *loop, Gate *gate, Term term)
{
    if (gate->term_count == MAX_TERMS || term_of(gate, term.source) || width_of(loop, term.source) <= 0)
        return false;
    gate->terms[gate->term_count++] = term;
    return true;
}

static bool add_product(const Loop *loop, Gate *gate, Node *product, int64_t first_column)
{
    Port source = loop_input(loop, product, 0), weights = loop_input(loop, product, 1);
    if (node_attr_bool(product, "transpose_a") || loop_timing(loop, weights) != TIMING_INVARIANT ||
        !shape_is_known(loop_shape(loop, weights)))
        return false;
    Term term = {source, product, 0, first_column};
    const Node *join = loop_producer(loop, source, OP_ConcatV2);
    if (!join || !names_columns(loop, join)) return add_term(loop, gate, term);
    for (int32_t i = 0; i + 1 < join->data_count; i++) {
        term.source = loop_input(loop, join, i);
        if (!add_term(loop, gate, term)) return false;
        term.first_row += width_of(loop, term.source);
    }
    return true;
}

static bool add_bias(const Loop *loop, Gate *gate, Columns bias)
{
    Shape shape = loop_shape(loop, bias.port);
    if (gate->bias_count == MAX_TERMS || !shape_is_known(shape) || shape.rank > 2 ||
        (shape.rank == 2 && shape.dims[0] != 1))
        return false;
    gate->biases[gate->bias_count++] = bias;
    return true;
}

static const Node *sum_at(const Loop *loop, Port port)
{
    const Node *sum = loop_producer(loop, port, OP_Add);
    if (!sum) sum = loop_producer(loop, port, OP_BiasAdd);
    return sum ? sum : loop_producer(loop, port, OP_AddN);
}

static bool match_affine(const Loop *loop, Columns root, Gate *gate)
{
    Columns pending[4 * MAX_TERMS] = {root};
    for (size_t next = 0, count = 1; next < count; next++) {
        if (loop_timing(loop, pending[next].port) == TIMING_INVARIANT) {
            if (!add_bias(loop, gate, pending[next])) return false;
            continue;
        }
        Columns columns = origin_of(loop, pending[next]);
        Dim width = width_of(loop, columns.port);
        Node *product = loop_producer(loop, columns.port, OP_MatMul);
        const Node *sum = sum_at(loop, columns.port);
        if (!dim_is_known(width) || (product ? !add_product(loop, gate, product, columns.first) : !sum))
            return false;
        for (int32_t i = 0; sum && i < sum->data_count; i++) {
            Port operand = loop_input(loop, sum, i);
            bool is_bias = loop_timing(loop, operand) == TIMING_INVARIANT;
            if (count == COUNT(pending) || (!is_bias && width_of(loop, operand) != width)) return false;
            pending[count++] = (Columns){operand, columns.first};
        }
    }
    return true;
}

bool match_gate(const Cell *cell, Port port, OpCode activation, Gate *gate)
{
    const Loop *loop = cell->loop;
    *gate = (Gate){0};
    if (width_of(loop, port) != cell->units) return false;
    Columns columns = origin_of(loop, (Columns){port, 0});
    const Node *node = loop_producer(loop, columns.port, activation);
    return node && match_affine(loop, (Columns){loop_input(loop, node, 0), columns.first}, gate);
}

bool match_operands(const Loop *loop, Port port, OpCode op, bool swapped, Port *left, Port *right)
{
    const Node *node = loop_producer(loop, port, op);
    if (!node) return false;
    *left = loop_input(loop, node, swapped);
    *right = loop_input(loop, node, !swapped);
    return true;
}

bool take_inputs(Cell *cell, const Gate *gate, Port state)
{
    cell->input_count = 0;
    cell->input_width = 0;
    for (int i = 0; i < gate->term_count; i++) {
        Port source = gate->terms[i].source;
        if (port_equal(source, state)) continue;
        cell->inputs[cell->input_count++] = source;
        cell->input_width += min_i64(width_of(cell->loop, source), INT32_MAX);
    }
    return cell->input_count > 0;
}

bool gate_takes(const Cell *cell, const Gate *gate, Port state)
{
    for (int i = 0; i < cell->input_count; i++)
        if (!term_of(gate, cell->inputs[i]) || port_equal(cell->inputs[i], state)) return false;
    return gate->term_count == cell->input_count + 1 && term_of(gate, state) &&
           width_of(cell->loop, state) == cell->units;
}

bool inputs_have_rows(const Cell *cell, Dim rows)
{
    for (int i = 0; i < cell->input_count; i++)
        if (!dim_same(loop_shape(cell->loop, cell->inputs[i]).dims[0], rows)) return false;
    return true;
}

/* Weights. */

static bool gate_follows(const Cell *cell, const Gate *gate, const Gate *earlier, Port source)
{
    const Term *a = term_of(earlier, source), *b = term_of(gate, source);
    return a->product == b->product && a->first_row == b->first_row &&
           a->first_column + cell->units == b->first_column && gate->is_negated == earlier->is_negated;
}

bool gates_are_adjacent(const Cell *cell, Gates gates, Port state)
{
    for (int i = 1; i < gates.count; i++)
        if (!gate_follows(cell, gates.items[i], gates.items[i - 1], state)) return false;
    return true;
}

static Port weights_for(const Cell *cell, Gates gates, Port source)
{
    Loop *loop = cell->loop;
    const Emitter *e = &loop->out;
    PortList blocks = {0};
    for (int first = 0, limit = 1; first < gates.count; first = limit++) {
        while (limit < gates.count && gate_follows(cell, gates.items[limit], gates.items[limit - 1], source))
            limit++;
        const Term *term = term_of(gates.items[first], source);
        Port block = batch_outside(loop, loop_input(loop, term->product, 1));
        block = emit_axis_first(e, block, 2, node_attr_bool(term->product, "transpose_b"));
        block = emit_range_of(e, block, 0, LITERAL(term->first_row),
                              LITERAL(term->first_row + width_of(loop, source)));
        block = emit_range_of(e, block, 1, LITERAL(term->first_column),
                              LITERAL(term->first_column + (limit - first) * cell->units));
        if (gates.items[first]->is_negated) block = EMIT(e, OP_Neg, block);
        VEC_PUSH(loop->arena, &blocks, block);
    }
    return emit_concat(e, (Ports){blocks.items, blocks.count}, 1);
}

Port gate_weights(const Cell *cell, Gates gates, Port state)
{
    Port rows[MAX_TERMS + 1];
    for (int i = 0; i <= cell->input_count; i++)
        rows[i] = weights_for(cell, gates, i < cell->input_count ? cell->inputs[i] : state);
    return emit_concat(&cell->loop->out, (Ports){rows, (size_t)cell->input_count + 1}, 0);
}

static Port bias_of(const Cell *cell, const Gate *gate)
{
    Loop *loop = cell->loop;
    const Emitter *e = &loop->out;
    Port sum = emit_zeros(e, DT_F32, (Shape){1, &cell->units});
    for (int i = 0; i < gate->bias_count; i++) {
        Columns bias = gate->biases[i];
        Shape shape = loop_shape(loop, bias.port);
        Port part = batch_outside(loop, bias.port);
        if (shape.rank == 2) part = emit_row(e, part, 0);
        if (shape_count(shape) > 1)
            part = emit_range_of(e, part, 0, LITERAL(bias.first), LITERAL(bias.first + cell->units));
        sum = i == 0 && shape_count(shape) > 1 ? part : EMIT(e, OP_AddV2, sum, part);
    }
    return gate->is_negated ? EMIT(e, OP_Neg, sum) : sum;
}

Port gate_biases(const Cell *cell, Gates gates)
{
    Port *parts = NEW_ARRAY(cell->loop->arena, Port, gates.count);
    for (int i = 0; i < gates.count; i++) parts[i] = bias_of(cell, gates.items[i]);
    return emit_concat(&cell->loop->out, (Ports){parts, (size_t)gates.count}, 0);
}
