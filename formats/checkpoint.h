/* Checkpoints in the tensor-bundle format: PREFIX.index, and data in PREFIX.data-00000-of-0000N. */
#ifndef GRAPHOPT_FORMATS_CHECKPOINT_H
#define GRAPHOPT_FORMATS_CHECKPOINT_H

#include "graph/value/tensor.h"

typedef struct Checkpoint Checkpoint;

/* Reads the index; a shard is opened when it is first needed. Unless `folder` is NULL, no link may lead out
 * of it. Close the checkpoint whether or not this succeeds. */
Status checkpoint_open(Checkpoint **checkpoint, const char *prefix, const char *folder, Error *err);
void checkpoint_close(Checkpoint *checkpoint); /* accepts NULL */

/* The tensor saved under `key`, with its checksum verified. `slice` is empty for all of it, or picks a part
 * as RestoreV2 does: "4 6 0,2:-" is the first two rows of a 4x6 tensor. The result lasts until the checkpoint
 * is closed, and borrows the mapped data where it can. */
Status checkpoint_read(Checkpoint *checkpoint, Str key, Str slice, const Tensor **tensor, Error *err);

#endif
