/* Stacked work that carried work needs is done before the loop, which then reads a row in each trip. */
#include "graph/ir/node_traits.h"
#include "passes/sequence/batch.h"
#include "passes/vectorize/steps.h"

typedef struct Cut {
    Loop *loop;
    bool **is_needed; /* by position and output: something that stays in the loop takes it */
    bool *leaves;
} Cut;

static void need(Cut *cut, Port port)
{
    const Member *member = loop_member(cut->loop, port.node);
    if (!member || member->timing != TIMING_STACKED) return;
    bool **is_needed = &cut->is_needed[member->position];
    if (!*is_needed) *is_needed = NEW_ARRAY(cut->loop->arena, bool, port.node->output_count);
    (*is_needed)[port.index] = true;
}

/* Pieces of one row are cheaper to cut inside than to read one by one, and a read is already that. */
static bool is_better_inside(const Member *member)
{
    Family family = node_family(member->node);
    if (member->read.source.node)
        return family == FAMILY_GATHER && member->read.axis == 0 &&
               !node_is(member->node, OP_TensorListGetItem);
    return !member->follows_read || family == FAMILY_SPLIT || family == FAMILY_SLICE;
}

/* Returns what a trip saves. */
static int64_t find_cut(Cut *cut, PortList *rows)
{
    Loop *loop = cut->loop;
    for (size_t i = 0; i < loop->variables.count; i++) need(cut, loop->variables.items[i]->next);
    int64_t saved = 0;
    for (size_t i = loop->members.count; i-- > 0;) {
        const Member *member = loop->members.items[i];
        const bool *is_needed = cut->is_needed[i];
        if (member->alias.node || member->variable || member->entry || member->timing == TIMING_INVARIANT)
            continue;
        if (member->timing == TIMING_CARRIED || (is_needed && is_better_inside(member))) {
            for (int32_t k = 0; k < member->node->data_count; k++)
                need(cut, loop_input(loop, member->node, k));
            continue;
        }
        if (!is_needed && !cut->leaves[i]) continue;
        saved += weight_of(member);
        for (int32_t k = 0; k < member->node->data_count; k++) {
            const Member *source = loop_member(loop, loop_input(loop, member->node, k).node);
            if (source) cut->leaves[source->position] = true;
        }
        for (int32_t k = 0; is_needed && k < member->node->output_count; k++)
            if (is_needed[k]) VEC_PUSH(loop->arena, rows, port_of(member->node, k));
    }
    return saved - SEQUENCE_WEIGHT * (int64_t)rows->count;
}

bool move_work_ahead(Loop *loop)
{
    Cut cut = {loop, NEW_ARRAY(loop->arena, bool *, loop->members.count),
               NEW_ARRAY(loop->arena, bool, loop->members.count)};
    PortList inside = {0};
    if (find_cut(&cut, &inside) <= 0 || loop->variables.count + inside.count >= MAX_LOOP_VARIABLES)
        return false;
    if (!loop_claim(loop)) return true;
    Port *rows = NEW_ARRAY(loop->arena, Port, inside.count);
    for (size_t i = inside.count; i-- > 0;) rows[i] = batch_outside(loop, inside.items[i]);
    for (size_t i = inside.count; i-- > 0;) read_from_rows(loop, inside.items[i], rows[i]);
    loop_commit(loop, "batch-ahead");
    return true;
}
