/* A product of two tensors, described by a label on each axis, and its spelling as one matrix product. */
#ifndef GRAPHOPT_PASSES_CONTRACTION_H
#define GRAPHOPT_PASSES_CONTRACTION_H

#include "ops/nn/equation.h"
#include "passes/draft.h"

typedef struct Contraction {
    Equation equation; /* no label is repeated within a tensor, summed in one operand alone, or broadcast */
    Port operands[2];
} Contraction;

/* For an Einsum or a matrix product. Says why it is no such contraction, or gives NULL. */
const char *read_contraction(const Node *product, Contraction *contraction);

/* A form is a set of these. */
enum {
    CONTRACTION_FLIPS = 1, /* leaves it to the product to swap an operand's last two axes */
    CONTRACTION_SWAPS = 2, /* puts the second operand on the left */
    CONTRACTION_FORMS = 4,
};

Port draft_contraction(Draft *draft, const Contraction *contraction, unsigned form);

#endif
