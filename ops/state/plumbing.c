/* Sources, identities, control flow and checks: ops that compute nothing. */
#include "graph/ir/function.h"
#include "graph/value/tensor_proto.h"
#include "ops/state/groups.h"
#include "proto/wire.h"

enum { ATTR_VALUE_TENSOR = 8, TENSOR_PROTO_SHAPE = 2 };

/* False unless the message holds the field exactly once. */
static bool sole_field(Str message, uint32_t number, Str *payload)
{
    int found = 0;
    for (WireField field; wire_next(&message, &field);) {
        if (field.number != number || field.type != WIRE_BYTES) continue;
        *payload = field.payload;
        found++;
    }
    return found == 1 && message.size == 0;
}

/* A tensor that is only carried through still says what shape it has. */
static Shape opaque_tensor_shape(Arena *arena, const Attr *value)
{
    Str tensor = {0};
    Str encoded_shape = {0};
    Shape shape;
    bool found = value && sole_field(value->encoded, ATTR_VALUE_TENSOR, &tensor) &&
                 sole_field(tensor, TENSOR_PROTO_SHAPE, &encoded_shape);
    return found && shape_decode(arena, encoded_shape, &shape) ? shape : SHAPE_UNKNOWN;
}

static Status shape_const(ShapeCtx *c)
{
    const Tensor *value = node_const_value(c->node);
    if (!value)
        c->out[0].shape = opaque_tensor_shape(c->arena, node_find_attr(c->node, STR("value")));
    else if (value->dtype == c->out[0].dtype)
        c->out[0] = fact_of_value(value);
    return ST_OK;
}

static Status eval_const(EvalCtx *c)
{
    c->out[0] = node_const_value(c->node);
    if (!c->out[0]) return fail(c->err, ST_DECLINED, "its value is of a kind that is only carried through");
    if (c->out[0]->dtype != c->inferred[0].dtype)
        return fail(c->err, ST_INVALID, "its value is not of its declared type");
    return ST_OK;
}

static Status shape_declared(ShapeCtx *c)
{
    c->out[0].shape = node_declared_shape(c->node);
    return ST_OK;
}

static Status shape_identity_n(ShapeCtx *c)
{
    for (int i = 0; i < c->output_count; i++) c->out[i] = *c->in[i];
    return ST_OK;
}

static Status eval_identity(EvalCtx *c)
{
    for (int i = 0; i < c->output_count; i++) c->out[i] = c->in[i];
    return ST_OK;
}

static Status shape_ensure(ShapeCtx *c)
{
    Shape wanted = node_attr_shape(c->node, "shape");
    c->out[0] = *c->in[0];
    if (shape_unify(c->arena, c->in[0]->shape, wanted, &c->out[0].shape)) return ST_OK;
    return fail(c->err, ST_INVALID, "the shape %s is not the expected %s",
                shape_text(c->arena, c->in[0]->shape), shape_text(c->arena, wanted));
}

/* A scalar is true unless it is zero or the empty string; any other tensor unless it has no elements. */
static Status eval_to_bool(EvalCtx *c)
{
    const Tensor *input = c->in[0];
    bool truth = input->count > 0;
    if (input->shape.rank == 0) {
        switch (input->dtype) {
        case DT_STRING: truth = ((const Str *)input->data)->size > 0; break;
        case DT_BOOL:
        case DT_F32:
        case DT_F64:
        case DT_I8:
        case DT_I16:
        case DT_I32:
        case DT_I64:
        case DT_U8: truth = tensor_double(input, 0) != 0; break;
        default: return eval_unsupported_type(c, input->dtype);
        }
    }
    c->out[0] = tensor_scalar_int(c->arena, DT_BOOL, truth);
    return ST_OK;
}

#define IDENTITY_TRAITS (TRAIT_EXACT | TRAIT_TOTAL)
#define CONTROL_FLOW(name) \
    { \
        OP_##name, EFFECT_PURE, TRAIT_EXACT, NULL, NULL \
    }

static const OpDef rows[] = {
    {OP_Const, EFFECT_PURE, TRAIT_EXACT | TRAIT_TOTAL, shape_const, eval_const},
    {OP_Placeholder, EFFECT_UNIQUE, 0, shape_declared, NULL},
    {OP_PlaceholderV2, EFFECT_UNIQUE, 0, shape_declared, NULL},
    {OP__Arg, EFFECT_UNIQUE, 0, shape_of_argument, NULL},
    {OP__Retval, EFFECT_PURE, 0, NULL, NULL},
    {OP_NoOp, EFFECT_PURE, 0, NULL, NULL},
    /* Stands for a tensor that the other branch of an If gives. Its shape attribute need not be true. */
    {OP_FakeParam, EFFECT_PURE, 0, NULL, NULL},

    {OP_PlaceholderWithDefault, EFFECT_PURE, TRAIT_EXACT, shape_pass_through, eval_identity},
    {OP_Identity, EFFECT_PURE, IDENTITY_TRAITS, shape_pass_through, eval_identity},
    {OP_RefIdentity, EFFECT_PURE, TRAIT_EXACT, shape_pass_through, NULL},
    {OP_IdentityN, EFFECT_PURE, IDENTITY_TRAITS, shape_identity_n, eval_identity},
    {OP_StopGradient, EFFECT_PURE, IDENTITY_TRAITS, shape_pass_through, eval_identity},
    {OP_PreventGradient, EFFECT_PURE, IDENTITY_TRAITS, shape_pass_through, eval_identity},
    {OP_Snapshot, EFFECT_PURE, IDENTITY_TRAITS | TRAIT_COPIES, shape_pass_through, eval_identity},
    {OP_EnsureShape, EFFECT_PURE, TRAIT_EXACT, shape_ensure, eval_identity},
    {OP_ToBool, EFFECT_PURE, TRAIT_EXACT, shape_all_scalars, eval_to_bool},

    CONTROL_FLOW(Switch),
    CONTROL_FLOW(RefSwitch),
    CONTROL_FLOW(_SwitchN),
    CONTROL_FLOW(Merge),
    CONTROL_FLOW(RefMerge),
    CONTROL_FLOW(Enter),
    CONTROL_FLOW(RefEnter),
    CONTROL_FLOW(Exit),
    CONTROL_FLOW(RefExit),
    CONTROL_FLOW(NextIteration),
    CONTROL_FLOW(RefNextIteration),
    CONTROL_FLOW(LoopCond),
    CONTROL_FLOW(ControlTrigger),

    /* These tell only shapes: with a known value, their users could be folded past the check. */
    {OP_Assert, EFFECT_OBSERVABLE, 0, NULL, NULL},
    {OP_CheckNumerics, EFFECT_OBSERVABLE, 0, shape_like_first_input, NULL},
    {OP_CheckNumericsV2, EFFECT_OBSERVABLE, 0, shape_like_first_input, NULL},
    {OP_Print, EFFECT_OBSERVABLE, 0, shape_like_first_input, NULL},
    {OP_PrintV2, EFFECT_OBSERVABLE, 0, NULL, NULL},
    {OP_Timestamp, EFFECT_READS, 0, shape_all_scalars, NULL},
};

const OpGroup plumbing_group = {"plumbing", rows, COUNT(rows)};
