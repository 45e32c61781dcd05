/* A process that is killed leaves no unfinished output behind. */
#ifndef GRAPHOPT_CLI_SIGNALS_H
#define GRAPHOPT_CLI_SIGNALS_H

#include "lib/graphopt.h"

/* From now on, dying of a signal removes what is unfinished, and a mapped input that is cut short ends the
 * process with a message and the status of an I/O failure. */
void signals_watch(graphopt_session *session);

/* Call it before the session is freed. */
void signals_forget(void);

#endif
