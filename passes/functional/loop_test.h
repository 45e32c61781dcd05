/* What the facts say of a While's condition. */
#ifndef GRAPHOPT_PASSES_FUNCTIONAL_LOOP_TEST_H
#define GRAPHOPT_PASSES_FUNCTIONAL_LOOP_TEST_H

#include "graph/calls/call.h"

typedef enum Verdict { TEST_UNKNOWN, TEST_FALSE, TEST_TRUE } Verdict;

/* Both have one fact for each variable. */
const Fact *start_values(const Call *call, Arena *arena);
Verdict test_on(const Call *call, const Fact *variables, Arena *arena);

#endif
