/* Builds the JSON report. Without timings it depends on the input and the options alone. */
#include "lib/report.h"

#include "graph/ir/function.h"
#include "lib/state.h"
#include "lib/target_job.h"
#include "lib/weights.h"

const OptionGroup report_options = {
    .title = "Output",
    .size = sizeof(ReportOptions),
    .options =
        (const Option[]){
            {"report", OPTION_PATH, offsetof(ReportOptions, path), "FILE",
             .help = "write what was done and what was declined, as JSON"},
            {"timings", OPTION_FLAG, offsetof(ReportOptions, timings), .help = "put times in the report"},
            {0},
        },
};

static json_t *describe_file(const char *path, Format format, const Census *census)
{
    json_t *op_counts = json_object();
    for (size_t i = 0; i < census->op_counts.count; i++) {
        OpCount entry = census->op_counts.items[i];
        json_put(op_counts, entry.op, json_integer((json_int_t)entry.count));
    }
    return json_pack("{s:o, s:s, s:I, s:I, s:I, s:I, s:o}", "path", json_str(str_of(path)), "format",
                     format_name(format), "bytes", (json_int_t)census->bytes, "nodes",
                     (json_int_t)census->nodes, "ops", (json_int_t)census->ops, "functions",
                     (json_int_t)census->functions, "op_counts", op_counts);
}

static json_t *describe_ports(PortList ports, Arena *arena)
{
    json_t *names = json_array();
    for (size_t i = 0; i < ports.count; i++)
        json_array_append_new(names, json_str(port_text(arena, ports.items[i])));
    return names;
}

static json_t *describe_pass(const PassRecord *pass, bool timings)
{
    json_t *rules = json_object();
    for (size_t i = 0; i < pass->rules.count; i++)
        json_put(rules, str_of(pass->rules.items[i].rule), json_integer(pass->rules.items[i].count));
    json_t *entry =
        json_pack("{s:s, s:I, s:I, s:I, s:I, s:o}", "name", pass->name, "runs", (json_int_t)pass->runs,
                  "rewrites", (json_int_t)pass->rewrites, "nodes_added", (json_int_t)pass->nodes_added,
                  "nodes_removed", (json_int_t)pass->nodes_removed, "rules", rules);
    if (timings) json_object_set_new(entry, "seconds", json_real(pass->seconds));
    return entry;
}

static json_t *describe_remark(const Remark *remark)
{
    const Node *node = remark->node;
    json_t *entry = json_pack("{s:s, s:o, s:o, s:o}", "pass", remark->pass, "node", json_str(node->name),
                              "op", json_str(node->op->name), "reason", json_str(str_of(remark->reason)));
    if (node->graph->function) json_object_set_new(entry, "function", json_str(node->graph->function->name));
    return entry;
}

json_t *report_of_job(Job *job, bool timings)
{
    const Journal *journal = &job->journal;
    json_t *passes = json_array(), *remarks = json_array();
    for (size_t i = 0; i < journal->passes.count; i++)
        json_array_append_new(passes, describe_pass(journal->passes.items[i], timings));
    RemarkList remark_list = journal_remarks(journal, &job->arena);
    for (size_t i = 0; i < remark_list.count; i++)
        json_array_append_new(remarks, describe_remark(&remark_list.items[i]));

    json_t *report = json_object();
    json_put(report, STR("schema_version"), json_integer(REPORT_SCHEMA_VERSION));
    json_put(report, STR("before"), describe_file(job->request.input, job->file.format, &job->before));
    json_put(report, STR("after"),
             describe_file(job->request.output, job->container.output_format, &job->after));
    json_put(report, STR("inputs"), describe_ports(job->roles.inputs, &job->arena));
    json_put(report, STR("outputs"), describe_ports(job->roles.outputs, &job->arena));
    json_put(report, STR("outputs_guessed"), json_boolean(job->roles.outputs_are_guessed));
    json_put(report, STR("initializers"), json_str_list(job->container.initializers));
    if (job->request.freeze.state) json_put(report, STR("state"), state_report(&job->container));
    json_put(report, STR("rounds"), json_integer(journal->rounds));
    json_put(report, STR("rewrites"), json_integer(journal->rewrites));
    json_put(report, STR("fixed_point"), json_boolean(journal->reached_fixed_point));
    json_put(report, STR("passes"), passes);
    json_put(report, STR("remarks"), remarks);
    json_put(report, STR("verification"), json_str_list(job->verification));
    if (job->costs)
        json_put(report, STR("estimate"),
                 json_pack("{s:o, s:o}", "before", estimate_json(&job->costs[0]), "after",
                           estimate_json(&job->costs[1])));
    if (job->target) json_put(report, STR("target"), target_report(job->target));
    if (job->weights) json_put(report, STR("weights"), weights_report(job->weights));
    json_put(report, STR("notes"), json_str_list(job->container.notes));
    json_put(report, STR("warnings"), json_str_list(job->container.warnings));
    if (timings)
        json_put(report, STR("seconds"),
                 json_pack("{s:f, s:f, s:f}", "load", job->seconds.load, "optimize", job->seconds.optimize,
                           "save", job->seconds.save));
    return report;
}
