#include "eval/trials.h"

#include "base/buffer.h"
#include "eval/infer.h"
#include "eval/transcript.h"

/* A run of more work than this is not repeated lightly. */
#define COSTLY_WORK 200000000

/* While shapes are guessed, a wrong one may make a loop endless or a tensor huge. */
#define PROBE_STEPS 2000000
#define PROBE_WORK 50000000000

static Str source_name(Port port, Arena *arena)
{
    if (port.index == 0) return port.node->name;
    Buffer name = {.arena = arena};
    buffer_add(&name, port.node->name);
    buffer_printf(&name, ":%d", port.index);
    return buffer_str(&name);
}

static Source *add_source(Trials *t, Port port)
{
    Source *source = NEW(t->arena, Source);
    infer_facts(port.node->graph);
    *source = (Source){port, usage_of(port, t->arena)};
    VEC_PUSH(t->arena, &t->sources, source);
    return source;
}

void trials_add_inputs(Trials *t, PortList inputs)
{
    Map is_given = {.arena = t->arena};
    for (size_t i = 0; i < t->given.count; i++)
        *map_slot(&is_given, source_name(t->given.items[i].port, t->arena)) = t;
    for (size_t i = 0; i < inputs.count; i++)
        if (!node_is_removed(inputs.items[i].node) &&
            !map_get(&is_given, source_name(inputs.items[i], t->arena)))
            add_source(t, inputs.items[i]);
    t->input_count = t->sources.count;
    t->stand_ins.arena = t->arena;
    t->scenario.variables = arena_copy(t->arena, &(Map){.arena = t->arena}, 1, sizeof(Map));
    add_constant_vocabularies(t->subject.graph->model, &t->vocabularies, t->arena);
}

static Status make_stand_in(void *context, Port port, Fact known, uint64_t serial, const Tensor **value,
                            Arena *arena, Error *err)
{
    Trials *t = context;
    Str name = source_name(port, arena);
    if (!map_get(&t->stand_ins, name)) {
        Source *source = add_source(t, port);
        source->usage.shape = source->usage.guess = shape_make(t->arena, known.shape.rank, known.shape.dims);
        *map_slot_copying(&t->stand_ins, name) = source;
    }
    Usage usage = ((const Source *)map_get(&t->stand_ins, name))->usage;
    usage.shape = usage.guess = known.shape;
    if (known.shape.rank != RANK_UNKNOWN && known.shape.rank != usage.fit.rank) usage.fit = SHAPE_UNKNOWN;
    Draw draw = t->draw;
    draw.seed += serial;
    draw.flavor = FLAVOR_ORDINARY;
    return draw_tensor(name, known.dtype, draw_shape(&usage, draw, arena), &usage, draw, value, arena, err);
}

static Status generate(const Trials *t, const Source *input, const Tensor **value, Arena *arena, Error *err)
{
    return draw_tensor(source_name(input->port, arena), port_type_by_use(input->port),
                       draw_shape(&input->usage, t->draw, arena), &input->usage, t->draw, value, arena, err);
}

/* In one trial of three, an input that has a value of its own is left unfed. */
static bool is_left_unfed(Port port, Draw draw)
{
    return draw.trial % 3 == 2 && draw.attempt == 0 && !node_is(port.node, OP_Placeholder);
}

static void draw_feeds(Trials *t, Draw draw, Arena *scratch)
{
    Error ignored;
    FeedList feeds = {0};
    arena_reset(scratch);
    t->draw = draw;
    t->draw.seed = t->scenario.seed;
    t->draw.vocabularies = &t->vocabularies;
    for (size_t i = 0; i < t->given.count; i++) VEC_PUSH(scratch, &feeds, t->given.items[i]);
    for (size_t i = 0; i < t->input_count; i++) {
        Feed feed = {t->sources.items[i]->port, NULL};
        if (!is_left_unfed(feed.port, draw) &&
            generate(t, t->sources.items[i], &feed.value, scratch, &ignored) == ST_OK)
            VEC_PUSH(scratch, &feeds, feed);
    }
    t->scenario.feeds = feeds.items;
    t->scenario.feed_count = feeds.count;
}

static Status play(Trials *t, const Scenario *scenario, const Subject *subject, Outcome *outcome,
                   Arena *scratch, Error *err)
{
    Transcript *transcript = NEW(scratch, Transcript);
    *transcript = (Transcript){.arena = scratch, .tolerance = t->tolerance};
    if (t->stands_in) transcript->maker = (StandInMaker){make_stand_in, t, t->stands_in_for_kernels};
    Status status = scenario_play(scenario, subject, (Hooks){.interceptor = transcript_writer(transcript)},
                                  outcome, scratch, err);
    outcome->transcript = transcript;
    return status;
}

/* An input that cannot be generated matters only if the run turns out to need it. */
static Status play_draw(Trials *t, Draw draw, Outcome *outcome, Arena *scratch, Error *err)
{
    draw_feeds(t, draw, scratch);
    Status status = play(t, &t->scenario, trials_reference(t), outcome, scratch, err);
    if (status != ST_OK && t->unedited.graph && !t->has_run) {
        t->unedited_refusal = *err;
        error_prefix(&t->unedited_refusal, "the model does not run as it was read");
        status = play(t, &t->scenario, &t->subject, outcome, scratch, err);
        if (status == ST_OK) t->unedited.graph = NULL;
    }
    for (size_t i = 0; status != ST_OK && outcome->culprit && i < t->input_count; i++) {
        const Source *input = t->sources.items[i];
        const Tensor *unused = NULL;
        if (node_is(outcome->culprit, OP_Placeholder) &&
            str_equal(input->port.node->name, outcome->culprit->name))
            TRY(generate(t, input, &unused, scratch, err));
    }
    return status;
}

static Scenario within(Scenario scenario, int64_t steps, int64_t work)
{
    scenario.step_limit = min_i64(scenario.step_limit, steps);
    scenario.budget.work = min_i64(scenario.budget.work, work);
    scenario.budget.bytes = min_i64(scenario.budget.bytes, 16 * work);
    return scenario;
}

typedef struct Prober {
    Trials *trials;
    int trial;
    Arena *scratch;
} Prober;

/* The second attempt has tame values, and keeps to what fits. */
static Status probe(void *context, Outcome *outcome)
{
    Prober *p = context;
    Trials *t = p->trials;
    Error ignored;
    for (size_t i = 0; i < t->sources.count; i++) {
        Usage *usage = &t->sources.items[i]->usage;
        if (usage->fit.rank == RANK_UNKNOWN) usage->fit = draw_shape(usage, (Draw){0}, t->arena);
    }
    draw_feeds(t, (Draw){.trial = p->trial, .attempt = 1}, p->scratch);
    Scenario scenario = within(t->scenario, PROBE_STEPS, PROBE_WORK);
    return play(t, &scenario, &t->subject, outcome, p->scratch, &ignored);
}

static bool has_open_shape(const Trials *t, bool of_unknown_rank)
{
    for (size_t i = 0; i < t->sources.count; i++) {
        Shape shape = t->sources.items[i]->usage.shape;
        if (of_unknown_rank ? shape.rank == RANK_UNKNOWN : !shape_is_known(shape)) return true;
    }
    return false;
}

/* Flags differ in the first two trials, and one of their values may fail on any shape. */
static bool search(Trials *t, int trial, bool of_unknown_rank, Arena *scratch)
{
    if (t->has_run || t->has_searched || trial > 1 || !has_open_shape(t, of_unknown_rank)) return false;
    return t->has_searched = search_shapes(&t->sources, probe, &(Prober){t, trial, scratch}, t->arena);
}

/* A kernel that declines one shape or value may take another. */
static bool may_be_the_feeds(Status status, const Outcome *outcome)
{
    return status == ST_INVALID || (status == ST_DECLINED && outcome->transcript->has_declined);
}

static Status play_attempts(Trials *t, int trial, Outcome *outcome, Arena *scratch, Error *err)
{
    bool has_declined = false;
    for (int attempt = 0; attempt < FEED_ATTEMPTS && (attempt == 0 || t->sources.count); attempt++) {
        Status status = play_draw(t, (Draw){.trial = trial, .attempt = attempt}, outcome, scratch, err);
        if (!may_be_the_feeds(status, outcome)) return status;
        if (!t->first_refusal.message[0] || (status == ST_DECLINED && !has_declined)) t->first_refusal = *err;
        has_declined |= status == ST_DECLINED;
    }
    outcome->transcript->has_declined = has_declined;
    return has_declined ? fail(err, ST_DECLINED, "%s", t->first_refusal.message) : ST_INVALID;
}

static Status play_searching(Trials *t, int trial, Outcome *outcome, Arena *scratch, Error *err)
{
    bool lacks_rank = has_open_shape(t, true);
    (void)search(t, trial, true, scratch);
    Status status = play_attempts(t, trial, outcome, scratch, err);
    if (!may_be_the_feeds(status, outcome) || lacks_rank) return status;
    Transcript summary = {.has_declined = status == ST_DECLINED};
    if (search(t, trial, false, scratch)) return play_attempts(t, trial, outcome, scratch, err);
    outcome->transcript = arena_copy(scratch, &summary, 1, sizeof summary);
    return status;
}

Status trials_play(Trials *t, int trial, Outcome *outcome, Arena *scratch, Error *err)
{
    Status status = play_searching(t, trial, outcome, scratch, err);
    if (status == ST_DECLINED && outcome->transcript->has_declined && t->stands_in &&
        !t->stands_in_for_kernels) {
        t->stands_in_for_kernels = true;
        status = play_searching(t, trial, outcome, scratch, err);
    }
    if (status != ST_OK) return status;
    t->has_run = true;
    t->good_attempt = t->draw.attempt;
    t->most_steps = max_i64(t->most_steps, outcome->steps);
    t->most_work = max_i64(t->most_work, outcome->work);
    return ST_OK;
}

static bool is_worth_trying(const Trials *t, Flavor flavor)
{
    for (size_t i = 0; i < t->input_count; i++) {
        const Source *input = t->sources.items[i];
        DType type = port_type_by_use(input->port);
        if (flavor == FLAVOR_EMPTY     ? !shape_is_known(input->usage.shape)
            : flavor == FLAVOR_EXTREME ? dtype_rounds(type)
                                       : type != DT_BOOL)
            return true;
    }
    return false;
}

bool trials_play_special(Trials *t, Flavor flavor, int round, Outcome *outcome, Arena *scratch)
{
    if (!t->has_run || !is_worth_trying(t, flavor)) return false;
    bool is_costly = t->most_work > COSTLY_WORK;
    int64_t work = min_i64(t->most_work, INT64_MAX / 1024) * (is_costly ? 2 : 32) + (1 << 22);
    Draw draw = {.trial = round, .flavor = flavor, .is_frugal = is_costly};
    for (Error ignored;; draw.attempt = t->good_attempt) {
        draw_feeds(t, draw, scratch);
        Scenario scenario = within(t->scenario, 32 * min_i64(t->most_steps, INT32_MAX) + 10000, work);
        if (play(t, &scenario, trials_reference(t), outcome, scratch, &ignored) == ST_OK) return true;
        if (draw.attempt == t->good_attempt) return false;
    }
}
