/* A process that is killed leaves no unfinished output behind. */
#ifndef GRAPHOPT_CLI_SIGNALS_H
#define GRAPHOPT_CLI_SIGNALS_H

#include "base/guard.h"

/* From now on, dying of a signal removes what is unfinished, and a mapped input that is cut short ends the
 * process with a message and the status of an I/O failure. */
void signals_watch(Guard *guard);

#endif
