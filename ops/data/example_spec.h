/* What ParseExample, ParseExampleV2 and ParseSingleExample look for, which each of them spells in its own
 * way. */
#ifndef GRAPHOPT_OPS_DATA_EXAMPLE_SPEC_H
#define GRAPHOPT_OPS_DATA_EXAMPLE_SPEC_H

#include "ops/kernel.h"

typedef enum FeatureKind { FEATURE_SPARSE, FEATURE_FIXED, FEATURE_PADDED, FEATURE_RAGGED } FeatureKind;

typedef struct FeatureSpec {
    FeatureKind kind;
    Str key;
    DType type;
    Shape shape;            /* of a dense feature in one record */
    int64_t step;           /* the number of values is this, or unless it is fixed a multiple of it */
    const Tensor *fallback; /* of a dense feature, if it is known. An empty one makes the feature required. */
    int values_port;
    int index_port, shape_port; /* of a sparse feature. A ragged one has its row splits at `index_port`. */
} FeatureSpec;

typedef VEC(FeatureSpec) FeatureSpecs;

/* The node is well typed. An input is NULL if its value is not known; ST_DECLINED if that hides a key. */
Status example_spec(const Node *parser, const Tensor *const *inputs, FeatureSpecs *specs, Arena *arena,
                    Error *err);

#endif
