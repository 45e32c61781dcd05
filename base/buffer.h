/* Bytes that are built up piece by piece in an arena: `Buffer text = {.arena = arena};`. */
#ifndef GRAPHOPT_BASE_BUFFER_H
#define GRAPHOPT_BASE_BUFFER_H

#include "base/str.h"

typedef struct Buffer {
    Arena *arena;
    char *data;
    size_t size, capacity;
} Buffer;

/* Adds `size` bytes for the caller to fill. */
static inline char *buffer_extend(Buffer *buffer, size_t size)
{
    if (!buffer->data || size > buffer->capacity - buffer->size)
        buffer->data = vec_grow(buffer->arena, buffer->data, buffer->size, &buffer->capacity,
                                buffer->size + size + 56, 1);
    buffer->size += size;
    return buffer->data + buffer->size - size;
}

static inline void buffer_add(Buffer *buffer, Str bytes)
{
    if (bytes.size) memcpy(buffer_extend(buffer, bytes.size), bytes.data, bytes.size);
}

static inline void buffer_add_char(Buffer *buffer, char c)
{
    *buffer_extend(buffer, 1) = c;
}

static inline Str buffer_str(const Buffer *buffer)
{
    return (Str){buffer->data, buffer->size};
}

void buffer_add_int(Buffer *buffer, int64_t value);
void buffer_printf(Buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
