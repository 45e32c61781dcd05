/* What storing weights in fewer bits does to a model's outputs, found by running it both ways. */
#ifndef GRAPHOPT_LIB_WEIGHT_ERRORS_H
#define GRAPHOPT_LIB_WEIGHT_ERRORS_H

#include "lib/job.h"
#include "passes/weights/store.h"

/* For floats, the largest difference as a fraction of the output's largest value. For other types, the
 * fraction of the elements that change. Either is the worst of the trials. */
typedef struct OutputError {
    Str name;
    double error;
    bool is_float;
} OutputError;

typedef struct WeightErrors {
    size_t trials;
    VEC(OutputError) outputs; /* those that had a value in some trial */
    size_t spared;            /* this many weights, the first of the list, must stay float32 */
} WeightErrors;

/* Leaves the model as it was. With a `tolerance` that is not negative, it may sort the weights, the most
 * sensitive first. ST_DECLINED if the model cannot be run. */
Status weight_errors_measure(Job *job, const Settings *settings, WeightList weights, double tolerance,
                             WeightErrors *errors, Error *err);

#endif
