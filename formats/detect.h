/* Tells what a model file is from its content. */
#ifndef GRAPHOPT_FORMATS_DETECT_H
#define GRAPHOPT_FORMATS_DETECT_H

#include "formats/model_file.h"

/* Finds the format, and the binary message that the file amounts to, which borrows `bytes` or lies in
 * `arena`. ST_INVALID for what is no model, with a message that says what it is instead. */
Status detect_and_decode(Arena *arena, Str bytes, Format *format, Str *message, Error *err);

#endif
