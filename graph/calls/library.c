/* Which functions are needed. Besides nodes, three things refer to a function: an entry of the library that
 * makes it another's gradient, one that registers it as a gradient by name, and an interface
 * (`api_implements`) that it shares with others, among which TensorFlow picks one for each device. */
#include "graph/calls/library.h"

#include "proto/wire.h"

enum { LIBRARY_GRADIENT = 2, LIBRARY_REGISTERED_GRADIENT = 3 };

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

Str function_interface(const Function *function)
{
    return string_attr(function->attrs, STR("api_implements"));
}

GradientList library_gradients(const Model *model, Arena *arena)
{
    GradientList entries = {0};
    WireField field;
    GradientEntry entry;
    for (Str rest = model->library_other_fields; wire_next(&rest, &field);)
        if (read_gradient_entry(&field, &entry)) VEC_PUSH(arena, &entries, entry);
    return entries;
}

typedef struct Walk {
    Model *model;
    Arena *arena;
    bool *needed;
    FunctionList queue;
    Map trainers;   /* an interface -> its forward and backward functions, which only stand in for one another
                     */
    bool may_train; /* a loader may make such functions of the others */
    Map dependents; /* a function's name, a gradient's or an interface's -> FunctionList */
} Walk;

static Walk walk_new(Model *model, Arena *arena)
{
    for (size_t i = 0; i < model->functions.count; i++) model->functions.items[i]->index = i;
    return (Walk){model, arena, NEW_ARRAY(arena, bool, model->functions.count), .trainers = {.arena = arena},
                  .dependents = {.arena = arena}};
}

static void need(void *context, Function *function)
{
    Walk *walk = context;
    if (walk->needed[function->index]) return;
    walk->needed[function->index] = true;
    VEC_PUSH(walk->arena, &walk->queue, function);
}

static void add_dependent(Map *map, Str owner, Function *function)
{
    if (!owner.size || !function) return;
    void **slot = map_slot(map, owner);
    if (!*slot) *slot = NEW(map->arena, FunctionList);
    VEC_PUSH(map->arena, (FunctionList *)*slot, function);
}

static void need_all(Walk *walk, Map *map, Str owner)
{
    FunctionList *list = owner.size ? map_get(map, owner) : NULL;
    while (list && list->count) need(walk, VEC_POP(list));
}

static void need_dependents(Walk *walk, Str owner)
{
    need_all(walk, &walk->dependents, owner);
}

static bool is_for_training(const Function *function)
{
    return attrs_find(function->attrs, STR("forward_function_name")) ||
           attrs_find(function->attrs, STR("backward_function_name"));
}

static void index_dependents(Walk *walk)
{
    const Model *model = walk->model;
    for (size_t i = 0; i < model->functions.count; i++) {
        Function *function = model->functions.items[i];
        walk->may_train |= function->keeps_gradient;
        add_dependent(is_for_training(function) ? &walk->trainers : &walk->dependents,
                      function_interface(function), function);
    }
    GradientList gradients = library_gradients(model, walk->arena);
    for (size_t i = 0; i < gradients.count; i++)
        add_dependent(&walk->dependents, gradients.items[i].owner,
                      model_find_function(model, gradients.items[i].gradient));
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
        follow_nodes(walk, function_nodes(function));
        attrs_visit_functions(walk->model, function->attrs, need, walk);
        need_dependents(walk, function->name);
        need_dependents(walk, function_interface(function));
        if (walk->may_train || is_for_training(function))
            need_all(walk, &walk->trainers, function_interface(function));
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

bool *library_reach(Model *model, FunctionList roots, Arena *scratch)
{
    Walk walk = walk_new(model, scratch);
    if (roots.count) index_dependents(&walk);
    for (size_t i = 0; i < roots.count; i++) need(&walk, roots.items[i]);
    drain(&walk, NULL, NULL);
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
        need_differentiated(&walk, function_nodes(model->functions.items[i]));
    drain(&walk, NULL, NULL);
    for (size_t i = 0; i < walk.queue.count; i++) {
        Function *function = walk.queue.items[i];
        function->carried = function_nodes(function);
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
