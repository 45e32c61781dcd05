/* Starting a thread takes longer than many a loop. So a guard keeps its crew of threads from the first loop
 * that is worth it until its call returns. The caller takes chunks too, and never waits for a worker to
 * arrive. */
#include "base/parallel.h"

#include <fenv.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/checked.h"
#include "base/guard.h"
#include "base/str.h"

enum {
    MAX_THREADS = 64,
    WORK_PER_NEW_THREAD = 1 << 19, /* several times the cost of starting one */
    WORK_PER_THREAD = 1 << 16,
    YIELDS_BEFORE_SLEEP = 2000, /* about a millisecond, which bridges the gap between two ops */
    CHUNKS_PER_THREAD = 8,      /* so that a slow thread does not hold up the rest */
    STACK_BYTES = 2 << 20,
};

typedef struct SharedLoop {
    RangeFunction function;
    const void *context;
    int64_t count, chunk;
    int64_t seats; /* for workers; under the crew's lock */
    fenv_t floating_point;
    _Atomic int64_t next;
} SharedLoop;

typedef struct Crew {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    SharedLoop *loop;     /* while it may be joined */
    _Atomic int64_t call; /* counts the loops, and is -1 once the crew is dismissed */
    _Atomic int64_t busy;
    int size;
    pthread_t workers[MAX_THREADS];
} Crew;

static int64_t available_cpus(void)
{
#ifdef CPU_COUNT
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
    return sysconf(_SC_NPROCESSORS_ONLN);
}

int parallel_thread_count(void)
{
    const char *setting = getenv("GRAPHOPT_THREADS");
    int32_t asked = 0;
    bool is_set = setting && str_to_index(str_of(setting), &asked) && asked > 0;
    return (int)max_i64(1, min_i64(is_set ? asked : available_cpus(), MAX_THREADS));
}

static void take_chunks(SharedLoop *loop)
{
    for (;;) {
        int64_t first = atomic_fetch_add(&loop->next, loop->chunk);
        if (first >= loop->count) return;
        loop->function(loop->context, first, min_i64(first + loop->chunk, loop->count));
    }
}

/* Returns with the lock held. */
static void await_change(Crew *crew, const _Atomic int64_t *counter, int64_t old)
{
    for (int i = 0; i < YIELDS_BEFORE_SLEEP && *counter == old; i++) sched_yield();
    pthread_mutex_lock(&crew->lock);
    while (*counter == old) pthread_cond_wait(&crew->changed, &crew->lock);
}

static void announce(Crew *crew, _Atomic int64_t *counter, int64_t change, SharedLoop *loop)
{
    pthread_mutex_lock(&crew->lock);
    *counter += change;
    if (loop) crew->loop = loop;
    pthread_mutex_unlock(&crew->lock);
    pthread_cond_broadcast(&crew->changed);
}

static void *work(void *argument)
{
    Crew *crew = argument;
    for (int64_t call = 0; call >= 0;) {
        await_change(crew, &crew->call, call);
        call = crew->call;
        SharedLoop *loop = crew->loop && crew->loop->seats-- > 0 ? crew->loop : NULL;
        crew->busy += loop != NULL;
        pthread_mutex_unlock(&crew->lock);
        if (!loop) continue;
        fesetenv(&loop->floating_point);
        take_chunks(loop);
        announce(crew, &crew->busy, -1, NULL);
    }
    return NULL;
}

static void dismiss(void *held)
{
    Crew *crew = held;
    announce(crew, &crew->call, -1 - crew->call, NULL);
    for (int i = 0; i < crew->size; i++) pthread_join(crew->workers[i], NULL);
    pthread_cond_destroy(&crew->changed);
    pthread_mutex_destroy(&crew->lock);
}

static Crew *crew_new(void)
{
    Crew *crew = hold_new(sizeof *crew, dismiss);
    *crew = (Crew){.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    return crew;
}

/* A loop finishes with any number of workers. */
static void hire(Crew *crew, int64_t wanted)
{
    pthread_attr_t attributes;
    if (crew->size >= wanted || pthread_attr_init(&attributes) != 0) return;
    if (pthread_attr_setstacksize(&attributes, STACK_BYTES) == 0)
        while (crew->size < wanted &&
               pthread_create(&crew->workers[crew->size], &attributes, work, crew) == 0)
            crew->size++;
    pthread_attr_destroy(&attributes);
}

static void share(Crew *crew, SharedLoop *loop)
{
    fegetenv(&loop->floating_point);
    announce(crew, &crew->call, 1, loop);
    take_chunks(loop);
    pthread_mutex_lock(&crew->lock);
    crew->loop = NULL;
    for (int64_t busy; (busy = crew->busy) > 0; await_change(crew, &crew->busy, busy))
        pthread_mutex_unlock(&crew->lock);
    pthread_mutex_unlock(&crew->lock);
}

void parallel_for(int64_t count, int64_t cost_each, RangeFunction function, const void *context)
{
    if (count <= 0) return;
    int64_t cost;
    if (!checked_mul(count, cost_each, &cost)) cost = INT64_MAX;
    Guard *guard = guard_current();
    Crew *crew = guard ? guard->crew : NULL;
    int64_t threads =
        max_i64(cost / WORK_PER_NEW_THREAD, min_i64(cost / WORK_PER_THREAD, crew ? crew->size + 1 : 0));
    threads = min_i64(threads, count);
    if (threads > 1) threads = min_i64(threads, parallel_thread_count());
    if (threads <= 1) {
        function(context, 0, count);
        return;
    }
    if (!crew) crew = crew_new();
    if (guard) guard->crew = crew;
    hire(crew, threads - 1);
    int64_t chunk = max_i64(1, count / (threads * CHUNKS_PER_THREAD));
    share(
        crew,
        &(SharedLoop){
            .function = function, .context = context, .count = count, .chunk = chunk, .seats = threads - 1});
    if (!guard) hold_free(crew);
}
