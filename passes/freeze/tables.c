/* A table that the checkpoint restores holds the same after an initializer has imported the same two tensors.
 */
#include "base/checked.h"
#include "eval/infer.h"
#include "passes/freeze/writes.h"

/* No session keeps an anonymous table from one run to the next, so it needs a name. */
static void give_name(Rewriter *rw, Node *table)
{
    static const OpCode named[][2] = {{OP_AnonymousMutableHashTable, OP_MutableHashTableV2},
                                      {OP_AnonymousMutableHashTableOfTensors, OP_MutableHashTableOfTensorsV2},
                                      {OP_AnonymousMutableDenseHashTable, OP_MutableDenseHashTableV2}};
    Arena *arena = rw->graph->arena;
    for (size_t i = 0; i < COUNT(named); i++)
        if (node_is(table, named[i][0]))
            rewrite_relabel(
                rw, table, model_builtin_op(rw->graph->model, named[i][1]),
                attrs_with(arena, table->attrs, attr_of_string(arena, "shared_name", table->name)));
}

/* More readers have the immutable table. It cannot be empty, and has one default for all keys. */
static bool can_be_immutable(const Node *table, const Tensor *keys)
{
    if (!node_is(table, OP_MutableHashTableV2) || !keys->count || node_is_named(table)) return false;
    FOR_EACH_USE(use, table)
        if (!edge_is_control(use) && !node_is(use->user, OP_LookupTableSizeV2) &&
            !(node_is(use->user, OP_LookupTableFindV2) && use->user->data_count == 3 &&
              input_fact(use->user, 2)->shape.rank == 0))
            return false;
    return true;
}

static Status read_contents(Freezing *freezing, const Node *table, const Tensor *contents[2], Error *err)
{
    Origin origin = plan_origin(freezing->plan, table);
    TRY(freezing->read_saved(freezing->context, origin.key, STR(""), &contents[0], err));
    TRY(freezing->read_saved(freezing->context, origin.values_key, STR(""), &contents[1], err));
    if (contents[0]->dtype == node_attr_type(table, "key_dtype") &&
        contents[1]->dtype == node_attr_type(table, "value_dtype"))
        return ST_OK;
    return fail(err, ST_INVALID, "the checkpoint holds keys or values of another type");
}

/* A dense table saves matrices, and TensorFlow's importer refuses to see anything but vectors imported. */
static Port add_contents(Rewriter *rw, Node *table, const char *hint, const Tensor *value)
{
    Port constant = build_const(rw, table, hint, value);
    return value->shape.rank == 1 ? constant : build_veil(rw, table, hint, constant, SHAPE_UNKNOWN);
}

static Node *add_initializer(Rewriter *rw, Node *table, const Tensor *const contents[2])
{
    OpCode op = dtype_is_ref(port_type(port_of(table, 0))) ? OP_LookupTableImport : OP_LookupTableImportV2;
    Port keys = add_contents(rw, table, "keys", contents[0]),
         values = add_contents(rw, table, "values", contents[1]);
    Ports inputs = PORTS(port_of(table, 0), keys, values);
    Node *initializer = build_node(rw, table, "initialize", (NodeSpec){op, inputs, NO_ATTRS});
    node_mark_target(initializer);
    rewrite_commit(rw, "table", table);
    return initializer;
}

/* From each table's resource_identity to its node, or to the model if several nodes have it. */
static Map index_resources(Model *model, Arena *arena)
{
    Map nodes = {.arena = arena};
    GraphList graphs = graphs_of(model, arena);
    for (size_t i = 0; i < graphs.count; i++) {
        FOR_EACH_NODE(node, graphs.items[i]) {
            if (!node_find_attr(node, STR("key_dtype"))) continue;
            void **slot = map_slot(&nodes, resource_identity(arena, node));
            *slot = *slot ? (void *)model : (void *)node;
        }
    }
    return nodes;
}

static Status initialize_all(Rewriter *rw, Freezing *freezing, bool may_be_written, NodeList *added)
{
    Model *model = rw->graph->model;
    Map writers = find_writers(model, freezing->plan, rw->scratch),
        resources = index_resources(model, rw->scratch);
    FOR_EACH_NODE(table, rw->graph) {
        if (!node_find_attr(table, STR("key_dtype"))) continue;
        Origin origin = plan_origin(freezing->plan, table);
        if (origin.kind != ORIGIN_SAVED || !origin.values_key.size || origin.stays) continue;
        Str identity = resource_identity(rw->scratch, table);
        const Node *writer = map_get(&writers, identity);
        if (writer && !may_be_written)
            return fail(
                rw->err, ST_INVALID,
                "cannot freeze the table '%.*s': '%.*s' (%.*s) may write it; --state=keep leaves it mutable",
                STR_ARG(table->name), STR_ARG(writer->name), STR_ARG(writer->op->name));
        const Tensor *contents[2];
        Status status = read_contents(freezing, table, contents, rw->err);
        if (status != ST_OK)
            return error_wrap(rw->err, status == ST_DECLINED ? ST_INVALID : status,
                              "cannot freeze the table '%.*s'", STR_ARG(table->name));
        plan_let_stay(freezing->plan, table);
        give_name(rw, table);
        if (!writer && map_get(&resources, identity) == table && can_be_immutable(table, contents[0]))
            rewrite_relabel(rw, table, model_builtin_op(model, OP_HashTableV2), table->attrs);
        VEC_PUSH(&model->arena, added, add_initializer(rw, table, contents));
    }
    return rw->status;
}

Status freeze_tables(Model *model, Freezing *freezing, bool may_be_written, NodeList *initializers,
                     Journal *journal, Error *err)
{
    Arena scratch = {0};
    Rewriter rw = {.graph = model->graph, .journal = journal, .scratch = &scratch, .err = err};
    size_t old_count = initializers->count;
    flow_update(model->graph);
    infer_facts(model->graph);
    journal_begin(journal, "freeze", NULL);
    Status status = initialize_all(&rw, freezing, may_be_written, initializers);
    for (size_t i = 0; i < old_count && may_be_written; i++)
        for (size_t k = old_count; k < initializers->count && !node_is_removed(initializers->items[i]); k++)
            rewrite_add_control(&rw, initializers->items[i], initializers->items[k]);
    arena_free(&scratch);
    return status;
}
