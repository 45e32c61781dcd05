/* The last edits of a model that is written for TensorFlow.js. The passes would undo or repeat them, so they
 * come after all of them. */
#ifndef GRAPHOPT_PASSES_TFJS_FINISH_H
#define GRAPHOPT_PASSES_TFJS_FINISH_H

#include "passes/pass.h"

void finish_for_tfjs(Model *model, Journal *journal);

#endif
