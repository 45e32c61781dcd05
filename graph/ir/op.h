/* An op's row in the table of ops/: its traits, its shape function and its kernel. */
#ifndef GRAPHOPT_GRAPH_IR_OP_H
#define GRAPHOPT_GRAPH_IR_OP_H

#include "graph/ir/signature.h"
#include "graph/value/fact.h"

typedef struct Node Node;
typedef struct Function Function;

/* Ordered from the least freedom to the most. An op without a row is observable. */
typedef enum Effect {
    EFFECT_OBSERVABLE,
    EFFECT_OWNED,  /* acts on a stack or TensorArray, which can go whole if nothing reads it */
    EFFECT_READS,  /* removable if unused, but ordered against writes; never merged or moved */
    EFFECT_UNIQUE, /* removable if unused; never merged or moved: random ops, placeholders, handles */
    EFFECT_PURE,
} Effect;

typedef enum Trait {
    /* The kernel gives TensorFlow's bits for floats too. Without floats, every kernel must. */
    TRAIT_EXACT = 1 << 0,
    TRAIT_COMMUTATIVE = 1 << 1, /* the two inputs can be swapped without changing a bit, NaN payloads aside */
    TRAIT_ELEMENTWISE = 1 << 2, /* element i of the result depends on element i of each input alone */
    TRAIT_BROADCASTS = 1 << 3,  /* an elementwise op whose inputs are broadcast against each other */
    /* Cheap, and no value of a float input makes it fail. With TRAIT_BROADCASTS, shapes still can. */
    TRAIT_TOTAL = 1 << 4,
    TRAIT_FAILS_ON_INTEGERS = 1 << 5, /* qualifies TRAIT_TOTAL: division, remainder, power */
    TRAIT_COPIES = 1 << 6,            /* in TensorFlow, the result never shares an input's buffer */
    TRAIT_STEPWISE = 1 << 7,          /* a float result can jump when an input moves by one ulp: Floor, Mod */
    TRAIT_QUANTIZATION = 1 << 8,      /* marks or expands quantized values, which converters look for */
} Trait;

typedef struct ShapeCtx {
    const Node *node; /* for attributes alone: its edges may not lead to `in` */
    const Fact *const *in;
    Fact *out; /* arrive with their dtype and nothing else */
    int input_count, output_count;
    Arena *arena;
    Error *err;
} ShapeCtx;

typedef struct EvalCtx EvalCtx;

/* Sets what holds of the outputs in every run that succeeds. ST_INVALID if no run can succeed. The counts
 * and types of inputs already agree with the signature. */
typedef Status (*ShapeFunction)(ShapeCtx *c);
typedef Status (*Kernel)(EvalCtx *c);

typedef struct OpDef {
    OpCode code;
    Effect effect;
    unsigned traits;
    ShapeFunction shape; /* NULL: nothing is known */
    Kernel eval;         /* NULL: none. Only for pure ops. */
} OpDef;

/* An op as one model uses it. Nodes of the same op share it. */
typedef struct Op {
    Str name;
    OpCode code;
    uint32_t index;             /* numbers the built-in ops that the model uses, from 1; 0 for any other */
    const Signature *signature; /* NULL for an unknown op */
    const OpDef *def;           /* never NULL */
    Function *function;         /* set if the name is that of a library function */
} Op;

/* What cli/ hands a model, since graph/ cannot see ops/ or eval/. */
typedef struct OpTable {
    const OpDef *(*find)(OpCode code); /* NULL if there is no row */
    void (*infer)(Node *node);         /* sets a node's facts from those of its inputs */
} OpTable;

#endif
