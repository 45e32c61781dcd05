#include "eval/rematch.h"

#include <math.h>

#include "ops/exactness.h"

/* One run with other rounding only samples the noise, hence the margin. A difference far beyond the first
 * sample needs no more. */
enum { NOISE_SAMPLES = 4, NOISE_MARGIN = 8, HOPELESS_MARGIN = 1000 };

static Status play_jittered(const Rematch *m, uint64_t seed, Outcome *outcome, Arena *arena)
{
    Philox jitter = philox_from_seeds(m->scenario->seed, seed);
    Follower follower = {.transcript = m->expected->transcript, .jitter = &jitter};
    Error ignored;
    return scenario_play(m->scenario, m->reference,
                         (Hooks){.interceptor = transcript_reader(&follower, arena)}, outcome, arena,
                         &ignored);
}

void measure_noise(const Rematch *m, uint64_t seed, double *noise)
{
    size_t count = m->scenario->outputs.count;
    Arena arena = {0};
    Outcome found;
    Status status = play_jittered(m, seed, &found, &arena);
    for (size_t i = 0; i < count; i++) {
        const Tensor *expected = m->expected->values[i];
        if (status == ST_DIFFERENT) noise[i] = INFINITY;
        if (status == ST_OK && expected)
            noise[i] =
                fmax(noise[i], tensor_difference(expected, found.values[i], m->tolerance, &arena).largest);
    }
    Port unused;
    Error ignored;
    Scenario only_variables = {0};
    if (status == ST_DIFFERENT ||
        (status == ST_OK && outcome_compare(&only_variables, m->expected, &found, m->tolerance, NULL, &unused,
                                            &arena, &ignored) != ST_OK))
        noise[count] = INFINITY;
    arena_free(&arena);
}

/* Where no output is at fault, it was a variable or the inputs of a stand-in. */
static bool is_within(const Rematch *m, const double *noise, double margin)
{
    size_t count = m->scenario->outputs.count;
    for (size_t i = 0; m->differences && i < count; i++)
        if (m->differences[i].complaint && !(m->differences[i].largest <= margin * noise[i])) return false;
    return m->differing.node || noise[count] > 0;
}

static bool is_noise(const Rematch *m)
{
    double *noise = NEW_ARRAY(m->arena, double, m->scenario->outputs.count + 1);
    bool is_cheap = m->expected->work < (1 << 24);
    for (uint64_t sample = 1; sample <= (is_cheap ? 4 : 1) * NOISE_SAMPLES; sample++) {
        measure_noise(m, sample, noise);
        if (is_within(m, noise, NOISE_MARGIN)) return true;
        if (!is_cheap && !is_within(m, noise, HOPELESS_MARGIN)) return false;
    }
    return false;
}

static Status say_missed(const Node *node, Error *err)
{
    return fail(err, ST_DECLINED,
                "cannot evaluate '%.*s' (%.*s), and the second model does not run the same op",
                STR_ARG(node->name), STR_ARG(node->op->name));
}

static bool expects_nan(const Rematch *m)
{
    for (size_t i = 0; i < m->scenario->outputs.count; i++) {
        const Tensor *value = m->expected->values[i];
        if (value && dtype_is_float(value->dtype) && has_nan(value)) return true;
    }
    return false;
}

Status rematch_play(Rematch *m, Error *err)
{
    Outcome found;
    m->follower = (Follower){.transcript = m->expected->transcript,
                             .spreads_nan = m->has_plain_feeds && !expects_nan(m)};
    Hooks hooks = {.interceptor = transcript_reader(&m->follower, m->arena)};
    Status status = scenario_play(m->scenario, m->candidate, hooks, &found, m->arena, err);
    if (status == ST_DECLINED) return error_wrap(err, status, "the second model");
    bool has_other_inputs = status == ST_DIFFERENT && found.culprit;
    if (status != ST_OK && !has_other_inputs)
        return error_wrap(err, ST_DIFFERENT, "only the second model fails");
    if (status == ST_OK) {
        m->differences = NEW_ARRAY(m->arena, Difference, m->scenario->outputs.count);
        status = outcome_compare(m->scenario, m->expected, &found, m->tolerance, m->differences,
                                 &m->differing, m->arena, err);
        const Node *missed = follower_missed(&m->follower, status == ST_OK);
        if (missed) return say_missed(missed, err);
    }
    if (status == ST_OK || m->tolerance != TOLERANCE_BY_TYPE || !is_noise(m)) return status;
    m->was_unsteady = true;
    for (size_t i = 0; m->differences && i < m->scenario->outputs.count; i++)
        m->differences[i].complaint = NULL;
    return ST_OK;
}
