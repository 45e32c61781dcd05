/* A checkpoint's index, which is a sorted table in LevelDB's layout. */
#ifndef GRAPHOPT_FORMATS_CHECKPOINT_TABLE_H
#define GRAPHOPT_FORMATS_CHECKPOINT_TABLE_H

#include "base/map.h"

/* Maps each key to a `const Str *`, which may borrow from `file`. */
Status table_read(Map *entries, Str file, Error *err);

typedef struct TableEntry {
    Str key, value;
} TableEntry;

/* There is at least one entry, and the keys ascend. */
Str table_encode(Arena *arena, const TableEntry *entries, size_t count);

#endif
