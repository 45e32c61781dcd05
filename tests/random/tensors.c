#include "tensors.h"

#include "eval/feeds.h"
#include "formats/listing.h"

enum { MAX_ELEMENTS = 2048, LARGEST_RANK = 6, MAX_TRIES = 12 };

Item add_script_input(Script *script, DType type, Shape shape)
{
    Generator *g = script->g;
    Item input = {fresh_name(g, "x"), type, shape};
    Shape declared = shape;
    for (int axis = 0; axis < shape.rank; axis++)
        if (chance(g, axis ? script->hidden_percent : 2 * script->hidden_percent))
            declared = shape_with_dim(g->arena, declared, axis, DIM_UNKNOWN);
    if (chance(g, script->hidden_percent / 3)) declared = SHAPE_UNKNOWN;
    buffer_printf(&script->text, "%s = Placeholder() dtype=%s shape=%s\n", input.name, dtype_name(type),
                  shape_text(g->arena, declared));
    NamedValue feed = {str_of(input.name)};
    Error unused; /* these types all have values */
    (void)draw_tensor(feed.name, type, shape, &(Usage){.is_positive = true}, (Draw){0}, &feed.value, g->arena,
                      &unused);
    VEC_PUSH(g->arena, &script->feeds, feed);
    return input;
}

/* A long last axis has both a vector part and a tail in TensorFlow's kernels. */
static Shape random_shape(Generator *g, unsigned themes)
{
    DimList dims = {0};
    int rank = themes & THEME_LAYERS ? (int[]){2, 3, 4, 4, 4, 4, 5}[roll(g, 7)] : roll(g, LARGEST_RANK + 1);
    for (int i = 0; i < rank; i++)
        dims_push(&dims, themes & THEME_LAYERS && i > 0 ? 2 + roll(g, rank == 5 ? 4 : 5)
                                                        : 1 + roll(g, rank > 4 ? 2 : 4));
    if (rank && rank < 4 && chance(g, 25)) dims.dims[rank - 1] = 19;
    if (rank && chance(g, 10)) dims.dims[roll(g, rank)] = 0;
    return dims_shape(g->arena, &dims);
}

static bool suits(const Form *form, DType type)
{
    switch (form->kind) {
    case 'N': return dtype_is_integer(type) || dtype_rounds(type);
    case 'F': return dtype_is_float(type);
    case 'I': return dtype_is_integer(type);
    case 'B': return type == DT_BOOL;
    default: return true;
    }
}

static Dim some_divisor(Generator *g, Dim size)
{
    Dim divisor = 1 + roll(g, 3);
    return size % divisor == 0 ? divisor : 1;
}

/* Chooses among alternatives, which may hold variables but no other alternatives. */
static void add_attrs(Statement *s, Buffer *text, Str attrs)
{
    Generator *g = s->script->g;
    Buffer chosen = {.arena = g->arena};
    while (attrs.size) {
        buffer_add(&chosen, str_split(&attrs, '('));
        Str alternatives = str_split(&attrs, ')'), choice = STR("");
        for (int seen = 1; alternatives.size; seen++) {
            Str alternative = str_split(&alternatives, '|');
            if (roll(g, seen) == 0) choice = alternative;
        }
        buffer_add(&chosen, choice);
    }
    const char *const variables[][2] = {
        {"axis", TEXT(g, "%d", s->axis)},
        {"size", TEXT(g, "%d", (int)s->size)},
        {"part", TEXT(g, "%d", (int)some_divisor(g, s->size))},
        {"format", s->script->is_channels_first ? "data_format=\"NCHW\"" : ""}};
    for (Str rest = buffer_str(&chosen); rest.size;) {
        buffer_add(text, str_split(&rest, '$'));
        for (size_t i = 0; i < COUNT(variables); i++) {
            if (!str_starts_with(rest, str_of(variables[i][0]))) continue;
            buffer_add(text, str_of(variables[i][1]));
            rest = str_drop(rest, strlen(variables[i][0]));
            break;
        }
    }
}

static bool write_statement(Script *script, const Form *form, Item x, const char *name)
{
    Generator *g = script->g;
    Statement s = {script, x, x.shape.rank ? roll(g, x.shape.rank) : 0};
    s.size = x.shape.rank ? x.shape.dims[s.axis] : 1;
    StrList operands = {0};
    for (Str words = str_of(form->operands); words.size;) {
        const char *operand = make_operand(&s, str_split(&words, ' '));
        if (!operand) return false;
        VEC_PUSH(g->arena, &operands, str_of(operand));
    }
    buffer_printf(&script->text, "%s = %s(%.*s) ", name, one_of(g, form->ops),
                  STR_ARG(str_list_join(g->arena, operands, STR(", "))));
    add_attrs(&s, &script->text, str_of(form->attrs ? form->attrs : ""));
    buffer_add_char(&script->text, '\n');
    return true;
}

/* Adds some outputs of the node to the items, if it runs and they are small. */
static bool run_statement(Script *script, Model *model, const char *name)
{
    Generator *g = script->g;
    Arena *arena = &model->arena;
    Node *node = graph_find(model->graph, str_of(name));
    Scenario scenario;
    Outcome outcome;
    Error ignored;
    Program program = {.runs = {&script->feeds, 1}};
    if (node->output_count < 1 ||
        program_scenario(&program, 0, model->graph, &scenario, arena, &ignored) != ST_OK)
        return false;
    for (int32_t i = 0; i < (node_family(node) == FAMILY_BATCH_NORM ? 1 : min_i64(node->output_count, 3));
         i++)
        VEC_PUSH(arena, &scenario.outputs, port_of(node, i));
    if (scenario_play(&scenario, &(Subject){model->graph}, (Hooks){0}, &outcome, arena, &ignored) != ST_OK)
        return false;
    for (size_t i = 0; i < scenario.outputs.count; i++) {
        const Tensor *value = outcome.values[i];
        if (!value || value->count > MAX_ELEMENTS || value->shape.rank > LARGEST_RANK) return i > 0;
        VEC_PUSH(g->arena, &script->items,
                 (Item){i ? TEXT(g, "%s:%zu", name, i) : name, value->dtype,
                        shape_make(g->arena, value->shape.rank, value->shape.dims)});
    }
    return true;
}

static bool try_statement(Script *script, unsigned themes)
{
    Generator *g = script->g;
    Item x =
        chance(g, 70) ? VEC_LAST(&script->items) : script->items.items[roll(g, (int)script->items.count)];
    const Form *form = NULL;
    while (!form || !(form->theme & (chance(g, 95) ? themes : THEME_MOVES)) || !suits(form, x.type))
        form = &forms[roll(g, (int)form_count)];
    size_t text_size = script->text.size, feed_count = script->feeds.count;
    const char *name = fresh_name(g, "n");
    Arena scratch = {0};
    Model *model = NULL;
    Str graph_def;
    Error ignored;
    bool runs = write_statement(script, form, x, name) &&
                listing_parse(&scratch, buffer_str(&script->text), &graph_def, &ignored) == ST_OK &&
                model_from_bytes(graph_def, &model, &ignored) == ST_OK && run_statement(script, model, name);
    if (model) model_free(model);
    arena_free(&scratch);
    if (!runs) script->text.size = text_size;
    if (!runs) script->feeds.count = feed_count;
    return runs;
}

static void choose_roles(const Script *script, Program *program, Map *shapes)
{
    Generator *g = script->g;
    for (size_t i = 0; i < script->feeds.count; i++) {
        VEC_PUSH(g->arena, &program->inputs, script->feeds.items[i].name);
        *map_slot(shapes, script->feeds.items[i].name) = (void *)&script->feeds.items[i].value->shape;
    }
    for (size_t i = 0; i < script->items.count; i++) {
        const Item *item = &script->items.items[i];
        bool is_used =
            memmem(script->text.data, script->text.size, TEXT(g, "(%s", item->name), strlen(item->name) + 1);
        if (i + 1 == script->items.count || (i > 0 && chance(g, is_used ? 6 : 70))) {
            VEC_PUSH(g->arena, &program->outputs, str_of(item->name));
        } else if (i > 0 && !strchr(item->name, ':') && chance(g, 4)) {
            VEC_PUSH(g->arena, &program->inputs, str_of(item->name));
            *map_slot(shapes, str_of(item->name)) = (void *)&item->shape;
        }
    }
}

Status generate_tensors(uint64_t seed, Program *program, Arena *arena, Error *err)
{
    Generator g = {.arena = arena, .random = philox_from_seeds(seed, GENRE_TENSOR)};
    Script script = {&g, {.arena = arena}, .is_channels_first = chance(&g, 12)};
    script.hidden_percent = (int[]){0, 0, 15, 40}[roll(&g, 4)];
    script.veil_percent = (int[]){0, 0, 5, 30}[roll(&g, 4)];
    unsigned themes = 1U << roll(&g, 4);
    themes |= chance(&g, 20) ? THEME_LAYERS : chance(&g, 40) ? 1U << roll(&g, 4) : 0;
    const char *types =
        themes & THEME_LAYERS
            ? "f32 f32 f32 f32 f32 f16 f16 bf16 f64"
            : "f32 f32 f32 f32 f16 bf16 f64 i32 i32 i64 i8 i16 u8 u16 u32 u64 bool c64 string";
    DType type = dtype_from_name(str_of(one_of(&g, types)));
    buffer_printf(&script.text, "versions { producer: 1000 }\n");
    Item first = add_script_input(&script, type, random_shape(&g, themes));
    VEC_PUSH(arena, &script.items, first);
    for (int left = 2 + roll(&g, 9); left > 0; left--)
        for (int tries = 0; tries < MAX_TRIES && !try_statement(&script, themes); tries++) continue;
    Map shapes = {.arena = arena};
    choose_roles(&script, program, &shapes);
    Status status = listing_parse(arena, buffer_str(&script.text), &program->graph_def, err);
    if (status == ST_OK) status = program_add_runs(program, seed, &shapes, arena, err);
    return status == ST_OK ? ST_OK : error_wrap(err, ST_BUG, "the generator's own text");
}
