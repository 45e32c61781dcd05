/* Binary GraphDef. Every other format is read by way of this one. */
#ifndef GRAPHOPT_FORMATS_GRAPHDEF_H
#define GRAPHOPT_FORMATS_GRAPHDEF_H

#include "base/file.h"
#include "graph/model.h"

/* Fills an empty model, which borrows `bytes`. Only malformed protobuf is refused: dangling inputs and the
 * like are left for the verifier, so that an invalid graph can still be printed. */
Status graphdef_read(Model *model, Str bytes, Error *err);

size_t graphdef_size(const Model *model);
void graphdef_write(Output *out, const Model *model);

#endif
