/* TensorFlow.js models. The input is the JSON, and after its first NUL the one shard. */
#include "tests/fuzz/harness.h"

void fuzz_one(Arena *arena, Str input)
{
    const char *model = scratch_file(arena, "model.json", str_split(&input, '\0'));
    scratch_file(arena, "group1-shard1of1.bin", input);
    const char *again = scratch_file(arena, "again.json", STR(""));
    run_graphopt(arena, (const char *[]){"inspect", model, NULL});
    run_graphopt(arena, (const char *[]){model, "-q", "-O0", "-o", "/dev/null", NULL});
    /* One repeated value can stand for gibibytes of shards, but only in a folded graph. */
    run_graphopt(arena, (const char *[]){model, "-q", "--passes=prune", "-o", again, NULL});
}
