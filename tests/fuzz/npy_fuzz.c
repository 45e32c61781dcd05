/* A .npy file that reads must survive being written. */
#include "formats/npy.h"
#include "harness.h"

void fuzz_one(Arena *arena, Str input)
{
    Error err = {0};
    const Tensor *tensor = NULL;
    if (npy_decode(arena, input, &tensor, &err) != ST_OK) return;
    Buffer file = {.arena = arena};
    const Tensor *again = NULL;
    require(npy_encode(output_to_buffer(&file), tensor, &err) == ST_OK, "it can be written", &err);
    require(npy_decode(arena, buffer_str(&file), &again, &err) == ST_OK, "it reads back", &err);
    require(tensor_equal(tensor, again), "it is the same tensor", NULL);
}
