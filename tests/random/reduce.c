/* Shrinks a failing program: fewer passes, runs and outputs first, then simpler nodes, until nothing helps. A
 * step is kept only if the verdict stays, and the check itself refuses what is invalid or has a race. */
#include "eval/infer.h"
#include "graph/calls/call.h"
#include "graph/ir/raw_edit.h"
#include "lib/roles.h"
#include "program.h"

typedef struct Reducer {
    Program *program;
    Recipe *recipe;
    StillFails still_fails;
    void *context;
    Arena *arena;
} Reducer;

static bool adopt(Reducer *r, const Program *program, const Recipe *recipe)
{
    if (!r->still_fails(program, recipe, r->context)) return false;
    *r->program = *program;
    *r->recipe = *recipe;
    return true;
}

static void *without_item(Arena *arena, const void *items, size_t *count, size_t size, size_t index)
{
    char *copy = arena_copy(arena, items, *count, size);
    --*count;
    memmove(copy + index * size, copy + (index + 1) * size, (*count - index) * size);
    return copy;
}

/* Tries without each item of `list`, a field of the local copies `program` and `recipe`. */
#define DROP_EACH(r, list, least) \
    for (size_t at = 0;; at++) { \
        Program program = *(r)->program; \
        Recipe recipe = *(r)->recipe; \
        if (at >= (list).count || (list).count <= (least)) break; \
        (list).items = without_item((r)->arena, (list).items, &(list).count, sizeof *(list).items, at); \
        at -= adopt(r, &program, &recipe); \
    }

static void drop_items(Reducer *r)
{
    Recipe spelt_out = *r->recipe;
    PassList usual = default_passes(r->arena, &(PassOptions){.level = spelt_out.level});
    for (size_t i = 0; !r->recipe->passes.count && i < usual.count; i++)
        VEC_PUSH(r->arena, &spelt_out.passes, str_of(usual.items[i]->name));
    if (!r->recipe->passes.count) (void)adopt(r, r->program, &spelt_out);
    DROP_EACH(r, recipe.passes, 1)
    DROP_EACH(r, program.runs, 1)
    DROP_EACH(r, program.outputs, 1)
    DROP_EACH(r, program.keep, 0)
}

static void reach(NodeList *reached, bool *is_reached, Node *node)
{
    if (node && !is_reached[node->id]) VEC_PUSH(node->graph->arena, reached, node);
    if (node) is_reached[node->id] = true;
}

static Node *node_named(const Graph *graph, Str name)
{
    Port port;
    Error ignored;
    return find_port(graph, name, &port, &ignored) == ST_OK ? port.node : NULL;
}

/* Not the prune pass, which may be the one at fault. */
static void prune_graph(Graph *graph, const Program *program)
{
    NodeList reached = {0};
    bool *is_reached = NEW_ARRAY(graph->arena, bool, graph->id_limit);
    FOR_EACH_NODE(node, graph)
        if (node_is_named(node)) reach(&reached, is_reached, node);
    for (size_t i = 0; !graph->function && i < program->outputs.count; i++)
        reach(&reached, is_reached, node_named(graph, program->outputs.items[i]));
    for (size_t i = 0; !graph->function && i < program->keep.count; i++)
        reach(&reached, is_reached, node_named(graph, program->keep.items[i]));
    for (size_t next = 0; next < reached.count; next++) {
        Node *node = reached.items[next];
        FOR_EACH_INPUT(edge, node) reach(&reached, is_reached, edge->source);
    }
    FOR_EACH_NODE(node, graph)
        if (!is_reached[node->id]) node_clear_inputs(node);
    FOR_EACH_NODE(node, graph)
        if (!is_reached[node->id]) node_remove(node);
}

static void note_function(void *used, Function *function)
{
    *map_slot(used, function->name) = function;
}

/* A function is written after those that it calls. */
static void prune_model(Model *model, const Program *program)
{
    Map used = {.arena = &model->arena};
    FunctionList *functions = &model->functions;
    prune_graph(model->graph, program);
    FOR_EACH_NODE(node, model->graph) node_visit_functions(node, note_function, &used);
    for (size_t i = functions->count; i-- > 0;) {
        Graph *body = functions->items[i]->body;
        if (!map_get(&used, functions->items[i]->name)) {
            functions->items =
                without_item(&model->arena, functions->items, &functions->count, sizeof(Function *), i);
        } else if (body) {
            prune_graph(body, program);
            FOR_EACH_NODE(node, body) node_visit_functions(node, note_function, &used);
        }
    }
}

static void forget_missing_inputs(Program *program, const Graph *graph, Arena *arena)
{
    Program old = *program;
    program->inputs = (StrList){0};
    program->runs = (RunList){0};
    for (size_t i = 0; i < old.inputs.count; i++)
        if (node_named(graph, old.inputs.items[i])) VEC_PUSH(arena, &program->inputs, old.inputs.items[i]);
    for (size_t i = 0; i < old.runs.count; i++) {
        NamedValues feeds = {0};
        for (size_t k = 0; k < old.runs.items[i].count; k++)
            if (node_named(graph, old.runs.items[i].items[k].name))
                VEC_PUSH(arena, &feeds, old.runs.items[i].items[k]);
        VEC_PUSH(arena, &program->runs, feeds);
    }
}

/* Moves the users of `node`, and an output that is its port 0, to one of its data inputs. */
static bool bypass(Node *node, int32_t index, Program *program, Arena *arena)
{
    Port source = node_input(node, index);
    bool has_moved = false;
    if (source.node == node) return false;
    for (Edge *use = node->uses, *next = NULL; use; use = next) {
        next = use->next_use;
        if (!edge_is_control(use) && port_type(edge_source(use)) != port_type(source)) continue;
        edge_set_source(use, edge_is_control(use) ? control_of(source.node) : source);
        has_moved = true;
    }
    program->outputs.items = arena_copy(arena, program->outputs.items, program->outputs.count, sizeof(Str));
    for (size_t i = 0; i < program->outputs.count && !node->graph->function; i++) {
        if (node_named(node->graph, program->outputs.items[i]) != node) continue;
        bool is_target = str_starts_with(program->outputs.items[i], STR("^"));
        Str text = is_target ? source.node->name : port_text(arena, source);
        program->outputs.items[i] = str_format(arena, "%s%.*s", is_target ? "^" : "", STR_ARG(text));
        has_moved = true;
    }
    return has_moved;
}

/* With `anchor` in range, a control edge from that input keeps the constant in its frame. */
static bool make_constant(Node *node, int32_t anchor)
{
    Arena *arena = node->graph->arena;
    DType type = node_output_type(node, 0);
    if (node->output_count < 1 || node->data_count == 0 || !node_uses_only_first_output(node) ||
        node_is_enter(node) || (!dtype_is_float(type) && !dtype_is_integer(type) && type != DT_BOOL))
        return false;
    Node *source = anchor < node->input_count ? node->inputs[anchor].source : NULL;
    const Tensor *one = tensor_scalar_int(arena, type, 1);
    AttrList attrs = attrs_with(arena, attrs_with(arena, (AttrList){0}, attr_of_type(arena, "dtype", type)),
                                attr_of_tensor(arena, "value", one));
    node_clear_inputs(node);
    node_set_op(node, model_builtin_op(node->graph->model, OP_Const), attrs);
    if (source) node_add_input(node, control_of(source));
    return true;
}

typedef enum EditResult { EDIT_MADE, EDIT_UNFIT, EDIT_NO_MORE } EditResult;

/* Edit 0 leaves an unused node to be pruned. There follow two for each input, and a last one. */
static EditResult edit_node(Node *node, int32_t edit, Program *program, Arena *arena)
{
    int32_t count = node->input_count;
    if (edit-- == 0) return node->use_count == 0 ? EDIT_MADE : EDIT_UNFIT;
    if (edit > 2 * count) return EDIT_NO_MORE;
    if (edit >= count) return make_constant(node, 2 * count - edit) ? EDIT_MADE : EDIT_UNFIT;
    if (edit < node->data_count) return bypass(node, edit, program, arena) ? EDIT_MADE : EDIT_UNFIT;
    node_remove_input(node, edit);
    return EDIT_MADE;
}

static size_t model_weight(const Model *model)
{
    size_t weight = 0;
    for (size_t i = 0; i <= model->functions.count; i++) {
        const Graph *graph = i ? model->functions.items[i - 1]->body : model->graph;
        FOR_EACH_NODE(node, graph) weight += 4 + (size_t)node->input_count + (size_t)node->data_count;
    }
    return weight;
}

static Node *node_at(const Model *model, size_t index)
{
    for (size_t i = 0; i <= model->functions.count; i++) {
        const Graph *graph = i ? model->functions.items[i - 1]->body : model->graph;
        if (index < graph->nodes.count) return graph->nodes.items[graph->nodes.count - 1 - index];
        index -= graph->nodes.count;
    }
    return NULL;
}

typedef struct Cursor {
    size_t node;
    int32_t edit;
    bool is_done;
} Cursor;

/* Some faults need nodes that nothing uses, so those go one at a time. */
static void spare_unused_nodes(const Model *model, const Node *except)
{
    Node *node = NULL;
    for (size_t i = 0; (node = node_at(model, i)); i++)
        if (node->use_count == 0 && node != except) node_mark_target(node);
}

/* Tries the edit at the cursor, and moves on unless that helped. */
static bool try_edit(Reducer *r, Cursor *cursor)
{
    Program program = *r->program;
    Model *model = NULL;
    Error ignored;
    Node *node =
        model_from_bytes(program.graph_def, &model, &ignored) == ST_OK ? node_at(model, cursor->node) : NULL;
    size_t weight = model_weight(model);
    if (node) spare_unused_nodes(model, node);
    EditResult result = node ? edit_node(node, cursor->edit, &program, r->arena) : EDIT_NO_MORE;
    bool helped = false;
    if (result == EDIT_MADE || !node) {
        prune_model(model, &program);
        forget_missing_inputs(&program, model->graph, r->arena);
        program.graph_def = model_bytes(model, r->arena);
        helped = model_weight(model) < weight && adopt(r, &program, r->recipe);
    }
    model_free(model);
    *cursor = (Cursor){cursor->node + (result == EDIT_NO_MORE),
                       helped || result == EDIT_NO_MORE ? 0 : cursor->edit + 1, !node};
    return helped;
}

void program_reduce(Program *program, Recipe *recipe, StillFails still_fails, void *context, Arena *arena)
{
    program->is_reduced = true;
    Reducer r = {program, recipe, still_fails, context, arena};
    for (bool helped = true; helped;) {
        drop_items(&r);
        helped = try_edit(&r, &(Cursor){.node = SIZE_MAX}); /* past the last node, it only prunes */
        for (Cursor cursor = {0}; !cursor.is_done;) helped |= try_edit(&r, &cursor);
    }
}
