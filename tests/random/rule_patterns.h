/* Programs made from the patterns of the .rules and .target files. */
#ifndef GRAPHOPT_TESTS_RANDOM_RULE_PATTERNS_H
#define GRAPHOPT_TESTS_RANDOM_RULE_PATTERNS_H

#include "ops/state/philox.h"
#include "program.h"

size_t count_data_rules(void);

/* Sets all of the program but its runs. */
Status instantiate_rule(size_t index, Philox *random, Program *program, Arena *arena, Error *err);

#endif
