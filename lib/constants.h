/* A model's constants, by size. */
#ifndef GRAPHOPT_LIB_CONSTANTS_H
#define GRAPHOPT_LIB_CONSTANTS_H

#include "graph/ir/model.h"

typedef struct Constant {
    const Node *node;
    const Tensor *value;
    int64_t bytes; /* with every element spelt out */
    size_t place;  /* in the file's order */
} Constant;

typedef VEC(Constant) ConstantList;

/* Largest first, those in functions included. */
ConstantList constants_by_size(const Model *model, Arena *arena);

#endif
