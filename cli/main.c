/* graphopt, an optimizer for TensorFlow graphs. */
#include "base/staging.h"
#include "cli/command.h"
#include "cli/terminal.h"
#include "lib/json.h"

int main(int argc, char **argv)
{
    staging_guard_process();
    json_guard_allocations();
    Arena arena = {0};
    Error err = {{0}};
    Status status = command_line_run(argc, argv, &arena, &err);
    if (status != ST_OK && err.message[0]) say_error("%s", err.message);
    arena_free(&arena);
    return (int)status;
}
