#include "lib/weights.h"

#include <math.h>

#include "graph/ir/function.h"
#include "lib/pipeline_options.h"
#include "lib/trials.h"
#include "lib/weight_errors.h"
#include "lib/wording.h"
#include "passes/freeze.h"

enum { NAMES_SHOWN = 3, ERRORS_SHOWN = 16 };

typedef struct WeightOptions {
    const char *type;
} WeightOptions;

static const char *type_name_at(size_t index)
{
    static const char *const names[] = {"f32", "f16", "int8"};
    return index < COUNT(names) ? names[index] : NULL;
}

const OptionGroup weight_options = {
    .title = "Output",
    .size = sizeof(WeightOptions),
    .options =
        (const Option[]){
            {"weights", OPTION_TEXT, offsetof(WeightOptions, type), "TYPE", .choice = type_name_at,
             .help =
                 "store large float weights as f16 or int8, and measure the error; f32 expands them again"},
            {0},
        },
};

struct WeightsOutcome {
    const char *type;
    size_t tensors, bytes_before, bytes_after;
    StrList out_of_range, too_sensitive;
    WeightErrors errors;
};

static const char *type_asked_for(Job *job)
{
    return ((const WeightOptions *)job_options(job, &weight_options))->type;
}

/* False for float32. */
static bool choose_encoding(Job *job, WeightEncoding *encoding)
{
    const char *type = type_asked_for(job);
    if (!type || strcmp(type, "f32") == 0) return false;
    *encoding = strcmp(type, "f16") == 0                      ? ENCODE_HALF
                : job->container.output_format == FORMAT_TFJS ? ENCODE_BYTES_BY_TENSOR
                                                              : ENCODE_BYTES_BY_CHANNEL;
    return true;
}

void weights_expand_others(Job *job)
{
    WeightEncoding encoding;
    if (!type_asked_for(job)) return;
    size_t kept_size = choose_encoding(job, &encoding) ? encoding_size(encoding) : sizeof(float);
    weights_expand(job->file.model, kept_size, &job->journal);
}

static void add_name(Arena *arena, StrList *names, const Node *node)
{
    const Function *function = node->graph->function;
    VEC_PUSH(arena, names,
             function ? str_format(arena, "%.*s in %.*s", STR_ARG(node->name), STR_ARG(function->name))
                      : node->name);
}

/* Without a tolerance to keep, a model that cannot be run is still worth shrinking. */
static Status measure(Job *job, const Settings *settings, WeightList weights, WeightErrors *errors,
                      Error *err)
{
    double tolerance = ((const ComparisonOptions *)settings_values(settings, &comparison_options))->tolerance;
    Status status = weight_errors_measure(job, settings, weights, tolerance, errors, err);
    if (status != ST_DECLINED) return status;
    if (tolerance >= 0) return error_wrap(err, status, "--tolerance: cannot measure the error");
    job_warn(job, "the error of --weights was not measured: %s", err->message);
    *errors = (WeightErrors){0};
    return ST_OK;
}

static void note_left_alone(Job *job, StrList names, const char *why)
{
    if (names.count)
        job_note(job, "%zu left as float32, %s: %s", names.count, why,
                 names_text(&job->arena, names, NAMES_SHOWN));
}

static void note_errors(Job *job, const WeightErrors *errors)
{
    for (size_t i = 0; i < errors->outputs.count && i < ERRORS_SHOWN; i++) {
        const OutputError *output = &errors->outputs.items[i];
        job_note(job, "error of %.*s: %.2g of its %s, in %zu trial%s", STR_ARG(output->name), output->error,
                 output->is_float ? "largest value" : "elements", errors->trials, plural(errors->trials));
    }
    if (errors->outputs.count > ERRORS_SHOWN)
        job_note(job, "--report gives the errors of all %zu outputs", errors->outputs.count);
}

static void note_outcome(Job *job, const WeightsOutcome *outcome)
{
    Arena *arena = &job->arena;
    if (outcome->tensors)
        job_note(job, "weights: %zu tensor%s stored as %s, %s -> %s, %s saved", outcome->tensors,
                 plural(outcome->tensors), outcome->type, size_text(arena, outcome->bytes_before),
                 size_text(arena, outcome->bytes_after),
                 size_text(arena, outcome->bytes_before - outcome->bytes_after));
    else
        job_note(job, "weights: no float32 constant to store as %s", outcome->type);
    note_left_alone(job, outcome->out_of_range, "for their range");
    note_left_alone(job, outcome->too_sensitive, "for --tolerance");
    note_errors(job, &outcome->errors);
    if (!job->container.freeze && graph_has_op(job->file.model->graph, node_is_variable))
        job_warn(job, "--weights leaves variables as they are; add --freeze to make them constants");
}

Status weights_store(Job *job, const Settings *settings, Error *err)
{
    WeightEncoding encoding;
    if (!choose_encoding(job, &encoding)) return ST_OK;
    Arena *arena = &job->arena;
    WeightsOutcome *outcome = NEW(arena, WeightsOutcome);
    outcome->type = type_asked_for(job);
    NodeList misfits = {0};
    WeightList weights = weights_survey(job->file.model, encoding, &misfits, arena);
    for (size_t i = 0; i < misfits.count; i++) add_name(arena, &outcome->out_of_range, misfits.items[i]);
    if (weights.count) TRY(measure(job, settings, weights, &outcome->errors, err));

    WeightList chosen = {0};
    for (size_t i = 0; i < weights.count; i++) {
        const EncodedWeight *weight = &weights.items[i];
        if (i < outcome->errors.spared) {
            add_name(arena, &outcome->too_sensitive, weight->node);
            continue;
        }
        VEC_PUSH(arena, &chosen, *weight);
        outcome->bytes_before += (size_t)tensor_bytes(weight->floats->tensors[0]);
        outcome->bytes_after += (size_t)weight_stored_bytes(weight);
    }
    outcome->tensors = chosen.count;
    weights_install(job->file.model, chosen, &job->journal);
    job->weights = outcome;
    note_outcome(job, outcome);

    /* The passes take the new nodes out of loops, and drop their idle control edges. */
    Pipeline pipeline = pipeline_from_settings(settings, job->reader);
    return chosen.count ? pipeline_run(&pipeline, job->file.model, &job->journal, err) : ST_OK;
}

json_t *weights_report(const WeightsOutcome *outcome)
{
    json_t *errors = json_object();
    for (size_t i = 0; i < outcome->errors.outputs.count; i++) {
        const OutputError *output = &outcome->errors.outputs.items[i];
        json_put(errors, output->name, isfinite(output->error) ? json_real(output->error) : json_null());
    }
    return json_pack("{s:s, s:I, s:I, s:I, s:I, s:o, s:o, s:I, s:o}", "type", outcome->type, "tensors",
                     (json_int_t)outcome->tensors, "bytes_before", (json_int_t)outcome->bytes_before,
                     "bytes_after", (json_int_t)outcome->bytes_after, "bytes_saved",
                     (json_int_t)(outcome->bytes_before - outcome->bytes_after), "out_of_range",
                     json_str_list(outcome->out_of_range), "too_sensitive",
                     json_str_list(outcome->too_sensitive), "trials", (json_int_t)outcome->errors.trials,
                     "errors", errors);
}
