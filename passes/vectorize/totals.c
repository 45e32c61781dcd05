/* Variables that have a closed form: a counter, and the sum, product or extreme of a stacked tensor. */
#include "passes/sequence/batch.h"
#include "passes/sequence/counting.h"
#include "passes/vectorize/steps.h"

typedef struct Accumulation {
    OpCode step, total;
    OpCode running; /* or OP_UNKNOWN */
} Accumulation;

static const Accumulation accumulations[] = {{OP_Add, OP_Sum, OP_Cumsum},
                                             {OP_Mul, OP_Prod, OP_UNKNOWN},
                                             {OP_Maximum, OP_Max, OP_UNKNOWN},
                                             {OP_Minimum, OP_Min, OP_UNKNOWN}};

/* What the variable takes in with each trip; no node if it does otherwise. A narrow float would round less
 * often in a reduction than it did in the loop. */
static Port term_of(const Loop *loop, const Variable *variable, const Accumulation *kind)
{
    const Node *step = loop_producer(loop, variable->next, kind->step);
    DType type = port_type(variable->next);
    if (!step || variable->step || dtype_size(type) < sizeof(float) || type == DT_U32 || type == DT_U64)
        return (Port){0};
    int side = port_equal(loop_input(loop, step, 0), variable->current);
    Port term = loop_input(loop, step, side);
    bool is_term = port_equal(loop_input(loop, step, 1 - side), variable->current) &&
                   loop_timing(loop, term) == TIMING_STACKED && loop_member(loop, term.node)->follows_read;
    bool keeps_shape = variable->keeps_shape &&
                       shape_broadcasts_into(loop_shape(loop, term), loop_shape(loop, variable->current));
    return is_term && (keeps_shape || !loop->may_be_empty) ? term : (Port){0};
}

static bool replace_reduction(Loop *loop, const Variable *variable, const Accumulation *kind)
{
    Port term = term_of(loop, variable, kind);
    if (!term.node || !loop_can_replace_end(loop, variable)) return false;
    bool is_watched = loop_readers(loop, variable->current) > 1 || loop_readers(loop, variable->next) > 1;
    if (is_watched ? kind->running == OP_UNKNOWN ||
                         !shape_same(loop_shape(loop, term), loop_shape(loop, variable->current))
                   : !variable->end_users.count && !variable->is_fetched)
        return false;
    if (!loop_may_write(loop, OPS(kind->total, is_watched ? kind->running : kind->total))) return false;
    if (is_watched && !loop_claim(loop)) return true;

    const Emitter *e = &loop->out;
    OpCode step = variable->next.node->op->code;
    Port terms = batch_outside(loop, term), start = loop_import(loop, variable->start), axis = emit_int(e, 0);
    if (is_watched)
        read_from_rows(loop, variable->next, EMIT(e, step, EMIT(e, kind->running, terms, axis), start));
    loop_replace_end(loop, variable, EMIT(e, step, EMIT(e, kind->total, terms, axis), start));
    loop_commit(loop, "batch-reduction");
    return true;
}

bool replace_reductions(Loop *loop)
{
    for (size_t i = 0; i < loop->variables.count; i++)
        for (size_t k = 0; k < COUNT(accumulations); k++)
            if (replace_reduction(loop, loop->variables.items[i], &accumulations[k])) return true;
    return false;
}

/* Only where that lets the loop go. */
bool replace_counts(Loop *loop)
{
    bool has_count = false;
    for (size_t i = 0; i < loop->variables.count; i++) {
        const Variable *variable = loop->variables.items[i];
        if (!variable_end_is_used(variable)) continue;
        if (!variable->step || !loop_can_replace_end(loop, variable)) return false;
        has_count = true;
    }
    if (!has_count || loop->is_awaited) return false;
    for (size_t i = 0; i < loop->variables.count; i++) {
        const Variable *variable = loop->variables.items[i];
        if (variable_end_is_used(variable)) loop_replace_end(loop, variable, counter_end(loop, variable));
    }
    loop_commit(loop, "count-trips");
    return true;
}
