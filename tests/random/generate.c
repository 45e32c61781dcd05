/* A whole flow program: inputs, statements, outputs and the feeds of a few runs. */
#include "builder.h"
#include "formats/listing.h"
#include "formats/tensor_literal.h"
#include "proto/wire.h"

enum { DEEPEST_NESTING = 3, RUN_COUNT = 5 };

void add_statements(Block *b, int count)
{
    Generator *g = b->g;
    for (int i = 0; i < count && g->nodes_left > 0; i++) {
        int kind = roll(g, 100) + (b->depth < DEEPEST_NESTING ? 0 : 30);
        if (kind < 14)
            add_conditional(b);
        else if (kind < 26)
            add_loop(b);
        else if (kind < 30 && chance(g, g->functional_percent))
            add_call(b);
        else if (kind < 48)
            add_state(b);
        else if (kind < 54)
            add_layers(b);
        else if (kind < 70)
            add_rearrangement(b);
        else
            add_arithmetic(b);
    }
}

/* The declared shape may say less than is true. */
static Term *add_input(Block *root, DType type, Shape shape, bool is_signal)
{
    Generator *g = root->g;
    Shape declared = chance(g, 80)   ? shape
                     : chance(g, 60) ? shape_make(g->arena, shape.rank, NULL)
                                     : SHAPE_UNKNOWN;
    const char *attrs = TEXT(g, "dtype=%s shape=%s", dtype_name(type), shape_text(g->arena, declared));
    const Term like = {.type = type, .shape = shape, .is_signal = is_signal};
    bool has_default = shape_is_known(shape) && chance(g, 15);
    Term *input = has_default
                      ? EMIT(root, "PlaceholderWithDefault",
                             TERMS(constant(root, type, shape, type == DT_I32 ? "1" : NULL)), attrs, &like,
                             .placement = PLACE_RAW)
                      : EMIT(root, "Placeholder", .attrs = attrs, .like = &like, .placement = PLACE_RAW);
    if (!has_default || chance(g, 60))
        VEC_PUSH(g->arena, has_default ? &g->optional_feeds : &g->required_feeds, input);
    VEC_PUSH(g->arena, &root->terms, input);
    VEC_PUSH(g->arena, &root->nodes, input->node);
    return input;
}

static void add_inputs(Block *root)
{
    Generator *g = root->g;
    for (int i = 0; i < 2; i++) {
        Term *count = add_input(root, DT_I32, SHAPE_SCALAR, false);
        VEC_PUSH(g->arena, &g->counts, count);
        add_input(root, DT_BOOL, SHAPE_SCALAR, false);
    }
    if (chance(g, 50))
        add_input(root, DT_F32, chance(g, 50) ? SHAPE(g, DIM_BATCH, 2) : SHAPE(g, DIM_BATCH, 3, 2, 2), true);
    const Shape shapes[] = {SHAPE_SCALAR,           SHAPE(g, 3),
                            SHAPE(g, DIM_BATCH),    SHAPE(g, DIM_BATCH_OR_ONE),
                            SHAPE(g, 2, 3),         SHAPE(g, DIM_BATCH, 2),
                            SHAPE(g, DIM_BATCH, 1), SHAPE(g, 2, 1, 2)};
    for (int count = 2 + roll(g, 3); count > 0; count--) {
        DType type = chance(g, 70) ? DT_F32 : DT_I32;
        add_input(root, type, shapes[1 + roll(g, COUNT(shapes) - 1)], false);
    }
    add_input(root, DT_F32, shapes[0], false);
}

static void add_name(Generator *g, StrList *names, const char *name)
{
    for (size_t i = 0; i < names->count; i++)
        if (str_is(names->items[i], name)) return;
    VEC_PUSH(g->arena, names, str_of(name));
}

static void choose_outputs(Block *root, size_t input_count, Program *program)
{
    Generator *g = root->g;
    int percent = chance(g, 50) ? 25 : 70;
    for (size_t i = input_count; i < root->terms.count; i++)
        if (chance(g, percent)) add_name(g, &program->outputs, term_text(root->terms.items[i]));
    add_name(g, &program->outputs, term_text(root->terms.items[root->terms.count - 1]));
    for (size_t i = 0; i < g->branch_terms.count; i++)
        if (chance(g, 4)) add_name(g, &program->outputs, term_text(g->branch_terms.items[i]));
    if (root->last_effect && chance(g, 80)) add_name(g, &program->outputs, TEXT(g, "^%s", root->last_effect));
}

static const char *feed_text(Generator *g, const Term *input, Shape shape)
{
    for (size_t i = 0; i < g->counts.count; i++)
        if (g->counts.items[i] == input) return tensor_text(g, DT_I32, shape, one_of(g, "0 0 1 2 3"));
    if (!input->is_signal) return tensor_text(g, input->type, shape, NULL);
    const char *elements = "";
    for (int64_t i = 0; i < shape_count(shape); i++)
        elements = TEXT(g, "%s%s%.2f", elements, i ? ", " : "", roll(g, 200) / 100.0 - 1);
    return tensor_text(g, input->type, shape, elements);
}

static Status add_feed(Generator *g, const Term *input, Dim batch, Dim batch_or_one, NamedValues *run,
                       Error *err)
{
    DimList dims = {0};
    for (int i = 0; i < input->shape.rank; i++) {
        Dim dim = input->shape.dims[i];
        dims_push(&dims, dim == DIM_BATCH ? batch : dim == DIM_BATCH_OR_ONE ? batch_or_one : dim);
    }
    NamedValue feed = {str_of(term_text(input)), NULL};
    TRY(tensor_literal_parse(g->arena, str_of(feed_text(g, input, dims_shape(g->arena, &dims))), input->type,
                             &feed.value, err));
    VEC_PUSH(g->arena, run, feed);
    return ST_OK;
}

static Status add_run(Generator *g, Program *program, Error *err)
{
    NamedValues run = {0};
    Dim batch = chance(g, 5) ? 0 : 1 + roll(g, 3);
    Dim batch_or_one = chance(g, 50) ? batch : 1;
    for (size_t i = 0; i < g->required_feeds.count; i++)
        TRY(add_feed(g, g->required_feeds.items[i], batch, batch_or_one, &run, err));
    for (size_t i = 0; i < g->optional_feeds.count; i++)
        if (chance(g, 50)) TRY(add_feed(g, g->optional_feeds.items[i], batch, batch_or_one, &run, err));
    for (size_t i = 0; i < run.count; i++) add_name(g, &program->inputs, run.items[i].name.data);
    VEC_PUSH(g->arena, &program->runs, run);
    return ST_OK;
}

/* A file may list its nodes in any order. */
static Str with_nodes_shuffled(Generator *g, Str graph_def)
{
    StrList fields = {0};
    for (WireField field; wire_next(&graph_def, &field);) VEC_PUSH(g->arena, &fields, field.whole);
    Buffer shuffled = {.arena = g->arena};
    while (fields.count) {
        Str *chosen = &fields.items[roll(g, (int)fields.count)];
        buffer_add(&shuffled, *chosen);
        *chosen = VEC_POP(&fields);
    }
    return buffer_str(&shuffled);
}

Status generate_flow(uint64_t seed, Program *program, Arena *arena, Error *err)
{
    Generator *g = NEW(arena, Generator);
    *g = (Generator){.arena = arena, .random = philox_from_seeds(seed, 0), .library = {.arena = arena}};
    g->functional_percent = (int[]){0, 0, 50, 100}[roll(g, 4)];
    g->effect_percent = (int[]){0, 0, 5, 25}[roll(g, 4)];
    g->feed_percent = (int[]){2, 2, 2, 15}[roll(g, 4)];
    g->control_percent = (int[]){6, 6, 6, 30}[roll(g, 4)];
    Buffer text = {.arena = arena};
    Block root = {.g = g, .text = &text};
    *program = (Program){0};
    buffer_printf(&text, "versions { producer: 1000 }\n");
    add_inputs(&root);
    declare_variables(&root, program);
    size_t input_count = root.terms.count;
    g->nodes_left = 20 + roll(g, 130);
    add_statements(&root, 3 + roll(g, 12));
    choose_outputs(&root, input_count, program);
    buffer_add(&text, buffer_str(&g->library));
    Status status = listing_parse(arena, buffer_str(&text), &program->graph_def, err);
    for (int i = 0; i < RUN_COUNT && status == ST_OK; i++) status = add_run(g, program, err);
    if (status == ST_OK && chance(g, 25)) program->graph_def = with_nodes_shuffled(g, program->graph_def);
    return status == ST_OK ? ST_OK : error_wrap(err, ST_BUG, "the generator's own text");
}
