/* Compares what graphopt computes and infers with what TensorFlow gave. A mismatch is ST_DIFFERENT. */
#ifndef GRAPHOPT_TESTS_CONFORMANCE_COMPARE_H
#define GRAPHOPT_TESTS_CONFORMANCE_COMPARE_H

#include "case_file.h"

/* Without a tolerance the bits must be equal, except that any NaN stands for another. Integers always must.
 */
Status compare_tensors(const Tensor *actual, Expected expected, const Tolerance *tolerance, Arena *arena,
                       Error *err);

/* Runs the shape function with the inputs hidden in many ways. Nothing that it says may be false. */
Status compare_inference(const Case *c, Arena *arena, Error *err);

/* For a case that only the importer has answered. */
Status compare_import(const Case *c, Arena *arena, Error *err);

#endif
