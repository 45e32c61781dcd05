/* Takes out of a counted loop what need not be done trip by trip. Sound because the same ops see the same
 * operands, only all at once, which may change the order of a sum. What a rewrite leaves without a use, up
 * to the whole loop, goes by the usual means. */
#include "graph/ir/node_traits.h"
#include "passes/sequence/batch.h"
#include "passes/sequence/outputs.h"
#include "passes/vectorize/steps.h"

int64_t weight_of(const Member *member)
{
    if (member->read.source.node) return SEQUENCE_WEIGHT;
    return node_row(member->node)->weight == WEIGHT_PRODUCT ? PRODUCT_WEIGHT : NODE_WEIGHT;
}

static bool replace_stacked_outputs(Loop *loop)
{
    bool is_edited = false;
    for (size_t i = 0; i < loop->variables.count; i++) {
        const Output *output = loop->variables.items[i]->output;
        if (!output || loop_timing(loop, output->item) != TIMING_STACKED) continue;
        const char *obstacle = output_obstacle(loop, output);
        if (obstacle) {
            pass_remark(loop->ctx, output->write, "its items are still written one by one: %s", obstacle);
            continue;
        }
        replace_output(loop, output, batch_outside(loop, output->item));
        is_edited = true;
    }
    if (is_edited) loop_commit(loop, "batch-output");
    return is_edited;
}

static void explain(const Loop *loop)
{
    if (!loop->bound_count && loop->sequence_count)
        pass_remark(loop->ctx, loop->subject, "its trips cannot be counted before it starts");
    for (size_t i = 0; i < loop->members.count; i++) {
        const Member *member = loop->members.items[i];
        if (!member->follows_read || member->timing != TIMING_CARRIED) continue;
        pass_remark(loop->ctx, member->node, "it stays in its loop: %s",
                    member->is_held_back ? "it might fail where the loop has no trips" : member->obstacle);
    }
}

static void vectorize(Loop *loop)
{
    if (!may_batch(loop)) return;
    classify_members(loop);
    if (loop->bound_count && (replace_stacked_outputs(loop) || replace_reductions(loop) ||
                              replace_counts(loop) || move_work_ahead(loop) || move_work_after(loop)))
        return;
    explain(loop);
}

static Status run(PassCtx *ctx)
{
    return visit_loops(ctx, NULL, vectorize);
}

const Pass pass_vectorize = {
    .name = "vectorize",
    .help = "do for all trips at once, before or after a loop, what does not depend on an earlier trip",
    .level = 3,
    .whole_model = true,
    .comes_last = true,
    .run = run};
