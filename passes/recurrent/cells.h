/* The cells that the recurrent pass knows. */
#ifndef GRAPHOPT_PASSES_RECURRENT_CELLS_H
#define GRAPHOPT_PASSES_RECURRENT_CELLS_H

#include "passes/recurrent/gates.h"

/* A fused op multiplies each step's input by its weights on its own, which for a small batch is about three
 * times as slow as for all steps at once. These many weights cost what fusing saves. */
enum { MAX_LSTM_INPUT_WEIGHTS = 300000, MAX_GRU_INPUT_WEIGHTS = 120000 };

/* A variable that takes a cell's result, perhaps only in the rows of the batch that a mask lets through. */
typedef struct State {
    const Variable *variable;
    Port result;
    Port mask;       /* no node if there is none; a column, or a vector */
    bool mask_keeps; /* true there means that the row keeps its old state */
} State;

/* False unless it is a matrix of float32 with a known number of columns. */
bool match_state(const Loop *loop, const Variable *variable, State *state);

/* Whether `user` gives its input `index` in just the rows that the state's mask lets through. */
bool selects_by_mask(const Loop *loop, const State *state, const Node *user, int32_t index);

enum { LSTM_MEMORY_OUTPUT = 1, LSTM_HIDDEN_OUTPUT = 6 };

typedef struct Lstm {
    Cell cell;
    State hidden, memory;
    Port squashed; /* the tanh of the new memory */
    Gate input, forget, candidate, output;
} Lstm;

/* Each is true if it has ended the visit. */
bool fuse_lstm(Loop *loop, const State *hidden);
bool fuse_gru(Loop *loop, const State *hidden);

/* Why the whole sequence cannot be one op; or NULL. */
const char *sequence_obstacle(const Lstm *lstm);
void fuse_sequence(const Lstm *lstm);

/* The fused LSTMs add nothing to the forget gate and clip nothing, given these. */
AttrList plain_lstm_attrs(const Loop *loop);

/* An obstacle if the loop would still need the gates' products after the `results` were replaced. */
const char *sharing_obstacle(const Cell *cell, Ports results, Gates gates);

/* Whether the cell's inputs can be had for all trips before the loop. */
bool inputs_are_stacked(const Cell *cell);

/* Inside: the cell's inputs side by side. */
Port joined_inputs(const Cell *cell, const Emitter *in);

#endif
