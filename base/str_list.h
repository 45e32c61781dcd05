/* Lists of strings. */
#ifndef GRAPHOPT_BASE_STR_LIST_H
#define GRAPHOPT_BASE_STR_LIST_H

#include "base/str.h"

bool str_list_has(StrList list, Str item);

/* A sorted copy without repeats. */
StrList str_list_as_set(Arena *arena, StrList list);

Str str_list_join(Arena *arena, StrList list, Str separator);

#endif
