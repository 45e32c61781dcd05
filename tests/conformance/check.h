/* Checks files of cases, and keeps count for each op. */
#ifndef GRAPHOPT_TESTS_CONFORMANCE_CHECK_H
#define GRAPHOPT_TESTS_CONFORMANCE_CHECK_H

#include <stdio.h>

#include "case_file.h"

typedef enum Outcome {
    OUTCOME_EXACT,      /* the same bits */
    OUTCOME_CLOSE,      /* approximate, and within the tolerance */
    OUTCOME_SHAPE_ONLY, /* the op has no kernel, or the case has no values */
    OUTCOME_REFUSED,    /* by both sides */
    OUTCOME_DECLINED,   /* TensorFlow has a result, and the kernel does not */
    OUTCOME_CRASHED,    /* TensorFlow did */
    OUTCOME_MISMATCH,
    OUTCOME_COUNT,
} Outcome;

typedef struct CaseTally {
    int outcomes[OUTCOME_COUNT];
    bool has_imports; /* cases that prove no kernel */
    char first_decline[80];
} CaseTally;

typedef struct Checker {
    FILE *log;       /* receives the first mismatches of each op */
    bool is_tracing; /* each case is logged before it runs, to show which one crashes */
    CaseTally ops[OP_CODE_COUNT];
} Checker;

/* Unless the outcome is an agreement, `err` says why. */
Outcome check_case(const Case *c, Arena *arena, Error *err);

/* Fails only if the file cannot be read. */
Status check_file(Checker *checker, const char *path, Error *err);

int tally_cases(const CaseTally *tally);

/* Whether the op has a kernel, but no case in which its values were compared. */
bool checker_lacks_proof(const Checker *checker, OpCode code);

#endif
