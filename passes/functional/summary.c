#include "passes/functional/summary.h"

static bool is_named_after_node(const Node *node)
{
    if (node_is(node, OP_TemporaryVariable)) return !node_attr_string(node, "var_name").size;
    bool is_variable = node_is(node, OP_Variable) || node_is(node, OP_VariableV2);
    return (is_variable || node_attr_bool(node, "use_node_name_sharing")) &&
           !node_attr_string(node, "shared_name").size;
}

static void inspect_node(Summary *summary, const Node *node)
{
    summary->has_control_flow |= node_is_control_flow(node);
    summary->outlives_dead_inputs |= node_is(node, OP_ControlTrigger);
    if (node->extra->port_name_count)
        summary->obstacle = "its function uses outputs of an unknown op, whose numbers are not known";
    if (node_effect(node) != EFFECT_PURE && is_named_after_node(node))
        summary->obstacle = "its function has a resource that goes by the name of its node";
}

static void inspect_frames(Summary *summary, const Function *function)
{
    flow_update(function->body);
    FrameList frames = flow_frames(function->body);
    for (size_t i = 0; i < frames.count; i++) summary->outlives_dead_inputs |= !frames.items[i]->is_regular;
    bool doubtful = flow_fault(function->body) != NULL;
    for (size_t i = 0; i < function->results.count; i++)
        doubtful |= function->results.items[i]->scope->erratic || function->results.items[i]->frame->parent;
    for (size_t i = 0; i < function->control_results.count; i++) {
        const Node *node = function->control_results.items[i].node;
        doubtful |= node->scope->erratic || node->frame->parent;
    }
    if (doubtful) summary->obstacle = "its function has irregular loops";
    for (size_t i = 0; i < summary->strays.count; i++) {
        const Node *node = summary->strays.items[i];
        summary->has_doubtful_stray |= node->scope->erratic || node->frame->parent;
    }
}

static void sort_effects(Summary *summary, const Function *function, Arena *arena)
{
    Ancestry rooted = ancestry_new(function->body, arena);
    ancestry_add_control_results(&rooted, function);
    size_t controlled_count = rooted.nodes.count;
    ancestry_add_all(&rooted, function->results);
    for (size_t i = 0; i < rooted.nodes.count; i++) {
        NodeList *list = i < controlled_count ? &summary->controlled : &summary->behind_results;
        if (node_effect(rooted.nodes.items[i]) < EFFECT_READS) VEC_PUSH(arena, list, rooted.nodes.items[i]);
    }
    FOR_EACH_NODE(node, function->body) {
        if (ancestry_has(&rooted, node) || node_effect(node) >= EFFECT_READS) continue;
        const Signature *signature = node->op->signature;
        summary->has_doubtful_stray |= !signature;
        if (signature && signature->is_stateful) VEC_PUSH(arena, &summary->strays, node);
    }
}

const Summary *summarize(Sweep *sweep, const Function *function)
{
    Arena *arena = sweep->ctx->scratch;
    void **slot = map_slot(&sweep->summaries, function->name);
    Summary *summary = *slot;
    if (summary && summary->version == function->body->version) return summary;
    summary = *slot = NEW(arena, Summary);
    summary->version = function->body->version;
    FOR_EACH_NODE(node, function->body) inspect_node(summary, node);
    if (function->effect < EFFECT_READS) sort_effects(summary, function, arena);
    if (summary->has_control_flow) inspect_frames(summary, function);
    return summary;
}
