/* A container's stripped_op_list: the definitions of the ops that its graph uses. */
#include <stdlib.h>

#include "formats/container/parts.h"
#include "graph/ir/function.h"
#include "graph/value/attr_proto.h"

enum { OP_LIST_OP = 1 };
enum { OP_DEF_NAME = 1, OP_DEF_INPUT, OP_DEF_OUTPUT, OP_DEF_ATTR, OP_DEF_IS_STATEFUL = 17 };
enum { ARG_NAME = 1, ARG_TYPE = 3, ARG_TYPE_ATTR, ARG_NUMBER_ATTR, ARG_TYPE_LIST_ATTR, ARG_IS_REF = 16 };
enum { ATTR_DEF_NAME = 1, ATTR_DEF_TYPE, ATTR_DEF_DEFAULT, ATTR_DEF_HAS_MINIMUM = 5 };

void op_list_teach(Model *model, const Tf__OpList *list)
{
    for (size_t i = 0; list && i < list->n_op; i++) {
        Str name = str_of_field(list->op[i]->name);
        if (op_code_find(name) != OP_UNKNOWN) continue;
        const Signature *signature =
            signature_decode(&model->arena, message_pack(&model->arena, list->op[i]), &name);
        if (signature) model_op(model, name)->signature = signature;
    }
}

static void encode_args(Buffer *out, uint32_t number, const ArgSignature *args, size_t count)
{
    for (const ArgSignature *arg = args; arg < args + count; arg++) {
        size_t opened = wire_open(out, number);
        wire_put_bytes(out, ARG_NAME, arg->name);
        if (arg->type != DT_INVALID) wire_put_int(out, ARG_TYPE, arg->type);
        if (arg->type_attr.size)
            wire_put_bytes(out, arg->is_type_list ? ARG_TYPE_LIST_ATTR : ARG_TYPE_ATTR, arg->type_attr);
        if (arg->count_attr.size) wire_put_bytes(out, ARG_NUMBER_ATTR, arg->count_attr);
        if (arg->is_ref) wire_put_int(out, ARG_IS_REF, 1);
        wire_close(out, opened);
    }
}

static bool counts_tensors(const ArgSignature *args, size_t count, Str attr)
{
    for (size_t i = 0; i < count; i++)
        if (str_equal(args[i].count_attr, attr)) return true;
    return false;
}

static void encode_attr_def(Buffer *out, const Signature *signature, const AttrSignature *attr)
{
    static const char *const kinds[ATTR_OPAQUE + 1] = {
        [ATTR_STRING] = "string", [ATTR_INT] = "int",     [ATTR_FLOAT] = "float",   [ATTR_BOOL] = "bool",
        [ATTR_TYPE] = "type",     [ATTR_SHAPE] = "shape", [ATTR_TENSOR] = "tensor", [ATTR_FUNC] = "func",
    };
    const char *kind = kinds[attr->kind] ? kinds[attr->kind] : "";
    size_t opened = wire_open(out, OP_DEF_ATTR);
    wire_put_bytes(out, ATTR_DEF_NAME, attr->name);
    wire_put_bytes(out, ATTR_DEF_TYPE,
                   attr->is_list ? str_format(out->arena, "list(%s)", kind) : str_of(kind));
    if (attr->default_value) {
        size_t value = wire_open(out, ATTR_DEF_DEFAULT);
        attr_encode(out, attr->default_value);
        wire_close(out, value);
    }
    /* TensorFlow demands a minimum of a count. Zero is true of them all. */
    if (counts_tensors(signature->inputs, signature->input_count, attr->name) ||
        counts_tensors(signature->outputs, signature->output_count, attr->name))
        wire_put_int(out, ATTR_DEF_HAS_MINIMUM, 1);
    wire_close(out, opened);
}

static void encode_op_def(Buffer *out, const Op *op)
{
    const Signature *signature = op->signature;
    size_t opened = wire_open(out, OP_LIST_OP);
    wire_put_bytes(out, OP_DEF_NAME, op->name);
    encode_args(out, OP_DEF_INPUT, signature->inputs, signature->input_count);
    encode_args(out, OP_DEF_OUTPUT, signature->outputs, signature->output_count);
    for (size_t i = 0; i < signature->attr_count; i++) encode_attr_def(out, signature, &signature->attrs[i]);
    if (signature->is_stateful) wire_put_int(out, OP_DEF_IS_STATEFUL, 1);
    wire_close(out, opened);
}

typedef struct UsedOps {
    Map seen;
    VEC(const Op *) ops;
    bool is_incomplete; /* a function's body could not be read, so it may use any op */
} UsedOps;

static void add_op(UsedOps *used, const Op *op)
{
    if (op->function || op->code == OP__Arg || op->code == OP__Retval) return;
    void **slot = map_slot(&used->seen, op->name);
    if (!*slot) VEC_PUSH(used->seen.arena, &used->ops, op);
    *slot = used;
}

static void add_ops_of(UsedOps *used, const Graph *graph)
{
    if (!graph) {
        used->is_incomplete = true;
        return;
    }
    FOR_EACH_NODE(node, graph) add_op(used, node->op);
}

static int compare_ops(const void *a, const void *b)
{
    return str_compare((*(const Op *const *)a)->name, (*(const Op *const *)b)->name);
}

void op_list_encode(Buffer *out, const Model *model, const Tf__OpList *old)
{
    Arena *arena = out->arena;
    UsedOps used = {.seen = {.arena = arena}};
    add_ops_of(&used, model->graph);
    for (size_t i = 0; i < model->functions.count; i++) add_ops_of(&used, model->functions.items[i]->body);

    Map definitions = {.arena = arena};
    for (size_t i = 0; i < old->n_op; i++) {
        Op listed = {.name = str_of_field(old->op[i]->name)};
        *map_slot(&definitions, listed.name) = old->op[i];
        if (used.is_incomplete) add_op(&used, arena_copy(arena, &listed, 1, sizeof listed));
    }
    if (used.ops.count) qsort(used.ops.items, used.ops.count, sizeof(const Op *), compare_ops);
    for (size_t i = 0; i < used.ops.count; i++) {
        const Op *op = used.ops.items[i];
        const Tf__OpDef *definition = map_get(&definitions, op->name);
        if (definition)
            wire_put_bytes(out, OP_LIST_OP, message_pack(arena, definition));
        else if (op->signature)
            encode_op_def(out, op);
    }
}
