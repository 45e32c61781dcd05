/* Checks by running them that two models compute the same. */
#ifndef GRAPHOPT_LIB_VERIFICATION_H
#define GRAPHOPT_LIB_VERIFICATION_H

#include "lib/trials.h"

/* A command that verifies lists these among its groups. */
#define VERIFYING_OPTIONS &evaluation_options, &comparison_options

/* `reference` is a prepared job; the candidate's tensors are found by name. Unless --tolerance is given,
 * `is_exact` says whether every bit must agree. Adds a line to `summary` for each output, and prints nothing.
 * ST_DIFFERENT names the output and the first node that diverges; ST_DECLINED says what could not be
 * evaluated. */
Status verify_models(Job *reference, Model *candidate, const Settings *settings, bool is_exact,
                     StrList *summary, Error *err);

/* The whole of `graphopt verify`. The summary's lines are its results. */
Status verify_loaded_models(LoadedModel *reference, LoadedModel *candidate, const Invocation *call,
                            Error *err);

#endif
