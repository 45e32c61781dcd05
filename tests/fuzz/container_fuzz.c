/* MetaGraphDefs and SavedModels: read, summarized, optimized and written. */
#include "harness.h"

void fuzz_one(Arena *arena, Str input)
{
    const char *model = scratch_file(arena, "saved_model.pb", input);
    run_graphopt(arena, (const char *[]){"inspect", model, NULL});
    run_graphopt(arena, (const char *[]){model, "-q", "--format=meta", "-o", "/dev/null", NULL});
}
