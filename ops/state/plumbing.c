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

static Status import_ensure(ShapeCtx *c)
{
    if (node_attr_shape(c->node, "shape").rank != RANK_UNKNOWN || c->in[0]->shape.rank == RANK_UNKNOWN)
        return ST_OK;
    return reject(c, "a known rank is not the unknown one that is expected");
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

#define IDENTITY_TRAITS (TRAIT_EXACT | TRAIT_TOTAL | TRAIT_XLA_AGREES | TRAIT_SAME_SHAPE)
static Status import_default(ShapeCtx *c)
{
    Shape shape = c->in[0]->shape;
    return merge_shape(c, &shape, node_attr_shape(c->node, "shape"));
}

#define CONTROL_FLOW(name, moved) PURE(OP_##name, TRAIT_EXACT, NULL, NULL, .moves = (moved))

static const OpDef rows[] = {
    PURE(OP_Const, TRAIT_EXACT | TRAIT_TOTAL | TRAIT_XLA_AGREES, shape_const, eval_const),
    ROW(OP_Placeholder, EFFECT_UNIQUE, 0, shape_declared, NULL),
    ROW(OP_PlaceholderV2, EFFECT_UNIQUE, 0, shape_declared, NULL),
    ROW(OP__Arg, EFFECT_UNIQUE, TRAIT_XLA_AGREES, shape_of_argument, NULL),
    PURE(OP__Retval, TRAIT_XLA_AGREES, NULL, NULL),
    PURE(OP_NoOp, TRAIT_XLA_AGREES, NULL, NULL),
    /* Stands for a tensor that the other branch of an If gives. Its shape attribute need not be true. */
    PURE(OP_FakeParam, 0, NULL, NULL),

    PURE(OP_PlaceholderWithDefault, TRAIT_EXACT, shape_pass_through, eval_identity, .moves = INPUT_0,
         .import_check = import_default),
    PURE(OP_Identity, IDENTITY_TRAITS, shape_pass_through, eval_identity, .family = FAMILY_IDENTITY,
         .floats = FLOAT_ADDS_NO_DENORMALS, .moves = INPUT_0),
    PURE(OP_RefIdentity, TRAIT_EXACT, shape_pass_through, NULL),
    PURE(OP_IdentityN, IDENTITY_TRAITS, shape_identity_n, eval_identity, .family = FAMILY_IDENTITY,
         .moves = ALL_INPUTS),
    PURE(OP_StopGradient, IDENTITY_TRAITS, shape_pass_through, eval_identity, .family = FAMILY_IDENTITY,
         .moves = INPUT_0),
    PURE(OP_PreventGradient, IDENTITY_TRAITS, shape_pass_through, eval_identity, .family = FAMILY_IDENTITY,
         .moves = INPUT_0),
    PURE(OP_Snapshot, IDENTITY_TRAITS | TRAIT_COPIES, shape_pass_through, eval_identity,
         .family = FAMILY_IDENTITY, .moves = INPUT_0),
    PURE(OP_EnsureShape, TRAIT_EXACT, shape_ensure, eval_identity, .moves = INPUT_0,
         .import_check = import_ensure),
    PURE(OP_ToBool, TRAIT_EXACT, shape_all_scalars, eval_to_bool),

    PURE(OP_Switch, TRAIT_EXACT, NULL, NULL, .moves = INPUT_0, .import_form = "_ 0"),
    PURE(OP_RefSwitch, TRAIT_EXACT, NULL, NULL, .moves = INPUT_0, .import_form = "_ 0"),
    CONTROL_FLOW(_SwitchN, INPUT_0),
    CONTROL_FLOW(Merge, ALL_INPUTS),
    CONTROL_FLOW(RefMerge, ALL_INPUTS),
    CONTROL_FLOW(Enter, INPUT_0),
    CONTROL_FLOW(RefEnter, INPUT_0),
    CONTROL_FLOW(Exit, INPUT_0),
    CONTROL_FLOW(RefExit, INPUT_0),
    CONTROL_FLOW(NextIteration, INPUT_0),
    CONTROL_FLOW(RefNextIteration, INPUT_0),
    PURE(OP_LoopCond, TRAIT_EXACT, NULL, NULL, .moves = INPUT_0, .import_form = "0"),
    CONTROL_FLOW(ControlTrigger, NO_INPUT),

    /* These tell only shapes: with a known value, their users could be folded past the check. */
    ROW(OP_Assert, EFFECT_OBSERVABLE, 0, NULL, NULL, .family = FAMILY_REPORT),
    ROW(OP_CheckNumerics, EFFECT_OBSERVABLE, 0, shape_like_first_input, NULL, .family = FAMILY_PROBE),
    ROW(OP_CheckNumericsV2, EFFECT_OBSERVABLE, 0, shape_like_first_input, NULL, .family = FAMILY_PROBE),
    ROW(OP_Print, EFFECT_OBSERVABLE, 0, shape_like_first_input, NULL, .family = FAMILY_PROBE),
    ROW(OP_DebugIdentity, EFFECT_OBSERVABLE, 0, NULL, NULL, .family = FAMILY_PROBE),
    ROW(OP_DebugIdentityV2, EFFECT_OBSERVABLE, 0, NULL, NULL, .family = FAMILY_PROBE),
    ROW(OP_DebugIdentityV3, EFFECT_OBSERVABLE, 0, NULL, NULL, .family = FAMILY_PROBE),
    ROW(OP_PrintV2, EFFECT_OBSERVABLE, 0, NULL, NULL, .family = FAMILY_REPORT),
    ROW(OP_Timestamp, EFFECT_READS, 0, shape_all_scalars, NULL),
};

const OpGroup plumbing_group = {"plumbing", rows, COUNT(rows)};
