/* Binary GraphDef, and every writer on what it accepts. */
#include "harness.h"

void fuzz_one(Arena *arena, Str input)
{
    check_graph_def(arena, input);
}
