/* graphopt, an optimizer for TensorFlow graphs. */
#include <stdio.h>

#include "base/json.h"
#include "base/staging.h"
#include "cli/command.h"
#include "cli/signals.h"
#include "cli/terminal.h"

typedef struct CommandLine {
    int argc;
    char **argv;
    Status status;
} CommandLine;

static void run(void *argument)
{
    CommandLine *line = argument;
    json_keep_all(guard_current());
    Arena arena = {0};
    Error err = {{0}};
    line->status = command_line_run(line->argc, line->argv, &arena, &err);
    if (line->status != ST_OK && err.message[0]) say_error("%s", err.message);
}

int main(int argc, char **argv)
{
    static Guard guard;
    signals_watch(&guard);
    CommandLine line = {argc, argv, ST_OK};
    if (guard_run(&guard, run, &line) != ENDED_BY_RETURN) {
        fputs("graphopt: out of memory\n", stderr);
        line.status = ST_IO;
    }
    staging_discard_all(&guard);
    json_release_all(&guard);
    guard_release(&guard);
    return (int)line.status;
}
