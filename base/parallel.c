/* Threads live for one loop, so there is no pool to start, share or shut down. POSIX has a new thread inherit
 * its creator's floating-point environment, which is how workers get the caller's denormal mode. */
#include "base/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/checked.h"
#include "base/str.h"

enum {
    MAX_THREADS = 64,
    WORK_PER_THREAD = 1 << 19, /* several times the cost of starting one */
    CHUNKS_PER_THREAD = 8,     /* so that a slow thread does not hold up the rest */
    STACK_BYTES = 2 << 20,
};

typedef struct SharedLoop {
    RangeFunction function;
    const void *context;
    int64_t count, chunk;
    _Atomic int64_t next;
} SharedLoop;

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

static void *take_chunks(void *argument)
{
    SharedLoop *loop = argument;
    for (;;) {
        int64_t first = atomic_fetch_add(&loop->next, loop->chunk);
        if (first >= loop->count) return NULL;
        loop->function(loop->context, first, min_i64(first + loop->chunk, loop->count));
    }
}

/* Returns how many started. The loop finishes with any number. */
static int start_workers(SharedLoop *loop, pthread_t *workers, int wanted)
{
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0) return 0;
    int started = 0;
    if (pthread_attr_setstacksize(&attributes, STACK_BYTES) == 0)
        while (started < wanted && pthread_create(&workers[started], &attributes, take_chunks, loop) == 0)
            started++;
    pthread_attr_destroy(&attributes);
    return started;
}

void parallel_for(int64_t count, int64_t cost_each, RangeFunction function, const void *context)
{
    if (count <= 0) return;
    int64_t work;
    if (!checked_mul(count, cost_each, &work)) work = INT64_MAX;
    int64_t threads = min_i64(count, work / WORK_PER_THREAD);
    if (threads > 1) threads = min_i64(threads, parallel_thread_count());
    if (threads <= 1) {
        function(context, 0, count);
        return;
    }

    SharedLoop loop = {function, context, count, max_i64(1, count / (threads * CHUNKS_PER_THREAD)), 0};
    pthread_t workers[MAX_THREADS];
    int started = start_workers(&loop, workers, (int)threads - 1);
    take_chunks(&loop);
    for (int i = 0; i < started; i++) pthread_join(workers[i], NULL);
}
