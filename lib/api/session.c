/* Sessions and their options. */
#include "lib/api/session.h"

#include <stdlib.h>

#include "base/json.h"
#include "base/printable.h"
#include "base/staging.h"
#include "lib/config.h"
#include "lib/suggest.h"

_Static_assert((int)GRAPHOPT_DIFFERENT == ST_DIFFERENT && (int)GRAPHOPT_USAGE == ST_USAGE &&
                   (int)GRAPHOPT_INVALID == ST_INVALID && (int)GRAPHOPT_IO == ST_IO &&
                   (int)GRAPHOPT_BUG == ST_BUG && (int)GRAPHOPT_UNSUPPORTED == ST_DECLINED,
               "a Status is returned as it is");

const char *graphopt_version(void)
{
    return GRAPHOPT_VERSION;
}

static bool goes_on(void *call, const char *step)
{
    return notify(call, GRAPHOPT_PROGRESS, str_of(step)) == 0;
}

static void pass_on_results(void *call, Str piece)
{
    notify(call, GRAPHOPT_OUTPUT, piece);
}

graphopt_session *graphopt_new(void)
{
    graphopt_session *session = calloc(1, sizeof *session);
    if (!session) return NULL;
    session->guard.goes_on = goes_on;
    session->guard.context = &session->call;
    session->call.arena = &session->arena;
    return session;
}

void graphopt_free(graphopt_session *session)
{
    if (session) guard_release(&session->guard);
    free(session);
}

const char *graphopt_error(const graphopt_session *session)
{
    return session ? session->error : "out of memory";
}

void graphopt_set_callback(graphopt_session *session, graphopt_callback callback, void *user)
{
    if (!session) return;
    session->call.callback = callback;
    session->call.user = user;
}

void graphopt_discard_unfinished(graphopt_session *session)
{
    if (session) staging_discard_all(&session->guard);
}

void session_choose(graphopt_session *session, const Command *command)
{
    session->command = command;
    session->call.settings = command_settings(command, &session->arena);
    session->has_read_config = false;
    session->batch = NULL;
}

Status session_read_config(graphopt_session *session, Error *err)
{
    if (!session->has_read_config) TRY(config_apply(&session->call.settings, err));
    session->has_read_config = true;
    return ST_OK;
}

typedef struct Entry {
    graphopt_session *session;
    SessionWork work;
    const void *arguments;
    Status status;
    Error err;
} Entry;

static void run_entry(void *argument)
{
    Entry *entry = argument;
    graphopt_session *session = entry->session;
    if (!session->command) {
        json_keep_all(&session->guard);
        session->call.out = output_to_sink(&session->arena, pass_on_results, &session->call);
        session_choose(session, &command_optimize);
    }
    entry->status = entry->work(session, entry->arguments, &entry->err);
    output_flush(session->call.out);
}

static graphopt_status end_with(graphopt_session *session, graphopt_status status, const char *message)
{
    graphopt_escape(status == GRAPHOPT_OK ? "" : message, session->error, sizeof session->error);
    return status;
}

graphopt_status session_enter(graphopt_session *session, SessionWork work, const void *arguments)
{
    if (!session) return GRAPHOPT_NO_MEMORY;
    if (session->fatal) return session->fatal;
    if (session->is_busy) return end_with(session, GRAPHOPT_USAGE, "the session is in the middle of a call");

    Entry entry = {session, work, .arguments = arguments};
    session->is_busy = true;
    Ending ending = guard_run(&session->guard, run_entry, &entry);
    session->is_busy = false;
    staging_discard_all(&session->guard);
    json_release_all(&session->guard);
    if (ending == ENDED_BY_RETURN) return end_with(session, (graphopt_status)entry.status, entry.err.message);
    bool is_cancelled = ending == ENDED_BY_CANCELLING;
    session->fatal = is_cancelled ? GRAPHOPT_CANCELLED : GRAPHOPT_NO_MEMORY;
    return end_with(session, session->fatal, is_cancelled ? "cancelled" : "out of memory");
}

typedef struct Assignment {
    const char *name, *value;
} Assignment;

static Status refuse_option(const Settings *settings, const char *name, Error *err)
{
    Suggestion guess = {.typed = str_of(name)};
    for (size_t i = 0; i < settings->all.count; i++)
        suggestion_consider(&guess, str_of(settings->all.items[i].option->name));
    error_set(err, "unknown option '%s'", name);
    return suggestion_append(&guess, err);
}

static Status set(graphopt_session *session, const void *arguments, Error *err)
{
    const Assignment *given = arguments;
    Setting *setting = settings_find(&session->call.settings, given->name);
    if (!setting) return refuse_option(&session->call.settings, given->name, err);
    if (!given->value && setting->option->kind != OPTION_FLAG)
        return fail(err, ST_USAGE, "--%s needs a value", given->name);

    const char *value = given->value ? str_copy(&session->arena, str_of(given->value)).data : "true";
    Status status = setting_assign(setting, &session->arena, value, err);
    if (status != ST_OK) return error_wrap(err, status, "--%s", given->name);
    setting->is_given = true;
    if (setting->group == &config_options) session->has_read_config = false;
    return ST_OK;
}

graphopt_status graphopt_set(graphopt_session *session, const char *name, const char *value)
{
    return session_enter(session, set, &(Assignment){name, value});
}

const char *graphopt_nearest(const char *typed, const char *const *names, size_t count)
{
    Suggestion guess = {.typed = str_of(typed)};
    for (size_t i = 0; i < count; i++) suggestion_consider(&guess, str_of(names[i]));
    return guess.best.data;
}

void graphopt_escape(const char *text, char *escaped, size_t size)
{
    if (size) printable_copy(str_of(text), escaped, size);
}
