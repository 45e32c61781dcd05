/* The inside of a session, and the one way into it. */
#ifndef GRAPHOPT_LIB_API_SESSION_H
#define GRAPHOPT_LIB_API_SESSION_H

#include "base/guard.h"
#include "lib/commands/batch.h"

struct graphopt_session {
    Guard guard;
    Arena arena;
    Invocation call;
    const Command *command; /* NULL until the first call */
    VEC(graphopt_option) described;
    bool has_read_config, is_busy;
    Batch *batch;
    graphopt_status fatal;          /* GRAPHOPT_OK until a call is abandoned */
    char error[4 * ERROR_CAPACITY]; /* an escape takes four bytes */
};

typedef Status (*SessionWork)(graphopt_session *session, const void *arguments, Error *err);

/* Runs `work` under the session's guard, and keeps its message. */
graphopt_status session_enter(graphopt_session *session, SessionWork work, const void *arguments);

void session_choose(graphopt_session *session, const Command *command);

/* The config is read when the options are first needed, so that it yields to all that was set. */
Status session_read_config(graphopt_session *session, Error *err);

#endif
