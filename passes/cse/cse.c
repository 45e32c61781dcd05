/* Merges nodes that do the same thing to the same inputs on the same device. Their control inputs must be the
 * same too, so the survivor is in the same frame, is live as often, and needs no feed or effect that the
 * duplicate did not. One sweep in topological order finds whole duplicate subgraphs. */
#include <stdlib.h>

#include "graph/flow/order.h"
#include "passes/cse/stacks.h"
#include "passes/registry.h"
#include "passes/targets/target.h"

/* Large constants are hashed by a sample, so unequal ones can share a key. Only so many are compared. The
 * users of a source that has no more than that are compared without hashing. */
enum { MAX_RIVALS = 16 };

typedef VEC(uint64_t) Words;

typedef struct Survivor {
    uint64_t key;
    Node *node;
    struct Survivor *next; /* with the same key */
} Survivor;

typedef struct Cse {
    PassCtx *ctx;
    Map survivors;
    Words inputs, rival_inputs;
} Cse;

/* These only pass a tensor on, so it may be a handle or share a variable's buffer. A loop keeps one plain
 * Enter and one NextIteration for each variable, since other tools expect that. */
static bool is_mergeable_flow(const Node *node)
{
    bool passes_on = node_is_switch(node) || node_is_constant_enter(node) || node_is_exit(node);
    if (!passes_on)
        return node_is(node, OP_Merge) && !node_is_loop_merge(node) && !(node->flags & NODE_PINNED);
    return node->data_count > 0 &&
           dtype_is_ref(port_type(node_input(node, 0))) == dtype_is_ref(node_input_type(node, 0));
}

/* Two reads agree if nothing in the graph can write the variable. */
static bool is_steady_read(const Node *node)
{
    bool reads = node_is(node, OP_ReadVariableOp) || node_is(node, OP_ResourceGather) ||
                 node_is(node, OP_VariableShape) || node_has_plain_op(node);
    return reads && !(node->flags & (NODE_AFTER_EFFECT | NODE_MUTABLE));
}

static bool may_have_duplicate(const Node *node)
{
    /* A reader may take the sum after such a product for its bias only if nothing else uses the product. */
    if (node_is(node, OP_Mul) && node_attr_bool(node, FOR_THE_READER)) return false;
    if (node_is_fed(node) || node->output_count == COUNT_UNKNOWN || node_steers_gradient(node)) return false;
    if (node_is(node, OP_Const) && node_output_type(node, 0) == DT_I32 &&
        node_attr_bool(node, FOR_THE_READER))
        return false;
    if (node_is_sink(node) || (!node->uses && !node_is_named(node))) return false;
    return node_is_computation(node) || is_mergeable_flow(node) || is_steady_read(node);
}

/* Add joins strings, and Maximum and Minimum pick between 0 and -0 by position. */
static bool commutes(const Node *node)
{
    if (!node_has_trait(node, TRAIT_COMMUTATIVE) || node->data_count != 2) return false;
    DType type = node_output_type(node, 0);
    return type != DT_STRING &&
           !(dtype_rounds(type) && (node_is(node, OP_Maximum) || node_is(node, OP_Minimum)));
}

static int compare_words(const void *a, const void *b)
{
    uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;
    return (x > y) - (x < y);
}

/* One word for each input, sorted where their order means nothing. */
static void spell_inputs(Arena *arena, const Node *node, Words *words)
{
    words->count = 0;
    VEC_RESERVE(arena, words, (size_t)node->input_count + 1);
    FOR_EACH_INPUT(edge, node)
        words->items[words->count++] = (uint64_t)edge->source->id << 32 | (uint32_t)edge->port;
    size_t controls = words->count - (size_t)node->data_count;
    if (commutes(node)) qsort(words->items, 2, sizeof(uint64_t), compare_words);
    if (controls > 1) qsort(words->items + node->data_count, controls, sizeof(uint64_t), compare_words);
}

static Str bytes_of(const Words *words)
{
    return (Str){(const char *)words->items, words->count * sizeof(uint64_t)};
}

static uint64_t hash_operation(const Node *node)
{
    const Signature *signature = node->op->signature;
    uint64_t hash = node->op->code;
    if (node->extra->device.size) hash ^= hash_bytes(node->extra->device);
    for (size_t i = 0; signature && i < signature->attr_count; i++) {
        const Attr *attr = node_find_attr(node, signature->attrs[i].name);
        hash = hash * 0x9E3779B97F4A7C15U + (attr ? attr_hash(attr) : 0);
    }
    return hash;
}

static bool is_duplicate(Cse *cse, const Node *node, const Node *rival)
{
    if (rival->op != node->op || rival->input_count != node->input_count || node_is_removed(rival) ||
        !str_equal(node->extra->device, rival->extra->device))
        return false;
    spell_inputs(cse->ctx->scratch, node, &cse->inputs);
    spell_inputs(cse->ctx->scratch, rival, &cse->rival_inputs);
    return str_equal(bytes_of(&cse->inputs), bytes_of(&cse->rival_inputs)) &&
           node_same_operation(node, rival);
}

static Str key_of(const void *survivor)
{
    return (Str){(const char *)&((const Survivor *)survivor)->key, sizeof(uint64_t)};
}

/* The entry of an earlier node that equals this one. If there is none, the node gets an entry itself. */
static Survivor *find_or_enter(Cse *cse, Node *node)
{
    spell_inputs(cse->ctx->scratch, node, &cse->inputs);
    Survivor entry = {.key = hash_operation(node) ^ hash_bytes(bytes_of(&cse->inputs)), .node = node};
    void **slot = map_slot(&cse->survivors, key_of(&entry));
    Survivor *rival = entry.next = *slot;
    for (int tried = 0; rival && tried < MAX_RIVALS; rival = rival->next, tried++)
        if (is_duplicate(cse, node, rival->node)) return rival;
    *slot = arena_copy(cse->ctx->scratch, &entry, 1, sizeof entry);
    return NULL;
}

static const Node *least_used_source(const Node *node)
{
    const Node *least = NULL;
    FOR_EACH_INPUT(edge, node)
        if (!least || edge->source->use_count < least->use_count) least = edge->source;
    return least;
}

/* The earliest user of `source` that equals the node and was swept before it; or NULL. */
static Node *find_among_users(Cse *cse, const Node *node, const Node *source)
{
    Node *earliest = NULL;
    FOR_EACH_USE(use, source) {
        Node *rival = use->user;
        bool is_earlier = rival->position < (earliest ? earliest : node)->position;
        if (is_earlier && rival->op == node->op && may_have_duplicate(rival) &&
            is_duplicate(cse, node, rival))
            earliest = rival;
    }
    return earliest;
}

static void move_uses(Rewriter *rw, Node *from, Node *to)
{
    while (from->uses) rewrite_move_use(rw, from->uses, port_of(to, from->uses->port));
}

/* A node that the caller names must stay, so it is the better survivor. If both are named, the second one
 * becomes an Identity of the first if it can, and otherwise keeps its users. */
static bool merge(Rewriter *rw, Node **survivor, Node *duplicate)
{
    if (node_is_named(duplicate) && !node_is_named(*survivor)) {
        Node *unnamed = *survivor;
        *survivor = duplicate;
        duplicate = unnamed;
    }
    bool forwards = node_is_named(duplicate) && duplicate->output_count == 1 && duplicate->data_count > 0 &&
                    node_is_computation(duplicate) && !node_is(duplicate, OP_Identity);
    if (node_is_named(duplicate) ? !forwards : !duplicate->uses) return false;
    move_uses(rw, duplicate, *survivor);
    if (forwards)
        rewrite_overwrite(rw, duplicate, (NodeSpec){OP_Identity, PORTS(port_of(*survivor, 0)), NO_ATTRS});
    return true;
}

static bool merge_with_earlier(Cse *cse, Node *node)
{
    const Node *source = least_used_source(node);
    if ((source && source->use_count == 1) || !may_have_duplicate(node)) return false;
    if (source && source->use_count <= MAX_RIVALS) {
        Node *twin = find_among_users(cse, node, source);
        return twin && merge(cse->ctx->rw, &twin, node);
    }
    Survivor *survivor = find_or_enter(cse, node);
    return survivor && merge(cse->ctx->rw, &survivor->node, node);
}

static Status run(PassCtx *ctx)
{
    Cse cse = {.ctx = ctx, .survivors = {.arena = ctx->scratch, .key_of = key_of}};
    NodeList order = graph_order(ctx->graph);
    for (size_t i = 0; i < order.count && rewrite_allowed(ctx->rw); i++) {
        Node *node = sweep_up(order, i);
        if (!node_is_removed(node) && merge_with_earlier(&cse, node))
            rewrite_commit(ctx->rw, node_is(node, OP_Const) ? "duplicate-constant" : "duplicate-node", node);
    }
    merge_stacks(ctx);
    return ST_OK;
}

const Pass pass_cse = {
    .name = "cse",
    .help = "merge nodes that compute the same thing",
    .level = 1,
    .keeps = ALL_DUTIES,
    .run = run,
};
