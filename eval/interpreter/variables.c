/* Variables. A ref variable's buffer is updated in place, so tensors that were read from it change too, as
 * they do in TensorFlow. A resource variable's is replaced, which makes every read a snapshot. */
#include "eval/interpreter/operation.h"

/* A variable this large borrows its first value, so what was read before its first update does not change. */
enum { LEAST_BORROWED = 1 << 16 };

static bool is_ref(const Value *variable)
{
    return variable->kind == VALUE_REF;
}

/* The variable gets a dense copy, since a feed or a constant need not last as long as the session. */
static Status store(Operation *op, Value *variable, const Tensor *value)
{
    if (dtype_kind(value->dtype) == KIND_HANDLE)
        return decline(op, "variables of handles are not implemented");
    TRY(afford(op, value->count, dtype_size(value->dtype)));
    value = tensor_dense(op->arena, value);
    Value *old = variable->items[0];
    if (is_ref(variable) && old && old->tensor.data == old->details && old->tensor.dtype != DT_STRING &&
        shape_same(old->tensor.shape, value->shape)) {
        if (value->count) memmove(old->details, value->data, (size_t)tensor_bytes(value));
        return ST_OK;
    }
    variable->items[0] = value_copying(op->heap, value);
    value_release(op->heap, old);
    return ST_OK;
}

typedef struct Declaration {
    const Node *node;
    bool was_written;
} Declaration;

static Status run_variable(Operation *op)
{
    bool is_handle = node_is(op->node, OP_VarHandleOp);
    bool is_new = false;
    Value *variable = op->out[0] = shared_resource(
        op, is_handle ? VALUE_VARIABLE : VALUE_REF,
        is_handle ? DT_RESOURCE : node_attr_type(op->node, "dtype"), sizeof(Declaration), &is_new);
    if (!is_new) return ST_OK;
    *(Declaration *)variable->details = (Declaration){.node = op->node};
    value_resize(op->heap, variable, 1);
    const SessionOptions *options = &op->run->session->options;
    if (!options->initial_value) return ST_OK;
    const Tensor *initial = options->initial_value(options->context, op->node, node_resource_name(op->node));
    if (!initial || initial->count < LEAST_BORROWED) return initial ? store(op, variable, initial) : ST_OK;
    variable->items[0] = value_borrowing(op->heap, initial);
    return ST_OK;
}

static const Node *declaration_of(const Value *variable)
{
    return ((const Declaration *)variable->details)->node;
}

static Status variable_input(Operation *op, Value **variable)
{
    return handle_input(op, 0, input_tensor(op, 0)->dtype == DT_RESOURCE ? VALUE_VARIABLE : VALUE_REF,
                        variable);
}

static Status current_value(Operation *op, Value **buffer)
{
    Value *variable = NULL;
    TRY(variable_input(op, &variable));
    *buffer = variable->items[0];
    if (*buffer) return ST_OK;
    return reject(op, "the variable '%.*s' has no value", STR_ARG(declaration_of(variable)->name));
}

/* The Ref form of each update gives the ref again. */
static Status update(Operation *op, const Tensor *value)
{
    Session *session = op->run->session;
    Declaration *declaration = op->in[0]->details;
    TRY(store(op, op->in[0], value));
    Str name = node_resource_name(declaration->node); /* without one, no later run can see it */
    if (op->run->is_loading) name.size = 0;
    if (!declaration->was_written && name.size)
        VEC_PUSH(&session->arena, &session->written, (WrittenVariable){name, value_hold(op->in[0])});
    declaration->was_written |= name.size > 0;
    if (op->output_count && !op->out[0]) op->out[0] = value_hold(op->in[0]);
    return ST_OK;
}

static Status require_shape(Operation *op, Shape wanted, const Tensor *value)
{
    if (!shape_is_known(wanted) || shape_same(wanted, value->shape)) return ST_OK;
    return reject(op, "the variable has shape %s, but the value %s", shape_text(op->arena, wanted),
                  shape_text(op->arena, value->shape));
}

static Status run_assign(Operation *op)
{
    Value *variable = NULL;
    TRY(variable_input(op, &variable));
    const Value *old = variable->items[0];
    if (node_attr_bool(op->node, "validate_shape") && (old || is_ref(variable)))
        TRY(require_shape(op, old ? old->tensor.shape : node_declared_shape(declaration_of(variable)),
                          input_tensor(op, 1)));
    return update(op, input_tensor(op, 1));
}

static Status accumulate(Operation *op, OpCode code, const Tensor *change)
{
    Value *old = NULL;
    const Tensor *result = NULL;
    TRY(current_value(op, &old));
    TRY(require_shape(op, old->tensor.shape, change));
    TRY(apply_op(op, code, (AttrList){0}, TENSORS(&old->tensor, change), &result));
    return update(op, result);
}

static Status run_assign_add(Operation *op)
{
    return accumulate(op, OP_AddV2, input_tensor(op, 1));
}

static Status run_assign_sub(Operation *op)
{
    return accumulate(op, OP_Sub, input_tensor(op, 1));
}

static Status run_gradient_descent(Operation *op)
{
    const Tensor *step = NULL;
    if (input_tensor(op, 1)->shape.rank != 0) return reject(op, "the learning rate must be a scalar");
    TRY(apply_op(op, OP_Mul, (AttrList){0}, TENSORS(input_tensor(op, 2), input_tensor(op, 1)), &step));
    return accumulate(op, OP_Sub, step);
}

/* `code` is the TensorScatter op that does the same to a plain tensor, given indices of depth one. */
static Status scatter(Operation *op, OpCode code)
{
    Value *old = NULL;
    const Tensor *indices = NULL;
    const Tensor *result = NULL;
    TRY(current_value(op, &old));
    if (input_tensor(op, 2)->shape.rank == 0 && input_tensor(op, 1)->shape.rank + old->tensor.shape.rank > 1)
        return decline(op, "broadcasting a scalar update is not implemented");
    TRY(apply_op(op, OP_ExpandDims, (AttrList){0},
                 TENSORS(input_tensor(op, 1), tensor_scalar_int(op->arena, DT_I32, -1)), &indices));
    TRY(apply_op(op, code, (AttrList){0}, TENSORS(&old->tensor, indices, input_tensor(op, 2)), &result));
    return update(op, result);
}

static Status run_scatter_update(Operation *op)
{
    return scatter(op, OP_TensorScatterUpdate);
}

static Status run_scatter_add(Operation *op)
{
    return scatter(op, OP_TensorScatterAdd);
}

static Status run_scatter_sub(Operation *op)
{
    return scatter(op, OP_TensorScatterSub);
}

static Status run_count_up_to(Operation *op)
{
    Value *old = NULL;
    TRY(current_value(op, &old));
    DType type = old->tensor.dtype;
    if (old->tensor.shape.rank != 0 || !dtype_is_integer(type))
        return reject(op, "it needs an integer scalar");
    int64_t count = tensor_int(&old->tensor, 0);
    if (count >= node_attr_int(op->node, "limit")) return reject(op, "the limit is reached");
    TRY(give_int(op, 0, type, count));
    return update(op, tensor_scalar_int(op->arena, type, count + 1));
}

static Status run_is_initialized(Operation *op)
{
    Value *variable = NULL;
    TRY(variable_input(op, &variable));
    return give_int(op, 0, DT_BOOL, variable->items[0] != NULL);
}

static Status run_read(Operation *op)
{
    TRY(current_value(op, &op->out[0]));
    DType type = value_hold(op->out[0])->tensor.dtype;
    return type == node_attr_type(op->node, "dtype") ? ST_OK
                                                     : reject(op, "the variable is %s", dtype_name(type));
}

/* Gives `code` of the variable's value and `more` further operands. */
static Status read_through(Operation *op, OpCode code, AttrList attrs, int more)
{
    Value *value = NULL;
    const Tensor *result = NULL;
    TRY(current_value(op, &value));
    const Tensor *operands[] = {&value->tensor, more ? input_tensor(op, 1) : NULL,
                                tensor_scalar_int(op->arena, DT_I64, node_attr_int(op->node, "batch_dims"))};
    TRY(apply_op(op, code, attrs, operands, 1 + more, &result));
    op->out[0] = value_copying(op->heap, result);
    return ST_OK;
}

static Status run_gather(Operation *op)
{
    return read_through(op, OP_GatherV2,
                        ATTRS(attr_of_int(op->arena, "batch_dims", node_attr_int(op->node, "batch_dims"))),
                        2);
}

static Status run_gather_nd(Operation *op)
{
    return read_through(op, OP_GatherNd, (AttrList){0}, 1);
}

static Status run_shape(Operation *op)
{
    return read_through(op, OP_Shape,
                        ATTRS(attr_of_type(op->arena, "out_type", node_attr_type(op->node, "out_type"))), 0);
}

const OperatorRow variable_operators[] = {
    {OP_Variable, run_variable},
    {OP_VariableV2, run_variable},
    {OP_VarHandleOp, run_variable},
    {OP_Assign, run_assign},
    {OP_AssignVariableOp, run_assign},
    {OP_AssignAdd, run_assign_add},
    {OP_AssignAddVariableOp, run_assign_add},
    {OP_AssignSub, run_assign_sub},
    {OP_AssignSubVariableOp, run_assign_sub},
    {OP_ApplyGradientDescent, run_gradient_descent},
    {OP_ResourceApplyGradientDescent, run_gradient_descent},
    {OP_ScatterUpdate, run_scatter_update},
    {OP_ResourceScatterUpdate, run_scatter_update},
    {OP_ScatterAdd, run_scatter_add},
    {OP_ResourceScatterAdd, run_scatter_add},
    {OP_ScatterSub, run_scatter_sub},
    {OP_ResourceScatterSub, run_scatter_sub},
    {OP_CountUpTo, run_count_up_to},
    {OP_ResourceCountUpTo, run_count_up_to},
    {OP_IsVariableInitialized, run_is_initialized},
    {OP_VarIsInitializedOp, run_is_initialized},
    {OP_ReadVariableOp, run_read},
    {OP_ResourceGather, run_gather},
    {OP_ResourceGatherNd, run_gather_nd},
    {OP_VariableShape, run_shape},
    {OP_DisableCopyOnRead, run_nothing},
    {0},
};
