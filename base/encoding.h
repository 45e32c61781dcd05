/* Text as editors and shells save it. */
#ifndef GRAPHOPT_BASE_ENCODING_H
#define GRAPHOPT_BASE_ENCODING_H

#include "base/buffer.h"

/* Converts from the encoding that a byte-order mark names, and drops the mark. Borrows `bytes` if they need
 * no change. ST_INVALID if they are broken. */
Status utf8_from_bytes(Arena *arena, Str bytes, Str *text, Error *err);

/* The same, and ends lines with a bare newline. */
Status text_from_bytes(Arena *arena, Str bytes, Str *text, Error *err);

/* Whether the start of a file is text in one of those encodings. */
bool bytes_look_like_text(Str bytes);

/* The length of the UTF-8 character that starts `text`, or 0 if there is no valid one. */
size_t utf8_decode(Str text, uint32_t *code_point);
void buffer_add_utf8(Buffer *out, uint32_t code_point);

#endif
