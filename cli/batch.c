/* Spreads a batch over worker processes, so that not even a crash or a lack of memory in one member harms the
 * others. A worker takes one member after another: forking for each would cost more as the batch grows. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/terminal.h"

enum { MAX_WORKERS = 512 };

/* A worker reads a member's index, and answers with this and then the text. */
typedef struct Answer {
    size_t status, size;
} Answer;

typedef struct Worker {
    pid_t process; /* 0 if there is none yet */
    int socket;
    bool is_busy;
    size_t member;
} Worker;

typedef struct Pool {
    graphopt_session *session;
    Worker workers[MAX_WORKERS];
    size_t size, members, started, finished;
    bool shows_progress;
} Pool;

static bool read_fully(int descriptor, void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = read(descriptor, (char *)bytes + done, size - done);
        if (count == 0 || (count < 0 && errno != EINTR)) return false;
        if (count > 0) done += (size_t)count;
    }
    return true;
}

static _Noreturn void work(const Pool *pool, int socket)
{
    prctl(PR_SET_PDEATHSIG, SIGTERM); /* stopping the batch stops its members */
    for (size_t i = 0; i < pool->size; i++)
        if (pool->workers[i].process) close(pool->workers[i].socket);
    graphopt_status status = GRAPHOPT_OK;
    for (size_t member; status == GRAPHOPT_OK && read_fully(socket, &member, sizeof member);) {
        const char *text;
        status = graphopt_batch_work(pool->session, member, &text);
        if (status != GRAPHOPT_OK) text = graphopt_error(pool->session);
        Answer answer = {status, strlen(text) + 1};
        if (!write_fully(socket, &answer, sizeof answer) || !write_fully(socket, text, answer.size)) break;
    }
    _exit(0);
}

static bool hire(Pool *pool, Worker *worker)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0) return false;
    pid_t process = fork();
    int cause = errno;
    if (process <= 0) close(ends[0]);
    if (process == 0) work(pool, ends[1]);
    close(ends[1]);
    if (process > 0) *worker = (Worker){.process = process, .socket = ends[0]};
    errno = cause;
    return process > 0;
}

/* Yields how the worker ended, as wait does. */
static int dismiss(Worker *worker)
{
    int ending = 0;
    close(worker->socket);
    waitpid(worker->process, &ending, 0);
    worker->process = 0;
    return ending;
}

static void draw_progress(const Pool *pool)
{
    static const char full[] = "##############################";
    const int width = (int)strlen(full), done = (int)((size_t)width * pool->finished / pool->members);
    if (pool->shows_progress && pool->finished < pool->members)
        fprintf(stderr, "[%-*.*s] %zu/%zu", width, done, full, pool->finished, pool->members);
}

static graphopt_status record(Pool *pool, size_t member, graphopt_status status, const char *outcome)
{
    if (pool->shows_progress) fputs("\r\033[K", stderr);
    TRY(explained(pool->session, graphopt_batch_record(pool->session, member, status, outcome)));
    pool->finished++;
    draw_progress(pool);
    return GRAPHOPT_OK;
}

static graphopt_status start_next(Pool *pool, Worker *worker)
{
    size_t member = pool->started++;
    if (!worker->process && !hire(pool, worker)) {
        char cause[200];
        snprintf(cause, sizeof cause, "cannot start: %s", strerror(errno));
        return record(pool, member, GRAPHOPT_IO, cause);
    }
    worker->is_busy = true;
    worker->member = member;
    /* If the worker has died, that shows when its answer is read. */
    send(worker->socket, &member, sizeof member, MSG_NOSIGNAL);
    return GRAPHOPT_OK;
}

static graphopt_status record_loss(Pool *pool, Worker *worker)
{
    int ending = dismiss(worker);
    return WIFSIGNALED(ending) ? record(pool, worker->member, GRAPHOPT_BUG, strsignal(WTERMSIG(ending)))
                               : record(pool, worker->member, GRAPHOPT_IO, "the work ended early");
}

static graphopt_status collect(Pool *pool, Worker *worker)
{
    worker->is_busy = false;
    Answer answer;
    if (!read_fully(worker->socket, &answer, sizeof answer)) return record_loss(pool, worker);
    char *text = malloc(answer.size);
    if (!text) return explained(pool->session, GRAPHOPT_NO_MEMORY);
    graphopt_status status = read_fully(worker->socket, text, answer.size)
                                 ? record(pool, worker->member, (graphopt_status)answer.status, text)
                                 : record_loss(pool, worker);
    free(text);
    if (worker->process && answer.status != GRAPHOPT_OK) dismiss(worker);
    return status;
}

static graphopt_status run_members(Pool *pool)
{
    draw_progress(pool);
    for (;;) {
        struct pollfd watched[MAX_WORKERS];
        for (size_t i = 0; i < pool->size; i++) {
            Worker *worker = &pool->workers[i];
            while (!worker->is_busy && pool->started < pool->members) TRY(start_next(pool, worker));
            watched[i] = (struct pollfd){.fd = worker->is_busy ? worker->socket : -1, .events = POLLIN};
        }
        if (pool->finished == pool->members) return GRAPHOPT_OK;
        /* Should polling fail, reading waits instead. */
        bool has_polled = poll(watched, pool->size, -1) > 0;
        for (size_t i = 0; i < pool->size; i++)
            if (has_polled ? watched[i].revents : watched[i].fd >= 0) TRY(collect(pool, &pool->workers[i]));
    }
}

graphopt_status run_batch(graphopt_session *session, Operands operands)
{
    const graphopt_batch *batch;
    TRY(explained(session, graphopt_batch_plan(session, operands.words, operands.count, &batch)));
    Pool pool = {session, .size = batch->jobs < MAX_WORKERS ? batch->jobs : MAX_WORKERS,
                 .members = batch->members,
                 .shows_progress = !batch->is_quiet && is_interactive(STDERR_FILENO)};
    /* A parent that ignores this signal would leave no child to wait for. */
    signal(SIGCHLD, SIG_DFL);
    graphopt_status status = run_members(&pool);
    for (size_t i = 0; i < pool.size; i++)
        if (pool.workers[i].process) dismiss(&pool.workers[i]);
    TRY(status);
    return explained(session, graphopt_batch_finish(session));
}
