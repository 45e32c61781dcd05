/* A guard owns all that some work acquires, so that the work can be abandoned at any depth when memory runs
 * out or its caller cancels it. Arenas find the guard through their thread, and threads share nothing. */
#ifndef GRAPHOPT_BASE_GUARD_H
#define GRAPHOPT_BASE_GUARD_H

#include <stdbool.h>

#include "base/chunk.h"

enum { MAX_STAGED = 64 };

typedef struct Hold Hold;

/* Starts zeroed but for the first group, and must not move. */
typedef struct Guard {
    bool (*goes_on)(void *context, const char *step); /* if set, hears of progress; false cancels */
    void *context;

    ChunkPool pool;
    Hold *holds;
    const char *_Atomic staged[MAX_STAGED]; /* temporary names, which a signal handler may read */
    struct JsonValues *json;
    struct Crew *crew; /* a hold, for as long as one call lasts; see parallel.c */
} Guard;

typedef enum Ending { ENDED_BY_RETURN, ENDED_BY_LACK_OF_MEMORY, ENDED_BY_CANCELLING } Ending;

/* Runs `work` in the C locale and the default floating-point environment, whatever the caller has set. If it
 * does not return, what it was building is broken, and the guard is good only for guard_release. */
Ending guard_run(Guard *guard, void (*work)(void *argument), void *argument);

/* Frees all that is still held, arenas included. */
void guard_release(Guard *guard);

/* NULL outside guard_run, where only tests work. There, running out of memory is a crash. */
Guard *guard_current(void);

/* Runs the caller's own code, under the locale and environment that it had. */
void guard_step_outside(void (*visit)(void *argument), void *argument);

/* Says which step is under way. It does not return if the caller cancels. */
void guard_progress(const char *step);
_Noreturn void guard_cancel(void);

/* Memory outside arenas, not cleared, aligned to 16 bytes. Unless hold_free comes first, guard_release calls
 * `release`, which may be NULL, and frees it. To guard a resource, make a hold and then acquire the resource
 * into it. `release` must use no arena. */
void *hold_new(size_t size, void (*release)(void *held)) __attribute__((returns_nonnull));
void hold_free(void *held); /* calls `release`; takes NULL too */

#endif
