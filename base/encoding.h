/* Text as editors and shells save it. */
#ifndef GRAPHOPT_BASE_ENCODING_H
#define GRAPHOPT_BASE_ENCODING_H

#include "base/buffer.h"

/* Turns a file's bytes into text: drops a byte-order mark, converts UTF-16 to UTF-8, and ends lines with a
 * bare newline. Borrows `bytes` if they need no change. ST_INVALID for broken UTF-16. */
Status text_from_bytes(Arena *arena, Str bytes, Str *text, Error *err);

/* Whether the start of a file is text in one of those encodings. */
bool bytes_look_like_text(Str bytes);

/* The length of the UTF-8 character that starts `text`, or 0 if there is no valid one. */
size_t utf8_decode(Str text, uint32_t *code_point);
void buffer_add_utf8(Buffer *out, uint32_t code_point);

#endif
