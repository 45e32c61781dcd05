/* The hashes whose values TensorFlow promises never to change. */
#ifndef GRAPHOPT_OPS_DATA_HASHES_H
#define GRAPHOPT_OPS_DATA_HASHES_H

#include "base/str.h"

/* FarmHash's Fingerprint64. */
uint64_t fingerprint(Str bytes);

/* One fingerprint of two, as feature crosses use it. */
uint64_t fingerprint_pair(uint64_t first, uint64_t second);

#endif
