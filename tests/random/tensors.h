/* Straight-line programs. Each statement is tried in the interpreter, and kept only if it runs, so a form
 * need not know what its op takes. */
#ifndef GRAPHOPT_TESTS_RANDOM_TENSORS_H
#define GRAPHOPT_TESTS_RANDOM_TENSORS_H

#include "patterns.h"

typedef struct Item {
    const char *name;
    DType type;
    Shape shape;
} Item;

typedef struct Script {
    Generator *g;
    Buffer text;
    VEC(Item) items;
    NamedValues feeds; /* a value for each input */
    bool is_channels_first;
    int hidden_percent; /* how often a size is not declared */
    int veil_percent;   /* how often an operand is hidden from TensorFlow's importer */
} Script;

/* What the operands and attributes of one statement share. */
typedef struct Statement {
    Script *script;
    Item x;   /* the main operand */
    int axis; /* one of its axes, or 0 */
    Dim size; /* along that */
} Statement;

typedef enum Theme { THEME_ELEMENTWISE = 1, THEME_MOVES = 2, THEME_SIZES = 4, THEME_LAYERS = 8 } Theme;

typedef struct Form {
    Theme theme;
    char kind;            /* of the main operand: Any, Number, Float, Integer or Bool */
    const char *ops;      /* any one of these */
    const char *operands; /* the words that tensor_operands.c lists */
    const char *attrs;    /* with (either|or), and $axis, $size, $part and $format */
} Form;

extern const Form forms[];
extern const size_t form_count;

Item add_script_input(Script *script, DType type, Shape shape);

/* The name of a tensor, or NULL if the main operand does not suit the word. */
const char *make_operand(Statement *statement, Str word);

#endif
