#include "cli/signals.h"

#include <signal.h>
#include <unistd.h>

#include "base/staging.h"

/* Global because a signal handler can reach nothing else. */
static Guard *_Atomic watched;

static void die_of_signal(int number, siginfo_t *info, void *context)
{
    (void)context;
    if (watched) staging_discard_all(watched);
    if (number == SIGBUS && info->si_code == BUS_ADRERR) {
        static const char message[] =
            "graphopt: an input file was cut short, or could not be read, while it was in use\n";
        ssize_t written = write(STDERR_FILENO, message, sizeof message - 1);
        (void)written;
        _exit(ST_IO);
    }
    signal(number, SIG_DFL);
    raise(number);
}

void signals_watch(Guard *guard)
{
    static const int fatal[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGPIPE, SIGALRM, SIGUSR1,
                                SIGUSR2, SIGXCPU, SIGABRT, SIGSEGV, SIGFPE,  SIGILL,  SIGBUS};
    watched = guard;
    struct sigaction action = {.sa_sigaction = die_of_signal, .sa_flags = SA_SIGINFO};
    sigfillset(&action.sa_mask);
    for (size_t i = 0; i < sizeof fatal / sizeof *fatal; i++) {
        struct sigaction old; /* nohup's choice stands, and so does a sanitizer's report of a crash */
        if (sigaction(fatal[i], NULL, &old) == 0 && (old.sa_handler == SIG_DFL || fatal[i] == SIGBUS))
            sigaction(fatal[i], &action, NULL);
    }
    signal(SIGXFSZ, SIG_IGN); /* the write fails instead, and is reported */
}
