/* What the guards against Grappler share: how it sees a graph, and the ways to keep it from seeing. */
#ifndef GRAPHOPT_PASSES_GRAPPLER_GUARD_GUARD_H
#define GRAPHOPT_PASSES_GRAPPLER_GUARD_GUARD_H

#include "passes/match.h"
#include "passes/pass.h"

enum { MAX_STEPS = 8, MAX_TERMS = 64 };

/* A set of the nodes that existed when it was made. */
typedef struct NodeSet {
    bool *has;
    uint32_t id_limit;
} NodeSet;

typedef struct Guard {
    PassCtx *ctx;
    bool has_begun;
    NodeSet foldable, after_writes; /* found when first needed */
} Guard;

typedef struct Hazard {
    bool (*at)(const Node *node);
    bool (*needs)(const Node *node); /* an op that the graph must have too, or NULL */
    void (*guard)(Guard *guard, Node *node);
} Hazard;

/* Each ends with a row of zeros. */
extern const Hazard fusion_hazards[], port_hazards[], operand_hazards[], feed_hazards[], effect_hazards[],
    call_hazards[];

void guard_triggers(Guard *guard);
void guard_fed_nodes(Guard *guard);

/* In view.c. */

NodeSet node_set_new(const Guard *guard);

static inline bool node_set_has(NodeSet set, const Node *node)
{
    return node->id < set.id_limit && set.has[node->id];
}

/* Adds the node, and all that follows it over the edges that `passes`, or over any if that is NULL. */
void node_set_spread(const Guard *guard, NodeSet set, Node *from, bool (*passes)(const Edge *edge));

/* The tensor that is left once Grappler has taken out identities and decided branches. */
Port without_identities(Port port);

static inline Port seen_input(const Node *node, int32_t index)
{
    return without_identities(node_input(node, index));
}

/* Whether Grappler, or the older folder that runs after it and looks through veils, may make it a constant.
 */
bool may_be_folded(Guard *guard, const Node *node);

/* Whether the node or an ancestor may change a variable, a table or the like. */
bool follows_write(Guard *guard, const Node *node);

bool is_sum(const Node *node);
bool is_bias(const Node *node);
bool undoes_itself(const Node *node);
bool has_control_use(const Node *node);

/* In veils.c. */

/* Before any edit. */
void guard_begin(Guard *guard);

/* Veils the data edges from `source` to `user`, from input `first` on. */
void veil_from(Guard *guard, Node *user, int32_t first, Port source, const char *rule);

static inline void veil_input(Guard *guard, Node *user, Port source, const char *rule)
{
    veil_from(guard, user, 0, source, rule);
}

/* One edge alone. The second keeps the user's shape function from the shape too. */
void veil_edge(Guard *guard, Edge *edge, const char *rule);
void veil_edge_and_shape(Guard *guard, Edge *edge, const char *rule);

/* A constant that is live and done when `source` is. */
Port build_token(Guard *guard, Node *source);

/* Stands for a control edge from `source` to `user`, which no other path can seem to imply. */
Port veiled_control(Guard *guard, Node *user, Node *source);

/* Moves the uses of `from` to a barrier that passes `value` on. */
void put_barrier(Guard *guard, Port from, Port value, const char *rule);

#endif
