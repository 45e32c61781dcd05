/* The operands that a form can ask for, each made to fit the statement's main operand. */
#include <stdlib.h>

#include "tensors.h"

#define G (s->script->g)

static const char *add_node(Statement *s, const char *prefix, const char *definition)
{
    const char *name = fresh_name(G, prefix);
    buffer_printf(&s->script->text, "%s = %s\n", name, definition);
    return name;
}

static const char *add_constant(Statement *s, DType type, Shape shape, const char *elements)
{
    if (!elements) elements = random_elements(G, type, shape_count(shape));
    return add_node(
        s, "c", TEXT(G, "Const() value=%s%s{%s}", dtype_name(type), shape_text(G->arena, shape), elements));
}

/* An input that is not listed takes its default, which graphopt knows and TensorFlow's importer does not. */
static const char *veiled(Statement *s, const char *name)
{
    return add_node(s, "v", TEXT(G, "PlaceholderWithDefault(%s) shape=?", name));
}

/* Kernels often take a scalar for a vector of one, or the reverse, where the importer does not. */
static const char *integers(Statement *s, const int64_t *values, Shape shape)
{
    Buffer text = {.arena = G->arena};
    int64_t count = shape_count(shape);
    for (int64_t i = 0; i < count; i++) buffer_printf(&text, "%s%lld", i ? ", " : "", (long long)values[i]);
    bool is_veiled = chance(G, s->script->veil_percent);
    if (is_veiled && count == 1 && chance(G, 50)) shape = shape.rank ? SHAPE_SCALAR : SHAPE(G, 1);
    const char *name =
        add_constant(s, chance(G, 8) ? DT_I64 : DT_I32, shape, str_copy(G->arena, buffer_str(&text)).data);
    return is_veiled ? veiled(s, name) : name;
}

static const char *integer(Statement *s, int64_t value)
{
    return integers(s, &value, SHAPE_SCALAR);
}

static const char *vector(Statement *s, const DimList *values)
{
    return integers(s, values->dims, SHAPE(G, values->rank));
}

/* A tensor of the script if one fits, or else a new constant or input. */
static const char *tensor(Statement *s, DType type, Shape shape, int constant_percent)
{
    Script *script = s->script;
    if (chance(G, constant_percent)) return add_constant(s, type, shape, NULL);
    for (size_t i = script->items.count; i-- > 0;) {
        const Item *item = &script->items.items[i];
        if (item->type == type && shape_same(item->shape, shape) && chance(G, 50)) return item->name;
    }
    return add_script_input(script, type, shape).name;
}

static const char *main_operand(Statement *s)
{
    return chance(G, s->script->veil_percent / 2) ? veiled(s, s->x.name) : s->x.name;
}

static const char *like(Statement *s)
{
    return tensor(s, s->x.type, s->x.shape, 20);
}

static Shape broadcast_shape_for(Statement *s)
{
    DimList dims = {0};
    Shape shape = s->x.shape;
    while (dims.rank + shape.rank < 6 && chance(G, 15)) dims_push(&dims, 1 + roll(G, 2));
    for (int i = dims.rank || chance(G, 50) ? 0 : roll(G, shape.rank + 1); i < shape.rank; i++)
        dims_push(&dims, chance(G, 35) ? 1 : shape.dims[i] == 1 && chance(G, 30) ? 2 : shape.dims[i]);
    return dims_shape(G->arena, &dims);
}

static const char *broadcast(Statement *s)
{
    return tensor(s, s->x.type, broadcast_shape_for(s), 60);
}

static const char *scalar(Statement *s)
{
    return tensor(s, s->x.type, SHAPE_SCALAR, 85);
}

static const char *mask(Statement *s)
{
    return tensor(s, DT_BOOL,
                  chance(G, 50)   ? s->x.shape
                  : chance(G, 50) ? SHAPE_SCALAR
                                  : broadcast_shape_for(s),
                  30);
}

/* The test holds while the script is written, so that later statements are live. */
static const char *branch(Statement *s)
{
    Item test = add_script_input(s->script, DT_BOOL, SHAPE_SCALAR);
    VEC_LAST(&s->script->feeds).value = tensor_scalar_int(G->arena, DT_BOOL, 1);
    return TEXT(G, "%s:1", add_node(s, "s", TEXT(G, "Switch(%s, %s)", s->x.name, test.name)));
}

static const char *shorter(Statement *s)
{
    return s->x.shape.rank
               ? tensor(s, s->x.type, shape_with_dim(G->arena, s->x.shape, s->axis, roll(G, 2)), 50)
               : NULL;
}

static const char *axis(Statement *s)
{
    return integer(s, chance(G, 30) ? s->axis - s->x.shape.rank : s->axis);
}

static const char *new_axis(Statement *s)
{
    return integer(s, roll(G, s->x.shape.rank + 2) - 1);
}

static const char *axes(Statement *s)
{
    DimList chosen = {0};
    for (int i = 0; i < s->x.shape.rank; i++)
        if (chance(G, i == s->axis ? 85 : 20)) dims_push(&chosen, chance(G, 25) ? i - s->x.shape.rank : i);
    return vector(s, &chosen);
}

/* Neighbours are merged, sizes of 1 come and go, and one size may be left to infer. */
static const char *reshaped(Statement *s)
{
    DimList dims = {0};
    for (int i = 0; i < s->x.shape.rank; i++) {
        Dim size = s->x.shape.dims[i];
        if (chance(G, 15)) dims_push(&dims, 1);
        if (dims.rank && chance(G, 35))
            dims.dims[dims.rank - 1] *= size;
        else if (size % 2 == 0 && chance(G, 30))
            dims_append(&dims, SHAPE(G, size / 2, 2));
        else if (size != 1 || chance(G, 50))
            dims_push(&dims, size);
    }
    if (dims.rank && chance(G, 60)) dims.dims[chance(G, 60) ? 0 : roll(G, dims.rank)] = -1;
    return vector(s, &dims);
}

static const char *order(Statement *s)
{
    DimList axes = {0};
    int rank = s->x.shape.rank;
    if (rank == 4 && chance(G, 60))
        return integers(s, chance(G, 50) ? (int64_t[]){0, 3, 1, 2} : (int64_t[]){0, 2, 3, 1}, SHAPE(G, 4));
    for (int i = 0; i < rank; i++) {
        int other = chance(G, 40) ? i : roll(G, i + 1);
        dims_push(&axes, 0);
        axes.dims[i] = axes.dims[other];
        axes.dims[other] = i;
    }
    return vector(s, &axes);
}

/* For each axis `usual`, or now and then and on the statement's own axis one of `others`. */
static const char *per_axis(Statement *s, int64_t usual, const char *others, int width)
{
    int64_t values[2 * MAX_RANK];
    int rank = s->x.shape.rank;
    for (int i = 0; i < width * rank; i++)
        values[i] = chance(G, i / width == s->axis ? 70 : 15) ? strtol(one_of(G, others), NULL, 10) : usual;
    return integers(s, values, width == 1 ? SHAPE(G, rank) : SHAPE(G, rank, width));
}

#define PER_AXIS(name, usual, others, width) \
    static const char *name(Statement *s) \
    { \
        return per_axis(s, usual, others, width); \
    }

PER_AXIS(multiples, 1, "0 2 2 3", 1)
PER_AXIS(paddings, 0, "1 1 2", 2)
PER_AXIS(begin, 0, "1 1 -1 2", 1)
PER_AXIS(lengths, -1, "0 1 1 2", 1)
PER_AXIS(end, 9, "0 1 2 -1", 1)
PER_AXIS(strides, 1, "1 2 -1", 1)

static const char *two_sizes(Statement *s)
{
    int64_t first = roll(G, (int)s->size + 1);
    return integers(s, (int64_t[]){first, chance(G, 30) ? -1 : s->size - first}, SHAPE(G, 2));
}

static const char *indices(Statement *s)
{
    int64_t values[4];
    for (size_t i = 0; i < COUNT(values); i++)
        values[i] = chance(G, 50) ? (int64_t)i : roll(G, (int)s->size + !s->size);
    return integers(s, values,
                    chance(G, 30)   ? SHAPE_SCALAR
                    : chance(G, 80) ? SHAPE(G, roll(G, 4))
                                    : SHAPE(G, 2, roll(G, 3)));
}

static const char *larger(Statement *s)
{
    DimList dims = {0};
    if (chance(G, 40)) dims_push(&dims, roll(G, 3));
    for (int i = 0; i < s->x.shape.rank; i++)
        dims_push(&dims, s->x.shape.dims[i] == 1 ? 1 + roll(G, 3) : s->x.shape.dims[i]);
    return vector(s, &dims);
}

static const char *shape(Statement *s)
{
    return add_node(s, "n", TEXT(G, "Shape(%s)", s->x.name));
}

static const char *size(Statement *s)
{
    if (!s->x.shape.rank || chance(G, 50))
        return chance(G, 50) ? integer(s, s->size) : integers(s, &s->size, SHAPE(G, 1));
    const char *sizes = shape(s);
    return add_node(s, "n", TEXT(G, "Gather(%s, %s)", sizes, integer(s, s->axis)));
}

static const char *small(Statement *s)
{
    return integer(s, roll(G, 3));
}

static const char *one(Statement *s)
{
    return integer(s, 1);
}

static Dim channel_count(const Statement *s)
{
    return shape_dim(s->x.shape, s->script->is_channels_first && s->x.shape.rank > 2 ? 1 : -1);
}

static const char *matrix(Statement *s)
{
    return s->x.shape.rank > 1 ? tensor(s, s->x.type, SHAPE(G, shape_dim(s->x.shape, -1), 1 + roll(G, 5)), 85)
                               : NULL;
}

static const char *square(Statement *s)
{
    return s->x.shape.rank == 2 ? tensor(s, s->x.type, SHAPE(G, s->x.shape.dims[1], s->x.shape.dims[1]), 85)
                                : NULL;
}

/* It may have groups, or be larger than the image. */
static const char *filter(Statement *s)
{
    DimList dims = {0};
    if (s->x.shape.rank != 4 && s->x.shape.rank != 5) return NULL;
    Dim channels = channel_count(s), groups = channels % 2 == 0 && chance(G, 20) ? 2
                                              : channels && chance(G, 10)        ? channels
                                                                                 : 1;
    for (int i = 2; i < s->x.shape.rank; i++) dims_push(&dims, 1 + roll(G, 3));
    dims_append(&dims, SHAPE(G, channels / groups, groups * (1 + roll(G, 3))));
    return tensor(s, s->x.type, dims_shape(G->arena, &dims), 90);
}

static const char *channels(Statement *s)
{
    return s->x.shape.rank > 1 ? tensor(s, s->x.type, SHAPE(G, channel_count(s)), 90) : NULL;
}

static const char *per_channel(Statement *s)
{
    bool is_first = s->script->is_channels_first && s->x.shape.rank == 4;
    return is_first ? tensor(s, s->x.type, SHAPE(G, channel_count(s), 1, 1), 90) : channels(s);
}

static const char *statistic(Statement *s)
{
    return s->x.shape.rank == 4 ? add_constant(s, DT_F32, SHAPE(G, channel_count(s)), NULL) : NULL;
}

static const char *variance(Statement *s)
{
    return add_constant(s, DT_F32, SHAPE(G, channel_count(s)),
                        channel_count(s) ? one_of(G, "0.5 1 2 0 1e-4") : "");
}

static const char *blocks(Statement *s)
{
    return integers(s, (int64_t[]){1 + roll(G, 2), 1 + roll(G, 2)}, SHAPE(G, 2));
}

static const char *margins(Statement *s)
{
    return integers(s, (int64_t[]){0, roll(G, 2), roll(G, 2), 0}, SHAPE(G, 2, 2));
}

const char *make_operand(Statement *statement, Str word)
{
    static const struct {
        const char *word;
        const char *(*make)(Statement *statement);
    } makers[] = {{"x", main_operand},
                  {"like", like},
                  {"broadcast", broadcast},
                  {"scalar", scalar},
                  {"mask", mask},
                  {"branch", branch},
                  {"shorter", shorter},
                  {"axis", axis},
                  {"new-axis", new_axis},
                  {"axes", axes},
                  {"reshaped", reshaped},
                  {"order", order},
                  {"multiples", multiples},
                  {"paddings", paddings},
                  {"begin", begin},
                  {"lengths", lengths},
                  {"end", end},
                  {"strides", strides},
                  {"two-sizes", two_sizes},
                  {"indices", indices},
                  {"larger", larger},
                  {"shape", shape},
                  {"size", size},
                  {"small", small},
                  {"one", one},
                  {"matrix", matrix},
                  {"square", square},
                  {"filter", filter},
                  {"channels", channels},
                  {"per-channel", per_channel},
                  {"statistic", statistic},
                  {"variance", variance},
                  {"blocks", blocks},
                  {"margins", margins}};
    for (size_t i = 0; i < COUNT(makers); i++)
        if (str_is(word, makers[i].word)) return makers[i].make(statement);
    abort();
}
