/* Work whose inputs never change is done once before the loop, and passed in as a further variable. The copy
 * also runs when the loop has no trips, so it must be cheap and unable to fail, unless it was in the
 * condition, the first test is known to be true, or it goes into an If on a copy of that test. A read of a
 * variable is such work if the loop writes nothing, and its copy follows all that the loop follows. */
#include "passes/functional/hoist.h"

#include "eval/infer.h"
#include "graph/flow/order.h"
#include "graph/flow/speculation.h"
#include "passes/functional/import.h"
#include "passes/functional/summary.h"
#include "passes/hoisting.h"

enum { MAX_STAND_IN_ELEMENTS = 1 << 20 };

typedef enum Motion {
    MOTION_NONE,
    MOTION_GUARDED, /* invariant, but may run only if the loop has a trip */
    MOTION_FREE,
} Motion;

typedef struct Mark {
    Motion motion;
    bool does_work; /* it or an ancestor is more than an argument, a Const or an Identity */
    bool is_costly; /* the same, for work that is worth a guard */
    bool reads;     /* the same, for a read of a variable */
} Mark;

/* The tensors of one callee that leave it together. */
typedef struct Hoist {
    Site *site;
    size_t callee;
    bool is_guarded, reads;
    PortList tensors;
} Hoist;

/* Finding. */

static bool is_unchanging(const Call *call, int32_t index)
{
    return returned_argument(call->callees[WHILE_BODY], (size_t)index) == index &&
           !(call_argument(call, index).node->flags & NODE_MUTABLE);
}

static bool is_quiet(const Call *call)
{
    infer_facts(call->callees[WHILE_COND]->body);
    return !flow_has_writers(call->callees[WHILE_COND]->body) &&
           !flow_has_writers(call->callees[WHILE_BODY]->body);
}

static Mark mark_of(Node *node, const Mark *marks, bool is_sure_to_run, bool may_read)
{
    if (!repeats_in_loop(node, may_read) || node_is_conditional(node) || (node->flags & NODE_PINNED) ||
        !node_is_well_typed(node))
        return (Mark){0};
    Mark mark = {MOTION_FREE, .does_work = is_work(node), .reads = node_effect(node) == EFFECT_READS};
    if ((mark.does_work || mark.reads) && !node_is_harmless(node)) {
        if (node->flags & NODE_AFTER_EFFECT) return (Mark){0};
        if (!is_sure_to_run) mark.motion = MOTION_GUARDED;
        mark.is_costly = is_worth_a_guard(node);
    }
    FOR_EACH_DATA_INPUT(edge, node) {
        const Mark *input = &marks[edge->source->id];
        if (input->motion < mark.motion) mark.motion = input->motion;
        mark.does_work |= input->does_work;
        mark.is_costly |= input->is_costly;
        mark.reads |= input->reads;
    }
    return mark;
}

static const Mark *mark_invariants(const Hoist *hoist, bool is_sure_to_run)
{
    const Call *call = &hoist->site->call;
    const Function *function = call->callees[hoist->callee];
    Arena *scratch = hoist->site->ctx->scratch;
    infer_facts(function->body);
    Mark *marks = NEW_ARRAY(scratch, Mark, function->body->id_limit);
    for (int32_t i = 0; i < call->argument_count; i++)
        if (is_unchanging(call, i)) marks[function->args.items[i]->id].motion = MOTION_FREE;
    /* A loop may be waiting for another thread to write what its condition reads. */
    bool may_read = hoist->callee == WHILE_BODY && is_quiet(call);
    Ancestry rooted = ancestry_of_roots(function, scratch);
    NodeList order = graph_order(function->body);
    for (size_t i = 0; i < order.count; i++) {
        Node *node = sweep_up(order, i);
        if (!node_is(node, OP__Arg) && ancestry_has(&rooted, node))
            marks[node->id] = mark_of(node, marks, is_sure_to_run, may_read);
    }
    return marks;
}

/* Lists the tensors that can move in that way and are used by a node that cannot. */
static bool choose_tensors(Hoist *hoist, const Mark *marks, Motion motion)
{
    Arena *scratch = hoist->site->ctx->scratch;
    bool is_worth_it = motion == MOTION_FREE;
    hoist->is_guarded = motion == MOTION_GUARDED;
    hoist->tensors.count = 0;
    hoist->reads = false;
    FOR_EACH_NODE(node, hoist->site->call.callees[hoist->callee]->body) {
        if (marks[node->id].motion != motion || !marks[node->id].does_work) continue;
        bool *leaves = NEW_ARRAY(scratch, bool, node->output_count);
        FOR_EACH_USE(use, node)
            if (!edge_is_control(use) && marks[use->user->id].motion < motion) leaves[use->port] = true;
        for (int32_t i = 0; i < node->output_count; i++) {
            if (!leaves[i]) continue;
            VEC_PUSH(scratch, &hoist->tensors, port_of(node, i));
            hoist->reads |= marks[node->id].reads;
            is_worth_it |= marks[node->id].is_costly;
        }
    }
    return hoist->tensors.count && is_worth_it;
}

static bool can_guard(const Site *site)
{
    const Function *cond = site->call.callees[WHILE_COND];
    const Summary *summary = summarize(site->sweep, cond);
    if (cond->effect == EFFECT_PURE && !summary->obstacle && !summary->has_control_flow) return true;
    pass_remark(site->ctx, site->call.node,
                "its invariant work may fail, and its condition cannot be tested ahead of the loop");
    return false;
}

static bool find_hoist(Hoist *hoist, bool has_trip)
{
    const Mark *marks = mark_invariants(hoist, has_trip || hoist->callee == WHILE_COND);
    return choose_tensors(hoist, marks, MOTION_FREE) ||
           (choose_tensors(hoist, marks, MOTION_GUARDED) && can_guard(hoist->site));
}

/* Copying. The originals' users keep what control inputs there were, so the copies have none. */

static bool stand_in_outside(Copier *copier, Port original, Port *stand_in)
{
    if (node_is(original.node, OP__Arg) && original.index != CONTROL_PORT)
        *stand_in = import_argument(copier->context, parameter_index(original.node));
    return node_is(original.node, OP__Arg) || original.index == CONTROL_PORT;
}

typedef struct Guard {
    Importer *importer;
    Function *branches[2];
    Node **arguments; /* of the then branch, by the loop's variable */
    PortList inputs;  /* of the If */
} Guard;

static bool stand_in_within_guard(Copier *copier, Port original, Port *stand_in)
{
    Guard *guard = copier->context;
    if (original.index == CONTROL_PORT) return true;
    if (!node_is(original.node, OP__Arg)) return false;
    int32_t index = parameter_index(original.node);
    if (!guard->arguments[index]) {
        Arena *arena = copier->rw->graph->arena;
        Str name = str_format(arena, "guard_input_%zu", guard->inputs.count - 1);
        function_add_argument(guard->branches[IF_ELSE], name, port_type(original));
        guard->arguments[index] = function_add_argument(guard->branches[IF_THEN], name, port_type(original));
        flow_annotate(guard->arguments[index]);
        VEC_PUSH(copier->rw->scratch, &guard->inputs, import_argument(guard->importer, index));
    }
    *stand_in = port_of(guard->arguments[index], 0);
    return true;
}

/* What a loop without trips gets. It has the real tensor's shape, so that the body still knows that. */
static const Tensor *zeros_like(Port original, Arena *arena)
{
    Shape shape = port_fact(original)->shape;
    Dim dims[MAX_RANK] = {0};
    for (int i = 0; i < shape.rank; i++) dims[i] = max_i64(shape.dims[i], 0);
    shape = (Shape){(int)max_i64(shape.rank, 0), dims};
    int64_t count = shape_count(shape);
    if (count == DIM_UNKNOWN || count > MAX_STAND_IN_ELEMENTS) memset(dims, 0, sizeof dims);
    return tensor_splat(arena, port_type(original), shape, NULL);
}

static void fill_branches(const Hoist *hoist, Guard *guard)
{
    PassCtx *ctx = hoist->site->ctx;
    PassCtx taken = pass_ctx_for(ctx, guard->branches[IF_THEN]->body);
    Copier copier = {taken.rw, .leaf = stand_in_within_guard, .context = guard};
    PassCtx skipped = pass_ctx_for(ctx, guard->branches[IF_ELSE]->body);
    for (size_t i = 0; i < hoist->tensors.count; i++) {
        Port tensor = hoist->tensors.items[i];
        Str name = str_format(ctx->arena, "guard_output_%zu", i);
        function_add_result(guard->branches[IF_THEN], name, copy_subgraph(&copier, tensor));
        Port zeros = build_const(skipped.rw, tensor.node, "skipped", zeros_like(tensor, ctx->arena));
        function_add_result(guard->branches[IF_ELSE], name, zeros);
    }
    FOR_EACH_NODE(node, taken.graph) node_count_function_uses(node);
    if (hoist->reads) {
        guard->branches[IF_THEN]->effect = EFFECT_READS;
        guard->branches[IF_THEN]->signature =
            hoist->site->call.callees[WHILE_BODY]->signature; /* it is stateful */
    }
    function_update_signature(guard->branches[IF_THEN]);
    function_update_signature(guard->branches[IF_ELSE]);
    site_finish_callee(hoist->site, &taken);
    site_finish_callee(hoist->site, &skipped);
}

static Node *build_guard(const Hoist *hoist, Importer *importer)
{
    PassCtx *ctx = hoist->site->ctx;
    const Call *call = &hoist->site->call;
    Arena *arena = ctx->arena;
    Str base = call->callees[WHILE_BODY]->name;
    Guard guard = {importer, .arguments = NEW_ARRAY(ctx->scratch, Node *, call->argument_count)};
    guard.branches[IF_THEN] = function_new(ctx->model, str_format(arena, "%.*s_hoisted", STR_ARG(base)));
    guard.branches[IF_ELSE] = function_new(ctx->model, str_format(arena, "%.*s_skipped", STR_ARG(base)));
    Port test = import_port(importer, node_input(call->callees[WHILE_COND]->results.items[0], 0));
    VEC_PUSH(ctx->scratch, &guard.inputs, test);
    fill_branches(hoist, &guard);

    const Signature *signature = guard.branches[IF_THEN]->signature;
    AttrList attrs = ATTRS(
        attr_of_parameter_types(arena, STR("Tin"), signature->inputs, signature->input_count),
        attr_of_parameter_types(arena, STR("Tout"), signature->outputs, signature->output_count),
        attr_make(arena, STR("then_branch"), ATTR_FUNC, &(FuncRef){guard.branches[IF_THEN]->name, NO_ATTRS}),
        attr_make(arena, STR("else_branch"), ATTR_FUNC, &(FuncRef){guard.branches[IF_ELSE]->name, NO_ATTRS}));
    if (call_is_lowered(call->node))
        attrs = attrs_with(arena, attrs, attr_of_bool(arena, "_lower_using_switch_merge", true));
    return build_node(ctx->rw, call->node, "guard",
                      (NodeSpec){OP_If, {guard.inputs.items, guard.inputs.count}, attrs});
}

static Ports copy_out(const Hoist *hoist)
{
    Importer importer;
    importer_init(&importer, hoist->site,
                  hoist->reads && (hoist->site->call.node->flags & NODE_AFTER_EFFECT));
    importer.copier.leaf = stand_in_outside;
    Node *guard = hoist->is_guarded ? build_guard(hoist, &importer) : NULL;
    Port *copies = NEW_ARRAY(hoist->site->ctx->scratch, Port, hoist->tensors.count);
    for (size_t i = 0; i < hoist->tensors.count; i++)
        copies[i] = guard ? port_of(guard, (int32_t)i) : import_port(&importer, hoist->tensors.items[i]);
    import_settle(&importer);
    return (Ports){copies, hoist->tensors.count};
}

/* Passing in. */

static void replace_by_argument(PassCtx *inside, Port original, Node *argument)
{
    flow_annotate(argument);
    Node *read = build_identity(inside, original.node, "hoisted", port_of(argument, 0), port_type(original));
    rewrite_redirect(inside->rw, original, port_of(read, 0));
    rewrite_depend(inside->rw, read, original);
    rewrite_bypass(inside->rw, read);
}

static void pass_in(const Hoist *hoist, size_t callee)
{
    Function *function = hoist->site->call.callees[callee];
    PassCtx inside = pass_ctx_for(hoist->site->ctx, function->body);
    for (size_t i = 0; i < hoist->tensors.count; i++) {
        Port tensor = hoist->tensors.items[i];
        size_t index = function->args.count;
        Node *argument = function_add_argument(function, str_format(inside.arena, "invariant_%zu", index),
                                               port_type(tensor));
        if (callee == WHILE_BODY)
            function_add_result(function, str_format(inside.arena, "next_invariant_%zu", index),
                                port_of(argument, 0));
        if (callee == hoist->callee) replace_by_argument(&inside, tensor, argument);
    }
    function_update_signature(function);
    site_finish_callee(hoist->site, &inside);
}

void hoist_invariants(Site *site, bool has_trip)
{
    Hoist hoist = {site, .callee = WHILE_COND};
    if (!find_hoist(&hoist, has_trip)) {
        hoist.callee = WHILE_BODY;
        if (!find_hoist(&hoist, has_trip)) return;
    }
    if (!site_can_specialize(site)) return;
    if (!site_owns_callees(site)) {
        site_specialize(site);
        find_hoist(&hoist, has_trip);
    }
    Ports copies = copy_out(&hoist);
    pass_in(&hoist, 1 - hoist.callee);
    pass_in(&hoist, hoist.callee);
    call_append(site->ctx->rw, &site->call, copies);
    rewrite_commit(site->ctx->rw, hoist.is_guarded ? "hoist-guarded" : "hoist", site->call.node);
}
