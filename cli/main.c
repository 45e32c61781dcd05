/* graphopt, an optimizer for TensorFlow graphs. */
#include "cli/command.h"
#include "cli/signals.h"

int main(int argc, char **argv)
{
    graphopt_session *session = graphopt_new();
    signals_watch(session);
    int status = command_line_run(session, argc, argv);
    signals_forget();
    graphopt_free(session);
    return status;
}
