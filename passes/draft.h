/* A rewrite that is made only if the cost model finds it faster. Its nodes are first sketched outside the
 * graph: they have facts, and can be asked about like any others, but nothing is edited before draft_apply.
 *
 * The caller vouches that each replacement has the value of what it replaces, up to rounding, and fails in no
 * run in which that succeeded. The draft sees to frames, deadness and effects. The first obstacle stays in
 * the draft, so a caller checks once; after one, the ports that it gets mean nothing. */
#ifndef GRAPHOPT_PASSES_DRAFT_H
#define GRAPHOPT_PASSES_DRAFT_H

#include "graph/ir/node_traits.h"
#include "passes/operands.h"
#include "passes/pass.h"

typedef struct Sketch Sketch;

typedef struct Swap {
    Port old, new;
} Swap;

typedef struct Draft {
    PassCtx *ctx;
    const char *rule;
    Node *subject;    /* gets the remark if the draft is declined */
    Node *beside;     /* the next sketches take its name, device, frame and scope */
    double margin;    /* the share of the old time that must be saved */
    bool is_lowering; /* is made whatever it costs */
    const Attr *mark; /* if set, each new node but a Const gets it */
    const char *obstacle;
    VEC(Sketch *) sketches;
    VEC(Swap) swaps;
    bool is_weighed;
    double before, after; /* seconds */
} Draft;

static inline Draft draft_new(PassCtx *ctx, const char *rule, Node *subject)
{
    return (Draft){.ctx = ctx, .rule = rule, .subject = subject, .beside = subject};
}

static inline Draft draft_lowering(PassCtx *ctx, const char *rule, Node *subject)
{
    return (Draft){.ctx = ctx, .rule = rule, .subject = subject, .beside = subject, .is_lowering = true};
}

/* A lowering whose nodes are marked, so that no other pass undoes it. */
Draft draft_for_reader(PassCtx *ctx, const char *rule, Node *subject);

/* Records an obstacle, unless there is one. Returns a port that stands for nothing. */
Port draft_fail(Draft *draft, const char *obstacle);

/* The node's output 0. Work on constants alone costs nothing, since constant-fold will do it. */
Port draft_node(Draft *draft, NodeSpec spec);
#define DRAFT(draft, op, ...) draft_node(draft, (NodeSpec){op, PORTS(__VA_ARGS__), NO_ATTRS})

/* A node with the op of `like`, and its attributes but for `changes` and those that follow from the inputs.
 */
Port draft_like(Draft *draft, const Node *like, Ports inputs, AttrList changes);

/* The same, with one input replaced. */
Port draft_with_input(Draft *draft, const Node *like, int32_t index, Port input);

/* The tensor must last as long as the model. `origin` is the constant that it is made from, or NULL. */
Port draft_const(Draft *draft, const Tensor *value, Node *origin);

/* The value behind `port` if it comes from a Const that is never fed; else NULL. */
const Tensor *constant_behind(Port port);

/* That value in a new Const, which unlike `port` depends on nothing. */
Port draft_detached(Draft *draft, Port port);

/* Every port of old's node that has a use outside the draft must be replaced. */
void draft_replace(Draft *draft, Port old, Port new);

/* Edits the graph if there is no obstacle and time is saved; else leaves a remark. The caller commits. */
bool draft_apply(Draft *draft);

/* The seconds that draft_apply would save beyond what it demands; not positive if it would decline. */
double draft_gain(Draft *draft);

/* Sketches each of several forms in a copy of `empty`, and applies the fastest. */
bool draft_fastest(Draft empty, void (*sketch)(Draft *draft, int form, const void *context), int forms,
                   const void *context);

static inline bool draft_apply_as(Draft *draft, Node *old, Port new)
{
    draft_replace(draft, port_of(old, 0), new);
    return draft_apply(draft);
}

/* Leaves a remark in the draft's words, for a near miss that needs no sketch. Returns false. */
bool decline(PassCtx *ctx, const char *rule, const Node *subject, const char *obstacle);

/* Whether -O3 regroups arithmetic of this type. Narrower ones lose too much. */
static inline bool dtype_regroups(DType type)
{
    return type == DT_F32 || type == DT_F64;
}

/* Common nodes. */

Port draft_int(Draft *draft, int64_t value);
Port draft_ints(Draft *draft, const int64_t *values, int64_t count);
Port draft_real(Draft *draft, DType type, double value);
Port draft_concat(Draft *draft, Ports pieces, int axis);

/* An operand of a matrix product, which may be taken with its last two axes swapped. */
typedef struct Factor {
    Port port;
    bool is_flipped;
} Factor;

Port draft_product(Draft *draft, Factor a, Factor b);

/* `size` entries from `begin` on, along one axis; `input` itself if that is all of them. */
Port draft_slice(Draft *draft, Port input, int axis, int64_t begin, int64_t size);

/* So many copies, joined along the axis. */
Port draft_repeat(Draft *draft, Port input, int axis, int64_t copies);

/* Zeros around an image, by 2 * rank amounts. */
Port draft_pad(Draft *draft, Port image, const int64_t *amounts, int rank);

/* Merges with a Transpose before it, and gives `input` if nothing moves. `order` has an entry for each axis.
 */
Port draft_transpose(Draft *draft, Port input, const int64_t *order);

/* Moves one axis, and keeps the order of the others. */
Port draft_move_axis(Draft *draft, Port input, int from, int to);

/* One size may be unknown if no other is 0. Further ones must be symbols in the shape of `witness`. */
Port draft_reshape(Draft *draft, Port input, Shape shape, Port witness);

/* A Conv2D with the attributes of `like`, or a depthwise one if each group has one input channel. */
Port draft_convolution(Draft *draft, const Node *like, Port image, Port filter);

#endif
