#include "graph/value/fact.h"

static const Element unknown_element = {false, DIM_UNKNOWN};

Fact fact_of_value(const Tensor *value)
{
    return (Fact){.dtype = value->dtype, .shape = value->shape, .value = value};
}

Element fact_element(const Fact *fact, int64_t index)
{
    if (index < 0 || index >= shape_count(fact->shape) || fact->approximate) return unknown_element;
    if (fact->value && dtype_is_integer(fact->dtype)) return (Element){true, tensor_int(fact->value, index)};
    return fact->elements ? fact->elements[index] : unknown_element;
}

bool fact_ints(const Fact *fact, int64_t *values, int capacity, int *count)
{
    const Tensor *value = fact->value;
    if (!value || fact->approximate || !dtype_is_integer(value->dtype) || value->count > capacity)
        return false;
    for (int64_t i = 0; i < value->count; i++) values[i] = tensor_int(value, i);
    *count = (int)value->count;
    return true;
}

bool fact_int(const Fact *fact, int64_t *value)
{
    int count = 0;
    return fact_ints(fact, value, 1, &count) && count == 1;
}

Shape fact_as_shape(Arena *arena, const Fact *fact)
{
    if (fact->shape.rank != 1 || !dim_is_known(fact->shape.dims[0]) || fact->shape.dims[0] > MAX_RANK)
        return SHAPE_UNKNOWN;
    int rank = (int)fact->shape.dims[0];
    Dim dims[MAX_RANK];
    for (int i = 0; i < rank; i++) {
        Element element = fact_element(fact, i);
        dims[i] = element.known && element.value < 0 ? DIM_UNKNOWN : element.value;
    }
    return shape_make(arena, rank, dims);
}

static bool elements_equal(Element a, Element b)
{
    return a.known == b.known && a.value == b.value;
}

static const Element *join_elements(Arena *arena, const Fact *a, const Fact *b)
{
    int64_t count = shape_count(a->shape);
    if ((a->dtype != DT_I32 && a->dtype != DT_I64) || count <= 0 || count > MAX_TRACKED_ELEMENTS) return NULL;
    if (!(a->value || a->elements) || !(b->value || b->elements) || !shape_same(a->shape, b->shape))
        return NULL;
    Element joined[MAX_TRACKED_ELEMENTS];
    bool informative = false;
    for (int64_t i = 0; i < count; i++) {
        Element element = fact_element(a, i);
        joined[i] = elements_equal(element, fact_element(b, i)) ? element : unknown_element;
        informative |= !elements_equal(joined[i], unknown_element);
    }
    return informative ? arena_copy(arena, joined, (size_t)count, sizeof(Element)) : NULL;
}

static bool contents_identical(const Contents *a, const Contents *b)
{
    if (!a || !b) return a == b;
    return a->dtype == b->dtype && a->is_unwritten == b->is_unwritten && a->length == b->length &&
           shape_identical(a->shape, b->shape);
}

/* An unwritten container has no item that could contradict the items of a written one. */
static const Contents *join_contents(Arena *arena, const Contents *a, const Contents *b)
{
    if (!a || !b || a->dtype != b->dtype) return NULL;
    if (contents_identical(a, b)) return a;
    Contents *joined = NEW(arena, Contents);
    *joined = (Contents){.dtype = a->dtype,
                         .is_unwritten = a->is_unwritten && b->is_unwritten,
                         .shape = a->is_unwritten ? b->shape : a->shape,
                         .length = a->length == b->length ? a->length : DIM_UNKNOWN};
    if (a->is_unwritten == b->is_unwritten) joined->shape = shape_join(arena, a->shape, b->shape);
    return joined;
}

Fact fact_join(Arena *arena, const Fact *a, const Fact *b)
{
    if (a->dead || b->dead) return a->dead ? *b : *a;
    if (a->dtype != b->dtype) return FACT_UNKNOWN(DT_INVALID);
    Fact joined = {.dtype = a->dtype,
                   .shape = shape_join(arena, a->shape, b->shape),
                   .contents = join_contents(arena, a->contents, b->contents)};
    if (a->value && b->value && tensor_equal(a->value, b->value)) {
        joined.value = a->value;
        joined.approximate = a->approximate || b->approximate;
    } else {
        joined.elements = join_elements(arena, a, b);
    }
    return joined;
}

bool fact_identical(const Fact *a, const Fact *b)
{
    if (a->dead || b->dead) return a->dead == b->dead;
    if (a->dtype != b->dtype || a->approximate != b->approximate || !shape_identical(a->shape, b->shape))
        return false;
    if (!a->value != !b->value || !a->elements != !b->elements) return false;
    if (a->value && !tensor_equal(a->value, b->value)) return false;
    for (int64_t i = 0, count = a->elements ? shape_count(a->shape) : 0; i < count; i++)
        if (!elements_equal(a->elements[i], b->elements[i])) return false;
    return contents_identical(a->contents, b->contents);
}
