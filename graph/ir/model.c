#include "graph/ir/model.h"

static const OpDef opaque_op = {.effect = EFFECT_OBSERVABLE};

static Str name_of(const void *node)
{
    return ((const Node *)node)->name;
}

Graph *graph_new(Model *model, Function *function)
{
    Arena *arena = &model->arena;
    Graph *graph = NEW(arena, Graph);
    *graph = (Graph){.model = model, .arena = arena, .function = function, .version = 1};
    graph->names.arena = graph->name_counts.arena = arena;
    graph->names.key_of = name_of;
    VEC_PUSH(arena, &model->graphs, graph);
    return graph;
}

Model *model_new(const OpTable *op_table)
{
    Arena arena = {0};
    Model *model = NEW(&arena, Model);
    model->arena = arena;
    model->op_table = op_table;
    model->ops.arena = &model->arena;
    model->graph = graph_new(model, NULL);
    return model;
}

void model_free(Model *model)
{
    if (!model) return;
    for (size_t i = 0; i < model->graphs.count; i++) {
        arena_free(&model->graphs.items[i]->facts_arena);
        arena_free(&model->graphs.items[i]->flow_arena);
    }
    arena_free(&model->kernel_arena);
    Arena arena = model->arena; /* the model itself lies in it */
    arena_free(&arena);
}

static Op *find_or_add_op(Model *model, Str name)
{
    void **slot = map_slot(&model->ops, name);
    if (*slot) return *slot;
    OpCode code = op_code_find(name);
    const OpDef *def = code != OP_UNKNOWN && model->op_table ? model->op_table->find(code) : NULL;
    Op *op = NEW(&model->arena, Op);
    uint32_t index = code == OP_UNKNOWN ? 0 : ++model->builtin_op_count;
    *op = (Op){name, code, index, signature_builtin(&model->arena, code), def ? def : &opaque_op, NULL};
    *slot = op;
    return op;
}

Op *model_op(Model *model, Str name)
{
    const unsigned char *letters = (const unsigned char *)name.data;
    size_t hash = name.size ? (name.size * 29) + (letters[0] * 7U) + letters[name.size - 1] : 0;
    Op **recent = &model->recent_ops[hash % RECENT_OPS];
    if (!*recent || !str_equal((*recent)->name, name)) *recent = find_or_add_op(model, name);
    return *recent;
}

const Op *model_builtin_op(Model *model, OpCode code)
{
    return model_op(model, str_of(op_code_name(code)));
}

const Attr *model_dtype_attr(Model *model, DType type)
{
    if (!model->dtype_attrs[type]) model->dtype_attrs[type] = attr_of_type(&model->arena, "dtype", type);
    return model->dtype_attrs[type];
}

uint64_t model_version(const Model *model)
{
    uint64_t version = (uint64_t)model->functions.count << 40;
    for (size_t i = 0; i < model->graphs.count; i++) version += model->graphs.items[i]->version;
    return version;
}
