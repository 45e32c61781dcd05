/* What the fuzz targets share. Each defines fuzz_one, and docs/fuzzing.md says how to run them. */
#ifndef GRAPHOPT_TESTS_FUZZ_HARNESS_H
#define GRAPHOPT_TESTS_FUZZ_HARNESS_H

#include "base/buffer.h"

/* The arena is freed afterwards. */
void fuzz_one(Arena *arena, Str input);

/* Aborts, so that libFuzzer keeps the input. */
void require(bool condition, const char *what, const Error *err);

/* Writes a file in a folder that is this process's own, and returns its path. */
const char *scratch_file(Arena *arena, const char *name, Str bytes);

/* Runs graphopt on the arguments, which end with NULL. Any outcome will do but a fault of its own. */
void run_graphopt(Arena *arena, const char *const *arguments);

/* If the bytes load, they must come back from the binary writer, protobuf text and the listing. */
void check_graph_def(Arena *arena, Str bytes);

#endif
