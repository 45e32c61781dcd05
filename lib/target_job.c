#include "lib/target_job.h"

#include "lib/pipeline_options.h"
#include "lib/wording.h"

static NodeList output_nodes(Job *job)
{
    NodeList nodes = {0};
    for (size_t i = 0; i < job->roles.outputs.count; i++)
        VEC_PUSH(&job->arena, &nodes, job->roles.outputs.items[i].node);
    return nodes;
}

const char *refusal_text(Arena *arena, const Refusal *refusal)
{
    Buffer text = {.arena = arena};
    buffer_printf(&text, "%.*s: ", STR_ARG(refusal->op));
    if (refusal->example.size) {
        buffer_printf(&text, "%lld node%s, %s'%.*s'", (long long)refusal->count,
                      plural((size_t)refusal->count), refusal->count > 1 ? "such as " : "",
                      STR_ARG(refusal->example));
        if (refusal->function.size)
            buffer_printf(&text, " in the function '%.*s'", STR_ARG(refusal->function));
        buffer_printf(&text, ". ");
    }
    buffer_printf(&text, "%s", refusal->reason);
    if (refusal->remedy) buffer_printf(&text, " Try %s.", refusal->remedy);
    return str_copy(arena, buffer_str(&text)).data;
}

static void check_format(const Target *target, Format format, Arena *arena, RefusalList *refusals)
{
    Str name = str_of(format_name(format));
    if (!target_reads_format(target, name))
        VEC_PUSH(arena, refusals,
                 (Refusal){.op = name,
                           .reason = "The reader does not open files of this format.",
                           .remedy = str_format(arena, "--format=%.*s", STR_ARG(target->formats[0])).data,
                           .count = 1});
}

Status target_choose(Job *job, const Settings *settings, Error *err)
{
    const char *const *named = settings_values(settings, &target_options);
    const char *format = format_name(job->container.output_format);
    const Target *implied = target_find(str_of(format));
    job->reader = implied ? implied : settings_target(settings);
    if (!implied || !*named || settings_target(settings) == implied) return ST_OK;
    return fail(err, ST_USAGE, "--target=%s does not read the format %s", *named, format);
}

void target_review(Job *job, const Settings *settings)
{
    const Target *target = job->reader;
    if (!target) return;
    TargetOutcome *outcome = NEW(&job->arena, TargetOutcome);
    *outcome = (TargetOutcome){target, list_refusals(job->file.model, target, output_nodes(job), &job->arena),
                               contract_changes(&job->journal, &job->arena)};
    job->target = outcome;
    for (size_t i = 0; i < outcome->contract_changes.count; i++)
        job_note(job, "%s", outcome->contract_changes.items[i].data);
    const PipelineOptions *options = settings_values(settings, &pipeline_options);
    if (outcome->refusals.count && options->level < 2)
        job_note(job, "-O2 also makes the lowerings that move rounding");
    for (size_t i = 0; i < outcome->refusals.count; i++)
        job_warn(job, "%s would refuse %s", target->reader,
                 refusal_text(&job->arena, &outcome->refusals.items[i]));
}

static bool can_freeze(const Job *job)
{
    Job trial;
    Error ignored;
    Status status = job_open_again(&trial, job, &ignored);
    trial.container.freeze = true;
    if (status == ST_OK) status = job_prepare(&trial, &ignored);
    job_close(&trial);
    return status == ST_OK;
}

Status target_check(Job *job, const Target *target, RefusalList *refusals, Error *err)
{
    /* What such a reader cannot freeze, it keeps as variables. */
    if (job->file.format == FORMAT_SAVED_MODEL && target_does_itself(target, "freeze") && can_freeze(job))
        job->container.freeze = true;
    TRY(job_prepare(job, err));
    Status status = check_for_target(job->file.model, target, output_nodes(job), &job->arena, refusals, err);
    check_format(target, job->file.format, &job->arena, refusals);
    return job_blame_input(job, status, err);
}

static json_t *describe_refusal(const Refusal *refusal)
{
    json_t *entry =
        json_pack("{s:o, s:I, s:o, s:s}", "op", json_str(refusal->op), "count", (json_int_t)refusal->count,
                  "node", json_str(refusal->example), "reason", refusal->reason);
    if (refusal->function.size) json_put(entry, STR("function"), json_str(refusal->function));
    if (refusal->remedy) json_put(entry, STR("option"), json_string(refusal->remedy));
    return entry;
}

json_t *target_report(const TargetOutcome *outcome)
{
    json_t *refusals = json_array();
    for (size_t i = 0; i < outcome->refusals.count; i++)
        json_array_append_new(refusals, describe_refusal(&outcome->refusals.items[i]));
    return json_pack("{s:s, s:s, s:o, s:o}", "name", outcome->target->name, "reader", outcome->target->reader,
                     "refused", refusals, "contract_changes", json_str_list(outcome->contract_changes));
}
