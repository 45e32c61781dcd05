/* Keeps a rewritten graph importable. It is no pass, since no pipeline is sound without it. */
#ifndef GRAPHOPT_PASSES_IMPORT_GUARD_H
#define GRAPHOPT_PASSES_IMPORT_GUARD_H

#include "passes/pass.h"

/* Hides the inputs of each node that TensorFlow's importer would refuse for their shapes. */
Status guard_import(PassCtx *ctx);

#endif
