/* Writes a random program as a listing. Every term lives in a block, and is live exactly when that block is,
 * unless it is loose. Using a term of an outer block brings it in as that kind of block requires. */
#ifndef GRAPHOPT_TESTS_RANDOM_BUILDER_H
#define GRAPHOPT_TESTS_RANDOM_BUILDER_H

#include "base/str_list.h"
#include "ops/shape_rules.h"
#include "ops/state/philox.h"
#include "program.h"

/* Sizes that change from run to run: any small one, and one that is either that or 1. */
enum { DIM_BATCH = -2, DIM_BATCH_OR_ONE = -3 };

typedef struct Block Block;

typedef struct Term {
    const char *node;
    int port;
    DType type;
    Shape shape;
    Block *block;
    bool is_loose;  /* may be live when its block is not */
    bool is_signal; /* -O2 may move its rounding, so nothing that magnifies an error may use it */
} Term;

typedef VEC(Term *) TermList;

typedef struct Variable {
    Term *handle; /* a ref or a resource */
    Term *alias;  /* of a ref: an Identity that shares its buffer */
    DType type;
    Shape shape;
} Variable;

typedef struct Generator {
    Arena *arena;
    Philox random;
    int names, nodes_left;
    int functional_percent;
    int effect_percent;  /* how many of the offered terms wait for a counter of their own */
    int feed_percent;    /* how often the caller may feed an inner tensor */
    int control_percent; /* how often a node gets a needless control input */
    Buffer library;
    VEC(Variable) variables; /* read and written in one order */
    VEC(Variable) counters;  /* only added to, in any order */
    TermList counts;         /* small fed integers that are not negative */
    TermList required_feeds, optional_feeds;
    TermList branch_terms; /* in the root frame, and so fetchable when they are live */
} Generator;

typedef enum BlockKind { BLOCK_ROOT, BLOCK_BRANCH, BLOCK_FRAME, BLOCK_FUNCTION } BlockKind;

/* What a block's condition proves, so that an op which fails otherwise can be put in it. */
typedef struct Guard {
    Term *nonzero; /* an int32 scalar */
    Term *triple;  /* a vector of three elements */
} Guard;

struct Block {
    Generator *g;
    Block *parent;
    BlockKind kind;
    int depth;
    Buffer *text;
    TermList terms;           /* for later statements to use */
    VEC(const char *) nodes;  /* that a control edge may come from */
    TermList outer, imported; /* in pairs */
    const char *pivot;        /* live exactly when the block is; NULL if it always is */
    const char *last_effect;  /* or NULL */
    bool is_stateful;
    Guard guard;

    Term *selector; /* a branch: port `branch` of a Switch on this */
    int branch, branch_count;
    int switch_percent; /* how often an outer term passes through a Switch, and is not used as it is */
    const char *frame;  /* a frame: its name */
    TermList *captures; /* a function: the parent's terms that are its arguments, shared with its siblings */
};

int roll(Generator *g, int sides);
bool chance(Generator *g, int percent);
const char *one_of(Generator *g, const char *words); /* separated by spaces */
const char *fresh_name(Generator *g, const char *prefix);

#define TEXT(g, ...) str_format((g)->arena, __VA_ARGS__).data
#define SHAPE(g, ...) shape_make((g)->arena, (int)COUNT(((Dim[]){__VA_ARGS__})), (Dim[]){__VA_ARGS__})

typedef struct Terms {
    Term *const *items;
    size_t count;
} Terms;

#define TERMS(...) ((Terms){(Term *const[]){__VA_ARGS__}, COUNT(((Term *const[]){__VA_ARGS__}))})

typedef enum Placement {
    PLACE_ANYWHERE, /* cannot fail, so it may be left loose */
    PLACE_GATED,
    PLACE_ORDERED, /* gated, and after the block's last effect, which it becomes */
    PLACE_RAW,     /* with exactly the inputs given, which are not imported */
} Placement;

/* The result is like `like`, or like the first input, wherever `type` and `shape` say nothing else. */
typedef struct Spec {
    const char *op;
    Terms inputs;
    const char *attrs;
    const Term *like;
    DType type;
    const Shape *shape;
    Placement placement;
    const char *after; /* a further control input, or NULL */
    const char *name;  /* or NULL for a fresh one */
} Spec;

Block *block_open(Block *parent, BlockKind kind);
bool block_is_in(const Block *block, BlockKind kind);
void block_mark_stateful(Block *block);

Term *emit_spec(Block *b, const Spec *spec);
#define EMIT(b, ...) emit_spec(b, &(Spec){__VA_ARGS__})
#define OF_SHAPE(value) \
    .shape = (const Shape[]) \
    { \
        value \
    }

Term *term_new(Block *b, const char *node, const Term *like);
Term *term_port(Term *term, int port);
const char *term_text(const Term *term);
Term *import(Block *b, Term *term);
Term *gated(Block *b, Term *term);

/* Lets later statements use the term. The caller may get to feed it too. */
Term *offer(Block *b, Term *term);

/* Each gives a term of this block or an outer one. */
typedef bool (*TermTest)(const Term *term, const Term *other);
Term *pick_where(Block *b, TermTest test, const Term *other); /* NULL if there is none */
Term *pick_any(Block *b);
Term *pick_plain(Block *b); /* no signal */
Term *pick_number(Block *b);
Term *pick_like(Block *b, Term *like);
Term *pick_scalar(Block *b, DType type);

const char *random_element(Generator *g, DType type);
const char *tensor_text(Generator *g, DType type, Shape shape, const char *every_element); /* NULL: random */
Term *constant(Block *b, DType type, Shape shape, const char *every_element);
Term *int_scalar(Block *b, int value);
Term *int_vector(Block *b, const int64_t *values, int count);
#define INTS(b, ...) int_vector(b, (int64_t[]){__VA_ARGS__}, (int)COUNT(((int64_t[]){__VA_ARGS__})))

/* Statements. Each adds a few nodes to a block, and offers their results. */
void add_statements(Block *b, int count);
void add_arithmetic(Block *b);
void add_rearrangement(Block *b);
void add_layers(Block *b);
void add_state(Block *b);
void add_conditional(Block *b);
void add_call(Block *b);
void add_loop(Block *b);

Term *make_predicate(Block *b, Guard *guard);
Term *make_update(Block *b, Term *old); /* a term like `old`, which often depends on it */
Term *make_layer(Block *b, Term *signal);
const char *add_to_counter(Block *b); /* the node that does so */
void declare_variables(Block *root, Program *program);

/* Functions. Siblings are finished together, once all that any of them captures is known. */
Block *function_open(Block *parent, TermList *captures);
const char *function_close(Block *body, Terms results);
Term *emit_call(Block *b, const char *op, Terms inputs, const char *attrs, bool is_stateful);
Term *call_result(Term *call, int port, const Term *like);
const char *type_list(Generator *g, Terms terms);

#endif
