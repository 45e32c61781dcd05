/* Chooses what runs a node, and runs pure ops through their kernels. */
#include "eval/interpreter/operation.h"

#include "base/buffer.h"
#include "eval/evaluate.h"
#include "graph/calls/call.h"
#include "graph/edit/builder.h"

static int64_t bytes_left(const Operation *op)
{
    return op->run->budget.bytes - op->heap->bytes;
}

static Status evaluate(Operation *op, const Node *node, const Tensor *const *inputs, Evaluation *evaluation)
{
    Budget budget = {.bytes = bytes_left(op), .work = op->run->budget.work};
    Status status = evaluate_node(node, inputs, evaluation, &budget, op->arena, op->err);
    op->run->budget.is_exceeded = budget.is_exceeded;
    TRY(status);
    op->run->budget.work = budget.work;
    op->run->approximate |= evaluation->approximate;
    return ST_OK;
}

/* A large result keeps the memory in which it was made, unless that holds much else. */
static bool is_worth_taking(const Operation *op, const Tensor *output)
{
    enum { LEAST_BYTES = 256 << 10, MOST_WASTE = 8 };
    int64_t bytes = tensor_bytes(output);
    return op->output_count == 1 && bytes >= LEAST_BYTES && output->stored == output->count &&
           !output->rescaling && output->dtype != DT_STRING &&
           op->arena->reserved / MOST_WASTE <= (size_t)bytes && arena_holds(op->arena, output->data);
}

/* A result that shares an input's elements stays a view of them, as in TensorFlow, where a later in-place
 * update of a ref variable shows through it. */
static Value *adopt_output(Operation *op, const Tensor *output)
{
    if (op->input_count > 0 && !node_has_trait(op->node, TRAIT_COPIES) && output->stored > 0 &&
        output->data == input_tensor(op, 0)->data)
        return value_viewing(op->heap, output, op->in[0]);
    return is_worth_taking(op, output) ? value_taking(op->heap, output, op->arena)
                                       : value_copying(op->heap, output);
}

static Status run_kernel(Operation *op)
{
    const Tensor **inputs = NEW_ARRAY(op->arena, const Tensor *, op->input_count);
    for (int i = 0; i < op->input_count; i++) {
        inputs[i] = input_tensor(op, i);
        if (op->in[i]->kind != VALUE_TENSOR && node_family(op->node) != FAMILY_SHAPE)
            return decline(op, "it is not implemented for handles and lists");
    }
    Evaluation evaluation;
    TRY(evaluate(op, op->node, inputs, &evaluation));
    for (int i = 0; i < op->output_count; i++) op->out[i] = adopt_output(op, evaluation.outputs[i]);
    return ST_OK;
}

static Status run_const(Operation *op)
{
    const Tensor *value = node_const_value(op->node);
    if (!value) return run_kernel(op);
    op->out[0] = value_borrowing(op->heap, value);
    return ST_OK;
}

static Status run_identity(Operation *op)
{
    for (int i = 0; i < op->output_count; i++) op->out[i] = value_hold(op->in[i]);
    return ST_OK;
}

static Status run_placeholder(Operation *op)
{
    return reject(op, "it needs a value");
}

static Status run_fake_param(Operation *op)
{
    op->out[0] = value_zeros(op->heap, node_attr_type(op->node, "dtype"), shape_vector(op->arena, 0));
    return ST_OK;
}

Status run_nothing(Operation *op)
{
    (void)op;
    return ST_OK;
}

Status run_unsupported(Operation *op)
{
    return decline(op, op->node->op->signature ? "this op is not implemented" : "this op is unknown");
}

static const OperatorRow plumbing_operators[] = {
    {OP_Const, run_const},
    {OP_Identity, run_identity},
    {OP_RefIdentity, run_identity},
    {OP_IdentityN, run_identity},
    {OP_StopGradient, run_identity},
    {OP_PreventGradient, run_identity},
    {OP_PlaceholderWithDefault, run_identity},
    {OP_LoopCond, run_identity},
    {OP_NoOp, run_nothing},
    {OP_ControlTrigger, run_nothing},
    {OP__Retval, run_nothing},
    {OP_Placeholder, run_placeholder},
    {OP_PlaceholderV2, run_placeholder},
    {OP__Arg, run_placeholder},
    {OP_FakeParam, run_fake_param},
    {0},
};

Operator operator_for(const Node *node)
{
    static const OperatorRow *const tables[] = {plumbing_operators, variable_operators, array_operators,
                                                list_operators,     table_operators,    call_operators,
                                                effect_operators};
    if (node->op->function) return run_direct_call;
    if (!node->op->signature || node->output_count == COUNT_UNKNOWN) return run_unsupported;
    for (size_t i = 0; i < COUNT(tables); i++)
        for (const OperatorRow *row = tables[i]; row->run; row++)
            if (node_is(node, row->code)) return row->run;
    return node->op->def->effect == EFFECT_PURE ? run_kernel : run_unsupported;
}

static const Tensor **tensors_of(Operation *op, Value *const *values, int count)
{
    const Tensor **tensors = NEW_ARRAY(op->arena, const Tensor *, count);
    for (int i = 0; i < count; i++)
        if (values[i] && values[i]->kind == VALUE_TENSOR) tensors[i] = &values[i]->tensor;
    return tensors;
}

Status run_intercepted(Operation *op, Operator run)
{
    const Interceptor *interceptor = &op->run->interceptor;
    Status status = run(op);
    if (!interceptor->revise || (status == ST_OK && !interceptor->wants(interceptor->context, op->node)))
        return status;
    if (op->run->budget.is_exceeded || node_call_kind(op->node) != CALL_NONE) return status;
    Execution execution = {.node = op->node,
                           .in = tensors_of(op, op->in, op->input_count),
                           .out = tensors_of(op, op->out, op->output_count),
                           .input_count = op->input_count,
                           .output_count = op->output_count,
                           .status = status,
                           .is_loading = op->run->is_loading,
                           .arena = op->arena,
                           .err = op->err};
    TRY(interceptor->revise(interceptor->context, &execution));
    for (int i = 0; i < op->output_count; i++) {
        Value *old = op->out[i];
        if (!execution.out[i] || (old && execution.out[i] == &old->tensor)) continue;
        op->out[i] = value_copying(op->heap, execution.out[i]);
        value_release(op->heap, old);
    }
    return ST_OK;
}

Status apply_op(Operation *op, OpCode code, AttrList attrs, const Tensor *const *inputs, int count,
                const Tensor **result)
{
    DType *types = NEW_ARRAY(op->arena, DType, count);
    for (int i = 0; i < count; i++) types[i] = inputs[i]->dtype;
    Node node = {.name = op->node->name,
                 .op = model_builtin_op(op->node->graph->model, code),
                 .data_count = count,
                 .output_count = 1,
                 .extra = op->node->extra,
                 .graph = op->node->graph};
    node.attrs = infer_attrs(op->arena, node.op->signature, attrs, types, (size_t)count);
    for (int i = 0; i < count; i++)
        if (node_input_type(&node, i) != types[i]) return reject(op, "its operands differ in type");
    Evaluation evaluation;
    TRY(evaluate(op, &node, inputs, &evaluation));
    *result = evaluation.outputs[0];
    return ST_OK;
}

Status afford(Operation *op, int64_t count, size_t size)
{
    int64_t bytes = 0;
    Budget *budget = &op->run->budget;
    if (count < 0 || !checked_mul(count, (int64_t)size, &bytes) || bytes > bytes_left(op))
        return budget_exceeded(budget, "it needs more memory than the limit allows", op->err);
    if (count > budget->work)
        return budget_exceeded(budget, "it needs more work than the limit allows", op->err);
    op->run->budget.work -= count;
    return ST_OK;
}

Status dense_input(Operation *op, int index, const Tensor **dense)
{
    const Tensor *tensor = input_tensor(op, index);
    TRY(afford(op, tensor->count, dtype_size(tensor->dtype)));
    *dense = tensor_dense(op->arena, tensor);
    return ST_OK;
}

Status scalar_input(Operation *op, int index, int64_t *value)
{
    const Tensor *tensor = input_tensor(op, index);
    if (tensor->shape.rank != 0)
        return reject(op, "input %d must be a scalar, not %s", index, shape_text(op->arena, tensor->shape));
    *value = tensor_int(tensor, 0);
    return ST_OK;
}

Status handle_input(Operation *op, int index, ValueKind kind, Value **handle)
{
    *handle = op->in[index];
    if ((*handle)->kind == kind) return ST_OK;
    if ((*handle)->kind == VALUE_TENSOR)
        return decline(op, "input %d is no handle that was made here", index);
    return reject(op, "input %d is the wrong kind of handle", index);
}

Status resize_items(Operation *op, Value *container, int64_t count)
{
    if (count < 0) return reject(op, "the size is negative");
    if (count > container->item_capacity) TRY(afford(op, count, 2 * sizeof(Value *)));
    value_resize(op->heap, container, count);
    return ST_OK;
}

Status give_int(Operation *op, int port, DType type, int64_t value)
{
    op->out[port] = value_copying(op->heap, tensor_scalar_int(op->arena, type, value));
    return ST_OK;
}

Value *shared_resource(Operation *op, ValueKind kind, DType handle_type, size_t details_size, bool *is_new)
{
    Str name = node_resource_name(op->node);
    *is_new = true;
    if (!name.size) return value_handle(op->heap, kind, handle_type, details_size);

    Buffer key = {.arena = op->arena};
    Str container = node_attr_string(op->node, "container");
    buffer_printf(&key, "%d %d %zu ", kind, handle_type, container.size);
    buffer_add(&key, container);
    buffer_add(&key, name);
    void **slot = map_slot_copying(&op->run->session->resources, buffer_str(&key));
    *is_new = !*slot;
    if (*is_new) *slot = value_handle(op->heap, kind, handle_type, details_size);
    return value_hold(*slot);
}
