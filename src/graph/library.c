/* The call graph. Besides nodes, three things refer to a function: an entry of the library that makes it
 * another's gradient, one that registers it as a gradient by name, and an interface (`api_implements`) that
 * it shares with others, among which TensorFlow picks one for each device. */
#include "graph/library.h"

#include "graph/ancestry.h"
#include "proto/wire.h"

enum { LIBRARY_GRADIENT = 2, LIBRARY_REGISTERED_GRADIENT = 3 };

/* `gradient` is needed as long as `owner` is, which is a function's name or a registered one. */
typedef struct GradientEntry {
    Str owner, gradient;
} GradientEntry;

static bool read_gradient_entry(const WireField *field, GradientEntry *entry)
{
    if (field->type != WIRE_BYTES) return false;
    if (field->number != LIBRARY_GRADIENT && field->number != LIBRARY_REGISTERED_GRADIENT) return false;
    *entry = (GradientEntry){0};
    uint32_t owner_number = field->number == LIBRARY_GRADIENT ? 1 : 2;
    WireField part;
    for (Str rest = field->payload; wire_next(&rest, &part);)
        if (part.number <= 2)
            *(part.number == owner_number ? &entry->owner : &entry->gradient) = part.payload;
    return true;
}

static Str string_attr(AttrList attrs, Str name)
{
    const Attr *attr = attrs_find(attrs, name);
    return attr && attr->kind == ATTR_STRING && attr->count == 1 ? attr->strings[0] : (Str){0};
}

static Str interface_of(const Function *function)
{
    return string_attr(function->attrs, STR("api_implements"));
}

static NodeList nodes_of(const Function *function)
{
    return function->body ? function->body->nodes : function->carried;
}

static void visit_references(const Model *model, const Function *function, FunctionVisitor visit,
                             void *context)
{
    NodeList nodes = nodes_of(function);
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
        if (named && !(editable && call_resolve(node, scratch, &call) && call.callee_count == named))
            node_visit_functions(node, expose, NULL);
    }
}

static void survey_exposure(Model *model, Arena *scratch)
{
    for (size_t i = 0; i < model->functions.count; i++) {
        Function *function = model->functions.items[i];
        function->index = i;
        function->use_count = 0;
        function->is_exposed = function->is_pinned || interface_of(function).size;
    }
    survey_uses(model->graph->nodes, true, scratch);
    for (size_t i = 0; i < model->functions.count; i++) {
        const Function *function = model->functions.items[i];
        survey_uses(nodes_of(function), function->body != NULL, scratch);
        attrs_visit_functions(model, function->attrs, expose, NULL);
    }
    WireField field;
    GradientEntry entry;
    for (Str rest = model->library_other_fields; wire_next(&rest, &field);) {
        if (!read_gradient_entry(&field, &entry)) continue;
        expose(NULL, model_find_function(model, entry.owner));
        expose(NULL, model_find_function(model, entry.gradient));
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
    FunctionList order = sort_callees_first(model, scratch);
    update_effects(model, order, scratch);
    return order;
}

/* What is needed. */

typedef struct Walk {
    Model *model;
    Arena *arena;
    bool *needed;
    FunctionList queue;
    Map dependents; /* a function's name, a gradient's or an interface's -> FunctionList */
} Walk;

static Walk walk_new(Model *model, Arena *arena)
{
    for (size_t i = 0; i < model->functions.count; i++) model->functions.items[i]->index = i;
    return (Walk){model, arena, NEW_ARRAY(arena, bool, model->functions.count),
                  .dependents = {.arena = arena}};
}

static void need(void *context, Function *function)
{
    Walk *walk = context;
    if (walk->needed[function->index]) return;
    walk->needed[function->index] = true;
    VEC_PUSH(walk->arena, &walk->queue, function);
}

static void add_dependent(Walk *walk, Str owner, Function *function)
{
    if (!owner.size || !function) return;
    void **slot = map_slot(&walk->dependents, owner);
    if (!*slot) *slot = NEW(walk->arena, FunctionList);
    VEC_PUSH(walk->arena, (FunctionList *)*slot, function);
}

static void need_dependents(Walk *walk, Str owner)
{
    FunctionList *list = owner.size ? map_get(&walk->dependents, owner) : NULL;
    while (list && list->count) need(walk, VEC_POP(list));
}

static void index_dependents(Walk *walk)
{
    const Model *model = walk->model;
    for (size_t i = 0; i < model->functions.count; i++)
        add_dependent(walk, interface_of(model->functions.items[i]), model->functions.items[i]);
    WireField field;
    GradientEntry entry;
    for (Str rest = model->library_other_fields; wire_next(&rest, &field);)
        if (read_gradient_entry(&field, &entry))
            add_dependent(walk, entry.owner, model_find_function(model, entry.gradient));
}

static void follow_nodes(Walk *walk, NodeList nodes)
{
    for (size_t i = 0; i < nodes.count; i++) {
        const Node *node = nodes.items[i];
        if (node_is_removed(node)) continue;
        node_visit_functions(node, need, walk);
        if (!walk->dependents.entries.count) continue;
        need_dependents(walk, string_attr(node->attrs, STR("_gradient_op_type")));
    }
}

static void drain(Walk *walk, GraphVisitor visit, void *context)
{
    for (size_t i = 0; i < walk->queue.count; i++) {
        Function *function = walk->queue.items[i];
        if (visit && function->body) visit(context, function->body);
        follow_nodes(walk, nodes_of(function));
        attrs_visit_functions(walk->model, function->attrs, need, walk);
        need_dependents(walk, function->name);
        need_dependents(walk, interface_of(function));
    }
}

bool *library_walk(Model *model, Arena *scratch, GraphVisitor visit, void *context)
{
    Walk walk = walk_new(model, scratch);
    index_dependents(&walk);
    for (size_t i = 0; i < model->functions.count; i++)
        if (model->functions.items[i]->is_pinned) need(&walk, model->functions.items[i]);
    if (visit) visit(context, model->graph);
    follow_nodes(&walk, model->graph->nodes);
    drain(&walk, visit, context);
    return walk.needed;
}

static bool is_dropped(const Model *model, const bool *needed, Str name)
{
    const Function *function = model_find_function(model, name);
    return function && !needed[function->index];
}

static void retain_gradient_entries(Model *model, const bool *needed)
{
    Buffer kept = {.arena = &model->arena};
    WireField field;
    GradientEntry entry;
    for (Str rest = model->library_other_fields; wire_next(&rest, &field);) {
        if (read_gradient_entry(&field, &entry) &&
            (is_dropped(model, needed, entry.owner) || is_dropped(model, needed, entry.gradient)))
            continue;
        buffer_add(&kept, field.whole);
    }
    model->library_other_fields = buffer_str(&kept);
}

size_t library_retain(Model *model, const bool *needed)
{
    size_t kept = 0, count = model->functions.count;
    if (!memchr(needed, false, count)) return 0;
    retain_gradient_entries(model, needed);
    for (size_t i = 0; i < count; i++) {
        Function *function = model->functions.items[i];
        if (needed[i]) {
            function->index = kept;
            model->functions.items[kept++] = function;
        } else {
            model_op(model, function->name)->function = NULL;
        }
    }
    model->functions.count = kept;
    model->has_library = kept || model->library_other_fields.size;
    return count - kept;
}

static void need_differentiated(Walk *walk, NodeList nodes)
{
    for (size_t i = 0; i < nodes.count; i++)
        if (node_is(nodes.items[i], OP_SymbolicGradient)) node_visit_functions(nodes.items[i], need, walk);
}

static void carry_differentiated(Model *model, Arena *scratch)
{
    Walk walk = walk_new(model, scratch);
    need_differentiated(&walk, model->graph->nodes);
    for (size_t i = 0; i < model->functions.count; i++)
        need_differentiated(&walk, nodes_of(model->functions.items[i]));
    drain(&walk, NULL, NULL);
    for (size_t i = 0; i < walk.queue.count; i++) {
        Function *function = walk.queue.items[i];
        function->carried = nodes_of(function);
        function->body = NULL;
    }
}

void library_link(Model *model)
{
    Arena scratch = {0};
    if (map_get(&model->ops, STR("SymbolicGradient"))) carry_differentiated(model, &scratch);
    library_survey(model, &scratch);
    arena_free(&scratch);
}
