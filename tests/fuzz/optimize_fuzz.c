/* Load, optimize and write, as the command does it. Listings make the best seeds, since most of their
 * mutations that parse are graphs too. */
#include "harness.h"

void fuzz_one(Arena *arena, Str input)
{
    const char *model = scratch_file(arena, "model", input);
    run_graphopt(arena, (const char *[]){model, "-q", "--verify-each", "-o", "/dev/null", NULL});
}
