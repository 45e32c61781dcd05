/* Borrowed bytes: not terminated, possibly holding NULs, possibly not UTF-8. */
#ifndef GRAPHOPT_BASE_STR_H
#define GRAPHOPT_BASE_STR_H

#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/status.h"
#include "base/vec.h"

typedef struct Str {
    const char *data;
    size_t size;
} Str;

typedef VEC(Str) StrList;

#define STR(literal) ((Str){"" literal, sizeof(literal) - 1})

/* The arguments of "%.*s", for messages. Long text is cut; it is escaped on its way out. */
#define STR_ARG(s) (int)((s).size > 300 ? 300 : (s).size), ((s).data ? (s).data : "")

static inline Str str_of(const char *text)
{
    return (Str){text, strlen(text)};
}

/* Names that differ mostly do so in their size or their first byte, and many are one letter long. */
static inline bool str_equal(Str a, Str b)
{
    if (a.size != b.size) return false;
    if (a.size == 0) return true;
    if (a.data[0] != b.data[0]) return false;
    return a.size == 1 || memcmp(a.data, b.data, a.size) == 0;
}

static inline bool str_is(Str s, const char *text)
{
    return str_equal(s, str_of(text));
}

static inline Str str_drop(Str s, size_t count)
{
    return count ? (Str){s.data + count, s.size - count} : s;
}

int str_compare(Str a, Str b);
bool str_starts_with(Str s, Str prefix);
bool str_ends_with(Str s, Str suffix);

/* Returns the text before the first `separator`, or all of it, and leaves what follows in `rest`. */
Str str_split(Str *rest, char separator);

/* Reads a run of decimal digits, and nothing else, that is at most INT32_MAX. */
bool str_to_index(Str digits, int32_t *index);

/* The results are also terminated by a NUL. */
Str str_copy(Arena *arena, Str s);
Str str_format(Arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
Str str_vformat(Arena *arena, const char *format, va_list arguments) PRINTF_LIKE(2, 0);

#endif
