/* library_survey: what follows for each function from the call graph. */
#include "graph/calls/ancestry.h"
#include "graph/calls/call_attrs.h"
#include "graph/calls/duties.h"
#include "graph/calls/library.h"

static void visit_references(const Model *model, const Function *function, FunctionVisitor visit,
                             void *context)
{
    NodeList nodes = function_nodes(function);
    for (size_t i = 0; i < nodes.count; i++)
        if (!node_is_removed(nodes.items[i])) node_visit_functions(nodes.items[i], visit, context);
    attrs_visit_functions(model, function->attrs, visit, context);
}

/* Exposure and use counts. */

static void expose(void *context, Function *function)
{
    (void)context;
    if (function) function->is_exposed = true;
}

static void tally(void *context, Function *function)
{
    function->use_count++;
    ++*(size_t *)context;
}

static void survey_uses(NodeList nodes, bool editable, Arena *scratch)
{
    for (size_t i = 0; i < nodes.count; i++) {
        const Node *node = nodes.items[i];
        size_t named = 0;
        if (!node_is_removed(node)) node_visit_functions(node, tally, &named);
        Call call;
        if (named && !(editable && call_resolve(node, scratch, &call) && call.callee_count == named &&
                       !node_sealing_attr(node)))
            node_visit_functions(node, expose, NULL);
    }
}

static void survey_exposure(Model *model, Arena *scratch)
{
    for (size_t i = 0; i < model->functions.count; i++) {
        Function *function = model->functions.items[i];
        function->index = i;
        function->use_count = 0;
        function->is_exposed = function->is_pinned || function_sealing_attr(function);
    }
    survey_uses(model->graph->nodes, true, scratch);
    for (size_t i = 0; i < model->functions.count; i++) {
        const Function *function = model->functions.items[i];
        survey_uses(function_nodes(function), function->body != NULL, scratch);
        attrs_visit_functions(model, function->attrs, expose, NULL);
    }
    GradientList gradients = library_gradients(model, scratch);
    for (size_t i = 0; i < gradients.count; i++) {
        expose(NULL, model_find_function(model, gradients.items[i].owner));
        expose(NULL, model_find_function(model, gradients.items[i].gradient));
    }
}

/* Order and recursion, by Tarjan's strongly connected components. */

typedef struct Vertex {
    FunctionList unvisited;
    size_t number, lowest; /* 0 until it is reached */
    bool placed;
} Vertex;

typedef struct Sorter {
    const Model *model;
    Arena *arena;
    Vertex *vertices;
    FunctionList path, unplaced, order;
    size_t reached;
} Sorter;

static void note_callee(void *context, Function *callee)
{
    Sorter *s = context;
    Function *caller = s->path.items[s->path.count - 1];
    caller->is_recursive |= caller == callee;
    VEC_PUSH(s->arena, &s->vertices[caller->index].unvisited, callee);
}

static void enter(Sorter *s, Function *function)
{
    Vertex *vertex = &s->vertices[function->index];
    vertex->number = vertex->lowest = ++s->reached;
    function->is_recursive = false;
    VEC_PUSH(s->arena, &s->path, function);
    VEC_PUSH(s->arena, &s->unplaced, function);
    visit_references(s->model, function, note_callee, s);
}

static void place_component(Sorter *s, const Function *first)
{
    bool is_cycle = s->unplaced.items[s->unplaced.count - 1] != first;
    for (Function *member = NULL; member != first;) {
        member = VEC_POP(&s->unplaced);
        member->is_recursive |= is_cycle;
        s->vertices[member->index].placed = true;
        VEC_PUSH(s->arena, &s->order, member);
    }
}

static void sort_from(Sorter *s, Function *root)
{
    enter(s, root);
    while (s->path.count) {
        Function *function = s->path.items[s->path.count - 1];
        Vertex *vertex = &s->vertices[function->index];
        if (!vertex->unvisited.count) {
            s->path.count--;
            if (vertex->lowest == vertex->number) place_component(s, function);
            continue;
        }
        Function *callee = vertex->unvisited.items[vertex->unvisited.count - 1];
        const Vertex *next = &s->vertices[callee->index];
        if (!next->number) {
            enter(s, callee);
            continue;
        }
        if (!next->placed && next->lowest < vertex->lowest) vertex->lowest = next->lowest;
        vertex->unvisited.count--;
    }
}

static FunctionList sort_callees_first(const Model *model, Arena *arena)
{
    Sorter s = {model, arena, .vertices = NEW_ARRAY(arena, Vertex, model->functions.count)};
    for (size_t i = 0; i < model->functions.count; i++)
        if (!s.vertices[i].number) sort_from(&s, model->functions.items[i]);
    return s.order;
}

/* Effects. */

static bool kernel_keeps_state(const Node *node)
{
    const Attr *shared_name = node_attr(node, "shared_name", ATTR_STRING);
    if (shared_name && !shared_name->strings[0].size) return true;
    return node_attr_int(node, "seed") || node_attr_int(node, "seed2");
}

/* Also sets `keeps_state`. */
static Effect effect_of_calling(Function *function)
{
    function->keeps_state = !function->body;
    if (!function->body) return EFFECT_OBSERVABLE;
    Effect effect = function->is_recursive ? EFFECT_OBSERVABLE : EFFECT_PURE;
    FOR_EACH_NODE(node, function->body) {
        if (node_is(node, OP__Arg) || node_is(node, OP__Retval)) continue;
        Effect its = node_effect(node);
        if (its < effect) effect = its;
        if (its != EFFECT_PURE && kernel_keeps_state(node)) function->keeps_state = true;
    }
    /* No pass follows a stack or a TensorArray into a call, and state that calls share orders them. */
    return effect == EFFECT_OWNED || function->keeps_state ? EFFECT_OBSERVABLE : effect;
}

static bool has_loose_effects(const Function *function, Arena *scratch)
{
    if (function->effect != EFFECT_OBSERVABLE) return false;
    if (!function->body) return true;
    Ancestry controlled = ancestry_new(function->body, scratch);
    ancestry_add_control_results(&controlled, function);
    FOR_EACH_NODE(node, function->body)
        if (!ancestry_has(&controlled, node) && node_effect(node) < EFFECT_READS) return true;
    return false;
}

typedef struct Changes {
    bool *changed;
    bool found;
} Changes;

static void find_change(void *context, Function *function)
{
    Changes *changes = context;
    changes->found |= changes->changed[function->index];
}

static void invalidate_if_callee_changed(Graph *graph, Changes changes)
{
    FOR_EACH_NODE(node, graph) node_visit_functions(node, find_change, &changes);
    if (changes.found) graph_invalidate(graph);
}

static void update_effects(Model *model, FunctionList order, Arena *scratch)
{
    Changes changes = {.changed = NEW_ARRAY(scratch, bool, order.count)};
    bool any = false;
    for (size_t i = 0; i < order.count; i++) {
        Function *function = order.items[i];
        if (any && function->body) invalidate_if_callee_changed(function->body, changes);
        Effect effect = effect_of_calling(function);
        any |= changes.changed[function->index] = effect != function->effect;
        function->effect = effect;
        function->has_loose_effects = has_loose_effects(function, scratch);
    }
    if (any) invalidate_if_callee_changed(model->graph, changes);
}

FunctionList library_survey(Model *model, Arena *scratch)
{
    if (!model->functions.count) return model->functions;
    survey_exposure(model, scratch);
    update_duties(model, scratch);
    FunctionList order = sort_callees_first(model, scratch);
    update_effects(model, order, scratch);
    return order;
}
