#include "passes/pipeline.h"

#include "base/clock.h"
#include "base/guard.h"
#include "eval/arguments.h"
#include "eval/infer.h"
#include "graph/calls/library.h"
#include "graph/flow/verify.h"
#include "graph/ir/function.h"
#include "passes/grappler_guard/grappler_guard.h"
#include "passes/import_guard.h"
#include "passes/registry.h"
#include "passes/targets/target.h"

/* Each round is sound, so stopping early only leaves the graph less optimized. */
enum { MAX_ROUNDS = 250, MAX_ROUNDS_OF_GUARDS = 3 };

typedef struct GraphProgress {
    uint64_t first_version;
    int64_t facts_round;
    uint64_t *idle_at; /* for each pass of the pipeline: the version at which it last found nothing to do */
} GraphProgress;

typedef struct Run {
    const Pipeline *pipeline;
    Model *model;
    Journal *journal;
    Error *err;
    Arena arena, scratch;
    Map progress, feedable;
    LastSurvey survey;
    bool was_edited; /* before the pipeline, as by --set or --freeze */
    bool knows_input;
} Run;

bool pass_is_default(const Pass *pass, const PassOptions *options)
{
    /* A target may add a pass of -O3 that only moves rounding. */
    bool may_add = pass->level < 2 || options->level >= 2;
    return (pass->level > 0 && pass->level <= options->level) ||
           (may_add && target_adds_pass(options->target, pass)) ||
           (pass == &pass_user_rules && options->user_rules);
}

PassList default_passes(Arena *arena, const PassOptions *options)
{
    PassList passes = {0};
    const Pass *pass = NULL;
    for (size_t i = 0; (pass = pass_at(i)); i++)
        if (pass_is_default(pass, options)) VEC_PUSH(arena, &passes, pass);
    return passes;
}

bool pipeline_keeps_extremes(const Journal *journal)
{
    for (size_t i = 0; i < journal->passes.count; i++) {
        const Pass *pass = pass_find(str_of(journal->passes.items[i]->name));
        if (pass && pass->bends_extremes && journal->passes.items[i]->rewrites) return false;
    }
    return true;
}

static GraphProgress *progress_of(Run *run, const Graph *graph)
{
    void **slot = map_slot_copying(&run->progress, (Str){(const char *)&graph, sizeof(const Graph *)});
    if (*slot) return *slot;
    GraphProgress *progress = NEW(&run->arena, GraphProgress);
    progress->idle_at = NEW_ARRAY(&run->arena, uint64_t, run->pipeline->passes.count);
    return *slot = progress;
}

/* Graph 0 is the top level. NULL for a function that has no body. */
static Graph *graph_at(const Model *model, size_t index)
{
    return index == 0 ? model->graph : model->functions.items[index - 1]->body;
}

static PassCtx context_of(Run *run)
{
    return (PassCtx){.model = run->model,
                     .options = &run->pipeline->options,
                     .arena = &run->model->arena,
                     .scratch = &run->scratch,
                     .journal = run->journal,
                     .survey = &run->survey,
                     .err = run->err};
}

static Status run_on_graph(Run *run, const Pass *pass, Graph *graph, uint64_t *idle_at)
{
    Model *model = run->model;
    uint64_t version = pass->whole_model ? model_version(model) : graph->version;
    if (*idle_at == version) return ST_OK;
    journal_begin(run->journal, pass->name, pass->whole_model ? NULL : graph);
    if ((graph_duties(graph) & ~pass->keeps) || (pass->needs_op && !graph_has_op(graph, pass->needs_op))) {
        *idle_at = version;
        return ST_OK;
    }

    double start = seconds_now();
    GraphProgress *progress = progress_of(run, graph);
    if (pass->needs_facts && progress->facts_round != run->journal->rounds) {
        progress->facts_round = run->journal->rounds;
        infer_facts(graph);
    }
    bool saw_all = !pass->needs_facts || graph->facts_version == graph->version;
    PassCtx outer = context_of(run);
    outer.avoids = ALL_DUTIES & ~pass->keeps;
    outer.serves_target = target_adds_pass(outer.options->target, pass) &&
                          !str_list_has(run->pipeline->named, str_of(pass->name));
    PassCtx ctx = pass->only_prunes ? pass_ctx_without_flow(&outer, graph) : pass_ctx_for(&outer, graph);
    Status status = pass->run(&ctx);
    if (status == ST_OK) status = ctx.rw->status;
    rewrite_discard(ctx.rw);
    graph_compact(graph);
    arena_reset(&run->scratch);
    if (saw_all) *idle_at = version; /* matters only if the version is still that */
    run->journal->current->seconds += seconds_now() - start;
    return status == ST_OK ? ST_OK : error_wrap(run->err, status, "pass %s", pass->name);
}

static void note_input(Run *run)
{
    if (run->knows_input) return;
    verify_remember_faults(run->model, &run->scratch);
    run->knows_input = true;
    GraphList graphs = graphs_of(run->model, &run->scratch);
    for (size_t i = 0; i < graphs.count; i++) note_input_fusions(graphs.items[i], &run->scratch);
}

/* Colocations are mended only at the end, so they are not held against a pass. */
static Status check_for_new_faults(Run *run, const Pass *culprit)
{
    note_input(run);
    FaultList faults = verify_model(run->model, &run->scratch);
    for (size_t i = 0; i < faults.count; i++) {
        const Fault *fault = &faults.items[i];
        if (fault_is_remembered(fault) || (culprit && fault->kind == FAULT_COLOCATION)) continue;
        if (culprit)
            return fail(run->err, ST_BUG, "pass %s broke the graph: %s", culprit->name, fault->message);
        return fail(run->err, ST_BUG, "a pass broke the graph (--verify-each names it): %s", fault->message);
    }
    return ST_OK;
}

static Status run_pass(Run *run, size_t index)
{
    const Pipeline *pipeline = run->pipeline;
    const Pass *pass = pipeline->passes.items[index];
    int64_t rewrites = run->journal->rewrites;
    guard_progress(pass->name);
    if (!pass->only_prunes) note_input(run);
    if (pass->needs_facts) require_arguments(run->model, &run->scratch);
    for (size_t i = 0; i <= (pass->whole_model ? 0 : run->model->functions.count); i++) {
        Graph *graph = graph_at(run->model, i);
        if (graph) TRY(run_on_graph(run, pass, graph, &progress_of(run, graph)->idle_at[index]));
    }
    if (run->journal->rewrites == rewrites) return ST_OK;
    if (pipeline->verify_each) TRY(check_for_new_faults(run, pass));
    return pipeline->after_change ? pipeline->after_change(pipeline->context, pass, run->err) : ST_OK;
}

/* A graph's facts also depend on the functions that it calls. */
static void forget_idleness(Run *run)
{
    refresh_arguments(run->model, library_survey(run->model, &run->scratch), &run->scratch);
    for (size_t i = 0; i <= run->model->functions.count; i++) {
        Graph *graph = graph_at(run->model, i);
        if (!graph) continue;
        graph->facts_version = 0;
        memset(progress_of(run, graph)->idle_at, 0, run->pipeline->passes.count * sizeof(uint64_t));
    }
}

static Status run_rounds(Run *run)
{
    Journal *journal = run->journal;
    bool skipped_none = true;
    for (int round = 0; round < (run->pipeline->once ? 1 : MAX_ROUNDS); round++) {
        uint64_t version = model_version(run->model);
        int64_t rewrites = journal->rewrites;
        journal->rounds++;
        for (size_t i = 0; i < run->pipeline->passes.count; i++) {
            bool must_wait = run->pipeline->passes.items[i]->comes_last && journal->rewrites != rewrites;
            if (!must_wait || run->pipeline->once) TRY(run_pass(run, i));
        }
        bool changed = journal->rewrites != rewrites || model_version(run->model) != version;
        if (!changed && (skipped_none || run->model->functions.count == 0)) {
            journal->reached_fixed_point =
                journal->rewrite_limit < 0 || journal->rewrites < journal->rewrite_limit;
            break;
        }
        skipped_none = !changed;
        if (!changed) forget_idleness(run);
    }
    return ST_OK;
}

static bool needs_guards(const Run *run)
{
    for (size_t i = 0; i < run->pipeline->passes.count; i++)
        if (!run->pipeline->passes.items[i]->only_prunes) return true;
    return run->was_edited;
}

static Status finish_graph(Run *run, Graph *graph)
{
    if (needs_guards(run)) {
        PassCtx outer = context_of(run);
        PassCtx ctx = pass_ctx_for(&outer, graph);
        TRY(guard_against_grappler(&ctx));
        TRY(guard_import(&ctx, &run->feedable));
        arena_reset(&run->scratch);
    }
    rewrite_finish(graph);
    return ST_OK;
}

static Status finish_graphs(Run *run)
{
    PassCtx outer = context_of(run);
    if (needs_guards(run)) guard_soft_placement(&outer);
    for (size_t i = 0; i <= run->model->functions.count; i++) {
        Graph *graph = graph_at(run->model, i);
        if (graph && (i == 0 || graph->version != progress_of(run, graph)->first_version))
            TRY(finish_graph(run, graph));
    }
    return ST_OK;
}

static Status run_checked(Run *run)
{
    Model *model = run->model;
    library_survey(model, &run->scratch);
    for (size_t i = 0; i <= model->functions.count; i++)
        if (graph_at(model, i))
            progress_of(run, graph_at(model, i))->first_version = graph_at(model, i)->version;

    run->was_edited = run->journal->rewrites > 0;
    run->feedable = feedable_shapes(model->graph, &run->arena);
    TRY(run_rounds(run));
    if (run->journal->rewrites == 0) return ST_OK;
    /* What the guards add may leave the passes a little to do, such as merging a constant. */
    for (int again = 0;; again++) {
        int64_t unguarded = run->journal->rewrites;
        TRY(finish_graphs(run));
        if (run->journal->rewrites == unguarded || run->pipeline->once || again == MAX_ROUNDS_OF_GUARDS)
            break;
        TRY(run_rounds(run));
    }
    return check_for_new_faults(run, NULL);
}

Status pipeline_run(const Pipeline *pipeline, Model *model, Journal *journal, Error *err)
{
    if (pipeline->passes.count == 0 && journal->rewrites == 0) {
        journal->reached_fixed_point = true;
        return ST_OK;
    }
    Run run = {.pipeline = pipeline, .model = model, .journal = journal, .err = err};
    run.progress.arena = &run.arena;
    Status status = run_checked(&run);
    arena_free(&run.scratch);
    arena_free(&run.arena);
    return status;
}
