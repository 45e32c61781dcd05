/* jansson, made to behave as arenas do, and to carry a model's bytes. Include this, never <jansson.h>. */
#ifndef GRAPHOPT_BASE_JSON_H
#define GRAPHOPT_BASE_JSON_H

#include <jansson.h>

#include "base/file.h"
#include "base/guard.h"

/* jansson's allocator is the whole process's, and not ours to replace. So the functions that allocate are
 * wrapped: no result needs a check for lack of memory, and every value is freed by json_release_all. */
json_t *json_kept(json_t *value);
int json_checked(int result);

#define json_object() json_kept(json_object())
#define json_array() json_kept(json_array())
#define json_integer(value) json_kept(json_integer(value))
#define json_real(value) json_kept(json_real(value))
#define json_string(text) json_kept(json_string(text))
#define json_stringn(text, size) json_kept(json_stringn(text, size))
#define json_deep_copy(value) json_kept(json_deep_copy(value))
#define json_pack(...) json_kept(json_pack(__VA_ARGS__))
#define json_array_append_new(array, value) json_checked(json_array_append_new(array, value))
#define json_object_set_new(object, key, value) json_checked(json_object_set_new(object, key, value))
#define json_object_update(object, other) json_checked(json_object_update(object, other))

/* The first starts a list of the values that are made under this guard. The second frees them, whoever
 * still refers to them. */
void json_keep_all(Guard *guard);
void json_release_all(Guard *guard);

/* `status`, with the line and column, if the text is not JSON. `flags` are jansson's. */
Status json_parse(Str text, size_t flags, Status status, json_t **document, Error *err);

/* Each escapes its text as str_printable does, so that any bytes make valid JSON. */
json_t *json_str(Str text);
json_t *json_str_list(StrList list);
void json_put(json_t *object, Str key, json_t *value); /* takes over `value` */

/* Writes an indented document and releases it. */
void json_write(Output *out, json_t *document);

/* Any value as terminated text. `flags` are jansson's. */
Str json_text(Arena *arena, const json_t *value, size_t flags);
Str json_document_text(Arena *arena, const json_t *document); /* as json_write lays it out */

#endif
