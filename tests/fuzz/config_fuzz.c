/* The JSON of --config. */
#include "harness.h"
#include "lib/config.h"

void fuzz_one(Arena *arena, Str input)
{
    /* A list that starts with @, however that is spelt, would have us read a file. */
    if (memchr(input.data, '@', input.size) || memmem(input.data, input.size, "\\u", 2)) return;
    Error err;
    Settings settings = command_settings(&command_optimize, arena);
    config_parse(&settings, input, &err);
}
