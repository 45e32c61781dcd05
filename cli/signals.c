#include "cli/signals.h"

#include <signal.h>
#include <unistd.h>

/* Global because a signal handler can reach nothing else. */
static graphopt_session *_Atomic watched;

static void die_of_signal(int number, siginfo_t *info, void *context)
{
    (void)context;
    graphopt_discard_unfinished(watched);
    if (number == SIGBUS && info->si_code == BUS_ADRERR) {
        static const char message[] =
            "graphopt: an input file was cut short, or could not be read, while it was in use\n";
        ssize_t written = write(STDERR_FILENO, message, sizeof message - 1);
        (void)written;
        _exit(GRAPHOPT_IO);
    }
    signal(number, SIG_DFL);
    raise(number);
}

void signals_watch(graphopt_session *session)
{
    static const int fatal[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGPIPE, SIGALRM, SIGUSR1,
                                SIGUSR2, SIGXCPU, SIGABRT, SIGSEGV, SIGFPE,  SIGILL,  SIGBUS};
    watched = session;
    struct sigaction action = {.sa_sigaction = die_of_signal, .sa_flags = SA_SIGINFO};
    sigfillset(&action.sa_mask);
    for (size_t i = 0; i < sizeof fatal / sizeof *fatal; i++) {
        struct sigaction old; /* nohup's choice stands, and so does a sanitizer's report of a crash */
        if (sigaction(fatal[i], NULL, &old) == 0 && (old.sa_handler == SIG_DFL || fatal[i] == SIGBUS))
            sigaction(fatal[i], &action, NULL);
    }
    signal(SIGXFSZ, SIG_IGN); /* the write fails instead, and is reported */
}

void signals_forget(void)
{
    watched = NULL;
}
