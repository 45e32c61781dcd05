/* The `equation` of an Einsum, such as "...ij,jk->...ik". */
#ifndef GRAPHOPT_OPS_NN_EQUATION_H
#define GRAPHOPT_OPS_NN_EQUATION_H

#include "graph/value/shape.h"

/* A label is a letter. The axes under an ellipsis get labels too, counted from the last one, so that those
 * which broadcast against each other have the same label. */
typedef uint8_t Label;

enum { FIRST_BROADCAST_LABEL = 128, LABEL_LIMIT = FIRST_BROADCAST_LABEL + MAX_RANK, NO_ELLIPSIS = -1 };

typedef struct Subscripts {
    int count;
    int ellipsis; /* the number of labels before it, or NO_ELLIPSIS */
    Label labels[MAX_RANK];
} Subscripts;

typedef struct Equation {
    int input_count; /* 1 or 2 */
    Subscripts inputs[2], output;
} Equation;

/* ST_DECLINED for anything but letters and ellipses in the explicit form, with its arrow. */
Status equation_parse(Str text, Equation *equation, Error *err);

/* Replaces the ellipses, so that every axis has a label. `ranks` has an entry for each input; ST_DECLINED if
 * one that has an ellipsis is RANK_UNKNOWN. */
Status equation_expand(Equation *equation, const int *ranks, Error *err);

/* The first axis with this label, or -1. */
int subscripts_find(const Subscripts *subscripts, Label label);
int subscripts_occurrences(const Subscripts *subscripts, Label label);

#endif
