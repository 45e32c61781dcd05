/* .npz archives, and narrowing what they hold. */
#include "formats/narrow.h"
#include "formats/npz.h"
#include "harness.h"

void fuzz_one(Arena *arena, Str input)
{
    Error err = {0};
    NamedTensorList arrays = {0};
    if (npz_load(arena, scratch_file(arena, "feeds.npz", input), &arrays, &err) != ST_OK) return;
    for (size_t i = 0; i < arrays.count; i++) {
        const Tensor *tensor = arrays.items[i].tensor;
        if (tensor_narrow(arena, &tensor, DT_I16, &err) != ST_OK || tensor->dtype != DT_I16) continue;
        for (int64_t k = 0; k < tensor->count; k++)
            require(tensor_double(tensor, k) == tensor_double(arrays.items[i].tensor, k),
                    "integers keep their values", NULL);
    }
}
