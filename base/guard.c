#include "base/guard.h"

#include <fenv.h>
#include <locale.h>
#include <setjmp.h>
#include <stdint.h>
#include <stdlib.h>

struct Hold {
    Hold *next, **link; /* `link` points to this hold, and is NULL without a guard */
    void (*release)(void *held);
    _Alignas(16) char held[];
};

typedef struct Surroundings {
    locale_t locale;
    fenv_t floating_point;
} Surroundings;

typedef struct GuardedCall {
    Guard *guard;
    Surroundings callers;
    jmp_buf escape;
} GuardedCall;

/* Points into the stack of the call that this thread is in. The other models of thread storage allocate on
 * first use, and abort if they cannot. */
static _Thread_local GuardedCall *current __attribute__((tls_model("initial-exec")));

static Surroundings present_surroundings(void)
{
    Surroundings present = {.locale = uselocale((locale_t)0)};
    fegetenv(&present.floating_point);
    return present;
}

static void adopt(const Surroundings *surroundings)
{
    uselocale(surroundings->locale);
    fesetenv(&surroundings->floating_point);
}

static Ending attempt(GuardedCall *call, void (*work)(void *argument), void *argument)
{
    switch (setjmp(call->escape)) {
    case 0: work(argument); return ENDED_BY_RETURN;
    case ENDED_BY_CANCELLING: return ENDED_BY_CANCELLING;
    default: return ENDED_BY_LACK_OF_MEMORY;
    }
}

Ending guard_run(Guard *guard, void (*work)(void *argument), void *argument)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain) return ENDED_BY_LACK_OF_MEMORY;
    GuardedCall call = {.guard = guard, .callers = present_surroundings()}, *outer = current;
    uselocale(plain);
    fesetenv(FE_DFL_ENV);
    current = &call;
    Ending ending = attempt(&call, work, argument);
    hold_free(guard->crew);
    guard->crew = NULL;
    current = outer;
    adopt(&call.callers);
    freelocale(plain);
    return ending;
}

Guard *guard_current(void)
{
    return current ? current->guard : NULL;
}

void guard_step_outside(void (*visit)(void *argument), void *argument)
{
    GuardedCall *call = current;
    Surroundings ours = present_surroundings();
    if (call) adopt(&call->callers);
    current = NULL;
    visit(argument);
    current = call;
    adopt(&ours);
}

static _Noreturn void abandon(Ending ending)
{
    if (!current) __builtin_trap();
    longjmp(current->escape, (int)ending);
}

void out_of_memory(void)
{
    abandon(ENDED_BY_LACK_OF_MEMORY);
}

void guard_cancel(void)
{
    abandon(ENDED_BY_CANCELLING);
}

void guard_progress(const char *step)
{
    const Guard *guard = guard_current();
    if (guard && guard->goes_on && !guard->goes_on(guard->context, step)) guard_cancel();
}

void *hold_new(size_t size, void (*release)(void *held))
{
    Hold *hold = size <= PTRDIFF_MAX - sizeof(Hold) ? malloc(sizeof(Hold) + size) : NULL;
    if (!hold) out_of_memory();
    *hold = (Hold){.release = release};
    if (!current) return hold->held;
    hold->link = &current->guard->holds;
    hold->next = *hold->link;
    if (hold->next) hold->next->link = &hold->next;
    *hold->link = hold;
    return hold->held;
}

static void let_go(Hold *hold)
{
    if (hold->release) hold->release(hold->held);
    free(hold);
}

void hold_free(void *held)
{
    if (!held) return;
    Hold *hold = (void *)((char *)held - offsetof(Hold, held));
    if (hold->link) *hold->link = hold->next;
    if (hold->next) hold->next->link = hold->link;
    let_go(hold);
}

void guard_release(Guard *guard)
{
    for (Hold *hold = guard->holds, *next; hold; hold = next) {
        next = hold->next;
        let_go(hold);
    }
    guard->holds = NULL;
    guard->pool = (ChunkPool){0};
}
