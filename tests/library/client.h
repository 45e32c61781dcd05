/* What the programs in this folder share. They use only graphopt.h. */
#ifndef GRAPHOPT_TESTS_LIBRARY_CLIENT_H
#define GRAPHOPT_TESTS_LIBRARY_CLIENT_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/graphopt.h"

#define REQUIRE(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: not %s\n", __LINE__, #condition), exit(1)))

typedef struct Outcome {
    graphopt_status status;
    uint64_t digest; /* of the model, the report and the inspection */
} Outcome;

static inline void digest(Outcome *outcome, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        outcome->digest = (outcome->digest * 1099511628211U) ^ ((const unsigned char *)bytes)[i];
}

/* `words` are a model, and then the names and values of options, up to NULL. */
static inline Outcome optimize(char **words, graphopt_callback callback, void *user)
{
    graphopt_session *session = graphopt_new();
    graphopt_set_callback(session, callback, user);
    graphopt_status status = GRAPHOPT_OK;
    for (char **option = words + 1; *option && !status; option += 2)
        status = graphopt_set(session, option[0], option[1]);
    graphopt_model *model = NULL;
    graphopt_result *result = NULL;
    const void *bytes = NULL;
    const char *report = NULL, *inspection = NULL;
    size_t size = 0;
    if (!status) status = graphopt_load_path(session, words[0], &model);
    if (!status) status = graphopt_inspect(model, &inspection);
    if (!status) status = graphopt_optimize(model, &result);
    if (!status) status = graphopt_write_bytes(result, &bytes, &size);
    if (!status) status = graphopt_report(result, &report);
    Outcome outcome = {status, 0};
    if (status) {
        REQUIRE(*graphopt_error(session));
    } else {
        digest(&outcome, bytes, size);
        digest(&outcome, report, strlen(report));
        digest(&outcome, inspection, strlen(inspection));
    }
    graphopt_free(session);
    return outcome;
}

#endif
