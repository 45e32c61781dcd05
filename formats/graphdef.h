/* Binary GraphDef. Every other format is read by way of this one. */
#ifndef GRAPHOPT_FORMATS_GRAPHDEF_H
#define GRAPHOPT_FORMATS_GRAPHDEF_H

#include "base/file.h"
#include "graph/ir/model.h"

/* Fills an empty model, which borrows `bytes`. Only malformed protobuf is refused: dangling inputs and the
 * like are left for the verifier, so that an invalid graph can still be printed. */
Status graphdef_read(Model *model, Str bytes, Error *err);

size_t graphdef_size(const Model *model);
void graphdef_write(Output *out, const Model *model);
Str graphdef_encode(Arena *arena, const Model *model);

/* Quick, and close enough to graphdef_size to tell a model that is near protobuf's limit of 2 GiB. */
uint64_t graphdef_rough_size(const Model *model);

/* Refuses a file of `size` bytes if nothing could read it, and names the model's largest tensors. */
Status graphdef_check_size(const Model *model, size_t size, Error *err);

#endif
