#include "lib/trials.h"

#include "eval/infer.h"

#define FIELD(name) offsetof(ComparisonOptions, name)

const OptionGroup comparison_options = {
    .title = "Comparing",
    .size = sizeof(ComparisonOptions),
    .defaults = &(ComparisonOptions){.trials = 6, .tolerance = TOLERANCE_BY_TYPE},
    .options =
        (const Option[]){
            {"trials", OPTION_INT, FIELD(trials), "N", .least = 1, .most = 1 << 20,
             .help = "how many sets of feeds to try; default 6"},
            {"seed", OPTION_INT, FIELD(seed), "N", .help = "seeds the generated feeds and variables"},
            {"tolerance", OPTION_REAL, FIELD(tolerance), "X",
             .help = "how far floats may differ, as a fraction of an output's largest value; 0 asks for the "
                     "same bits; the default for float32 is 1e-4; with --weights, the most sensitive "
                     "tensors stay float32 until the error is within X"},
            {0},
        },
};

Status trials_prepare(Trials *trials, Job *job, const Settings *settings, Error *err)
{
    const EvaluationOptions *evaluation = settings_values(settings, &evaluation_options);
    const ComparisonOptions *options = settings_values(settings, &comparison_options);
    Arena *arena = &job->arena;
    *trials = (Trials){.graph = job->file.model->graph,
                       .scenario = {.initializers = evaluation_initializers(job),
                                    .outputs = evaluation_outputs(job),
                                    .seed = (uint64_t)options->seed,
                                    .step_limit = evaluation->max_steps,
                                    .budget = evaluation_budget(evaluation)}};
    TRY(feeds_from_options(evaluation, trials->graph, &trials->given, arena, err));
    Map is_given = {.arena = arena};
    for (size_t i = 0; i < trials->given.count; i++)
        *map_slot(&is_given, port_text(arena, trials->given.items[i].port)) = trials;
    infer_facts(trials->graph);
    for (size_t i = 0; i < job->roles.inputs.count; i++) {
        Port port = job->roles.inputs.items[i];
        if (!node_is_removed(port.node) && !map_get(&is_given, port_text(arena, port)))
            VEC_PUSH(arena, &trials->generated, (GeneratedInput){port, usage_of(port, arena)});
    }
    trials->count = trials->generated.count ? options->trials : 1;
    return ST_OK;
}

/* In one trial of three, an input that has a value of its own is left unfed. */
static bool is_left_unfed(Port port, Draw draw)
{
    return draw.trial % 3 == 2 && draw.attempt == 0 && !node_is(port.node, OP_Placeholder);
}

/* An input that cannot be generated matters only if the run turns out to need it. */
static Status play_draw(Trials *trials, Draw draw, Outcome *outcome, Arena *scratch, Error *err)
{
    arena_reset(scratch);
    FeedList feeds = {0};
    for (size_t i = 0; i < trials->given.count; i++) VEC_PUSH(scratch, &feeds, trials->given.items[i]);
    for (size_t i = 0; i < trials->generated.count; i++) {
        const GeneratedInput *input = &trials->generated.items[i];
        Feed feed = {input->port, NULL};
        if (!is_left_unfed(feed.port, draw) &&
            feed_generate(feed.port, &input->usage, draw, &feed.value, scratch, err) == ST_OK)
            VEC_PUSH(scratch, &feeds, feed);
    }
    trials->scenario.feeds = feeds.items;
    trials->scenario.feed_count = feeds.count;
    Status status = scenario_play(&trials->scenario, trials->graph, (Observer){0}, outcome, scratch, err);
    for (size_t i = 0; status != ST_OK && i < trials->generated.count; i++) {
        const GeneratedInput *input = &trials->generated.items[i];
        const Tensor *unused = NULL;
        if (input->port.node == outcome->culprit && node_is(outcome->culprit, OP_Placeholder))
            TRY(feed_generate(input->port, &input->usage, draw, &unused, scratch, err));
    }
    return status;
}

Status trials_play(Trials *trials, int trial, Outcome *outcome, Arena *scratch, Error *err)
{
    int attempts = trials->generated.count ? FEED_ATTEMPTS : 1;
    Status status = ST_INVALID;
    for (int attempt = 0; attempt < attempts && status == ST_INVALID; attempt++) {
        status = play_draw(trials, (Draw){trials->scenario.seed, trial, attempt}, outcome, scratch, err);
        if (status == ST_INVALID && !trials->first_refusal.message[0]) trials->first_refusal = *err;
    }
    return status;
}
