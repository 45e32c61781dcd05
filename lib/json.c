/* Glue for jansson. */
#include "lib/json.h"

#include <stdlib.h>

#include "base/printable.h"

static void *allocate_or_exit(size_t size)
{
    void *memory = malloc(size);
    if (!memory) out_of_memory();
    return memory;
}

void json_guard_allocations(void)
{
    json_set_alloc_funcs(allocate_or_exit, free);
}

json_t *json_str(Str text)
{
    Arena arena = {0};
    json_t *string = json_string_nocheck(str_printable(&arena, text).data);
    arena_free(&arena);
    return string;
}

json_t *json_str_list(StrList list)
{
    json_t *array = json_array();
    for (size_t i = 0; i < list.count; i++) json_array_append_new(array, json_str(list.items[i]));
    return array;
}

void json_put(json_t *object, Str key, json_t *value)
{
    Arena arena = {0};
    json_object_set_new_nocheck(object, str_printable(&arena, key).data, value);
    arena_free(&arena);
}

static int write_piece(const char *piece, size_t size, void *out)
{
    output_write(out, (Str){piece, size});
    return 0;
}

void json_write(Output *out, json_t *document)
{
    json_dump_callback(document, write_piece, out, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
    output_write(out, STR("\n"));
    json_decref(document);
}
