/* A hash map from borrowed byte strings to pointers: `Map map = {.arena = arena};`.
 * It cannot be iterated, so no output can depend on its order. */
#ifndef GRAPHOPT_BASE_MAP_H
#define GRAPHOPT_BASE_MAP_H

#include "base/str.h"

typedef struct MapSlot MapSlot;

typedef struct Map {
    Arena *arena;
    Str (*key_of)(const void *value); /* if set, no keys are stored, and no value may stay NULL */
    MapSlot *slots;
    size_t slot_count;
    VEC(void *) entries; /* the values, in the order of insertion */
    StrList keys;
} Map;

/* Differs from run to run, so that a model cannot be built to collide. */
uint64_t hash_bytes(Str bytes);

void map_reserve(Map *map, size_t count);
void *map_get(const Map *map, Str key);

/* Says that `key` will soon be wanted, so that a large map can start fetching its slot from memory. */
void map_prefetch(const Map *map, Str key);

/* Where the value of `key` is stored; NULL is stored if the key is new. Valid until the next insertion. */
void **map_slot(Map *map, Str key);

/* The same, but a new key is copied into the map's arena. */
void **map_slot_copying(Map *map, Str key);

#endif
