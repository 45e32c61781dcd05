/* The counts and types of a node's inputs and outputs, which node.h declares. */
#include "graph/ir/node.h"

#include "graph/ir/function.h"

int32_t node_arg_size(const Node *node, const ArgSignature *arg)
{
    if (!arg->is_type_list && !arg->count_attr.size) return 1;
    const Attr *attr = node_find_attr(node, arg->is_type_list ? arg->type_attr : arg->count_attr);
    if (!attr || attr->is_list != arg->is_type_list) return COUNT_UNKNOWN;
    int64_t size = COUNT_UNKNOWN;
    if (arg->is_type_list && (attr->kind == ATTR_TYPE || attr->kind == ATTR_EMPTY_LIST))
        size = (int64_t)attr->count;
    if (!arg->is_type_list && attr->kind == ATTR_INT) size = attr->ints[0];
    return size >= 0 && size <= INT32_MAX ? (int32_t)size : COUNT_UNKNOWN;
}

int32_t node_count_args(const Node *node, const ArgSignature *args, size_t count)
{
    int64_t total = 0;
    for (size_t i = 0; i < count; i++) {
        int32_t size = node_arg_size(node, &args[i]);
        if (size == COUNT_UNKNOWN) return COUNT_UNKNOWN;
        total += size;
    }
    /* Inputs take room in the file, but a few bytes could claim any number of outputs. */
    int64_t limit = args == node->op->signature->outputs ? MAX_OUTPUTS : INT32_MAX;
    return total <= limit ? (int32_t)total : COUNT_UNKNOWN;
}

static DType arg_type(const Node *node, const ArgSignature *arg, int32_t index)
{
    DType type = arg->type;
    if (arg->type_attr.size) {
        const Attr *attr = node_find_attr(node, arg->type_attr);
        if (!attr || attr->kind != ATTR_TYPE) return DT_INVALID;
        type = attr->types[arg->is_type_list ? index : 0];
    }
    return arg->is_ref && type != DT_INVALID ? (DType)(dtype_base(type) + DT_REF) : type;
}

static DType type_at(const Node *node, const ArgSignature *args, size_t count, int32_t index)
{
    /* A function with a body has one plain tensor for each argument, and may have thousands. */
    if (node->op->function && node->op->function->body)
        return (size_t)index < count ? args[index].type : DT_INVALID;
    for (size_t i = 0; i < count && index >= 0; i++) {
        int32_t size = node_arg_size(node, &args[i]);
        if (size == COUNT_UNKNOWN) break;
        if (index < size) return arg_type(node, &args[i], index);
        index -= size;
    }
    return DT_INVALID;
}

DType node_input_type(const Node *node, int32_t index)
{
    const Signature *signature = node->op->signature;
    return signature ? type_at(node, signature->inputs, signature->input_count, index) : DT_INVALID;
}

DType node_output_type(const Node *node, int32_t index)
{
    const Signature *signature = node->op->signature;
    return signature ? type_at(node, signature->outputs, signature->output_count, index) : DT_INVALID;
}

DType port_type_by_use(Port port)
{
    DType type = port_type(port);
    for (const Edge *use = port.node->uses; use && type == DT_INVALID; use = use->next_use)
        if (use->port == port.index) type = node_input_type(use->user, edge_index(use));
    return dtype_base(type);
}

static Status check_attrs(const Node *node, Error *err)
{
    const Signature *signature = node->op->signature;
    for (size_t i = 0; i < signature->attr_count; i++) {
        const AttrSignature *declared = &signature->attrs[i];
        const Attr *attr = attrs_find(node->attrs, declared->name);
        if (!attr && declared->default_value) continue;
        if (!attr) return fail(err, ST_INVALID, "attribute '%.*s' is missing", STR_ARG(declared->name));
        bool kind_fits = attr->kind == declared->kind || attr->kind == ATTR_EMPTY_LIST;
        bool is_hint = declared->kind == ATTR_SHAPE && attr->kind == ATTR_OPAQUE; /* reads as unknown */
        if (is_hint || (kind_fits && attr->is_list == declared->is_list)) continue;
        return fail(err, attr->kind == ATTR_OPAQUE ? ST_DECLINED : ST_INVALID,
                    "attribute '%.*s' does not hold what %.*s expects", STR_ARG(declared->name),
                    STR_ARG(node->op->name));
    }
    /* An attribute from a newer TensorFlow may change what the op means. */
    for (size_t i = 0; i < node->attrs.count && node->op->code != OP_UNKNOWN; i++) {
        Str name = node->attrs.items[i]->name;
        if (!str_starts_with(name, STR("_")) && !signature_find_attr(signature, name) &&
            !node_is(node, OP__Arg))
            return fail(err, ST_DECLINED, "%.*s has no attribute '%.*s'", STR_ARG(node->op->name),
                        STR_ARG(name));
    }
    return ST_OK;
}

static Status check_input(const Edge *edge, DType wanted, Error *err)
{
    DType given = port_type(edge_source(edge));
    if (given == wanted || dtype_base(given) == wanted || given == DT_INVALID) return ST_OK;
    return fail(err, ST_INVALID, "input %d ('%.*s') is %s, but %.*s expects %s", edge_index(edge),
                STR_ARG(edge->source->name), dtype_name(given), STR_ARG(edge->user->op->name),
                dtype_name(wanted));
}

Status node_check_signature(const Node *node, Error *err)
{
    const Signature *signature = node->op->signature;
    if (!signature) return ST_OK;
    TRY(check_attrs(node, err));
    int32_t expected = node_count_args(node, signature->inputs, signature->input_count);
    if (expected == COUNT_UNKNOWN || node->output_count == COUNT_UNKNOWN)
        return fail(err, ST_INVALID, "its attributes give no usable count of inputs and outputs");
    if (expected != node->data_count)
        return fail(err, ST_INVALID, "has %d data inputs, but %.*s expects %d", node->data_count,
                    STR_ARG(node->op->name), expected);

    const Edge *edge = node->inputs;
    for (const ArgSignature *arg = signature->inputs; edge < node->inputs + expected; arg++)
        for (int32_t i = 0, size = node_arg_size(node, arg); i < size; i++)
            TRY(check_input(edge++, arg_type(node, arg, i), err));

    const Tensor *value = node_const_value(node);
    if (value && value->dtype != node_output_type(node, 0))
        return fail(err, ST_INVALID, "holds %s, but its dtype is %s", dtype_name(value->dtype),
                    dtype_name(node_output_type(node, 0)));
    return ST_OK;
}

bool node_is_well_typed(Node *node)
{
    Error ignored;
    if (!(node->flags & NODE_WELL_TYPED) && node->op->signature &&
        node_check_signature(node, &ignored) == ST_OK)
        node->flags |= NODE_WELL_TYPED;
    return node->flags & NODE_WELL_TYPED;
}

bool node_lacks_kernel(const Node *node)
{
    const Signature *signature = node->op->signature;
    for (size_t i = 0; signature && i < signature->attr_count; i++) {
        const AttrSignature *declared = &signature->attrs[i];
        const Attr *attr = declared->lacks_kernel ? node_find_attr(node, declared->name) : NULL;
        if (!attr || attr->kind != ATTR_TYPE || attr->is_list) continue;
        if (attr->types[0] < 0 || attr->types[0] >= DT_COUNT ||
            (declared->lacks_kernel >> attr->types[0] & 1))
            return true;
    }
    return false;
}
