#include "base/map.h"

/* Slots are small so that probing stays in the cache; entries lie in the order of insertion. */
struct MapSlot {
    uint32_t hash;
    uint32_t entry; /* index + 1, or 0 if the slot is free */
};

static uint64_t fold_product(uint64_t a, uint64_t b)
{
#ifdef __SIZEOF_INT128__
    __uint128_t product = (__uint128_t)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
#else
    return (a ^ a >> 32) * (b | 1) ^ (b ^ b >> 29) * 0x9e3779b97f4a7c15U;
#endif
}

static uint64_t load(const char *bytes, size_t size)
{
    uint64_t word = 0;
    memcpy(&word, bytes, size);
    return word;
}

uint64_t hash_bytes(Str bytes)
{
    static const char randomized_address;
    const uint64_t seed = ((uintptr_t)&randomized_address | 1) * 0x9e3779b97f4a7c15U;
    const char *p = bytes.data;
    size_t left = bytes.size;
    uint64_t state = seed ^ 0xd6e8feb86659fd93U ^ left;
    for (; left > 16; left -= 16, p += 16) state = fold_product(load(p, 8) ^ seed, load(p + 8, 8) ^ state);

    uint64_t head = 0;
    uint64_t tail = 0;
    if (left >= 8) {
        head = load(p, 8);
        tail = load(p + left - 8, 8);
    } else if (left >= 4) {
        head = load(p, 4);
        tail = load(p + left - 4, 4);
    } else if (left > 0) {
        head = load(p, 1) | load(p + left / 2, 1) << 8 | load(p + left - 1, 1) << 16;
    }
    return fold_product(fold_product(head ^ seed, tail ^ state), 0xff51afd7ed558ccdU ^ bytes.size);
}

static size_t room_in(size_t slot_count)
{
    return slot_count / 8 * 5;
}

static void rehash(Map *map, size_t count)
{
    if (count >= UINT32_MAX / 4) out_of_memory();
    size_t slot_count = 16;
    while (room_in(slot_count) < count) slot_count *= 2;
    if (slot_count <= map->slot_count) return;

    MapSlot *slots = NEW_ARRAY(map->arena, MapSlot, slot_count);
    for (size_t i = 0; i < map->slot_count; i++) {
        if (!map->slots[i].entry) continue;
        size_t at = map->slots[i].hash & (slot_count - 1);
        while (slots[at].entry) at = (at + 1) & (slot_count - 1);
        slots[at] = map->slots[i];
    }
    map->slots = slots;
    map->slot_count = slot_count;
}

void map_reserve(Map *map, size_t count)
{
    rehash(map, count);
    VEC_RESERVE(map->arena, &map->entries, count);
    if (!map->key_of) VEC_RESERVE(map->arena, &map->keys, count);
}

static Str key_at(const Map *map, size_t index)
{
    return map->key_of ? map->key_of(map->entries.items[index]) : map->keys.items[index];
}

static MapSlot *probe(const Map *map, Str key, uint32_t hash)
{
    for (size_t at = hash;; at++) {
        MapSlot *slot = &map->slots[at & (map->slot_count - 1)];
        if (!slot->entry) return slot;
        if (slot->hash == hash && str_equal(key_at(map, slot->entry - 1), key)) return slot;
    }
}

void *map_get(const Map *map, Str key)
{
    if (!map->slot_count) return NULL;
    const MapSlot *slot = probe(map, key, (uint32_t)hash_bytes(key));
    return slot->entry ? map->entries.items[slot->entry - 1] : NULL;
}

void map_prefetch(const Map *map, Str key)
{
    if (map->slot_count) __builtin_prefetch(&map->slots[(uint32_t)hash_bytes(key) & (map->slot_count - 1)]);
}

static void **insert(Map *map, Str key, bool copy_key)
{
    if (map->entries.count >= room_in(map->slot_count)) rehash(map, map->entries.count + 1);
    uint32_t hash = (uint32_t)hash_bytes(key);
    MapSlot *slot = probe(map, key, hash);
    if (!slot->entry) {
        VEC_PUSH(map->arena, &map->entries, NULL);
        if (!map->key_of) VEC_PUSH(map->arena, &map->keys, copy_key ? str_copy(map->arena, key) : key);
        *slot = (MapSlot){hash, (uint32_t)map->entries.count};
    }
    return &map->entries.items[slot->entry - 1];
}

void **map_slot(Map *map, Str key)
{
    return insert(map, key, false);
}

void **map_slot_copying(Map *map, Str key)
{
    return insert(map, key, true);
}
