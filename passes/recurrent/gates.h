/* A cell's gates as affine functions of matrices, however the body spreads them over products, sums, joins
 * and splits. */
#ifndef GRAPHOPT_PASSES_RECURRENT_GATES_H
#define GRAPHOPT_PASSES_RECURRENT_GATES_H

#include "passes/sequence/loop.h"

enum { MAX_TERMS = 8 };

/* As many columns of a matrix as the cell has units. */
typedef struct Columns {
    Port port;
    int64_t first;
} Columns;

/* The product of `source` with some rows and columns of an invariant matrix. */
typedef struct Term {
    Port source;
    Node *product;
    int64_t first_row, first_column;
} Term;

typedef struct Gate {
    Term terms[MAX_TERMS]; /* no two have the same source */
    Columns biases[MAX_TERMS];
    int term_count, bias_count;
    bool is_negated;
} Gate;

typedef struct Cell {
    Loop *loop;
    int64_t units;
    Port inputs[MAX_TERMS]; /* what every gate takes besides the state */
    int input_count;
    int64_t input_width;
} Cell;

/* Whether `port` is `activation` of an affine function. */
bool match_gate(const Cell *cell, Port port, OpCode activation, Gate *gate);

/* The operands of a node that `loop_producer` accepts, with `swapped` in the other order. */
bool match_operands(const Loop *loop, Port port, OpCode op, bool swapped, Port *left, Port *right);

/* Takes the cell's inputs from a gate's terms, less the one of `state`. False if there is none. */
bool take_inputs(Cell *cell, const Gate *gate, Port state);

/* Whether the gate's terms are those of the inputs and of `state`. */
bool gate_takes(const Cell *cell, const Gate *gate, Port state);

/* Whether the inputs all have so many rows. */
bool inputs_have_rows(const Cell *cell, Dim rows);

typedef struct Gates {
    const Gate *const *items;
    int count;
} Gates;

#define GATES(...) ((Gates){(const Gate *const[]){__VA_ARGS__}, COUNT(((const Gate *const[]){__VA_ARGS__}))})

/* Whether the gates' weights for `state` lie side by side in this order. */
bool gates_are_adjacent(const Cell *cell, Gates gates, Port state);

/* Outside: the matrix for the inputs and then the state, and the bias, with the gates side by side. */
Port gate_weights(const Cell *cell, Gates gates, Port state);
Port gate_biases(const Cell *cell, Gates gates);

#endif
