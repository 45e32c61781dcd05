/* What jansson needs to carry a model's bytes and to write to an Output. */
#ifndef GRAPHOPT_LIB_JSON_H
#define GRAPHOPT_LIB_JSON_H

#include <jansson.h>

#include "base/file.h"

/* From now on jansson ends the process when memory runs out, as arenas do, so no result needs a check. */
void json_guard_allocations(void);

/* Each escapes its text as str_printable does, so that any bytes make valid JSON. */
json_t *json_str(Str text);
json_t *json_str_list(StrList list);
void json_put(json_t *object, Str key, json_t *value); /* takes over `value` */

/* Writes an indented document and releases it. */
void json_write(Output *out, json_t *document);

#endif
