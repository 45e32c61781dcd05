/* Shows a shape function less than the whole truth about its inputs, and checks all that it concludes. */
#include "base/buffer.h"
#include "compare.h"
#include "eval/evaluate.h"

enum {
    VIEWS_PER_CASE = 24,
    SYMBOLS_PER_SIZE = 2, /* so that equal sizes sometimes share a symbol and sometimes do not */
    LARGEST_SYMBOLIC_SIZE = 1 << 30,
};

typedef enum Hiding {
    SHOW_VALUE,
    SHOW_SOME_ELEMENTS,
    SHOW_SHAPE,
    SHOW_SOME_DIMS,
    SHOW_TYPE,
    HIDING_COUNT
} Hiding;

static unsigned draw(uint64_t *state, unsigned limit)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)(*state >> 33) % limit;
}

/* A symbol spells the size that it stands for, so that a result which holds it can be checked. */
static Dim hide_size(uint64_t *state, int64_t size)
{
    if (size < 0 || size > LARGEST_SYMBOLIC_SIZE || draw(state, 3) == 0) return DIM_UNKNOWN;
    return DIM_UNKNOWN - 1 - (size * SYMBOLS_PER_SIZE + draw(state, SYMBOLS_PER_SIZE));
}

static bool dim_allows(Dim dim, int64_t size)
{
    if (dim == DIM_UNKNOWN) return true;
    return size == (dim_is_known(dim) ? dim : (DIM_UNKNOWN - 1 - dim) / SYMBOLS_PER_SIZE);
}

static bool is_tracked(const Tensor *tensor)
{
    return (tensor->dtype == DT_I32 || tensor->dtype == DT_I64) && tensor->count <= MAX_TRACKED_ELEMENTS;
}

static Fact hide(const Tensor *tensor, Hiding hiding, uint64_t *state, Arena *arena)
{
    if (hiding == SHOW_VALUE) return fact_of_value(tensor);
    Fact fact = FACT_UNKNOWN(tensor->dtype);
    if (hiding == SHOW_TYPE) return fact;
    Dim dims[MAX_RANK];
    for (int axis = 0; axis < tensor->shape.rank; axis++) {
        Dim size = tensor->shape.dims[axis];
        dims[axis] = hiding == SHOW_SOME_DIMS && draw(state, 2) ? hide_size(state, size) : size;
    }
    fact.shape = shape_make(arena, tensor->shape.rank, dims);
    if (hiding != SHOW_SOME_ELEMENTS || !is_tracked(tensor)) return fact;
    Element *elements = NEW_ARRAY(arena, Element, tensor->count);
    for (int64_t i = 0; i < tensor->count; i++) {
        int64_t value = tensor_int(tensor, i);
        elements[i] = draw(state, 2) ? (Element){true, value} : (Element){false, hide_size(state, value)};
    }
    fact.elements = elements;
    return fact;
}

static const char *fact_text(Arena *arena, const Fact *fact)
{
    if (fact->value) return "its value";
    Buffer text = {.arena = arena};
    buffer_add(&text, str_of(fact->shape.rank == RANK_UNKNOWN ? "no rank" : "shape"));
    for (int axis = 0; axis < fact->shape.rank; axis++)
        buffer_printf(&text, " %lld", (long long)fact->shape.dims[axis]);
    for (int64_t i = 0; fact->elements && i < shape_count(fact->shape); i++)
        buffer_printf(&text, "%s %s%lld", i ? "" : " elements", fact->elements[i].known ? "" : "?",
                      (long long)fact->elements[i].value);
    return str_copy(arena, buffer_str(&text)).data;
}

static bool shape_allows(Shape shape, Shape real)
{
    if (shape.rank == RANK_UNKNOWN) return true;
    if (shape.rank != real.rank) return false;
    for (int axis = 0; axis < shape.rank; axis++)
        if (!dim_allows(shape.dims[axis], real.dims[axis])) return false;
    return true;
}

static bool elements_allow(const Fact *fact, const Tensor *real)
{
    if (!is_tracked(real) || !shape_is_known(fact->shape)) return false;
    for (int64_t i = 0; i < real->count; i++) {
        Element element = fact->elements[i];
        int64_t value = tensor_int(real, i);
        if (element.known ? element.value != value : !dim_allows(element.value, value)) return false;
    }
    return true;
}

static Status compare_fact(const Fact *fact, Expected expected, const Case *c, Arena *arena, Error *err)
{
    const Tensor *real = expected.tensor;
    if (fact->dead) return fail(err, ST_DIFFERENT, "is dead");
    if (fact->dtype != real->dtype) return fail(err, ST_DIFFERENT, "has type %s", dtype_name(fact->dtype));
    if (fact->value)
        TRY(compare_tensors(fact->value, expected, fact->approximate ? &c->tolerance : NULL, arena, err));
    if (shape_allows(fact->shape, real->shape) &&
        (!fact->elements || !expected.has_values || elements_allow(fact, real)))
        return ST_OK;
    return fail(err, ST_DIFFERENT, "has %s", fact_text(arena, fact));
}

static Status compare_view(const Case *c, const Fact *const *inputs, Arena *arena, Error *err)
{
    Fact *outputs = NEW_ARRAY(arena, Fact, c->node->output_count);
    Status status = evaluate_shapes(c->node, inputs, outputs, arena, err);
    if (status != ST_OK && status != ST_INVALID && status != ST_DECLINED) return ST_DIFFERENT;
    if (c->verdict != VERDICT_RAN || status == ST_DECLINED) return ST_OK;
    if (status == ST_INVALID) return error_wrap(err, ST_DIFFERENT, "the shape function refuses");
    for (size_t i = 0; i < c->outputs.count; i++)
        if (compare_fact(&outputs[i], c->outputs.items[i], c, arena, err) != ST_OK)
            return error_wrap(err, ST_DIFFERENT, "inferred output %zu", i);
    return ST_OK;
}

Status compare_inference(const Case *c, Arena *arena, Error *err)
{
    size_t count = c->inputs.count;
    Fact *facts = NEW_ARRAY(arena, Fact, count);
    const Fact **inputs = NEW_ARRAY(arena, const Fact *, count);
    uint64_t state = count ? (uint64_t)c->inputs.items[0]->count : 0;
    for (unsigned view = 0; view < VIEWS_PER_CASE; view++) {
        for (size_t i = 0; i < count; i++) {
            /* First every input alike; then mixtures, which favour values as real graphs do. */
            unsigned hiding = view < HIDING_COUNT ? view : draw(&state, HIDING_COUNT + 2) % HIDING_COUNT;
            facts[i] = hide(c->inputs.items[i], (Hiding)hiding, &state, arena);
            inputs[i] = &facts[i];
        }
        if (compare_view(c, inputs, arena, err) == ST_OK) continue;
        for (size_t i = count; i-- > 0;) error_prefix(err, "given %s", fact_text(arena, &facts[i]));
        return ST_DIFFERENT;
    }
    return ST_OK;
}
