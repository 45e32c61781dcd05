/* Small files that people write: lists of names or paths, and configs. */
#ifndef GRAPHOPT_LIB_TEXT_FILE_H
#define GRAPHOPT_LIB_TEXT_FILE_H

#include "base/str.h"

/* The whole file as UTF-8 without a byte-order mark, however it was saved. "-" is standard input. */
Status text_file_read(Arena *arena, const char *path, Str *text, Error *err);

/* Adds terminated copies of the items between line ends and `separator`s, trimmed, and none that is empty. */
void split_items(Arena *arena, Str text, char separator, StrList *items);

#endif
