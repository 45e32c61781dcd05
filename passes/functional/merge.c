/* Merges functions that differ only in names. Sound unless a function has state of its own, which two calls
 * would come to share. Shape hints must agree too, since TensorFlow's own optimizer trusts them. Functions
 * that separate.c would take apart again stay apart. */
#include "base/buffer.h"
#include "passes/functional/library.h"

/* Functions with the same outline differ only where an attribute's hash does not look. */
enum { MAX_CANDIDATES = 8 };

typedef struct Candidate {
    Function *function;
    NodeList nodes; /* in an order that depends on edges alone, strays aside */
    const struct Candidate *next;
} Candidate;

typedef struct Merger {
    PassCtx *ctx;
    Function **replacements; /* by index */
    Map candidates;          /* by outline */
} Merger;

static NodeList canonical_order(const Function *function, Arena *arena)
{
    Ancestry all = ancestry_new(function->body, arena);
    ancestry_add_all(&all, function->args);
    ancestry_add_all(&all, function->results);
    ancestry_add_control_results(&all, function);
    FOR_EACH_NODE(node, function->body) ancestry_add(&all, node);
    return all.nodes;
}

static void add_number(Buffer *outline, uint64_t number)
{
    buffer_add(outline, (Str){(const char *)&number, sizeof number});
}

static void add_text(Buffer *outline, Str text)
{
    add_number(outline, text.size);
    buffer_add(outline, text);
}

static bool is_colocation(const Attr *attr)
{
    return str_is(attr->name, "_class");
}

static uint64_t hash_attrs(AttrList attrs)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < attrs.count; i++)
        if (!is_colocation(attrs.items[i])) sum += attr_hash(attrs.items[i]);
    return sum;
}

static void add_parameters(Buffer *outline, ParameterList parameters)
{
    add_number(outline, parameters.count);
    for (size_t i = 0; i < parameters.count; i++) {
        add_text(outline, parameters.items[i].other_fields);
        add_number(outline,
                   parameters.items[i].has_resource_id ? parameters.items[i].resource_id : UINT64_MAX);
    }
}

/* Everything but the attributes exactly, and those by a hash. */
static Str outline_of(const Function *function, NodeList nodes, Arena *arena)
{
    Buffer outline = {.arena = arena};
    uint32_t *numbers = NEW_ARRAY(arena, uint32_t, function->body->id_limit);
    for (size_t i = 0; i < nodes.count; i++) numbers[nodes.items[i]->id] = (uint32_t)i;
    add_text(&outline, function->signature_other_fields);
    add_text(&outline, function->other_fields);
    add_number(&outline, function->duties);
    add_number(&outline, hash_attrs(function->attrs));
    add_parameters(&outline, function->inputs);
    add_parameters(&outline, function->outputs);
    add_number(&outline, function->control_results.count);
    for (size_t i = 0; i < function->control_results.count; i++)
        add_number(&outline, numbers[function->control_results.items[i].node->id]);
    for (size_t i = 0; i < nodes.count; i++) {
        const Node *node = nodes.items[i];
        add_text(&outline, node->op->name);
        add_text(&outline, node->extra->device);
        add_number(&outline, hash_attrs(node->attrs));
        add_number(&outline, (uint64_t)node->input_count);
        FOR_EACH_INPUT(edge, node) {
            add_number(&outline, (uint64_t)numbers[edge->source->id] << 32 | (uint32_t)edge->port);
            if (edge->source->extra->port_name_count && !edge_is_control(edge))
                add_text(&outline, edge->source->extra->port_names[edge->port]);
        }
    }
    return buffer_str(&outline);
}

static bool attrs_within(AttrList part, AttrList whole)
{
    for (size_t i = 0; i < part.count; i++) {
        const Attr *attr = part.items[i], *other = attrs_find(whole, attr->name);
        if (is_colocation(attr) || str_is(attr->name, "_user_specified_name")) continue;
        if (!other || !attr_equal(attr, other)) return false;
    }
    return true;
}

static bool attrs_agree(AttrList a, AttrList b)
{
    return attrs_within(a, b) && attrs_within(b, a);
}

static bool all_attrs_agree(const Candidate *a, const Candidate *b)
{
    for (size_t i = 0; i < a->function->inputs.count; i++)
        if (!attrs_agree(a->function->inputs.items[i].attrs, b->function->inputs.items[i].attrs))
            return false;
    for (size_t i = 0; i < a->nodes.count; i++)
        if (!attrs_agree(a->nodes.items[i]->attrs, b->nodes.items[i]->attrs)) return false;
    return attrs_agree(a->function->attrs, b->function->attrs);
}

static void find_twin(Merger *merger, Function *function)
{
    Arena *scratch = merger->ctx->scratch;
    Candidate *candidate = NEW(scratch, Candidate);
    *candidate = (Candidate){function, canonical_order(function, scratch), NULL};
    void **slot = map_slot(&merger->candidates, outline_of(function, candidate->nodes, scratch));
    int compared = 0;
    for (const Candidate *other = *slot; other; other = other->next, compared++) {
        if (!all_attrs_agree(candidate, other)) continue;
        merger->replacements[function->index] = other->function;
        return;
    }
    candidate->next = *slot;
    if (compared < MAX_CANDIDATES) *slot = candidate;
}

static void redirect_calls(const Merger *merger, Graph *graph)
{
    PassCtx ctx = {0};
    FOR_EACH_NODE(node, graph) {
        Call call;
        if (!call_resolve(node, merger->ctx->scratch, &call)) continue;
        for (size_t k = 0; k < call.callee_count && rewrite_allowed(merger->ctx->rw); k++) {
            Function *twin = merger->replacements[call.callees[k]->index];
            if (!twin) continue;
            if (!ctx.rw) ctx = pass_ctx_for(merger->ctx, graph);
            call_set_callee(ctx.rw, &call, k, twin);
            rewrite_commit(ctx.rw, "merge-functions", node);
        }
    }
}

void merge_functions(PassCtx *ctx, FunctionList order)
{
    Merger merger = {ctx, NEW_ARRAY(ctx->scratch, Function *, order.count), {.arena = ctx->scratch}};
    for (size_t i = 0; i < order.count; i++) {
        Function *function = order.items[i];
        if (!function->body) continue;
        redirect_calls(&merger, function->body);
        if (!function->is_exposed && !function->is_recursive && !function->keeps_state &&
            !function_passes_lists(function))
            find_twin(&merger, function);
    }
    redirect_calls(&merger, ctx->model->graph);
}
