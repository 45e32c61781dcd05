/* A call starts after all its inputs, is dead if one is, and has had all its effects when an output appears.
 * The copy keeps each of these only where it can be told:
 *   - in a branch or a loop, the arguments and the nodes without inputs wait for a gate on the call's inputs;
 *   - after an effect, the copies that have effects wait for that gate;
 *   - the call's node stays under its name, waits for those copies, and its users wait for it. */
#include "passes/functional/expand.h"

#include "passes/functional/import.h"
#include "passes/functional/objection.h"
#include "passes/functional/summary.h"

typedef enum Strays { STRAYS_SKIPPED, STRAYS_RUN, STRAYS_IN_DOUBT } Strays;

typedef struct Expansion {
    PassCtx *ctx;
    const Call *call;
    Function *callee;
    const Summary *summary;
    Importer importer;
    bool follows_effect;
    bool outputs_go_alone; /* see call_is_lowered */
    PortList waits;
} Expansion;

/* What stands in the way. */

/* A partitioned call prunes its function, if that has a root. Only the top-level graph is sure to be lowered.
 */
static Strays strays_of(const Call *call)
{
    const Function *callee = call->callees[0];
    if (call->kind == CALL_PARTITIONED)
        return callee->results.count || callee->control_results.count ? STRAYS_SKIPPED : STRAYS_RUN;
    if (!call_is_lowered(call->node)) return STRAYS_RUN;
    return call->node->graph->function ? STRAYS_IN_DOUBT : STRAYS_SKIPPED;
}

static const char *obstacle(const Site *site, const Function *callee, const Summary *summary)
{
    const Node *node = site->call.node;
    const Ancestry *rooted = &site->sweep->rooted;
    if (callee->is_recursive) return "its function is recursive";
    if (summary->obstacle) return summary->obstacle;
    if (callee->keeps_state && callee->use_count > 1)
        return "it shares a function's state, such as a seeded generator, with another call";
    if (summary->outlives_dead_inputs && node_is_conditional(node))
        return "it may be dead, and part of its function would then still run";
    Strays strays = strays_of(&site->call);
    if ((strays != STRAYS_SKIPPED && summary->has_doubtful_stray) ||
        (strays == STRAYS_IN_DOUBT && summary->strays.count) ||
        (site->call.kind == CALL_WHILE && call_is_lowered(node) && callee->has_loose_effects))
        return "its function has an effect that only some runtimes run";
    if (node->graph->function && callee->effect <= EFFECT_READS && node->id < rooted->id_limit &&
        !ancestry_has(rooted, node))
        return "no result depends on it, so the kind of call decides whether it runs";
    return NULL;
}

/* Copying. */

static Port copy_result(Expansion *e, size_t index)
{
    return import_port(&e->importer, node_input(e->callee->results.items[index], 0));
}

static void copy_all(Expansion *e, NodeList nodes)
{
    for (size_t i = 0; i < nodes.count; i++) import_port(&e->importer, control_of(nodes.items[i]));
}

/* The flow of copied loops is not worked out yet, so the flag that says to wait is set here. */
static void wait_for(Expansion *e, Port port)
{
    port.node->flags |= NODE_AFTER_EFFECT;
    VEC_PUSH(e->ctx->scratch, &e->waits, port);
}

static void wait_for_root(Expansion *e, Node *root)
{
    Port copy = import_port(&e->importer, control_of(root));
    if (root->scope->parent) {
        NodeSpec trigger = {OP_ControlTrigger, PORTS(copy), NO_ATTRS};
        copy.node = build_node(e->ctx->rw, e->call->node, "done", trigger);
    }
    wait_for(e, copy);
}

/* An effect may lie in a frame or a branch, so the call waits for the roots that it leads to. */
static void copy_effects_behind_control_flow(Expansion *e, NodeList strays)
{
    const Function *callee = e->callee;
    if (callee->effect > EFFECT_READS) return;
    for (size_t i = 0; i < callee->results.count && !e->outputs_go_alone; i++) {
        const Node *source = callee->results.items[i]->inputs[0].source;
        if (!node_is(source, OP__Arg)) wait_for(e, copy_result(e, i));
    }
    for (size_t i = 0; i < callee->control_results.count; i++)
        wait_for_root(e, callee->control_results.items[i].node);
    for (size_t i = 0; i < strays.count; i++) wait_for_root(e, strays.items[i]);
}

/* Where a function is lowered into its caller, only its control results order a read before a later write. */
static void order_copy(Expansion *e, Node *copy, bool call_waits)
{
    Function *enclosing = e->ctx->graph->function;
    if (node_effect(copy) > EFFECT_READS) return;
    if (!(copy->flags & NODE_AFTER_EFFECT)) {
        if (enclosing && !node_is_conditional(copy)) function_add_control_result(enclosing, copy);
        return;
    }
    if (e->follows_effect && !e->importer.gates_everything)
        rewrite_depend(e->ctx->rw, copy, import_gate(&e->importer));
    if (call_waits || node_effect(copy) == EFFECT_READS) wait_for(e, control_of(copy));
}

static void settle_copies(Expansion *e, bool call_waits)
{
    NodeList copies = import_settle(&e->importer);
    for (size_t i = 0; i < copies.count && !e->summary->has_control_flow; i++)
        order_copy(e, copies.items[i], call_waits);
}

static void copy_effects(Expansion *e)
{
    NodeList strays = strays_of(e->call) == STRAYS_RUN ? e->summary->strays : (NodeList){0};
    if (e->summary->has_control_flow) {
        copy_effects_behind_control_flow(e, strays);
    } else {
        copy_all(e, e->summary->controlled);
        if (!e->outputs_go_alone) copy_all(e, e->summary->behind_results);
        copy_all(e, strays);
    }
    settle_copies(e, true);
}

/* Outputs. */

/* How many outputs the call's own node goes on giving. */
static int32_t outputs_kept(const Expansion *e, const bool *used)
{
    const Node *node = e->call->node;
    int32_t count = node->output_count;
    while (count > 0 && !used[count - 1]) count--;
    return node_has_fixed_ports(node) || (count == 1 && !e->outputs_go_alone) ? count : 0;
}

/* A port that nothing uses, before one that is fetched, only has to exist. */
static Port *copy_outputs(Expansion *e, size_t callee, const bool *used, int32_t kept)
{
    Node *node = e->call->node;
    Port *outputs = NEW_ARRAY(e->ctx->scratch, Port, node->output_count);
    for (int32_t i = 0; i < node->output_count; i++) {
        DType type = node_output_type(node, i);
        if (!used[i] && i >= kept) continue;
        if (!used[i] && dtype_kind(type) != KIND_HANDLE && dtype_kind(type) != KIND_OTHER)
            outputs[i] = build_const(e->ctx->rw, node, "unused",
                                     tensor_splat(e->ctx->arena, type, (Shape){1, (Dim[]){0}}, NULL));
        else
            outputs[i] = callee_gives_outputs(e->call, callee) ? copy_result(e, (size_t)i)
                                                               : import_argument(&e->importer, i);
    }
    settle_copies(e, false);
    return outputs;
}

static void detach_outputs(Expansion *e, const Port *outputs)
{
    Node *node = e->call->node;
    Node **replacements = NEW_ARRAY(e->ctx->scratch, Node *, node->output_count);
    for (int32_t i = 0; i < node->output_count; i++) {
        if (!outputs[i].node) continue;
        replacements[i] = build_identity(e->ctx, node, "result", outputs[i], node_output_type(node, i));
        rewrite_depend(e->ctx->rw, replacements[i],
                       e->outputs_go_alone ? import_gate(&e->importer) : control_of(node));
    }
    move_output_uses(e->ctx, node, replacements);
}

static NodeSpec passing_on(const Expansion *e, const Port *outputs, int32_t count)
{
    if (count == 0) return (NodeSpec){OP_NoOp, NO_PORTS, NO_ATTRS};
    Arena *arena = e->ctx->arena;
    DType *types = NEW_ARRAY(e->ctx->scratch, DType, count);
    for (int32_t i = 0; i < count; i++) types[i] = node_output_type(e->call->node, i);
    const Attr *type = count == 1 ? attr_of_type(arena, "T", types[0])
                                  : attr_make_list(arena, STR("T"), ATTR_TYPE, types, (size_t)count);
    return (NodeSpec){count == 1 ? OP_Identity : OP_IdentityN,
                      {outputs, (size_t)count},
                      attrs_with(e->ctx->scratch, NO_ATTRS, type)};
}

static void retire_call(const Expansion *e, const Site *site, const Port *outputs, int32_t kept)
{
    Rewriter *rw = e->ctx->rw;
    Node *node = e->call->node;
    site_replace(site, passing_on(e, outputs, kept));
    for (size_t i = e->waits.count; i-- > 0;) rewrite_depend(rw, node, e->waits.items[i]);
    if (kept == 1) rewrite_bypass(rw, node);
}

static void prepare(Expansion *e, const Site *site)
{
    Node *node = e->call->node;
    FOR_EACH_INPUT(edge, node) e->follows_effect |= (edge->source->flags & NODE_AFTER_EFFECT) != 0;
    e->outputs_go_alone = call_is_branch(e->call) && call_is_lowered(node) && !node->graph->function &&
                          e->callee->effect < EFFECT_READS;
    importer_init(&e->importer, site, e->follows_effect && e->summary->has_control_flow);
}

bool expand_call(Site *site, size_t callee, const char *rule)
{
    PassCtx *ctx = site->ctx;
    Node *node = site->call.node;
    Expansion e = {ctx, &site->call, .callee = site->call.callees[callee]};
    e.summary = summarize(site->sweep, e.callee);
    const char *reason = obstacle(site, e.callee, e.summary);
    if (!reason && !function_is_private(e.callee) &&
        !sweep_has_room(site->sweep, (int64_t)e.callee->body->node_count))
        reason = "its function would take the model past the limit on inlined nodes";
    if (reason) {
        pass_remark(ctx, node, "%s", reason);
        return false;
    }
    if (call_must_stay(site, callee)) return false;
    if (!function_is_private(e.callee)) site->sweep->node_count += (int64_t)e.callee->body->node_count;

    prepare(&e, site);
    const bool *used = used_outputs(node, ctx->scratch);
    int32_t kept = outputs_kept(&e, used);
    copy_effects(&e);
    const Port *outputs = copy_outputs(&e, callee, used, kept);
    if (kept == 0 || e.outputs_go_alone) detach_outputs(&e, outputs);
    retire_call(&e, site, outputs, kept);
    rewrite_commit(ctx->rw, rule, node);
    return true;
}
