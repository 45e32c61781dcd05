/* Arithmetic on partly known integers. All that is known of a symbol is that it is a size: it equals itself
 * and is not negative. */
#include "ops/math/entrywise.h"

#include "ops/math/elementwise.h"

static bool is_symbol(Element e)
{
    return !e.known && e.value != DIM_UNKNOWN;
}

static bool same_symbol(Element a, Element b)
{
    return is_symbol(a) && !b.known && a.value == b.value;
}

static Element known(int64_t value)
{
    return (Element){true, value};
}

/* Whether a <= b, and a < b, in every run. */
static bool always_at_most(Element a, Element b)
{
    return same_symbol(a, b) || (a.known && (b.known ? a.value <= b.value : is_symbol(b) && a.value <= 0));
}

static bool always_below(Element a, Element b)
{
    return a.known && (b.known ? a.value < b.value : is_symbol(b) && a.value < 0);
}

static Element wrapped(DType type, uint64_t bits)
{
    return known(type == DT_I32 ? (int32_t)bits : (int64_t)bits);
}

static Element multiply_entries(DType type, Element a, Element b)
{
    if (a.known && b.known) return wrapped(type, (uint64_t)a.value * (uint64_t)b.value);
    if (element_is(a, 1) || element_is(b, 0)) return b;
    return element_is(b, 1) || element_is(a, 0) ? a : ELEMENT_UNKNOWN;
}

/* Only for operands on which truncating and flooring agree. */
static Element divide_entries(Element a, Element b, bool remainder)
{
    if (element_is(b, 1)) return remainder ? known(0) : a;
    if (!a.known || !b.known || a.value < 0 || b.value <= 0) return ELEMENT_UNKNOWN;
    return known(remainder ? a.value % b.value : a.value / b.value);
}

Element combine_entries(OpCode code, DType type, Element a, Element b)
{
    switch (code) {
    case OP_Add:
    case OP_AddV2:
        if (a.known && b.known) return wrapped(type, (uint64_t)a.value + (uint64_t)b.value);
        return element_is(a, 0) ? b : element_is(b, 0) ? a : ELEMENT_UNKNOWN;
    case OP_Sub:
        if (a.known && b.known) return wrapped(type, (uint64_t)a.value - (uint64_t)b.value);
        return same_symbol(a, b) ? known(0) : element_is(b, 0) ? a : ELEMENT_UNKNOWN;
    case OP_Mul: return multiply_entries(type, a, b);
    case OP_Div:
    case OP_FloorDiv:
    case OP_TruncateDiv: return divide_entries(a, b, false);
    case OP_Mod:
    case OP_FloorMod:
    case OP_TruncateMod: return divide_entries(a, b, true);
    case OP_Maximum: return always_at_most(a, b) ? b : always_at_most(b, a) ? a : ELEMENT_UNKNOWN;
    case OP_Minimum: return always_at_most(a, b) ? a : always_at_most(b, a) ? b : ELEMENT_UNKNOWN;
    default: return ELEMENT_UNKNOWN;
    }
}

Element operand_entry(const Fact *operand, int64_t index, int64_t count)
{
    int64_t own_count = shape_count(operand->shape);
    if (own_count == 1) return fact_element(operand, 0);
    return own_count == count ? fact_element(operand, index) : ELEMENT_UNKNOWN;
}

Status shape_of_arithmetic(ShapeCtx *c)
{
    TRY(shape_broadcast_inputs(c));
    Element *entries = track_output(c, 0);
    int64_t count = entries ? shape_count(c->out[0].shape) : 0;
    for (int64_t i = 0; i < count; i++)
        entries[i] = combine_entries(c->node->op->code, c->out[0].dtype, operand_entry(c->in[0], i, count),
                                     operand_entry(c->in[1], i, count));
    return ST_OK;
}

/* False if the comparison can come out either way. */
static bool compare_entries(OpCode code, Element a, Element b, uint8_t *holds)
{
    bool is_equal = always_at_most(a, b) && always_at_most(b, a);
    switch (code) {
    case OP_Less: return (*holds = always_below(a, b)) || always_at_most(b, a);
    case OP_LessEqual: return (*holds = always_at_most(a, b)) || always_below(b, a);
    case OP_Greater: return (*holds = always_below(b, a)) || always_at_most(a, b);
    case OP_GreaterEqual: return (*holds = always_at_most(b, a)) || always_below(a, b);
    default:
        *holds = is_equal == (code == OP_Equal);
        return is_equal || always_below(a, b) || always_below(b, a);
    }
}

Status shape_of_comparison(ShapeCtx *c)
{
    TRY(shape_broadcast_inputs(c));
    if (!c->in[0]->elements && !c->in[1]->elements) return ST_OK;
    int64_t count = shape_count(c->out[0].shape);
    if (count <= 0 || count > MAX_TRACKED_ELEMENTS) return ST_OK;
    uint8_t holds[MAX_TRACKED_ELEMENTS];
    for (int64_t i = 0; i < count; i++)
        if (!compare_entries(c->node->op->code, operand_entry(c->in[0], i, count),
                             operand_entry(c->in[1], i, count), &holds[i]))
            return ST_OK;
    c->out[0].value =
        tensor_wrap(c->arena, DT_BOOL, c->out[0].shape, arena_copy(c->arena, holds, (size_t)count, 1));
    return ST_OK;
}

Status shape_of_connective(ShapeCtx *c)
{
    TRY(shape_broadcast_inputs(c));
    uint8_t decisive = node_is(c->node, OP_LogicalOr);
    for (int i = 0; i < c->input_count && !c->out[0].value; i++) {
        const Tensor *operand = c->in[i]->value;
        if (operand && tensor_is_uniform(operand) && tensor_int(operand, 0) == decisive)
            set_uniform_output(c, 0, &decisive);
    }
    return ST_OK;
}
