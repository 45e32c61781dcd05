/* What inspect finds out about a model, as the document that --json prints. */
#ifndef GRAPHOPT_LIB_INSPECTION_H
#define GRAPHOPT_LIB_INSPECTION_H

#include "base/json.h"
#include "lib/source.h"

/* The model need not be valid. If it is, it is pruned and inlined on the way, so it is good for nothing else
 * afterwards. ST_USAGE for an unknown signature. */
Status inspect_model(ModelFile *file, const SourceOptions *options, json_t **document, Error *err);

#endif
