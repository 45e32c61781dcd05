/* Checks by running them that two models compute the same. */
#ifndef GRAPHOPT_LIB_VERIFICATION_H
#define GRAPHOPT_LIB_VERIFICATION_H

#include "lib/trials.h"

/* A command that verifies lists these among its groups. */
#define VERIFYING_OPTIONS &evaluation_options, &comparison_options

typedef struct Promise {
    bool keeps_bits;     /* unless --tolerance is given */
    bool keeps_extremes; /* NaN, infinities, -0 and denormals, in each output whose rounding did not move */
} Promise;

typedef struct Verification {
    Job *reference;   /* prepared */
    Job *unedited;    /* the same input, not prepared; or NULL to trust what preparing did */
    Model *candidate; /* its tensors are found by name */
    const Settings *settings;
    Promise promise;
} Verification;

typedef struct VerificationSummary {
    StrList outputs; /* a line for each */
    StrList remarks; /* what qualifies the verdict */
} VerificationSummary;

/* Prints nothing. ST_DIFFERENT names the output and the first node that diverges; ST_DECLINED says what could
 * not be evaluated. */
Status verify_models(const Verification *check, VerificationSummary *summary, Error *err);

/* The whole of `graphopt verify`. The summary's lines are its results. */
Status verify_loaded_models(LoadedModel *reference, LoadedModel *candidate, const Invocation *call,
                            Error *err);

#endif
