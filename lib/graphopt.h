/* graphopt optimizes TensorFlow graphs. docs/library.md is the guide to this header.
 *
 * The library never prints or exits, and installs no signal handler. Sessions share nothing, so each may be
 * in a thread of its own; one session takes one call at a time. Whatever a function hands back belongs to the
 * session, and lasts until graphopt_free. */
#ifndef GRAPHOPT_H
#define GRAPHOPT_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

#define GRAPHOPT_VERSION "1.0.0"

/* Of the library that is running, which may be newer than this header. */
const char *graphopt_version(void);

/* The first seven are the command's exit statuses. After either of the last two, the session has left no
 * unfinished file behind, and answers every further call with the same status. */
typedef enum graphopt_status {
    GRAPHOPT_OK = 0,
    GRAPHOPT_DIFFERENT = 1,   /* a comparison or a requested check came out negative */
    GRAPHOPT_USAGE = 2,       /* an option is wrong, or names something that is not in the model */
    GRAPHOPT_INVALID = 3,     /* the model is wrong */
    GRAPHOPT_IO = 4,          /* a file cannot be read or written */
    GRAPHOPT_BUG = 5,         /* graphopt's own fault */
    GRAPHOPT_UNSUPPORTED = 6, /* an op cannot be evaluated */
    GRAPHOPT_NO_MEMORY = 7,
    GRAPHOPT_CANCELLED = 8
} graphopt_status;

/* Sessions */

typedef struct graphopt_session graphopt_session;

graphopt_session *graphopt_new(void); /* NULL if memory runs out */
void graphopt_free(graphopt_session *session);

/* Why the last call failed, as one line of UTF-8. The next call replaces it. */
const char *graphopt_error(const graphopt_session *session);

/* Does what --name=value does on the command line: a list grows, and NULL turns a flag on. Options that say
 * how to read a model must be set before it is loaded. */
graphopt_status graphopt_set(graphopt_session *session, const char *name, const char *value);

/* Further kinds may be added; ignore those that you do not know. */
typedef enum graphopt_event {
    GRAPHOPT_PROGRESS, /* the name of the step that is under way */
    GRAPHOPT_WARNING,
    GRAPHOPT_NOTE,    /* a line of the summary */
    GRAPHOPT_CHANGE,  /* a line of "print-changed" */
    GRAPHOPT_FAILURE, /* why a member of a batch failed */
    GRAPHOPT_OUTPUT   /* a piece of what the command prints as its result; not terminated */
} graphopt_event;

/* Is called on the caller's thread. But for GRAPHOPT_OUTPUT, `text` is a terminated line of UTF-8 without a
 * newline. It lasts until the callback returns. Answering GRAPHOPT_PROGRESS with other than 0 cancels. */
typedef int (*graphopt_callback)(void *user, graphopt_event event, const char *text, size_t size);
void graphopt_set_callback(graphopt_session *session, graphopt_callback callback, void *user);

/* Models. Nothing changes one once it is loaded. */

typedef struct graphopt_model graphopt_model;

/* The format is told from the content. Neither the file nor the bytes may change before graphopt_free. */
graphopt_status graphopt_load_path(graphopt_session *session, const char *path, graphopt_model **model);
graphopt_status graphopt_load_bytes(graphopt_session *session, const void *bytes, size_t size,
                                    graphopt_model **model);

/* The document of `graphopt inspect --json`. */
graphopt_status graphopt_inspect(graphopt_model *model, const char **json);

/* Runs two models of one session on the same feeds. GRAPHOPT_DIFFERENT if their values differ. */
graphopt_status graphopt_verify(graphopt_model *reference, graphopt_model *candidate);

/* Results */

typedef struct graphopt_result graphopt_result;

/* Aims at the format that the options "format" or "out" name, and else at a binary GraphDef. */
graphopt_status graphopt_optimize(graphopt_model *model, graphopt_result **result);

/* Writes whole or not at all, in the format that the command would choose for this path. If that is another
 * kind of model than the result aimed at, the model is optimized again. */
graphopt_status graphopt_write_path(graphopt_result *result, const char *path);
graphopt_status graphopt_write_bytes(graphopt_result *result, const void **bytes, size_t *size);

/* The document of --report, about the result as it was last written. */
graphopt_status graphopt_report(graphopt_result *result, const char **json);

/* The rest is for programs that offer whole commands, as graphopt itself does. */

/* Forgets all options, and takes those of another command than "optimize", such as "diff". */
graphopt_status graphopt_choose_command(graphopt_session *session, const char *command);

/* Runs the chosen command on these operands. Its results go to the callback. */
graphopt_status graphopt_execute(graphopt_session *session, const char *const *operands, size_t count);

typedef struct graphopt_option {
    const char *name;
    char letter;                         /* or 0 */
    const char *value_name;              /* such as "FILE"; NULL for a flag */
    const char *heading, *help;          /* as in --help */
    const char *default_value;           /* NULL unless it is a number worth showing */
    int is_path, repeats;                /* 0 or 1 */
    const char *(*choice)(size_t index); /* if set, the values allowed; NULL past the last */
} graphopt_option;

/* Each is NULL past the last. The options are those of the last graphopt_choose_command. */
const graphopt_option *graphopt_option_at(const graphopt_session *session, size_t index);
const char *graphopt_pass_at(size_t index, const char **help);

graphopt_status graphopt_config_schema(graphopt_session *session, const char **json);

/* Executing "batch" takes its members in turn. To spread them over processes, plan it, fork, have each member
 * worked on somewhere, record what came of it, and finish. `outcome` is the text that the work gave, or with
 * a status other than GRAPHOPT_OK, why it gave none. */
typedef struct graphopt_batch {
    size_t members, jobs;
    int is_quiet;
} graphopt_batch;

graphopt_status graphopt_batch_plan(graphopt_session *session, const char *const *operands, size_t count,
                                    const graphopt_batch **batch);
graphopt_status graphopt_batch_work(graphopt_session *session, size_t member, const char **outcome);
graphopt_status graphopt_batch_record(graphopt_session *session, size_t member, graphopt_status status,
                                      const char *outcome);
graphopt_status graphopt_batch_finish(graphopt_session *session);

/* Removes the session's unfinished files. For the signal handler of a process that is about to die. */
void graphopt_discard_unfinished(graphopt_session *session);

/* For a program's own messages: the name that `typed` is a misspelling of, or NULL; and a copy of `text` that
 * cannot steer a terminal, cut to fit `size` bytes. */
const char *graphopt_nearest(const char *typed, const char *const *names, size_t count);
void graphopt_escape(const char *text, char *escaped, size_t size);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
