/* Adds nodes during a rewrite, with their types, facts and flow worked out. The first error stays in the
 * rewriter, which the pipeline checks. A node that ends up unused is removed by rewrite_commit. */
#ifndef GRAPHOPT_GRAPH_EDIT_BUILDER_H
#define GRAPHOPT_GRAPH_EDIT_BUILDER_H

#include "graph/edit/rewriter.h"

/* The new node is called "<beside's name>/<hint>" and goes on the same device. Without inputs, it is put in
 * the frame of beside's inputs, and is live whenever `beside` is. */
Node *build_node(Rewriter *rw, Node *beside, const char *hint, NodeSpec spec);

/* What puts it there: a node that adds nothing to what `beside` needs, or NULL in the root frame. */
Node *frame_anchor(Rewriter *rw, const Node *beside);

/* A plain constant Enter that a regular loop's test takes, or NULL. */
Node *loop_bound(const Frame *frame);

/* What the Switch of a regular loop's counter gives the body; no node if there is none. */
Port counter_in_body(const Frame *frame);

/* Unless `built` cannot fail, makes it dead whenever `original` is, whose work it does a part of. */
void gate_like(Rewriter *rw, Node *built, const Node *original);

/* A node with exactly these inputs, which takes `name`, or that with a suffix. */
Node *build_named_node(Rewriter *rw, Str name, const Node *placed_like, NodeSpec spec);

/* The tensor must last as long as the model. */
Port build_const(Rewriter *rw, Node *beside, const char *hint, const Tensor *value);
Port build_int_vector(Rewriter *rw, Node *beside, const char *hint, DType type, const int64_t *values,
                      int count);

/* A veil passes `source` on. No pass removes it, and TensorFlow knows no more of it than the declared shape.
 */
Port build_veil(Rewriter *rw, Node *beside, const char *hint, Port source, Shape declared);

/* A node with the op, attributes and device of `original`, which may be in another graph of the model, and
 * exactly these inputs. It takes `name`, or that with a suffix. */
Node *build_copy(Rewriter *rw, const Node *original, Str name, Ports inputs);

/* Copies of subgraphs, from this graph or another one, loops included. */
typedef struct Copier Copier;

struct Copier {
    Rewriter *rw;
    Str prefix; /* goes before the name of each copy, and of each copied frame */
    /* True if `original` is a leaf, for which `stand_in` is used. A NULL node there drops a control edge. */
    bool (*leaf)(Copier *copier, Port original, Port *stand_in);
    Node *anchor;            /* if set, copies that would have no input get a control edge from it */
    void *context;           /* the callback's */
    Map copies, frame_names; /* start zeroed */
};

/* Copies `root` and its ancestors up to the leaves. What this copier has copied before is reused. A copied
 * loop counts as irregular until the next flow_update. */
Port copy_subgraph(Copier *copier, Port root);

/* `attrs`, copied, with the type and count attributes that follow from the types of the data inputs. */
AttrList infer_attrs(Arena *arena, const Signature *signature, AttrList attrs, const DType *types,
                     size_t count);

#endif
