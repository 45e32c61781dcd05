/* The function library of a binary GraphDef. */
#ifndef GRAPHOPT_FORMATS_LIBRARY_H
#define GRAPHOPT_FORMATS_LIBRARY_H

#include "base/file.h"
#include "graph/calls/library.h"

/* Reads an encoded FunctionDefLibrary, before the top-level nodes so that they can call its functions.
 * Call library_link once those are read too. */
Status library_read(Model *model, Str bytes, Error *err);

/* The payload of the GraphDef's `library` field. */
size_t library_size(const Model *model);
void library_write(Output *out, const Model *model);

#endif
