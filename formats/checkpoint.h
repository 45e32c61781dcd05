/* Checkpoints in the tensor-bundle format: PREFIX.index, and data in PREFIX.data-00000-of-0000N. */
#ifndef GRAPHOPT_FORMATS_CHECKPOINT_H
#define GRAPHOPT_FORMATS_CHECKPOINT_H

#include "graph/value/tensor.h"

typedef struct Checkpoint Checkpoint;

/* Reads the index; a shard is opened when it is first needed. Unless `folder` is NULL, no link may lead out
 * of it. Close the checkpoint whether or not this succeeds. */
Status checkpoint_open(Checkpoint **checkpoint, const char *prefix, const char *folder, Error *err);
void checkpoint_close(Checkpoint *checkpoint); /* accepts NULL */

bool checkpoint_has(const Checkpoint *checkpoint, Str key);

/* The tensor saved under `key`, with its checksum verified. `slice` is empty for all of it, or picks a part
 * as RestoreV2 does: "4 6 0,2:-" is the first two rows of a 4x6 tensor. The result lasts until the checkpoint
 * is closed, and borrows the mapped data where it can. ST_DECLINED for a type that no constant can have. */
Status checkpoint_read(Checkpoint *checkpoint, Str key, Str slice, const Tensor **tensor, Error *err);

/* Checks that the shards hold all that the index lists. */
Status checkpoint_verify(Checkpoint *checkpoint, Error *err);

/* The bytes of data that the index lists. */
size_t checkpoint_data_size(Checkpoint *checkpoint);

typedef struct SavedTensor {
    Str key;
    const Tensor *value;
} SavedTensor;

typedef VEC(SavedTensor) SavedTensorList;

/* Writes one shard and its index, without ever holding a whole tensor. The keys are distinct and not empty.
 * The two files do not appear together, so write them into a staged folder. */
Status checkpoint_write(Arena *arena, const char *prefix, SavedTensorList tensors, size_t *size, Error *err);

#endif
