/* TensorFlow's kernels run with denormal operands and results treated as zero. These set the CPU likewise. */
#ifndef GRAPHOPT_BASE_DENORMALS_H
#define GRAPHOPT_BASE_DENORMALS_H

#include <stdint.h>

typedef uint64_t DenormalMode;

/* Returns the mode to restore. Affects the calling thread alone. */
DenormalMode denormals_flush(void);
void denormals_restore(DenormalMode mode);

#endif
