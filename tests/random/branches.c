/* Conditionals, as Switch and Merge or as If and Case, and calls. */
#include "builder.h"

enum { MOST_BRANCHES = 3, MOST_RESULTS = 3 };

Block *function_open(Block *parent, TermList *captures)
{
    Block *body = block_open(parent, BLOCK_FUNCTION);
    body->text = NEW(parent->g->arena, Buffer);
    body->text->arena = parent->g->arena;
    body->captures = captures;
    return body;
}

static void write_parameters(Buffer *out, const char *prefix, Terms terms)
{
    for (size_t i = 0; i < terms.count; i++)
        buffer_printf(out, "%s%s%zu: %s", i ? ", " : "", prefix, i, dtype_name(terms.items[i]->type));
}

const char *function_close(Block *body, Terms results)
{
    Generator *g = body->g;
    const char *name = fresh_name(g, "function");
    buffer_printf(&g->library, "function %s(", name);
    write_parameters(&g->library, "arg", (Terms){body->captures->items, body->captures->count});
    buffer_printf(&g->library, ") -> (");
    write_parameters(&g->library, "result", results);
    buffer_printf(&g->library, ")%s%s {\n", body->is_stateful ? " stateful" : "",
                  chance(g, 10) ? " _noinline=true" : "");
    buffer_add(&g->library, buffer_str(body->text));
    for (size_t i = 0; i < results.count; i++)
        buffer_printf(&g->library, "return result%zu = %s\n", i, term_text(results.items[i]));
    if (body->last_effect)
        buffer_printf(&g->library, "control %s = %s\n", body->last_effect, body->last_effect);
    buffer_printf(&g->library, "}\n");
    return name;
}

const char *type_list(Generator *g, Terms terms)
{
    const char *types = "";
    for (size_t i = 0; i < terms.count; i++)
        types = TEXT(g, "%s%s%s", types, i ? "," : "", dtype_name(terms.items[i]->type));
    return TEXT(g, "[%s]", types);
}

Term *emit_call(Block *b, const char *op, Terms inputs, const char *attrs, bool is_stateful)
{
    bool has_signal = false;
    for (size_t i = 0; i < inputs.count; i++) has_signal |= inputs.items[i]->is_signal;
    return EMIT(b, op, inputs, attrs, .placement = is_stateful ? PLACE_ORDERED : PLACE_GATED,
                .name = fresh_name(b->g, has_signal ? "signal" : "call"));
}

Term *call_result(Term *call, int port, const Term *like)
{
    Term *result = term_new(call->block, call->node, like);
    result->port = port;
    return like->is_signal ? EMIT(call->block, "Identity", TERMS(result)) : result;
}

/* A second call, with other arguments, keeps the function from being specialized in place. */
void add_call(Block *b)
{
    Generator *g = b->g;
    TermList *captures = NEW(g->arena, TermList);
    Block *body = function_open(b, captures);
    add_statements(body, 1 + roll(g, 5));
    Term *results[MOST_RESULTS];
    Terms returned = {results, 1 + (size_t)roll(g, MOST_RESULTS)};
    for (size_t i = 0; i < returned.count; i++) results[i] = import(body, pick_any(body));
    const char *name = function_close(body, returned);
    do {
        Terms args = {captures->items, captures->count};
        Term *call =
            chance(g, 35)
                ? emit_call(b, name, args, NULL, body->is_stateful)
                : emit_call(b, body->is_stateful ? "StatefulPartitionedCall" : "PartitionedCall", args,
                            TEXT(g, "Tin=%s Tout=%s f=&%s", type_list(g, args), type_list(g, returned), name),
                            body->is_stateful);
        for (size_t i = 0; i < returned.count; i++) offer(b, call_result(call, (int)i, results[i]));
        for (size_t i = 0; i < captures->count; i++)
            if (captures->items[i]->type == DT_BOOL || captures->items[i]->type == DT_F32)
                captures->items[i] = pick_like(b, captures->items[i]);
    } while (chance(g, 30));
}

typedef struct Conditional {
    Block *outer;
    Term *selector;
    Block *branches[MOST_BRANCHES];
    Term *results[MOST_BRANCHES][MOST_RESULTS];
    Term *likes[MOST_RESULTS];
    int branch_count, result_count;
} Conditional;

static bool has_same_rank(const Term *term, const Term *other)
{
    return !term->is_signal && term->type == other->type && term->shape.rank == other->shape.rank;
}

/* Some results have a different shape in each branch. */
static void choose_results(Conditional *c)
{
    Generator *g = c->outer->g;
    c->result_count = 1 + roll(g, MOST_RESULTS);
    for (int i = 0; i < c->result_count; i++) {
        Term *model = pick_any(c->outer);
        bool varies = !model->is_signal && chance(g, 15);
        c->likes[i] = term_new(c->outer, NULL, model);
        if (varies || !shape_same(model->shape, model->shape))
            c->likes[i]->shape = shape_make(g->arena, model->shape.rank, NULL);
        for (int k = 0; k < c->branch_count; k++) {
            Block *branch = c->branches[k];
            Term *result = varies          ? pick_where(branch, has_same_rank, model)
                           : chance(g, 25) ? model
                                           : pick_like(branch, model);
            c->results[k][i] = gated(branch, chance(g, 50) ? make_update(branch, result) : result);
        }
    }
}

static Block *open_switch_branch(Conditional *c, int index)
{
    Block *branch = block_open(c->outer, BLOCK_BRANCH);
    branch->selector = c->selector;
    branch->branch = index;
    branch->branch_count = c->branch_count;
    branch->last_effect = c->outer->last_effect;
    branch->switch_percent = 100;
    Term *pivot = EMIT(branch, "Identity", TERMS(import(branch, c->selector)), .placement = PLACE_RAW);
    branch->pivot = pivot->node;
    branch->switch_percent = chance(c->outer->g, 70) ? 100 : 50;
    VEC_PUSH(c->outer->g->arena, &branch->terms, pivot);
    return branch;
}

static Term *merge(const Conditional *c, Term *const *by_branch, const Term *like)
{
    Generator *g = c->outer->g;
    Term *inputs[MOST_BRANCHES];
    int rotation = roll(g, c->branch_count);
    for (int k = 0; k < c->branch_count; k++) inputs[k] = by_branch[(k + rotation) % c->branch_count];
    /* A Merge waits for its control inputs, but does not mind that they are dead. */
    const Block *some = c->branches[roll(g, c->branch_count)];
    const char *after =
        some->nodes.count && chance(g, 10) ? some->nodes.items[roll(g, (int)some->nodes.count)] : NULL;
    return EMIT(c->outer, "Merge", (Terms){inputs, (size_t)c->branch_count}, .like = like,
                .placement = PLACE_RAW, .after = after);
}

static void merge_effects(const Conditional *c)
{
    Block *b = c->outer;
    Term *done[MOST_BRANCHES];
    const char *controls = b->last_effect ? TEXT(b->g, "^%s, ", b->last_effect) : "";
    bool has_effects = false;
    for (int k = 0; k < c->branch_count; k++) has_effects |= c->branches[k]->last_effect != b->last_effect;
    if (!has_effects) return;
    for (int k = 0; k < c->branch_count; k++) {
        done[k] = EMIT(c->branches[k], "Const", .attrs = "value=bool[]{true}", .type = DT_BOOL,
                       .placement = PLACE_ORDERED);
        controls = TEXT(b->g, "%s%s^%s", controls, k ? ", " : "", done[k]->node);
    }
    if (chance(b->g, 75)) {
        b->last_effect = merge(c, done, done[0])->node;
        return;
    }
    b->last_effect = fresh_name(b->g, "trigger");
    buffer_printf(b->text, "%s = ControlTrigger(%s)\n", b->last_effect, controls);
}

static void merge_branches(const Conditional *c)
{
    for (int i = 0; i < c->result_count; i++) {
        Term *by_branch[MOST_BRANCHES];
        for (int k = 0; k < c->branch_count; k++) by_branch[k] = c->results[k][i];
        Term *merged = merge(c, by_branch, c->likes[i]);
        if (chance(c->outer->g, 15))
            offer(c->outer, term_port(term_new(c->outer, merged->node, &(Term){.type = DT_I32}), 1));
        offer(c->outer, merged);
    }
    merge_effects(c);
}

static void call_branches(const Conditional *c, const TermList *captures)
{
    Generator *g = c->outer->g;
    const char *names[MOST_BRANCHES] = {0};
    const char *all = "";
    bool is_stateful = false;
    for (int k = 0; k < c->branch_count; k++) {
        names[k] = function_close(c->branches[k], (Terms){c->results[k], (size_t)c->result_count});
        all = TEXT(g, "%s%s&%s", all, k ? "," : "", names[k]);
        is_stateful |= c->branches[k]->is_stateful;
    }
    TermList inputs = {0};
    VEC_PUSH(g->arena, &inputs, c->selector);
    for (size_t i = 0; i < captures->count; i++) VEC_PUSH(g->arena, &inputs, captures->items[i]);
    bool is_if = c->selector->type == DT_BOOL;
    const char *callees = is_if ? TEXT(g, "else_branch=&%s then_branch=&%s", names[0], names[1])
                                : TEXT(g, "branches=[%s]", all);
    const char *attrs = TEXT(g, "Tin=%s Tout=%s %s", type_list(g, (Terms){captures->items, captures->count}),
                             type_list(g, (Terms){c->likes, (size_t)c->result_count}), callees);
    Term *call = emit_call(c->outer, TEXT(g, "%s%s", is_stateful ? "" : "Stateless", is_if ? "If" : "Case"),
                           (Terms){inputs.items, inputs.count}, attrs, is_stateful);
    for (int i = 0; i < c->result_count; i++) offer(c->outer, call_result(call, i, c->likes[i]));
}

void add_conditional(Block *b)
{
    Generator *g = b->g;
    Guard guard = {0};
    Conditional c = {.outer = b, .branch_count = 2};
    if (chance(g, 80)) {
        c.selector = gated(b, make_predicate(b, &guard));
    } else {
        c.selector = gated(b, chance(g, 35) ? int_scalar(b, roll(g, 5) - 1) : pick_scalar(b, DT_I32));
        c.branch_count = 1 + roll(g, MOST_BRANCHES);
    }
    TermList *captures = chance(g, block_is_in(b, BLOCK_FUNCTION) ? 90 : g->functional_percent)
                             ? NEW(g->arena, TermList)
                             : NULL;
    for (int k = 0; k < c.branch_count; k++) {
        c.branches[k] = captures ? function_open(b, captures) : open_switch_branch(&c, k);
        c.branches[k]->selector = c.selector;
        if (k == 1) c.branches[k]->guard = guard;
        add_statements(c.branches[k], roll(g, 4));
    }
    choose_results(&c);
    if (captures)
        call_branches(&c, captures);
    else
        merge_branches(&c);
}
