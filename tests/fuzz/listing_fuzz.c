/* The listing, and the literals that share its syntax. */
#include "formats/listing.h"
#include "formats/tensor_literal.h"
#include "harness.h"

void fuzz_one(Arena *arena, Str input)
{
    Error err;
    Str message;
    if (listing_parse(arena, input, &message, &err) == ST_OK) check_graph_def(arena, message);
    const Tensor *tensor = NULL;
    if (tensor_literal_parse(arena, input, (DType)(input.size % DT_COUNT), &tensor, &err) == ST_OK)
        listing_describe_tensor(&(Buffer){.arena = arena}, tensor);
}
