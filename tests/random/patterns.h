/* Listings on which rules are known to fire: instances of the rules that are data,
 * tests/random/rewrites.patterns, and the inputs of the golden tests. */
#ifndef GRAPHOPT_TESTS_RANDOM_PATTERNS_H
#define GRAPHOPT_TESTS_RANDOM_PATTERNS_H

#include "builder.h"

/* Reads the files once, so that child processes need not. */
void patterns_load(void);

/* Sets all of the program but its runs. For GENRE_PATTERN the seed is the pattern's number, and it is
 * ST_DECLINED past the last. */
Status pattern_pick(Generator *g, uint64_t seed, Program *program, Error *err);

/* The elements of a constant, with commas between them. Many are all alike, and some are special. */
const char *random_elements(Generator *g, DType type, int64_t count);

#endif
