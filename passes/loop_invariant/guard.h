/* Makes a computation that leaves a loop run only when it would have run inside. */
#ifndef GRAPHOPT_PASSES_LOOP_INVARIANT_GUARD_H
#define GRAPHOPT_PASSES_LOOP_INVARIANT_GUARD_H

#include "passes/pass.h"

typedef enum FirstTest {
    FIRST_TEST_UNSEEN,
    FIRST_TEST_TRUE,
    FIRST_TEST_COPYABLE,
    FIRST_TEST_OPAQUE, /* it has effects, or is too large to copy */
} FirstTest;

typedef struct Guard {
    PassCtx *ctx;
    Frame *frame;
    Port entry; /* in the parent frame, live exactly when the loop is; node is NULL if there is none */
    FirstTest first_test;
    Port test;           /* the copy of the first test, once it is needed */
    const Scope *passed; /* the scope behind a Switch on it */
} Guard;

Guard guard_new(PassCtx *ctx, Frame *frame);
FirstTest guard_first_test(Guard *guard);

/* Passes one operand through a Switch on the first test, unless one already has been. */
void guard_by_first_test(Guard *guard, Node *original, Port *operands, int32_t count);

/* Makes `copy` dead whenever the loop is. */
void guard_by_entry(Guard *guard, Node *copy);

#endif
