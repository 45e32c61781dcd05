/* Small edits of a pattern's listing, which bring it to the edge of its rule's conditions or just over. */
#include <ctype.h>
#include <stdlib.h>

#include "formats/listing.h"
#include "patterns.h"

enum { MAX_ELEMENTS = 1 << 14, MAX_TRIES = 12 };

/* A line that is no node has only `rest`. */
typedef struct Line {
    Str name, op, rest;
    StrList inputs;
    int scope; /* 0 at the top level */
} Line;

typedef struct Mutant {
    Generator *g;
    Program program;
    VEC(Line) lines;
} Mutant;

static Str format_list(Generator *g, StrList items)
{
    return str_list_join(g->arena, items, STR(", "));
}

static StrList parse_list(Generator *g, Str text)
{
    StrList items = {0};
    while (text.size) {
        Str item = str_split(&text, ',');
        VEC_PUSH(g->arena, &items, str_drop(item, str_starts_with(item, STR(" "))));
    }
    return items;
}

static void read_lines(Mutant *m)
{
    Buffer listing = {.arena = m->g->arena};
    Output *out = output_to_buffer(&listing);
    Error ignored;
    listing_print(out, m->program.graph_def, LISTING_EXACT);
    (void)output_commit(out, &ignored);
    int functions = 0;
    for (Str text = buffer_str(&listing); text.size;) {
        Str whole = str_split(&text, '\n'), rest = whole;
        functions += str_starts_with(whole, STR("function "));
        Line line = {.scope = str_starts_with(whole, STR("  ")) ? functions : 0};
        rest = str_drop(rest, line.scope ? 2 : 0);
        line.name = str_split(&rest, ' ');
        bool is_node = str_starts_with(rest, STR("= "));
        rest = str_drop(rest, is_node ? 2 : 0);
        line.op = str_split(&rest, '(');
        line.inputs = parse_list(m->g, str_split(&rest, ')'));
        line.rest = rest;
        VEC_PUSH(m->g->arena, &m->lines, is_node ? line : (Line){.rest = whole});
    }
}

static Str write_lines(const Mutant *m)
{
    Buffer text = {.arena = m->g->arena};
    for (const Line *line = m->lines.items; line < m->lines.items + m->lines.count; line++) {
        if (line->name.size) buffer_printf(&text, "%.*s = %.*s(", STR_ARG(line->name), STR_ARG(line->op));
        buffer_add(&text, format_list(m->g, line->inputs));
        if (line->name.size) buffer_add_char(&text, ')');
        buffer_add(&text, line->rest);
        buffer_add_char(&text, '\n');
    }
    return buffer_str(&text);
}

/* A node of one of these ops; with NULL, one that has inputs. */
static Line *pick_line(Mutant *m, const char *op)
{
    Line *chosen = NULL;
    int seen = 0;
    for (Line *line = m->lines.items; line < m->lines.items + m->lines.count; line++)
        if ((op ? str_is(line->op, op) : line->inputs.count > 0) && roll(m->g, ++seen) == 0) chosen = line;
    return chosen;
}

static Line *pick_earlier(Mutant *m, const Line *later)
{
    Line *chosen = NULL;
    int seen = 0;
    for (Line *line = m->lines.items; line < later; line++)
        if (line->name.size && line->scope == later->scope && roll(m->g, ++seen) == 0) chosen = line;
    return chosen;
}

/* Replaces `old` where it is a whole word, or is followed by a bracket. */
static bool replace_word(Mutant *m, Line *line, const char *old, const char *new)
{
    Buffer text = {.arena = m->g->arena};
    size_t size = strlen(old);
    bool has_changed = false;
    for (Str rest = line->rest; rest.size;) {
        bool is_here = str_starts_with(rest, str_of(old)) &&
                       (!text.size || !isalnum(text.data[text.size - 1])) &&
                       (rest.size == size || !isalnum(rest.data[size]) || !isalnum(old[size - 1]));
        buffer_add(&text, is_here ? str_of(new) : (Str){rest.data, 1});
        rest = str_drop(rest, is_here ? size : 1);
        has_changed |= is_here;
    }
    line->rest = buffer_str(&text);
    return has_changed;
}

static bool replace_everywhere(Mutant *m, const char *old, const char *new)
{
    bool has_changed = false;
    for (size_t i = 0; i < m->lines.count; i++) has_changed |= replace_word(m, &m->lines.items[i], old, new);
    return has_changed;
}

/* A constant or a placeholder. */
typedef struct Leaf {
    Line *line;
    DType type;
    bool has_rank;
    StrList dims, elements;
} Leaf;

static Str after(Str text, const char *mark)
{
    const char *at = text.size ? memmem(text.data, text.size, mark, strlen(mark)) : NULL;
    return at ? str_drop(text, (size_t)(at - text.data) + strlen(mark)) : (Str){0};
}

static bool read_leaf(Mutant *m, Line *line, Leaf *leaf)
{
    if (!line || (!str_is(line->op, "Const") && !str_is(line->op, "Placeholder"))) return false;
    bool is_constant = str_is(line->op, "Const");
    Str value = after(line->rest, is_constant ? " value=" : " dtype=");
    *leaf = (Leaf){line, dtype_from_name(str_split(&value, is_constant ? '[' : ' '))};
    if (!is_constant) value = after(line->rest, " shape=[");
    leaf->has_rank = value.size;
    leaf->dims = parse_list(m->g, str_split(&value, ']'));
    Str elements = after(value, "{");
    if (is_constant) leaf->elements = parse_list(m->g, str_split(&elements, '}'));
    return dtype_is_float(leaf->type) || dtype_is_integer(leaf->type) || leaf->type == DT_BOOL;
}

static int64_t leaf_count(const Leaf *leaf)
{
    int64_t count = 1;
    for (size_t i = 0; i < leaf->dims.count && count <= MAX_ELEMENTS; i++)
        count *= strtol(leaf->dims.items[i].data, NULL, 10);
    return count;
}

/* Elements that do not fit any longer are dropped. */
static bool write_leaf(Mutant *m, Leaf *leaf)
{
    Generator *g = m->g;
    Str dims = format_list(g, leaf->dims);
    const char *shape = leaf->has_rank ? TEXT(g, "[%.*s]", STR_ARG(dims)) : "?";
    leaf->elements.count = (size_t)min_i64((int64_t)leaf->elements.count, leaf_count(leaf));
    Str elements = format_list(g, leaf->elements);
    leaf->line->rest = str_is(leaf->line->op, "Const")
                           ? str_format(g->arena, " value=%s%s{%.*s}", dtype_name(leaf->type), shape,
                                        (int)elements.size, elements.size ? elements.data : "")
                           : str_format(g->arena, " dtype=%s shape=%s", dtype_name(leaf->type), shape);
    return leaf_count(leaf) <= MAX_ELEMENTS;
}

static bool pick_leaf(Mutant *m, const char *op, Leaf *leaf)
{
    return read_leaf(m, pick_line(m, op), leaf);
}

static bool retype(Mutant *m)
{
    if (chance(m->g, 25)) return replace_everywhere(m, "i32", one_of(m->g, "i64 i64 i16 i8 u8 u32"));
    return replace_everywhere(m, "f32", one_of(m->g, "f16 f16 f16 bf16 f64 f64 i32 i64 i8 u8 u16"));
}

/* Every size that is the same as the chosen one changes with it, perhaps in the integer constants too. */
static bool resize(Mutant *m)
{
    Leaf leaf;
    if (!pick_leaf(m, "Placeholder", &leaf) || !leaf.dims.count) return false;
    Str old = leaf.dims.items[roll(m->g, (int)leaf.dims.count)],
        new = str_of(one_of(m->g, "0 0 1 1 1 2 3 5 8 19"));
    bool in_integers = chance(m->g, 50);
    for (size_t i = 0; i < m->lines.count; i++) {
        if (!read_leaf(m, &m->lines.items[i], &leaf)) continue;
        bool is_index = str_is(leaf.line->op, "Const") && dtype_is_integer(leaf.type);
        StrList sizes = is_index ? leaf.elements : leaf.dims;
        for (size_t k = 0; k < sizes.count && (in_integers || !is_index); k++)
            if (str_equal(sizes.items[k], old)) sizes.items[k] = new;
        if (!write_leaf(m, &leaf)) return false;
    }
    return true;
}

static bool forget_size(Mutant *m)
{
    Leaf leaf;
    if (!pick_leaf(m, "Placeholder", &leaf) || !leaf.has_rank) return false;
    leaf.has_rank = leaf.dims.count && chance(m->g, 85);
    for (int left = leaf.has_rank ? 1 + roll(m->g, 2) : 0; left > 0; left--)
        leaf.dims.items[roll(m->g, (int)leaf.dims.count)] = STR("?");
    return write_leaf(m, &leaf);
}

/* Adds leading axes, up to rank 6, or makes one axis broadcast. */
static bool reshape_leaf(Mutant *m)
{
    Leaf leaf;
    StrList dims = {0};
    if (!pick_leaf(m, chance(m->g, 60) ? "Placeholder" : "Const", &leaf)) return false;
    if (leaf.dims.count && chance(m->g, 30)) {
        leaf.dims.items[roll(m->g, (int)leaf.dims.count)] = STR("1");
        return write_leaf(m, &leaf);
    }
    for (int added = 1 + roll(m->g, 5); added > 0 && dims.count + leaf.dims.count < 6; added--)
        VEC_PUSH(m->g->arena, &dims, str_of(one_of(m->g, "1 1 2 3")));
    for (size_t i = 0; i < leaf.dims.count; i++) VEC_PUSH(m->g->arena, &dims, leaf.dims.items[i]);
    leaf.dims = dims;
    leaf.has_rank = true;
    return write_leaf(m, &leaf);
}

static bool change_constant(Mutant *m)
{
    Leaf leaf;
    if (!pick_leaf(m, "Const", &leaf) || leaf_count(&leaf) > MAX_ELEMENTS) return false;
    if (dtype_is_integer(leaf.type) && leaf.elements.count && chance(m->g, 80)) {
        Str *element = &leaf.elements.items[roll(m->g, (int)leaf.elements.count)];
        long long number = strtol(element->data, NULL, 10) % INT32_MAX +
                           strtol(one_of(m->g, "1 1 -1 -1 2 -2 -3 -4"), NULL, 10);
        *element = str_format(m->g->arena, "%lld", number);
    } else {
        leaf.elements = parse_list(m->g, str_of(random_elements(m->g, leaf.type, leaf_count(&leaf))));
    }
    return write_leaf(m, &leaf);
}

static bool unfix_constant(Mutant *m)
{
    Leaf leaf;
    if (!pick_leaf(m, "Const", &leaf) || leaf.line->scope || leaf.line->inputs.count) return false;
    leaf.line->op = STR("Placeholder");
    if (m->program.inputs.count) VEC_PUSH(m->g->arena, &m->program.inputs, leaf.line->name);
    return write_leaf(m, &leaf);
}

static bool change_op(Mutant *m)
{
    static const char *const relatives[] = {
        " Add AddV2 Sub Mul RealDiv Maximum Minimum SquaredDifference FloorDiv BiasAdd ",
        " Identity Neg Abs Square Relu Relu6 Tanh Sigmoid Floor Softmax StopGradient Sign ZerosLike ",
        " Less LessEqual Greater GreaterEqual Equal NotEqual ",
        " Sum Mean Max Min Prod ",
        " LogicalAnd LogicalOr ",
        " Select SelectV2 ",
        " MatMul BatchMatMul BatchMatMulV2 BatchMatMulV3 ",
        " Conv2D DepthwiseConv2dNative ",
        " MaxPool AvgPool ",
        " Shape Size "};
    Line *line = pick_line(m, NULL);
    for (size_t i = 0; line && i < COUNT(relatives); i++) {
        if (!strstr(relatives[i], TEXT(m->g, " %.*s ", STR_ARG(line->op)))) continue;
        line->op = str_of(one_of(m->g, relatives[i] + 1));
        return true;
    }
    return false;
}

static bool change_attr(Mutant *m)
{
    static const char *const changes[][2] = {{"SAME", "VALID"},
                                             {"VALID", "SAME"},
                                             {"true", "false"},
                                             {"false", "true"},
                                             {"strides=[1,1,1,1]", "strides=[1,2,2,1]"},
                                             {"strides=[1,1,1,1]", "dilations=[1,2,2,1] strides=[1,1,1,1]"},
                                             {"axis=0", "axis=1"},
                                             {"axis=1", "axis=-1"},
                                             {"padding=", "data_format=\"NCHW\" padding="}};
    static const char *const additions[][2] = {
        {" Sum Mean Max Min Prod All Any ", "keep_dims=true"},
        {" MatMul ", "transpose_a=true"},
        {" MatMul ", "transpose_b=true"},
        {" BatchMatMulV2 ", "adj_y=true"},
        {" Pack Unpack ", "axis=-1"},
        {" BiasAdd FusedBatchNorm FusedBatchNormV3 ", "data_format=\"NCHW\""},
        {" StridedSlice ", "begin_mask=1"}};
    Line *line = pick_line(m, NULL);
    for (int tries = 0; line && tries < 2 * (int)COUNT(changes); tries++) {
        const char *const *change = changes[roll(m->g, COUNT(changes))],
                          *const *addition = additions[roll(m->g, COUNT(additions))];
        if (replace_word(m, line, change[0], change[1])) return true;
        if (!strstr(addition[0], TEXT(m->g, " %.*s ", STR_ARG(line->op)))) continue;
        line->rest = str_format(m->g->arena, " %s%.*s", addition[1], STR_ARG(line->rest));
        return true;
    }
    return false;
}

/* What closes a loop, or joins branches, stays as it is. */
static Line *pick_computation(Mutant *m)
{
    Line *line = pick_line(m, NULL);
    bool is_flow = line && strstr(" Merge RefMerge NextIteration Enter Exit Switch LoopCond ",
                                  TEXT(m->g, " %.*s ", STR_ARG(line->op)));
    return is_flow ? NULL : line;
}

static bool rewire(Mutant *m)
{
    Line *line = pick_computation(m), *other = line ? pick_earlier(m, line) : NULL;
    if (!other) return false;
    Str *input = &line->inputs.items[roll(m->g, (int)line->inputs.count)], first = line->inputs.items[0];
    if (chance(m->g, 30)) {
        VEC_PUSH(m->g->arena, &line->inputs, str_format(m->g->arena, "^%.*s", STR_ARG(other->name)));
    } else if (chance(m->g, 50)) {
        line->inputs.items[0] = *input;
        *input = first;
    } else {
        *input = chance(m->g, 40) ? first : other->name;
    }
    return true;
}

static void add_placeholders(Mutant *m)
{
    for (size_t i = 0, listed = m->program.inputs.count; !listed && i < m->lines.count; i++)
        if (str_starts_with(m->lines.items[i].op, STR("Placeholder")))
            VEC_PUSH(m->g->arena, &m->program.inputs, m->lines.items[i].name);
}

static bool name_inner_tensor(Mutant *m)
{
    Line *line = pick_computation(m);
    if (!line || line->scope || !m->program.outputs.count || str_list_has(m->program.outputs, line->name) ||
        str_list_has(m->program.inputs, line->name))
        return false;
    bool is_fed = chance(m->g, 35) && !pick_line(m, "Merge"); /* which could get two live inputs */
    if (is_fed) add_placeholders(m);
    VEC_PUSH(m->g->arena, is_fed ? &m->program.inputs : &m->program.outputs, line->name);
    return true;
}

static void add_line(Mutant *m, const char *text)
{
    VEC_PUSH(m->g->arena, &m->lines, (Line){.rest = str_of(text)});
}

/* An operand comes through a branch, or through what only graphopt sees through. */
static bool detour(Mutant *m)
{
    Generator *g = m->g;
    Line *line = pick_computation(m);
    if (!line || line->scope || line->inputs.items[0].data[0] == '^') return false;
    Str *input = &line->inputs.items[roll(g, (int)line->inputs.count)], source = *input;
    const char *name = fresh_name(g, "detour");
    *input = str_of(name);
    if (chance(g, 40)) {
        add_placeholders(m);
        add_line(m, TEXT(g, "%s = PlaceholderWithDefault(%.*s) shape=?", name, STR_ARG(source)));
        return m->program.inputs.count;
    }
    bool is_decided = chance(g, 40);
    if (!is_decided && m->program.inputs.count)
        VEC_PUSH(g->arena, &m->program.inputs, str_format(g->arena, "%s/p", name));
    add_line(m, TEXT(g, "%s/p = %s", name,
                     is_decided ? "Const() value=bool[]{true}" : "Placeholder() dtype=bool shape=[]"));
    add_line(m, TEXT(g, "%s/s = Switch(%.*s, %s/p)\n%s = Identity(%s/s:1)", name, STR_ARG(source), name, name,
                     name));
    return true;
}

static StrList copied(Arena *arena, StrList list)
{
    return (StrList){arena_copy(arena, list.items, list.count, sizeof(Str)), list.count, list.count};
}

/* Keeps a mutation only if the result still runs. */
static void mutate_once(Generator *g, uint64_t seed, Program *program)
{
    static bool (*const mutations[])(Mutant *) = {retype,
                                                  retype,
                                                  resize,
                                                  resize,
                                                  forget_size,
                                                  forget_size,
                                                  reshape_leaf,
                                                  reshape_leaf,
                                                  change_constant,
                                                  change_constant,
                                                  change_constant,
                                                  unfix_constant,
                                                  change_op,
                                                  change_op,
                                                  change_attr,
                                                  change_attr,
                                                  rewire,
                                                  rewire,
                                                  name_inner_tensor,
                                                  detour,
                                                  detour};
    Error ignored;
    for (int tries = 0; tries < MAX_TRIES; tries++) {
        Mutant m = {g, *program};
        m.program.inputs = copied(g->arena, program->inputs);
        m.program.outputs = copied(g->arena, program->outputs);
        m.program.runs = (RunList){0};
        read_lines(&m);
        if (!mutations[roll(g, COUNT(mutations))](&m) ||
            listing_parse(g->arena, write_lines(&m), &m.program.graph_def, &ignored) != ST_OK ||
            !is_well_formed(m.program.graph_def, g->arena) ||
            program_add_runs(&m.program, seed, &(Map){0}, g->arena, &ignored) != ST_OK ||
            !m.program.runs.count)
            continue;
        *program = m.program;
        return;
    }
}

Status generate_mutant(Genre genre, uint64_t seed, Program *program, Arena *arena, Error *err)
{
    Generator g = {.arena = arena, .random = philox_from_seeds(seed, genre)};
    TRY(pattern_pick(&g, seed, program, err));
    for (int left = genre == GENRE_PATTERN ? 0 : 1 + roll(&g, 3); left > 0; left--)
        mutate_once(&g, seed, program);
    return program->runs.count ? ST_OK : program_add_runs(program, seed, &(Map){0}, arena, err);
}
