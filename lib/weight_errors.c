/* A weight is tried by giving its Const the values that the stored form would compute. */
#include "lib/weight_errors.h"

#include <math.h>
#include <stdlib.h>

#include "base/guard.h"
#include "graph/ir/raw_edit.h"
#include "lib/trials.h"

/* Each probe is a run of the model, so past this many weights, neighbours are probed together. */
enum { MAX_PROBES = 128 };

/* A trial that the float model got through. */
typedef struct Sample {
    Scenario scenario;
    const Tensor **expected;
} Sample;

typedef struct Candidate {
    EncodedWeight weight;
    const Attr *rounded;
    double sensitivity;
    size_t position;
} Candidate;

typedef struct Meter {
    Arena arena, scratch;
    const Subject *subject;
    PortList outputs;
    VEC(Sample) samples;
    VEC(Candidate) candidates;
    double *errors; /* of each output */
    size_t worst_sample;
    Error *err;
} Meter;

static void keep_sample(Meter *meter, Scenario scenario, const Outcome *outcome)
{
    Arena *arena = &meter->arena;
    Feed *feeds = arena_copy(arena, scenario.feeds, scenario.feed_count, sizeof(Feed));
    for (size_t i = 0; i < scenario.feed_count; i++) feeds[i].value = tensor_copy(arena, feeds[i].value);
    scenario.feeds = feeds;
    const Tensor **expected = NEW_ARRAY(arena, const Tensor *, scenario.outputs.count);
    for (size_t i = 0; i < scenario.outputs.count; i++)
        if (outcome->values[i]) expected[i] = tensor_copy(arena, outcome->values[i]);
    VEC_PUSH(arena, &meter->samples, (Sample){scenario, expected});
}

static Status take_samples(Meter *meter, Trials *trials)
{
    for (int trial = 0; trial < trials->count; trial++) {
        Outcome outcome;
        guard_progress("weights");
        Status status = trials_play(trials, trial, &outcome, &meter->scratch, meter->err);
        if (status == ST_INVALID) continue;
        TRY(status);
        keep_sample(meter, trials->scenario, &outcome);
        if (!trials->sources.count) break;
    }
    if (meter->samples.count) return ST_OK;
    return fail(meter->err, ST_DECLINED,
                "the model fails on all the feeds that were tried; --feeds gives others: %s",
                trials->first_refusal.message);
}

static double changed_fraction(const Tensor *expected, const Tensor *found)
{
    int64_t changed = 0;
    for (int64_t i = 0; i < expected->count; i++) changed += tensor_int(expected, i) != tensor_int(found, i);
    return (double)changed / (double)expected->count;
}

static double largest_magnitude(const Tensor *tensor)
{
    double largest = 0;
    for (int64_t i = 0; i < tensor->count; i++) {
        double value = fabs(tensor_double(tensor, i));
        if (isfinite(value)) largest = fmax(largest, value);
    }
    return largest;
}

static double output_error(const Tensor *expected, const Tensor *found, Arena *scratch)
{
    if (!found || !shape_same(expected->shape, found->shape)) return INFINITY;
    if (tensor_equal(expected, found)) return 0;
    if (dtype_is_integer(expected->dtype) || expected->dtype == DT_BOOL)
        return changed_fraction(expected, found);
    if (!dtype_is_float(expected->dtype)) return 1;
    double difference = tensor_difference(expected, found, TOLERANCE_EXACT, scratch).largest;
    return difference == 0 ? 0 : difference / largest_magnitude(expected);
}

/* Raises `errors` to those of this sample. A run that now fails has an infinite error. */
static Status run_sample(Meter *meter, const Sample *sample, double *worst)
{
    guard_progress("weights");
    arena_reset(&meter->scratch);
    Outcome found;
    Status status =
        scenario_play(&sample->scenario, meter->subject, (Hooks){0}, &found, &meter->scratch, meter->err);
    if (status != ST_INVALID) TRY(status);
    *worst = 0;
    for (size_t i = 0; i < meter->outputs.count; i++) {
        if (!sample->expected[i]) continue;
        double error =
            output_error(sample->expected[i], status == ST_OK ? found.values[i] : NULL, &meter->scratch);
        meter->errors[i] = fmax(meter->errors[i], error);
        *worst = fmax(*worst, error);
    }
    return ST_OK;
}

/* Rounds the candidates from `first` up to `limit`, and no others. */
static void round_only(Meter *meter, size_t first, size_t limit)
{
    for (size_t i = 0; i < meter->candidates.count; i++) {
        const Candidate *candidate = &meter->candidates.items[i];
        Node *node = candidate->weight.node;
        const Attr *value = i >= first && i < limit ? candidate->rounded : candidate->weight.floats;
        if (attrs_find(node->attrs, value->name) != value)
            node_set_op(node, node->op, attrs_with(node->graph->arena, node->attrs, value));
    }
}

/* The errors with the first `spared` candidates left in float. */
static Status measure(Meter *meter, size_t spared, double *worst)
{
    round_only(meter, spared, meter->candidates.count);
    memset(meter->errors, 0, meter->outputs.count * sizeof *meter->errors);
    *worst = 0;
    for (size_t i = 0; i < meter->samples.count && spared < meter->candidates.count; i++) {
        double error = 0;
        TRY(run_sample(meter, &meter->samples.items[i], &error));
        if (error > *worst) meter->worst_sample = i;
        *worst = fmax(*worst, error);
    }
    return ST_OK;
}

static int most_sensitive_first(const void *left, const void *right)
{
    const Candidate *a = left, *b = right;
    if (a->sensitivity != b->sensitivity) return a->sensitivity > b->sensitivity ? -1 : 1;
    return a->position < b->position ? -1 : 1;
}

static Status sort_by_sensitivity(Meter *meter)
{
    size_t count = meter->candidates.count, group = (count + MAX_PROBES - 1) / MAX_PROBES;
    for (size_t first = 0; first < count; first += group) {
        double error = 0;
        round_only(meter, first, first + group);
        TRY(run_sample(meter, &meter->samples.items[meter->worst_sample], &error));
        for (size_t i = first; i < first + group && i < count; i++)
            meter->candidates.items[i].sensitivity = error;
    }
    qsort(meter->candidates.items, count, sizeof(Candidate), most_sensitive_first);
    return ST_OK;
}

/* Errors can cancel, so sparing more need not help. But `enough` has always been seen to be enough. */
static Status spare_sensitive(Meter *meter, double tolerance, size_t *spared)
{
    TRY(sort_by_sensitivity(meter));
    size_t too_few = 0, enough = meter->candidates.count;
    double *errors = NEW_ARRAY(&meter->arena, double, meter->outputs.count);
    while (enough - too_few > 1) {
        size_t middle = too_few + (enough - too_few) / 2;
        double worst = 0;
        TRY(measure(meter, middle, &worst));
        *(worst <= tolerance ? &enough : &too_few) = middle;
        if (worst <= tolerance) memcpy(errors, meter->errors, meter->outputs.count * sizeof *errors);
    }
    meter->errors = errors;
    *spared = enough;
    return ST_OK;
}

static void list_errors(const Meter *meter, WeightErrors *errors, Arena *arena)
{
    errors->trials = meter->samples.count;
    for (size_t i = 0; i < meter->outputs.count; i++) {
        const Tensor *value = NULL;
        for (size_t k = 0; k < meter->samples.count && !value; k++)
            value = meter->samples.items[k].expected[i];
        if (!value) continue;
        VEC_PUSH(arena, &errors->outputs,
                 (OutputError){port_text(arena, meter->outputs.items[i]), meter->errors[i],
                               dtype_is_float(value->dtype)});
    }
}

static Status run_meter(Meter *meter, Trials *trials, WeightList weights, double tolerance, size_t *spared)
{
    TRY(take_samples(meter, trials));
    for (size_t i = 0; i < weights.count; i++) {
        const Tensor *rounded = stored_weights_expand(&meter->arena, weights.items[i].stored);
        VEC_PUSH(&meter->arena, &meter->candidates,
                 (Candidate){weights.items[i], attr_of_tensor(&meter->arena, "value", rounded), 0, i});
    }
    double worst = 0;
    TRY(measure(meter, 0, &worst));
    if (tolerance < 0 || worst <= tolerance) return ST_OK;
    TRY(spare_sensitive(meter, tolerance, spared));
    for (size_t i = 0; i < weights.count; i++) weights.items[i] = meter->candidates.items[i].weight;
    return ST_OK;
}

Status weight_errors_measure(Job *job, const Settings *settings, WeightList weights, double tolerance,
                             WeightErrors *errors, Error *err)
{
    Trials trials;
    TRY(trials_prepare(&trials, job, settings, err));
    Meter meter = {.subject = &trials.subject, .outputs = trials.scenario.outputs, .err = err};
    meter.errors = NEW_ARRAY(&meter.arena, double, meter.outputs.count);
    Status status = run_meter(&meter, &trials, weights, tolerance, &errors->spared);
    round_only(&meter, 0, 0);
    if (status == ST_OK) list_errors(&meter, errors, &job->arena);
    arena_free(&meter.scratch);
    arena_free(&meter.arena);
    if (status == ST_OK && !errors->outputs.count)
        return fail(err, ST_DECLINED, "no output had a value; --feeds gives other feeds");
    return status;
}
