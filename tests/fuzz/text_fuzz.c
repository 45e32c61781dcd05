/* The detection of formats and encodings, and protobuf text. */
#include "formats/detect.h"
#include "harness.h"

void fuzz_one(Arena *arena, Str input)
{
    Error err;
    Format format = FORMAT_BINARY;
    Str message;
    if (detect_and_decode(arena, input, &format, &message, &err) == ST_OK && format == FORMAT_TEXT)
        check_graph_def(arena, message);
}
