/* What optimizing needs to know and do about containers and checkpoints. Every function also accepts a plain
 * GraphDef. Call them in the order in which they are declared. */
#ifndef GRAPHOPT_LIB_CONTAINER_JOB_H
#define GRAPHOPT_LIB_CONTAINER_JOB_H

#include "formats/checkpoint.h"
#include "formats/model_file.h"
#include "lib/freeze_options.h"
#include "lib/interface.h"
#include "passes/freeze.h"

typedef struct NamingOptions {
    bool signature_names;
    StrList rename; /* each item is OLD=NEW */
} NamingOptions;

/* An input or an output, as port_text gives it before and after those options. */
typedef struct Renamed {
    Str before, after;
} Renamed;

/* Set the first group; the rest starts zeroed. */
typedef struct ContainerJob {
    ModelFile *file;
    Format output_format;
    const char *signature; /* --signature, or NULL */
    const char *output;    /* its path, or NULL */
    bool follows_links;    /* --follow-links */
    bool freeze;           /* --freeze */
    bool may_round;        /* -O2 */
    StrList outputs;       /* --outputs */
    FreezeOptions freezing;
    NamingOptions naming;
    const Settings *settings; /* or NULL */
    Roles *roles;             /* receives them */
    Journal *journal;

    bool wraps; /* the output gets a new container */
    bool inputs_are_guessed;
    StrList notes;          /* lines for the summary, unescaped */
    StrList warnings;       /* likewise */
    StrList initializers;   /* nodes to run once before a GraphDef is used */
    AssetList assets;       /* whose paths those need */
    TerminalList interface; /* empty unless names are given or a signature is made */
    VEC(Renamed) renamed;
    StateList state;         /* the variables that --state is about */
    Node *state_initializer; /* of those that stay */
    Checkpoint *opened;
    struct Methods *methods; /* that a frozen SavedModel keeps, or NULL */
} ContainerJob;

/* The tensors that the chosen signatures feed and fetch, for use where --inputs or --outputs is absent. Both
 * are empty if there is no signature. ST_USAGE for an unknown --signature. */
Status container_job_defaults(ContainerJob *job, StrList *inputs, StrList *outputs, Error *err);

/* After verify_structure, before the pipeline. Applies the caller's roles, marks what the output container
 * names, or for a GraphDef the table initializers that the outputs need, and freezes. */
Status container_job_prepare(ContainerJob *job, RoleOptions options, Error *err);

/* After the pipeline, before writing. */
Status container_job_finish(ContainerJob *job, Error *err);

/* After writing: the sizes of the checkpoints that freezing read and wrote. */
void container_job_weigh(const ContainerJob *job, size_t *read, size_t *written);

/* After writing, or on failure: frozen constants borrow from the checkpoint. */
void container_job_close(ContainerJob *job);

#endif
