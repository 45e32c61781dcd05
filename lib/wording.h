/* Pieces of the messages and results that people read. */
#ifndef GRAPHOPT_LIB_WORDING_H
#define GRAPHOPT_LIB_WORDING_H

#include "base/file.h"

/* Writes a line of results. It is escaped, since it may quote a model. */
void output_line(Output *out, const char *format, ...) PRINTF_LIKE(2, 3);

/* "812 B", "15.5 KiB", "97.7 MiB". */
const char *size_text(Arena *arena, size_t bytes);

/* "a, b, c and 4 more", with at most `limit` names. */
const char *names_text(Arena *arena, StrList names, size_t limit);

static inline const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

#endif
