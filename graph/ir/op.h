/* An op's row in the table of ops/: every fact about the op, its shape function and its kernel. A fact that a
 * row leaves out is zero, which always claims the least. */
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
    /* Cheap, and what makes it fail shows in its inputs' shapes and in the inputs that it does not move. */
    TRAIT_FAILS_ON_LAYOUT = 1 << 9,
    TRAIT_SAME_SHAPE = 1 << 10, /* not elementwise, but output 0 has input 0's shape */
    TRAIT_MONOTONIC = 1 << 11,  /* equal results at both ends of an interval hold all through it */
    TRAIT_IDEMPOTENT = 1 << 12, /* f(f(x)) is f(x) */
    TRAIT_INVOLUTION = 1 << 13, /* f(f(x)) is x */
    TRAIT_READS_ONLY_SHAPE = 1 << 14,
    /* Compiled by XLA, it gives the CPU kernel's results but for rounding, in the common types and layouts.
     */
    TRAIT_XLA_AGREES = 1 << 15,
    TRAIT_XLA_CLAMPS = 1 << 16,         /* qualifies that: XLA clamps positions that are not constants */
    TRAIT_LINEAR = 1 << 17,             /* but for rounding, f(c x) is c f(x) in input 0 */
    TRAIT_SCALES_IF_POSITIVE = 1 << 18, /* the same, for c > 0 */
    TRAIT_FUSES_AFTER_BIAS = 1 << 19,   /* TensorFlow does it inside the layer that a BiasAdd follows */
} Trait;

/* How TensorFlow's kernels treat zeros and denormals of float32 and float64. */
typedef enum FloatTrait {
    FLOAT_FLUSHES = 1 << 0,           /* takes a denormal operand for a zero, and gives no denormal */
    FLOAT_ADDS_NO_DENORMALS = 1 << 1, /* gives no denormal unless input 0 holds one */
    FLOAT_NEVER_DENORMAL = 1 << 2,    /* gives none at all, although it has no float operand to flush */
    FLOAT_IGNORES_ZERO_SIGN = 1 << 3, /* gives the same for -0 as for +0 */
    FLOAT_NEVER_NEGATIVE_ZERO = 1 << 4,
    /* Qualifies TRAIT_EXACT: vector code and the scalar code for a tensor's tail can differ on zeros,
     * denormals or NaN. See node_depends_on_position. */
    FLOAT_POSITIONAL = 1 << 5,
} FloatTrait;

/* Ops of one family differ only in their version, their rank, or the function that they apply. */
typedef enum Family {
    FAMILY_OTHER,
    FAMILY_IDENTITY, /* gives its inputs as they are, and checks nothing */
    FAMILY_VIEW,     /* the same elements in the same order, in another shape */
    FAMILY_TRANSPOSE,
    FAMILY_SLICE,
    FAMILY_JOIN,
    FAMILY_SPLIT,
    FAMILY_REPEAT, /* Fill, Tile, BroadcastTo */
    FAMILY_PAD,
    FAMILY_GATHER,
    FAMILY_BLOCKS, /* between space and batch, or space and depth */
    FAMILY_SHAPE,  /* tells sizes: Shape, Size, Rank */
    FAMILY_CAST,
    FAMILY_EQUALITY,
    FAMILY_ORDERING,
    FAMILY_ACTIVATION,
    FAMILY_REDUCTION, /* has keep_dims, and gives one element as it is */
    FAMILY_CHOICE,    /* picks elements by their order: ArgMax, TopK, suppression */
    FAMILY_CONVOLUTION,
    FAMILY_DEPTHWISE,
    FAMILY_TRANSPOSED_CONVOLUTION, /* its image is input 2, and input 0 is the result's shape */
    FAMILY_MATRIX_PRODUCT,
    FAMILY_EINSUM,
    FAMILY_POOLING,
    FAMILY_RESIZE,
    FAMILY_BIAS,
    FAMILY_BATCH_NORM, /* of x, scale, offset, mean and variance */
    FAMILY_SOFTMAX,
    FAMILY_RECURRENT,
    FAMILY_RANDOM,
    FAMILY_TEXT,            /* splits or edits the words of input 0 */
    FAMILY_EXAMPLE_PARSER,  /* see ops/data/example_spec.h */
    FAMILY_TABLE_LOAD,      /* fills the table that is input 0 */
    FAMILY_ANONYMOUS_TABLE, /* makes a new table each time, which no session keeps */
    FAMILY_RESTORE,         /* reads the checkpoint that input 0 names */
    FAMILY_REPORT,          /* prints or checks, and has no result: Assert */
    FAMILY_PROBE,           /* prints or checks, and gives input 0: CheckNumerics */
} Family;

/* Which of a node's data inputs a fact is about. */
typedef enum Inputs {
    NO_INPUT,
    INPUT_0,
    INPUT_1,
    INPUT_2,
    LAST_INPUT,
    ALL_INPUTS,
    ALL_BUT_FIRST,
    ALL_BUT_LAST
} Inputs;

/* Where the batch and the channels lie, in the main input and in output 0 alike. */
typedef enum Axes {
    AXES_UNSTATED,
    AXES_IMAGE,  /* the batch is first; the channels are last, or second if data_format says so */
    AXES_VECTOR, /* the channels are last, and every other axis is a batch */
    AXES_MATRIX, /* every axis before the last two is a batch */
} Axes;

/* The operand that leaves the other one as it is. */
typedef enum Neutral { NO_NEUTRAL, NEUTRAL_ZERO, NEUTRAL_ONE, NEUTRAL_LOWEST, NEUTRAL_HIGHEST } Neutral;

/* What one of an op's operations takes in TensorFlow's CPU kernels. */
typedef enum Weight {
    WEIGHT_PLAIN,      /* a vector instruction or two */
    WEIGHT_DIVISION,   /* a division or a root, in vectors */
    WEIGHT_POLYNOMIAL, /* an approximation in vectors: Exp, Tanh, Erf */
    WEIGHT_SCALAR,     /* a call of the C library for each element, or the like: Erfc, Pow, Mod */
    WEIGHT_PRODUCT,    /* half of a multiply-add in a blocked matrix product */
    WEIGHT_COUNT,
} Weight;

typedef struct ShapeCtx {
    const Node *node; /* for attributes alone: its edges may not lead to `in` */
    const Fact *const *in;
    Fact *out; /* arrive with their dtype and nothing else */
    int input_count, output_count;
    Arena *arena;
    Error *err;
} ShapeCtx;

typedef struct EvalCtx EvalCtx;
typedef struct WorkCtx WorkCtx;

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

    Family family;
    unsigned floats; /* of FloatTrait */
    Axes axes;
    int spatial_rank; /* of a window or an image */
    Neutral neutral;

    Inputs moves;        /* each element of the result is a copy of an element of these */
    Inputs spells_shape; /* the integers that are the shape of output 0 */
    Inputs names_axes;   /* the axis or axes that it works along */
    Inputs positive;     /* a divisor, or what else fails or gives no number unless it is above zero */
    Inputs unaligned;    /* the kernel reads these float32 weights where they lie in the file */
    Inputs indices;
    Dim (*index_bound)(const Node *node); /* what `indices` must stay below, by the facts; or DIM_UNKNOWN */

    /* What TensorFlow's importer demands, beyond all that `shape` refuses. */
    const char *import_form;    /* of the inputs, in the notation of ops/form.h */
    ShapeFunction import_check; /* the rest. It sees what `shape` gave, and sets nothing. */
    Inputs import_needs_shape;  /* the importer refuses these unless it knows their shapes */

    Weight weight;
    double (*operations)(WorkCtx *c); /* NULL: one for each result if it is elementwise, else none */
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

/* What lib/ hands a model, since graph/ cannot see ops/ or eval/. */
typedef struct OpTable {
    const OpDef *(*find)(OpCode code); /* NULL if there is no row */
    void (*infer)(Node *node);         /* sets a node's facts from those of its inputs */
} OpTable;

#endif
