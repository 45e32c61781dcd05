/* Checks, printing, restoring and random ops. Nothing is printed: only the values that pass through matter.
 */
#include <math.h>

#include "eval/interpreter/operation.h"

static Status run_assert(Operation *op)
{
    const Tensor *condition = input_tensor(op, 0);
    if (condition->count != 1 || condition->shape.rank > 1)
        return reject(op, "the condition must be a scalar");
    return tensor_int(condition, 0) ? ST_OK : reject(op, "the assertion failed");
}

static Status run_print(Operation *op)
{
    op->out[0] = value_hold(op->in[0]);
    return ST_OK;
}

static Status run_check_numerics(Operation *op)
{
    const Tensor *tensor = NULL;
    TRY(dense_input(op, 0, &tensor));
    if (!dtype_is_float(tensor->dtype)) return reject(op, "it needs floats");
    for (int64_t i = 0; i < tensor->count; i++)
        if (!isfinite(tensor_double(tensor, i))) return reject(op, "the tensor holds a NaN or an infinity");
    return run_print(op);
}

static Status run_restore(Operation *op)
{
    const Storage *storage = &op->run->session->options.storage;
    if (!storage->read_saved) return decline(op, "no checkpoint is read without --freeze");
    const Tensor *keys = input_tensor(op, 1), *slices = op->input_count > 2 ? input_tensor(op, 2) : NULL;
    if (keys->count != op->output_count || (slices && slices->count != keys->count))
        return reject(op, "it needs one key and one slice for each result");
    for (int i = 0; i < op->output_count; i++) {
        Str key, slice = STR("");
        const Tensor *saved = NULL;
        tensor_read(keys, i, 1, &key);
        if (slices) tensor_read(slices, i, 1, &slice);
        TRY(storage->read_saved(storage->context, key, slice, &saved, op->err));
        if (saved->dtype != node_output_type(op->node, i))
            return reject(op, "'%.*s' was saved as %s", STR_ARG(key), dtype_name(saved->dtype));
        op->out[i] = value_borrowing(op->heap, saved);
    }
    return ST_OK;
}

static uint64_t *draw_position(Operation *op)
{
    Session *session = op->run->session;
    void **slot = map_slot_copying(&session->draws, (Str){(const char *)&op->node, sizeof(Node *)});
    if (!*slot) *slot = NEW(&session->arena, uint64_t);
    return *slot;
}

enum { PHILOX_ALGORITHM = 1, BLOCKS_RESERVED_PER_ELEMENT = 256 };

/* A stateful op is its stateless form, with the seeds as the key and half of the counter. */
static Status draw(Operation *op, OpCode stateless)
{
    uint64_t key = (uint64_t)node_attr_int(op->node, "seed");
    uint64_t *position = draw_position(op);
    uint64_t counter[] = {*position, (uint64_t)node_attr_int(op->node, "seed2")};
    if (key == 0 && counter[1] == 0) {
        if (op->run->session->options.repeat_draws)
            counter[0] = 0;
        else
            key = philox_from_name(op->node->name, 0).key;
    }
    const Tensor *operands[6] = {input_tensor(op, 0),
                                 tensor_wrap(op->arena, DT_U64, shape_vector(op->arena, 1), &key),
                                 tensor_wrap(op->arena, DT_U64, shape_vector(op->arena, 2), counter),
                                 tensor_scalar_int(op->arena, DT_I32, PHILOX_ALGORITHM)};
    for (int i = 1; i < op->input_count; i++) operands[3 + i] = input_tensor(op, i);
    const Tensor *result = NULL;
    TRY(apply_op(op, stateless, ATTRS(attr_of_type(op->arena, "dtype", node_output_type(op->node, 0))),
                 operands, 3 + op->input_count, &result));
    *position += (uint64_t)result->count * BLOCKS_RESERVED_PER_ELEMENT;
    op->out[0] = value_copying(op->heap, result);
    return ST_OK;
}

static Status run_uniform(Operation *op)
{
    return draw(op, OP_StatelessRandomUniformV2);
}

static Status run_uniform_int(Operation *op)
{
    return draw(op, OP_StatelessRandomUniformIntV2);
}

static Status run_normal(Operation *op)
{
    return draw(op, OP_StatelessRandomNormalV2);
}

static Status run_truncated_normal(Operation *op)
{
    return draw(op, OP_StatelessTruncatedNormalV2);
}

static Status run_algorithm(Operation *op)
{
    return give_int(op, 0, DT_I32, PHILOX_ALGORITHM);
}

const OperatorRow effect_operators[] = {
    {OP_Assert, run_assert},
    {OP_Print, run_print},
    {OP_PrintV2, run_nothing},
    {OP_DebugIdentity, run_print},
    {OP_DebugIdentityV2, run_print},
    {OP_DebugIdentityV3, run_print},
    BOTH_VERSIONS(Restore, run_restore),
    {OP_RestoreSlice, run_restore},
    {OP_CheckNumerics, run_check_numerics},
    {OP_CheckNumericsV2, run_check_numerics},
    {OP_RandomUniform, run_uniform},
    {OP_RandomUniformInt, run_uniform_int},
    {OP_RandomStandardNormal, run_normal},
    {OP_TruncatedNormal, run_truncated_normal},
    {OP_StatelessRandomGetAlg, run_algorithm},
    {0},
};
