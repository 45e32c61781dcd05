/* Carries --set and --shape over to a container's signatures, and to the functions that Python calls for
 * them. */
#ifndef GRAPHOPT_LIB_RESTATEMENT_H
#define GRAPHOPT_LIB_RESTATEMENT_H

#include "formats/container.h"
#include "lib/roles.h"

/* Before container_mark_roles. */
void restate_signatures(Container *container, Model *model, const Roles *roles, Journal *journal);

#endif
