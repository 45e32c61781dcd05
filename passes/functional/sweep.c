#include "passes/functional/sweep.h"

#include "eval/infer.h"
#include "graph/calls/call_attrs.h"
#include "graph/flow/order.h"
#include "passes/targets/target.h"

bool sweep_begin(Sweep *sweep)
{
    Model *model = sweep->ctx->model;
    if (!model->functions.count) return false;
    sweep->order = pass_survey(sweep->ctx);
    sweep->summaries = (Map){.arena = sweep->ctx->scratch};
    sweep->pins_device = NULL;
    sweep->node_count = (int64_t)model->graph->node_count;
    for (size_t i = 0; i < sweep->order.count; i++)
        if (sweep->order.items[i]->body)
            sweep->node_count += (int64_t)sweep->order.items[i]->body->node_count;
    return true;
}

static bool is_wanted(const Sweep *sweep, const Node *node)
{
    return sweep->kinds & KIND_BIT(node_call_kind(node));
}

static bool has_wanted_call(const Sweep *sweep, const Graph *graph)
{
    FOR_EACH_NODE(node, graph)
        if (is_wanted(sweep, node)) return true;
    return false;
}

static void keep_status(const Sweep *sweep, const PassCtx *ctx)
{
    rewrite_discard(ctx->rw);
    if (sweep->ctx->rw->status == ST_OK) sweep->ctx->rw->status = ctx->rw->status;
}

/* A stack, so that the calls within an inlined body come before the calls that follow it. */
static void push_calls(Sweep *sweep, NodeList nodes, size_t first)
{
    for (size_t i = nodes.count; i-- > first;)
        if (is_wanted(sweep, nodes.items[i])) VEC_PUSH(sweep->ctx->scratch, &sweep->pending, nodes.items[i]);
}

static bool may_edit(const Site *site)
{
    const Attr *seal = call_sealing_attr(&site->call);
    /* A reader that runs no calls cannot put another function in this one's place. */
    if (seal && attr_names_interface(seal) && !reader_has_op(site->ctx, OP_PartitionedCall)) seal = NULL;
    if (seal)
        pass_remark(site->ctx, site->call.node,
                    "TensorFlow or another reader may act on the attribute '%.*s'", STR_ARG(seal->name));
    return !seal && !(call_duties(&site->call) & site->ctx->avoids);
}

void sweep_graph(Sweep *sweep, Graph *graph)
{
    if (!graph || (graph_duties(graph) & sweep->ctx->avoids)) return;
    if (!rewrite_allowed(sweep->ctx->rw) || !has_wanted_call(sweep, graph)) return;
    if (sweep->needs_facts) infer_facts(graph);
    PassCtx ctx = pass_ctx_for(sweep->ctx, graph);
    if (graph->function) sweep->rooted = ancestry_of_roots(graph->function, ctx.scratch);
    sweep->pending.count = 0;
    push_calls(sweep, graph_order(graph), 0);
    while (sweep->pending.count && rewrite_allowed(ctx.rw)) {
        Node *node = VEC_POP(&sweep->pending);
        Site site = {sweep, &ctx, {0}};
        if (node_is_removed(node) || node_is_fed(node) || node_input_frame(node)->is_faulty) continue;
        if (!node_is_well_typed(node) || !call_resolve(node, ctx.scratch, &site.call)) {
            pass_remark(&ctx, node, "a function that it calls is missing, generic or does not fit it");
            continue;
        }
        if (call_may_run_in_part(node)) {
            pass_remark(&ctx, node, "an argument may be dead, and TensorFlow then runs a part of the branch");
            continue;
        }
        size_t first_new = graph->nodes.count;
        if (may_edit(&site)) sweep->edit(&site);
        push_calls(sweep, graph->nodes, first_new);
    }
    keep_status(sweep, &ctx);
    graph_compact(graph);
}

static void count_idle_use(void *context, Function *function)
{
    Map *idle_uses = context;
    void **slot = map_slot(idle_uses, function->name);
    if (!*slot) *slot = NEW(idle_uses->arena, size_t);
    ++*(size_t *)*slot;
}

/* Whether only functions that nothing calls any more refer to this one. Ask of callers first. Sweeping those
 * would inline a nest of decided branches once for each of its levels. */
static bool is_abandoned(Function *function, Map *idle_uses)
{
    const size_t *idle = map_get(idle_uses, function->name);
    if (function->is_exposed || !function->body || function->use_count > (idle ? *idle : 0)) return false;
    FOR_EACH_NODE(node, function->body) node_visit_functions(node, count_idle_use, idle_uses);
    return true;
}

void sweep_model(Sweep *sweep)
{
    Arena *scratch = sweep->ctx->scratch;
    sweep_graph(sweep, sweep->ctx->model->graph);
    int64_t rewrites = sweep->ctx->journal->rewrites;
    Map idle_uses = {.arena = scratch};
    GraphList swept = {0};
    for (size_t i = sweep->order.count; i-- > 0;) {
        if (is_abandoned(sweep->order.items[i], &idle_uses)) continue;
        sweep_graph(sweep, sweep->order.items[i]->body);
        VEC_PUSH(scratch, &swept, sweep->order.items[i]->body);
    }
    if (sweep->ctx->journal->rewrites == rewrites) return;
    while (swept.count) sweep_graph(sweep, VEC_POP(&swept));
    sweep_graph(sweep, sweep->ctx->model->graph);
}

bool sweep_has_room(const Sweep *sweep, int64_t nodes)
{
    return nodes <= sweep->ctx->options->max_inlined_nodes - sweep->node_count;
}

static int64_t nodes_to_copy(const Call *call)
{
    int64_t count = 0;
    for (size_t i = 0; i < call->callee_count; i++)
        if (!function_is_private(call->callees[i])) count += (int64_t)call->callees[i]->body->node_count;
    return count;
}

bool site_owns_callees(const Site *site)
{
    for (size_t i = 0; i < site->call.callee_count; i++)
        if (!function_is_private(site->call.callees[i])) return false;
    return true;
}

static const char *specialization_obstacle(const Site *site)
{
    for (size_t i = 0; i < site->call.callee_count; i++) {
        const Function *callee = site->call.callees[i];
        if (callee->is_recursive) return "it calls a recursive function";
        if (callee->is_exposed) return "a function that it calls must keep its signature";
        if (callee->keeps_state && callee->use_count > 1)
            return "it shares a function's state, such as a seeded generator, with another call";
    }
    if (site_owns_callees(site) || sweep_has_room(site->sweep, nodes_to_copy(&site->call))) return NULL;
    return "copies of its functions would take the model past the limit on inlined nodes";
}

bool site_can_specialize(const Site *site)
{
    const char *obstacle = specialization_obstacle(site);
    if (obstacle) pass_remark(site->ctx, site->call.node, "%s", obstacle);
    return !obstacle && rewrite_allowed(site->ctx->rw);
}

void site_specialize(Site *site)
{
    site->sweep->node_count += nodes_to_copy(&site->call);
    call_own_callees(site->ctx->rw, &site->call);
}

void site_finish_callee(const Site *site, const PassCtx *inside)
{
    keep_status(site->sweep, inside);
    graph_compact(inside->graph);
}

void site_replace(const Site *site, NodeSpec spec)
{
    Node *node = site->call.node;
    /* Its private attributes are about calling. */
    rewrite_relabel(site->ctx->rw, node, node->op, NO_ATTRS);
    rewrite_replace(site->ctx->rw, node, spec);
    for (size_t i = 0; i < site->call.callee_count; i++) site->call.callees[i]->use_count--;
    VEC_PUSH(site->ctx->scratch, &site->ctx->rw->orphans, node);
}

bool node_has_fixed_ports(const Node *node)
{
    return node_is_named(node) && !node->graph->function;
}

bool call_has_one_callee(const Call *call)
{
    for (size_t k = 1; k < call->callee_count; k++)
        if (call->callees[k] != call->callees[0]) return false;
    return true;
}

bool has_data_use(const Node *node)
{
    FOR_EACH_USE(use, node)
        if (!edge_is_control(use)) return true;
    return false;
}

bool *used_outputs(const Node *node, Arena *arena)
{
    bool *used = NEW_ARRAY(arena, bool, node->output_count);
    for (int32_t i = 0; i < node->output_count && node_has_fixed_ports(node); i++)
        used[i] = node->role->is_target || port_is_named(port_of((Node *)node, i));
    FOR_EACH_USE(use, node)
        if (!edge_is_control(use)) used[use->port] = true;
    return used;
}

void move_output_uses(PassCtx *ctx, Node *node, Node *const *replacements)
{
    for (Edge *use = node->uses, *next = NULL; use; use = next) {
        next = use->next_use;
        if (!edge_is_control(use) && replacements[use->port])
            rewrite_move_use(ctx->rw, use, port_of(replacements[use->port], 0));
    }
    for (int32_t i = 0, count = node->output_count; i < count; i++)
        if (replacements[i] && node_is(replacements[i], OP_Identity))
            rewrite_bypass(ctx->rw, replacements[i]);
}

const Node *result_origin(const Function *function, size_t result)
{
    const Node *source = function->results.items[result]->inputs[0].source;
    while (node_is(source, OP_Identity) && source->data_count == 1) source = source->inputs[0].source;
    return source;
}

int32_t returned_argument(const Function *function, size_t result)
{
    const Node *source = result_origin(function, result);
    return node_is(source, OP__Arg) ? parameter_index(source) : -1;
}

Node *build_identity(PassCtx *ctx, Node *beside, const char *hint, Port source, DType type)
{
    NodeSpec spec = {OP_Identity, PORTS(source), ATTRS(attr_of_type(ctx->arena, "T", type))};
    return build_node(ctx->rw, beside, hint, spec);
}

bool node_is_conditional(const Node *node)
{
    return node->frame->parent || node->scope->parent;
}
