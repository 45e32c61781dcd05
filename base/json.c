/* Glue for jansson. */
#include "base/json.h"

#include <errno.h>

#include "base/printable.h"

/* The list has a reference of its own to each value. */
typedef struct JsonValues {
    Arena arena;
    VEC(json_t *) list;
} JsonValues;

/* There is always room for one more, so that no value is lost while the list grows. */
static void keep(Guard *guard, json_t *value)
{
    JsonValues *values = guard->json;
    if (!values) return;
    values->list.items[values->list.count++] = json_incref(value);
    VEC_RESERVE(&values->arena, &values->list, values->list.count + 1);
}

void json_keep_all(Guard *guard)
{
    Arena arena = {0};
    JsonValues *values = NEW(&arena, JsonValues);
    VEC_RESERVE(&arena, &values->list, 1);
    values->arena = arena;
    guard->json = values;
}

json_t *json_kept(json_t *value)
{
    json_checked(!value);
    bool is_allocated = value && !json_is_boolean(value) && !json_is_null(value);
    if (is_allocated && guard_current()) keep(guard_current(), value);
    return value;
}

/* jansson also refuses malformed UTF-8 and numbers that are not finite. */
int json_checked(int result)
{
    if (result != 0 && errno == ENOMEM) out_of_memory();
    return result;
}

/* Once the containers are empty, no value refers to another. */
void json_release_all(Guard *guard)
{
    JsonValues *values = guard->json;
    if (!values) return;
    for (size_t i = 0; i < values->list.count; i++) {
        json_object_clear(values->list.items[i]);
        json_array_clear(values->list.items[i]);
    }
    for (size_t i = 0; i < values->list.count; i++) json_delete(values->list.items[i]);
    values->list.count = 0;
}

Status json_parse(Str text, size_t flags, Status status, json_t **document, Error *err)
{
    json_error_t fault;
    errno = 0;
    *document = json_loadb(text.size ? text.data : "", text.size, flags, &fault);
    bool lacked_memory = errno == ENOMEM; /* jansson may go on with a string cut short */
    json_kept(*document);
    if (lacked_memory) out_of_memory();
    return *document ? ST_OK
                     : fail(err, status, "line %d, column %d: %s", fault.line, fault.column, fault.text);
}

json_t *json_str(Str text)
{
    Arena arena = {0};
    json_t *string = json_kept(json_string_nocheck(str_printable(&arena, text).data));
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
    json_checked(json_object_set_new_nocheck(object, str_printable(&arena, key).data, value));
    arena_free(&arena);
}

typedef struct Dump {
    char *text;
} Dump;

static void free_dump(void *dump)
{
    json_free_t release;
    json_get_alloc_funcs(NULL, &release);
    release(((Dump *)dump)->text);
}

/* Not json_dump_callback: a callback that ran out of memory would leave jansson's own tables behind. */
Str json_text(Arena *arena, const json_t *value, size_t flags)
{
    Dump *dump = hold_new(sizeof(Dump), free_dump);
    errno = 0;
    dump->text = json_dumps(value, flags | JSON_ENCODE_ANY);
    if (!dump->text || errno == ENOMEM) out_of_memory();
    Str text = str_copy(arena, str_of(dump->text));
    hold_free(dump);
    return text;
}

Str json_document_text(Arena *arena, const json_t *document)
{
    return json_text(arena, document, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
}

void json_write(Output *out, json_t *document)
{
    Arena arena = {0};
    output_write(out, json_document_text(&arena, document));
    output_write(out, STR("\n"));
    arena_free(&arena);
    json_decref(document);
}
