/* How long a request takes by the cost model, for the summary, the report and `inspect`. */
#ifndef GRAPHOPT_LIB_ESTIMATE_H
#define GRAPHOPT_LIB_ESTIMATE_H

#include "base/json.h"
#include "eval/cost.h"
#include "formats/model_file.h"

/* A request fetches `outputs`; or, if they are those of several signatures, only the default one's. */
ModelCost estimate_request(const ModelFile *file, PortList outputs, Arena *arena);

json_t *estimate_json(const ModelCost *cost);

/* "830 us", "12.4 ms", "1.2 s". */
const char *duration_text(Arena *arena, double seconds);

#endif
