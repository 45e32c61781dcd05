#include "cli/terminal.h"

#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LONGEST_MESSAGE = 1024 };

bool is_interactive(int descriptor)
{
    const char *terminal = getenv("TERM");
    return isatty(descriptor) && !(terminal && strcmp(terminal, "dumb") == 0);
}

const char *color_code(int descriptor, Color color)
{
    static const char *const codes[] = {
        [COLOR_NONE] = "\033[0m",   [COLOR_BOLD] = "\033[1m",    [COLOR_RED] = "\033[31m",
        [COLOR_GREEN] = "\033[32m", [COLOR_YELLOW] = "\033[33m",
    };
    const char *refusal = getenv("NO_COLOR");
    return (refusal && *refusal) || !is_interactive(descriptor) ? "" : codes[color];
}

static Color color_of_sign(char sign)
{
    switch (sign) {
    case '-': return COLOR_RED;
    case '+': return COLOR_GREEN;
    case '~': return COLOR_YELLOW;
    default: return COLOR_NONE;
    }
}

static void say_labelled(const char *label, Color color, const char *text)
{
    fprintf(stderr, "graphopt: %s%s:%s %s\n", color_code(STDERR_FILENO, color), label,
            color_code(STDERR_FILENO, COLOR_NONE), text);
}

static void say_change(const char *line)
{
    Color color = line[0] == '=' ? COLOR_BOLD : color_of_sign(line[0]);
    fprintf(stderr, "%s%s%s\n", color_code(STDERR_FILENO, color), line,
            color_code(STDERR_FILENO, COLOR_NONE));
}

bool write_fully(int descriptor, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(descriptor, (const char *)bytes + done, size - done);
        if (written > 0)
            done += (size_t)written;
        else if (written < 0 && errno == EAGAIN) /* an inherited descriptor may not block */
            poll(&(struct pollfd){.fd = descriptor, .events = POLLOUT}, 1, -1);
        else if (written == 0 || errno != EINTR)
            return false;
    }
    return true;
}

static void print_with_colored_signs(Terminal *terminal, const char *text, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        Color color = terminal->is_within_line ? COLOR_NONE : color_of_sign(text[i]);
        if (color == COLOR_NONE)
            putchar(text[i]);
        else
            printf("%s%c%s", color_code(STDOUT_FILENO, color), text[i],
                   color_code(STDOUT_FILENO, COLOR_NONE));
        terminal->is_within_line = text[i] != '\n';
    }
}

static void print_results(Terminal *terminal, const char *text, size_t size)
{
    if (terminal->colors_signs && *color_code(STDOUT_FILENO, COLOR_NONE))
        print_with_colored_signs(terminal, text, size);
    else if (!terminal->write_error && !write_fully(STDOUT_FILENO, text, size))
        terminal->write_error = errno;
}

int terminal_show(void *terminal, graphopt_event event, const char *text, size_t size)
{
    switch (event) {
    case GRAPHOPT_OUTPUT: print_results(terminal, text, size); break;
    case GRAPHOPT_NOTE: fprintf(stderr, "%s\n", text); break;
    case GRAPHOPT_CHANGE: say_change(text); break;
    case GRAPHOPT_WARNING: say_labelled("warning", COLOR_YELLOW, text); break;
    case GRAPHOPT_FAILURE: say_labelled("error", COLOR_RED, text); break;
    case GRAPHOPT_PROGRESS: break;
    }
    return 0;
}

/* A command that failed has said why, and that is the message to leave. */
graphopt_status terminal_close(Terminal *terminal, graphopt_status status)
{
    if ((fflush(stdout) != 0 || ferror(stdout)) && !terminal->write_error)
        terminal->write_error = errno ? errno : EIO;
    if (!terminal->write_error || (status != GRAPHOPT_OK && status != GRAPHOPT_DIFFERENT)) return status;
    refuse("cannot write standard output: %s", strerror(terminal->write_error));
    return GRAPHOPT_IO;
}

graphopt_status explained(const graphopt_session *session, graphopt_status status)
{
    if (status == GRAPHOPT_NO_MEMORY)
        fputs("graphopt: out of memory\n", stderr);
    else if (status != GRAPHOPT_OK && *graphopt_error(session))
        say_labelled("error", COLOR_RED, graphopt_error(session));
    return status;
}

graphopt_status refuse(const char *format, ...)
{
    char message[LONGEST_MESSAGE], escaped[4 * LONGEST_MESSAGE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    graphopt_escape(message, escaped, sizeof escaped);
    say_labelled("error", COLOR_RED, escaped);
    return GRAPHOPT_USAGE;
}
