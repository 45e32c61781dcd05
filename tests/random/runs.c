/* Feeds for a program that has none of its own: those that --verify would make up. */
#include "eval/trials.h"
#include "graph/flow/flow.h"
#include "lib/roles.h"
#include "program.h"

enum { ORDINARY_RUNS = 3 };

static void keep_run(Program *program, const Scenario *scenario, Arena *arena)
{
    NamedValues run = {0};
    for (size_t i = 0; i < scenario->feed_count; i++)
        VEC_PUSH(arena, &run,
                 (NamedValue){str_copy(arena, port_text(arena, scenario->feeds[i].port)),
                              tensor_copy(arena, scenario->feeds[i].value)});
    VEC_PUSH(arena, &program->runs, run);
}

static void play_trials(Program *program, Trials *trials, Arena *arena)
{
    Arena scratch = {0};
    Outcome outcome;
    Error ignored;
    int first = (int)(trials->scenario.seed % 6);
    for (int trial = 0; trial < (trials->sources.count ? ORDINARY_RUNS : 1); trial++)
        if (trials_play(trials, trial, &outcome, &scratch, &ignored) == ST_OK)
            keep_run(program, &trials->scenario, arena);
    static const Flavor flavors[] = {FLAVOR_EXTREME, FLAVOR_EXTREME, FLAVOR_LIMITS,
                                     FLAVOR_EMPTY,   FLAVOR_EMPTY,   FLAVOR_WIDE};
    for (size_t i = 0; i < COUNT(flavors); i++)
        if (trials_play_special(trials, flavors[i], first + (int)i, &outcome, &scratch))
            keep_run(program, &trials->scenario, arena);
    arena_free(&scratch);
}

/* What lies in a loop, or is a handle, can only be run. */
static void name_roles(Program *program, Roles *roles, Graph *graph, Arena *arena)
{
    flow_update(graph);
    program->inputs = program->outputs = (StrList){0};
    for (size_t i = 0; i < roles->inputs.count; i++)
        VEC_PUSH(arena, &program->inputs, str_copy(arena, port_text(arena, roles->inputs.items[i])));
    for (size_t i = 0; i < roles->outputs.count; i++) {
        Port *port = &roles->outputs.items[i];
        bool is_target = port->index == CONTROL_PORT ||
                         dtype_kind(dtype_base(port_type(*port))) == KIND_HANDLE ||
                         (port->node->frame && port->node->frame->parent);
        if (is_target) *port = control_of(port->node);
        VEC_PUSH(arena, &program->outputs,
                 str_format(arena, "%s%.*s", is_target ? "^" : "", STR_ARG(port_text(arena, *port))));
    }
}

static Status add_runs(Program *program, Model *model, uint64_t seed, const Map *shapes, Arena *arena,
                       Error *err)
{
    RoleOptions options = {.outputs = program->outputs, .inputs = program->inputs, .keep = program->keep};
    Roles roles;
    TRY(roles_apply(model, &options, &(Journal){.arena = arena, .rewrite_limit = -1}, &roles, err));
    name_roles(program, &roles, model->graph, arena);
    Trials trials = {.arena = &model->arena,
                     .subject = {model->graph},
                     .scenario = {.initializers = roles.kept,
                                  .outputs = roles.outputs,
                                  .seed = seed,
                                  .step_limit = 20000,
                                  .budget = {.bytes = 1 << 22, .work = 1 << 24}}};
    trials_add_inputs(&trials, roles.inputs);
    for (size_t i = 0; i < trials.sources.count; i++) {
        const Shape *shape = map_get(shapes, trials.sources.items[i]->port.node->name);
        if (shape) trials.sources.items[i]->usage.fit = *shape;
    }
    trials.has_searched = program->genre == GENRE_TENSOR;
    play_trials(program, &trials, arena);
    return ST_OK;
}

Status program_add_runs(Program *program, uint64_t seed, const Map *shapes, Arena *arena, Error *err)
{
    Model *model = NULL;
    Status status = model_from_bytes(program->graph_def, &model, err);
    if (status == ST_OK) status = add_runs(program, model, seed, shapes, arena, err);
    model_free(model);
    return status;
}
