/* Sets the time of a draft's nodes against that of the nodes which it would leave without a use. */
#include "eval/cost.h"
#include "passes/draft/sketch.h"
#include "passes/growth.h"
#include "passes/targets/target.h"

/* Bounds the search for freed nodes by the size of the draft, so that declining is as cheap as drafting. */
enum { FREED_AT_LEAST = 64, FREED_PER_SKETCH = 8 };

typedef struct Fate {
    int32_t lost_uses;
    bool is_kept; /* by the draft */
    bool is_freed;
    bool is_constant; /* though it may be too large to have a value yet */
} Fate;

typedef struct Scales {
    Draft *draft;
    Map fates; /* by the node's id */
    NodeList freed;
    size_t limit;
} Scales;

static Fate *fate_of(Scales *scales, const Node *node)
{
    Fate **slot = (Fate **)map_slot(&scales->fates, (Str){(const char *)&node->id, sizeof node->id});
    if (!*slot) *slot = NEW(scales->fates.arena, Fate);
    return *slot;
}

static void need(Scales *scales, Node *node)
{
    Sketch *sketch = sketch_of(node);
    if (!sketch) {
        fate_of(scales, node)->is_kept = true;
        return;
    }
    sketch->is_needed = true;
    node->use_count++;
}

static void mark_needed(Scales *scales)
{
    const Draft *draft = scales->draft;
    for (size_t i = 0; i < draft->swaps.count; i++) need(scales, draft->swaps.items[i].new.node);
    for (size_t i = draft->sketches.count; i-- > 0;) {
        const Sketch *sketch = draft->sketches.items[i];
        if (!sketch->is_needed) continue;
        scales->limit += FREED_PER_SKETCH * (1 + (size_t)sketch->node.data_count);
        FOR_EACH_DATA_INPUT(edge, &sketch->node) need(scales, edge->source);
    }
}

static void free_node(Scales *scales, Node *node)
{
    Fate *fate = fate_of(scales, node);
    if (!fate->is_freed) VEC_PUSH(scales->fates.arena, &scales->freed, node);
    fate->is_freed = true;
}

static void find_freed(Scales *scales)
{
    const Draft *draft = scales->draft;
    for (size_t i = 0; i < draft->swaps.count; i++) free_node(scales, draft->swaps.items[i].old.node);
    for (size_t next = 0; next < scales->freed.count && next < scales->limit; next++) {
        const Node *node = scales->freed.items[next];
        scales->limit += FREED_PER_SKETCH * (size_t)(next < draft->swaps.count ? node->data_count : 0);
        FOR_EACH_DATA_INPUT(edge, node) {
            Node *source = edge->source;
            Fate *fate = fate_of(scales, source);
            if (++fate->lost_uses == source->use_count && !fate->is_kept && !node_is_named(source) &&
                node_is_computation(source))
                free_node(scales, source);
        }
    }
}

/* constant-fold would refuse to store both forms, and the work would be left for each run. Users of one kind,
 * such as the same layer in two signatures, will be rewritten alike and share the new form. */
static bool copies_shared_weights(const Scales *scales, Node *constant)
{
    const Tensor *value = port_fact(port_of(constant, 0))->value;
    if (!value || tensor_bytes(value) <= scales->draft->ctx->options->max_const_bytes) return false;
    if (node_is_named(constant) || constant->use_count > MAX_LIKE_USERS) return true;
    FOR_EACH_USE(use, constant)
        if (!node_same_operation(use->user, constant->uses->user)) return true;
    return false;
}

static void check_weights(const Scales *scales, const Sketch *sketch)
{
    bool copies = sketch->origin && copies_shared_weights(scales, sketch->origin);
    FOR_EACH_DATA_INPUT(edge, &sketch->node)
        copies |= node_family(&sketch->node) != FAMILY_VIEW && !sketch_of(edge->source) &&
                  copies_shared_weights(scales, edge->source);
    if (copies) draft_fail(scales->draft, "a copy of shared weights would exceed --max-const-bytes");
}

/* An op that the graph had in this place does not make it harder to read. */
static void check_reader(const Scales *scales)
{
    Draft *draft = scales->draft;
    bool *was_there = NEW_ARRAY(draft->ctx->scratch, bool, OP_CODE_COUNT);
    bool *was_refused = NEW_ARRAY(draft->ctx->scratch, bool, OP_CODE_COUNT);
    const Target *target = draft->ctx->options->target;
    for (size_t i = 0; i < scales->freed.count && !draft->obstacle; i++) {
        Node *old = scales->freed.items[i];
        was_refused[old->op->code] |=
            target && (target_refuses(target, old, NULL) || target_fuses(target, old));
        was_there[old->op->code] = true;
        if (reader_needs(draft->ctx, old)) draft_fail(draft, "the target looks for this pattern");
    }
    for (size_t i = 0; i < draft->sketches.count; i++) {
        Sketch *sketch = draft->sketches.items[i];
        OpCode op = sketch->node.op->code;
        if (!sketch->is_needed || sketch->is_constant) continue;
        if ((!was_there[op] && !may_write_op(draft->ctx, op)) ||
            (!was_refused[op] && target_refuses(target, &sketch->node, NULL)))
            draft_fail(draft, "the target lacks an op that it needs, or runs it slowly");
    }
}

/* Such a node costs nothing, just as one in the draft does; else a draft could always beat its own result. */
static bool note_if_constant(Scales *scales, Node *node)
{
    bool is_constant = node->data_count > 0;
    FOR_EACH_DATA_INPUT(edge, node)
        is_constant &= port_fact(edge_source(edge))->value || fate_of(scales, edge->source)->is_constant;
    return fate_of(scales, node)->is_constant = is_constant || port_fact(port_of(node, 0))->value;
}

void weigh_draft(Draft *draft, double *before, double *after)
{
    PassCtx *ctx = draft->ctx;
    if (!ctx->estimator) ctx->estimator = estimator_new(ctx->scratch);
    Scales scales = {.draft = draft, .fates = {.arena = ctx->scratch}, .limit = FREED_AT_LEAST};
    bool is_constant = true;
    for (size_t i = 0; i < draft->swaps.count; i++) {
        const Sketch *sketch = sketch_of(draft->swaps.items[i].new.node);
        is_constant &= sketch && sketch->is_constant;
    }
    if (is_constant && !draft->is_lowering) draft_fail(draft, "it follows from constants alone");
    mark_needed(&scales);
    if (draft->is_lowering) return;
    find_freed(&scales);
    for (size_t i = scales.freed.count; i-- > 0;) {
        Node *node = scales.freed.items[i];
        if (note_if_constant(&scales, node)) continue;
        *before += node_seconds(ctx->estimator, node);
        if (!str_equal(node->extra->device, draft->subject->extra->device))
            draft_fail(draft, "the nodes are on several devices");
    }
    for (size_t i = 0; i < draft->sketches.count; i++) {
        Sketch *sketch = draft->sketches.items[i];
        if (sketch->is_needed && sketch->is_constant) check_weights(&scales, sketch);
        if (sketch->is_needed && !sketch->is_constant) *after += node_seconds(ctx->estimator, &sketch->node);
    }
    if (*after < *before * (1 - draft->margin)) check_reader(&scales);
}
