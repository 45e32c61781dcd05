/* Finds what a misspelt name was meant to be: `Suggestion guess = {.typed = name};`. */
#ifndef GRAPHOPT_LIB_SUGGEST_H
#define GRAPHOPT_LIB_SUGGEST_H

#include "base/str.h"

typedef struct Suggestion {
    Str typed;
    Str best; /* `data` is NULL until a candidate is near enough */
    size_t distance;
} Suggestion;

/* An exact match wins, and otherwise the first of the nearest. */
void suggestion_consider(Suggestion *suggestion, Str candidate);

/* Adds "; did you mean 'x'?" to the message if there is a guess. Yields ST_USAGE. */
Status suggestion_append(const Suggestion *suggestion, Error *err);

#endif
