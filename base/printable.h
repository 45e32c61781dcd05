/* Names and strings from a model are arbitrary bytes. This is how they become text for people and for JSON.
 */
#ifndef GRAPHOPT_BASE_PRINTABLE_H
#define GRAPHOPT_BASE_PRINTABLE_H

#include "base/str.h"

/* A terminated copy that is valid UTF-8 and cannot steer a terminal. Each byte of a control character, of a
 * character that reorders text, or of malformed UTF-8 is written as \xNN. */
Str str_printable(Arena *arena, Str bytes);

/* The same without an arena, cut to fit. `room` is at least 1. */
void printable_copy(Str bytes, char *text, size_t room);

#endif
