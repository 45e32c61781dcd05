/* Terms, blocks, and the wiring that keeps every random program valid. */
#include "builder.h"

int roll(Generator *g, int sides)
{
    return (int)(philox_next(&g->random) % (uint32_t)sides);
}

bool chance(Generator *g, int percent)
{
    return roll(g, 100) < percent;
}

const char *one_of(Generator *g, const char *words)
{
    Str chosen = {0};
    Str rest = str_of(words);
    for (int seen = 1; rest.size; seen++) {
        Str word = str_split(&rest, ' ');
        if (roll(g, seen) == 0) chosen = word;
    }
    return str_copy(g->arena, chosen).data;
}

const char *fresh_name(Generator *g, const char *prefix)
{
    return TEXT(g, "%s%d", prefix, g->names++);
}

Block *block_open(Block *parent, BlockKind kind)
{
    Block *block = NEW(parent->g->arena, Block);
    *block = (Block){.g = parent->g,
                     .parent = parent,
                     .kind = kind,
                     .depth = parent->depth + (kind != BLOCK_FRAME),
                     .text = parent->text};
    return block;
}

bool block_is_in(const Block *block, BlockKind kind)
{
    while (block && block->kind != kind) block = block->parent;
    return block != NULL;
}

void block_mark_stateful(Block *block)
{
    for (; block; block = block->parent) block->is_stateful = true;
}

Term *term_new(Block *b, const char *node, const Term *like)
{
    Term *term = NEW(b->g->arena, Term);
    *term = (Term){.node = node, .block = b};
    if (!like) return term;
    term->type = like->type;
    term->shape = like->shape;
    term->is_signal = like->is_signal;
    return term;
}

Term *term_port(Term *term, int port)
{
    Term *other = arena_copy(term->block->g->arena, term, 1, sizeof *term);
    other->port = port;
    return other;
}

const char *term_text(const Term *term)
{
    return term->port ? TEXT(term->block->g, "%s:%d", term->node, term->port) : term->node;
}

static Term *import_into_branch(Block *b, Term *outer)
{
    Generator *g = b->g;
    bool is_ref = dtype_is_ref(outer->type);
    bool is_binary = b->selector->type == DT_BOOL;
    if (!chance(g, b->switch_percent) || (is_ref && !is_binary)) {
        Term *same = term_port(outer, outer->port);
        same->block = b;
        same->is_loose = true;
        return same;
    }
    Term *ports = EMIT(b,
                       is_ref      ? "RefSwitch"
                       : is_binary ? "Switch"
                                   : "_SwitchN",
                       TERMS(outer, b->selector), is_binary ? NULL : TEXT(g, "num_outs=%d", b->branch_count),
                       .placement = PLACE_RAW);
    return term_port(ports, b->branch);
}

static Term *import_into_function(Block *b, Term *outer)
{
    size_t index = 0;
    while (index < b->captures->count && b->captures->items[index] != outer) index++;
    if (index == b->captures->count) VEC_PUSH(b->g->arena, b->captures, outer);
    return term_new(b, TEXT(b->g, "arg%zu", index), outer);
}

Term *import(Block *b, Term *term)
{
    if (term->block == b) return term;
    for (size_t i = 0; i < b->outer.count; i++)
        if (b->outer.items[i] == term) return b->imported.items[i];
    Term *outer = import(b->parent, term);
    Term *inner = NULL;
    if (b->kind == BLOCK_FRAME) {
        inner = EMIT(b, dtype_is_ref(outer->type) ? "RefEnter" : "Enter", TERMS(outer),
                     TEXT(b->g, "frame_name=\"%s\" is_constant=true", b->frame), .placement = PLACE_RAW);
        inner->is_loose = true;
    } else {
        inner = b->kind == BLOCK_BRANCH ? import_into_branch(b, outer) : import_into_function(b, outer);
    }
    VEC_PUSH(b->g->arena, &b->outer, term);
    VEC_PUSH(b->g->arena, &b->imported, inner);
    return inner;
}

/* A node of this block, or of an outer one in the same frame and function. */
static const char *pick_control(Block *b)
{
    while (b->parent && b->kind == BLOCK_BRANCH && chance(b->g, 50)) b = b->parent;
    return b->nodes.count ? b->nodes.items[roll(b->g, (int)b->nodes.count)] : NULL;
}

static void add_input(Buffer *inputs, const char *mark, const char *name)
{
    if (name) buffer_printf(inputs, "%s%s%s", inputs->size ? ", " : "", mark, name);
}

/* Says whether the node is loose. */
static bool write_inputs(Block *b, const Spec *spec, Buffer *inputs)
{
    bool is_raw = spec->placement == PLACE_RAW;
    bool is_loose = !is_raw && b->pivot;
    for (size_t i = 0; i < spec->inputs.count; i++) {
        Term *input = is_raw ? spec->inputs.items[i] : import(b, spec->inputs.items[i]);
        is_loose &= input->is_loose;
        add_input(inputs, "", term_text(input));
    }
    add_input(inputs, "^", spec->after);
    if (is_raw) return false;
    bool may_be_loose =
        spec->placement == PLACE_ANYWHERE && (spec->inputs.count || !block_is_in(b, BLOCK_FRAME));
    if (spec->placement == PLACE_ORDERED || (is_loose && !(may_be_loose && chance(b->g, 25)))) {
        add_input(inputs, "^", b->pivot);
        is_loose = false;
    }
    if (spec->placement == PLACE_ORDERED) add_input(inputs, "^", b->last_effect);
    for (int percent = b->g->control_percent; chance(b->g, percent); percent = 30)
        add_input(inputs, "^", pick_control(b));
    return is_loose;
}

Term *emit_spec(Block *b, const Spec *spec)
{
    Generator *g = b->g;
    Term *term = term_new(b, spec->name,
                          spec->like           ? spec->like
                          : spec->inputs.count ? spec->inputs.items[0]
                                               : NULL);
    if (!term->node) term->node = fresh_name(g, term->is_signal ? "signal" : "n");
    if (spec->type) term->type = spec->type;
    if (spec->shape) term->shape = *spec->shape;
    Buffer inputs = {.arena = g->arena};
    term->is_loose = write_inputs(b, spec, &inputs);
    buffer_printf(b->text, "%s = %s(%.*s) %s\n", term->node, spec->op, (int)inputs.size,
                  inputs.size ? inputs.data : "", spec->attrs ? spec->attrs : "");
    if (spec->placement == PLACE_ORDERED) {
        b->last_effect = term->node;
        block_mark_stateful(b);
    }
    g->nodes_left--;
    return term;
}

Term *gated(Block *b, Term *term)
{
    term = import(b, term);
    return term->is_loose && b->pivot ? EMIT(b, "Identity", TERMS(term), .placement = PLACE_GATED) : term;
}

static bool has_unknown_size(Shape shape)
{
    return !shape_same(shape, shape);
}

Term *offer(Block *b, Term *term)
{
    Generator *g = b->g;
    const char *effect = chance(g, g->effect_percent) ? add_to_counter(b) : NULL;
    if (effect) term = EMIT(b, "Identity", TERMS(term), .after = effect);
    VEC_PUSH(g->arena, &b->terms, term);
    VEC_PUSH(g->arena, &b->nodes, term->node);
    if (block_is_in(b, BLOCK_FRAME) || block_is_in(b, BLOCK_FUNCTION)) return term;
    if (b->kind == BLOCK_BRANCH) VEC_PUSH(g->arena, &g->branch_terms, term);
    if (!has_unknown_size(term->shape) && chance(g, g->feed_percent)) {
        VEC_PUSH(g->arena, &g->optional_feeds, term);
        term->is_loose = true;
    }
    return term;
}

/* Inner blocks and recent terms are likelier, which makes long chains. */
Term *pick_where(Block *b, TermTest test, const Term *other)
{
    Term *found = NULL;
    for (; b; b = b->parent) {
        int skip_percent = chance(b->g, 50) ? 40 : 85;
        Term *here = NULL;
        for (size_t i = b->terms.count; i-- > 0;) {
            if (!test(b->terms.items[i], other)) continue;
            here = b->terms.items[i];
            if (!chance(b->g, skip_percent)) break;
        }
        if (here) found = here;
        if (here && chance(b->g, 60)) break;
    }
    return found;
}

static bool is_any(const Term *term, const Term *other)
{
    (void)other;
    return term != NULL;
}

static bool is_plain(const Term *term, const Term *other)
{
    (void)other;
    return !term->is_signal;
}

static bool is_number(const Term *term, const Term *other)
{
    return is_plain(term, other) && term->type != DT_BOOL;
}

static bool is_like(const Term *term, const Term *other)
{
    return term->type == other->type && term->is_signal == other->is_signal &&
           shape_same(term->shape, other->shape);
}

Term *pick_any(Block *b)
{
    return pick_where(b, is_any, NULL);
}

Term *pick_plain(Block *b)
{
    return pick_where(b, is_plain, NULL);
}

Term *pick_number(Block *b)
{
    return pick_where(b, is_number, NULL);
}

Term *pick_like(Block *b, Term *like)
{
    if (!like->is_signal && shape_is_known(like->shape) && chance(b->g, 15))
        return constant(b, like->type, like->shape, NULL);
    Term *found = pick_where(b, is_like, like);
    return found ? found : like;
}

Term *pick_scalar(Block *b, DType type)
{
    Term *found = pick_where(b, is_like, &(Term){.type = type});
    return found ? found : constant(b, type, SHAPE_SCALAR, NULL);
}

const char *random_element(Generator *g, DType type)
{
    if (type == DT_BOOL) return one_of(g, "false true");
    if (type == DT_U8) return one_of(g, "0 1 2 7 128 255");
    if (dtype_is_integer(type))
        return chance(g, 4) ? one_of(g, "2147483647 -2147483648 16777217 300")
                            : TEXT(g, "%d", roll(g, 9) - 3);
    return chance(g, 8) ? one_of(g, "nan inf -inf -0.0 -0.0 0.0 1e30 1e-3")
                        : one_of(g, "0.0 1.0 -1.0 2.0 0.5 3.0 -2.5 0.1 7.3 -0.7");
}

const char *tensor_text(Generator *g, DType type, Shape shape, const char *every_element)
{
    Buffer text = {.arena = g->arena};
    buffer_printf(&text, "%s%s{", dtype_name(type), shape_text(g->arena, shape));
    for (int64_t i = 0; i < shape_count(shape) && (i == 0 || !every_element); i++)
        buffer_printf(&text, "%s%s", i ? ", " : "", every_element ? every_element : random_element(g, type));
    return TEXT(g, "%.*s}", (int)text.size, text.data);
}

Term *constant(Block *b, DType type, Shape shape, const char *every_element)
{
    if (b->parent && chance(b->g, 15)) return constant(b->parent, type, shape, every_element);
    return EMIT(b, "Const", .attrs = TEXT(b->g, "value=%s", tensor_text(b->g, type, shape, every_element)),
                .type = type, OF_SHAPE(shape));
}

Term *int_scalar(Block *b, int value)
{
    return constant(b, DT_I32, SHAPE_SCALAR, TEXT(b->g, "%d", value));
}

Term *int_vector(Block *b, const int64_t *values, int count)
{
    const char *elements = "";
    for (int i = 0; i < count; i++) elements = TEXT(b->g, "%s%s%d", elements, i ? ", " : "", (int)values[i]);
    return constant(b, DT_I32, SHAPE(b->g, count), elements);
}
