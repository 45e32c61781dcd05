/* The nodes of a graph or function between text and protobuf. Reader and printer work out what a line can
 * leave unsaid with the same code, which is why the one restores just what the other omits. */
#ifndef GRAPHOPT_FORMATS_LISTING_BODY_H
#define GRAPHOPT_FORMATS_LISTING_BODY_H

#include "base/buffer.h"
#include "base/map.h"
#include "graph/ir/op.h"

typedef struct ListedInput {
    Str text;
    bool is_literal; /* is spelt as the message spells it */
} ListedInput;

typedef enum Progress { UNSEEN, WAITING, INFERRED } Progress;

typedef struct ListedNode {
    Str name, device, other_fields;
    const Op *op;
    ListedInput *inputs;
    size_t input_count;
    AttrList attrs;
    AttrList implied; /* what follows from the inputs, whether or not the node has it */
    StrList denied;   /* attributes written as `none` */
    bool is_complete; /* comes from a message, so nothing is to be added */
    Progress progress;
} ListedNode;

/* The ops that a listing uses, its own functions included. */
typedef struct ListedOps {
    Arena *arena;
    Map by_name;
} ListedOps;

typedef struct Body {
    Arena *arena;
    const Signature *function; /* NULL at the top level */
    VEC(ListedNode *) nodes;
    Map names, arguments;
} Body;

const Op *listed_op(ListedOps *ops, Str name);

/* Makes a function's name an op, and returns its signature. NULL if `op_def` is malformed. */
const Signature *listed_ops_declare(ListedOps *ops, Str op_def);

/* Both borrow their input. A node that does not decode is NULL. */
ListedNode *listed_node_decode(ListedOps *ops, Str encoded);
void listed_node_encode(Buffer *out, uint32_t number, const ListedNode *node);

/* Sorts by name, and keeps the last of each. */
AttrList attrs_sorted(Arena *arena, AttrList attrs);

/* Sets each node's `implied`, and adds those to a node that is not complete. Comes before the two below. */
void body_infer(Body *body);

/* In a function, turns "node" or "node:1" into "node:output:k". False if the node has no such output. */
bool body_expand_input(const Body *body, ListedInput *input);

/* The reverse, where it restores the same text. */
ListedInput body_shorten_input(const Body *body, Str text);

#endif
