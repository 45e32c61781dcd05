/* What the passes on calls share: a walk over the calls of every graph, and the edits that they have in
 * common. Each edit commits, and is true if it changed something. */
#ifndef GRAPHOPT_PASSES_FUNCTIONAL_SWEEP_H
#define GRAPHOPT_PASSES_FUNCTIONAL_SWEEP_H

#include "graph/calls/ancestry.h"
#include "graph/calls/library.h"
#include "graph/edit/call_edit.h"
#include "passes/pass.h"

typedef struct Sweep Sweep;

/* One call, and the context of the graph that it is in. */
typedef struct Site {
    Sweep *sweep;
    PassCtx *ctx;
    Call call;
} Site;

struct Sweep {
    PassCtx *ctx;
    unsigned kinds; /* a bit for each CallKind that is wanted */
    bool needs_facts;
    void (*edit)(Site *site);
    void *context; /* the pass's */

    FunctionList order;      /* callees first */
    int64_t node_count;      /* of the whole model */
    const bool *pins_device; /* by index, once it is asked for; see objection.c */
    size_t pins_device_count;
    Map summaries;    /* see expand.c */
    NodeList pending; /* in the current graph */
    Ancestry rooted;  /* of the current graph, if it is a body */
};

#define KIND_BIT(kind) (1U << (kind))
#define PLAIN_CALLS (KIND_BIT(CALL_DIRECT) | KIND_BIT(CALL_PARTITIONED))
#define ALL_CALLS (PLAIN_CALLS | KIND_BIT(CALL_IF) | KIND_BIT(CALL_CASE) | KIND_BIT(CALL_WHILE))

/* Surveys the library. False if there is none, and so nothing to do. */
bool sweep_begin(Sweep *sweep);

/* Offers `edit` each wanted call of one graph, inputs first, and then each that an edit brings in. It
 * leaves out the calls that are sealed, and those with a duty that the pass does not keep. */
void sweep_graph(Sweep *sweep, Graph *graph);

/* Every graph: callers first, for what flows into functions, then callees first, for what comes out. */
void sweep_model(Sweep *sweep);

/* Whether the model may grow by so many nodes. */
bool sweep_has_room(const Sweep *sweep, int64_t nodes);

/* Whether the call's callees can be edited, if need be as copies. If not, it leaves a remark. */
bool site_can_specialize(const Site *site);
void site_specialize(Site *site);
bool site_owns_callees(const Site *site);

/* Ends an edit of a callee. It is counted with the edit of its call. */
void site_finish_callee(const Site *site, const PassCtx *inside);

bool call_has_one_callee(const Call *call);

bool has_data_use(const Node *node);

/* For each output, whether an edge or the caller uses it. */
bool *used_outputs(const Node *node, Arena *arena);

/* Moves the users of each output for which there is a replacement. */
void move_output_uses(PassCtx *ctx, Node *node, Node *const *replacements);

/* Makes the call's node another op, which goes on waiting for the call's inputs. */
void site_replace(const Site *site, NodeSpec spec);

/* Whether the caller may fetch from the node, which must then keep the numbers of its ports. */
bool node_has_fixed_ports(const Node *node);

/* The node that makes a result, past any Identity. */
const Node *result_origin(const Function *function, size_t result);

/* The argument that a function returns unchanged as that result, or -1. */
int32_t returned_argument(const Function *function, size_t result);

/* An Identity for a tensor whose type may be a ref type or not be known. */
Node *build_identity(PassCtx *ctx, Node *beside, const char *hint, Port source, DType type);

/* Whether a node without inputs would run somewhere or sometime that `node` does not. */
bool node_is_conditional(const Node *node);

/* constants.c */
bool bind_arguments(Site *site);
bool forward_outputs(Site *site, const Fact *outputs); /* one fact for each, or NULL */

/* trim.c. Outputs that `also_needed` marks stay as if they were used; it may be NULL. */
bool drop_unread(Site *site, const bool *also_needed);

#endif
