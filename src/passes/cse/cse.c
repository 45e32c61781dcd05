/* Merges nodes that do the same thing to the same inputs on the same device. Their control inputs must be the
 * same too, so the survivor is in the same frame, is live as often, and needs no feed or effect that the
 * duplicate did not. One sweep in topological order finds whole duplicate subgraphs. */
#include <stdlib.h>

#include "graph/order.h"
#include "passes/cse/stacks.h"
#include "passes/registry.h"

/* Large constants are hashed by a sample, so unequal ones can share a key. Only so many are compared. */
enum { MAX_RIVALS = 16 };

typedef VEC(uint64_t) Words;

typedef struct Survivor {
    Node *node;
    struct Survivor *next; /* with the same key */
} Survivor;

typedef struct Cse {
    PassCtx *ctx;
    Map survivors;
    bool *is_candidate; /* by position */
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
                 node_is(node, OP_VariableShape) || node->op->def->effect == EFFECT_PURE;
    return reads && !(node->flags & (NODE_AFTER_EFFECT | NODE_MUTABLE)) && !node_is_control_flow(node) &&
           !node_is(node, OP__Retval);
}

/* A twin would use the same sources, or twins of them that are yet to be merged. */
static bool may_have_duplicate(const Cse *cse, const Node *node)
{
    FOR_EACH_INPUT(edge, node)
        if (edge->source->use_count == 1 && !cse->is_candidate[edge->source->position]) return false;
    if (node_is_fed(node) || node->output_count == COUNT_UNKNOWN) return false;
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
    if (node_is_removed(rival) || !str_equal(node->extra->device, rival->extra->device)) return false;
    spell_inputs(cse->ctx->scratch, rival, &cse->rival_inputs);
    return str_equal(bytes_of(&cse->inputs), bytes_of(&cse->rival_inputs)) &&
           node_same_operation(node, rival);
}

/* The entry of an earlier node that equals this one. If there is none, the node gets an entry itself. */
static Survivor *find_or_enter(Cse *cse, Node *node)
{
    spell_inputs(cse->ctx->scratch, node, &cse->inputs);
    uint64_t key = hash_operation(node) ^ hash_bytes(bytes_of(&cse->inputs));
    void **slot = map_slot_copying(&cse->survivors, (Str){(const char *)&key, sizeof key});
    Survivor *rival = *slot;
    for (int tried = 0; rival && tried < MAX_RIVALS; rival = rival->next, tried++)
        if (is_duplicate(cse, node, rival->node)) return rival;
    Survivor *entry = NEW(cse->ctx->scratch, Survivor);
    *entry = (Survivor){node, *slot};
    *slot = entry;
    return NULL;
}

static void move_uses(Rewriter *rw, Node *from, Node *to)
{
    while (from->uses) rewrite_move_use(rw, from->uses, port_of(to, from->uses->port));
}

/* A node that the caller names must stay, so it is the better survivor. If both are named, the second one
 * becomes an Identity of the first if it can, and otherwise keeps its users. */
static bool merge(Rewriter *rw, Survivor *survivor, Node *duplicate)
{
    if (node_is_named(duplicate) && !node_is_named(survivor->node)) {
        Node *unnamed = survivor->node;
        survivor->node = duplicate;
        duplicate = unnamed;
    }
    bool forwards = node_is_named(duplicate) && duplicate->output_count == 1 && duplicate->data_count > 0 &&
                    node_is_computation(duplicate) && !node_is(duplicate, OP_Identity);
    if (node_is_named(duplicate) ? !forwards : !duplicate->uses) return false;
    move_uses(rw, duplicate, survivor->node);
    if (forwards)
        rewrite_overwrite(rw, duplicate,
                          (NodeSpec){OP_Identity, PORTS(port_of(survivor->node, 0)), NO_ATTRS});
    return true;
}

static Status run(PassCtx *ctx)
{
    Cse cse = {.ctx = ctx, .survivors = {.arena = ctx->scratch}};
    NodeList order = graph_order(ctx->graph);
    cse.is_candidate = NEW_ARRAY(ctx->scratch, bool, order.count);
    for (size_t i = 0; i < order.count && rewrite_allowed(ctx->rw); i++) {
        Node *node = order.items[i];
        if (node_is_removed(node) || !may_have_duplicate(&cse, node)) continue;
        cse.is_candidate[i] = true;
        Survivor *survivor = find_or_enter(&cse, node);
        if (survivor && merge(ctx->rw, survivor, node))
            rewrite_commit(ctx->rw, node_is(node, OP_Const) ? "duplicate-constant" : "duplicate-node", node);
    }
    merge_stacks(ctx);
    return ST_OK;
}

const Pass pass_cse = {
    .name = "cse",
    .help = "merge nodes that compute the same thing",
    .level = 1,
    .run = run,
};
