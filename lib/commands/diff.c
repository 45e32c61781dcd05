/* graphopt diff A B */
#include "base/checked.h"
#include "formats/dot.h"
#include "formats/listing.h"
#include "lib/commands/command.h"
#include "lib/comparison.h"
#include "lib/source.h"
#include "lib/wording.h"

typedef struct DiffOptions {
    double tolerance;
    const char *format;
} DiffOptions;

static const char *diff_format_at(size_t index)
{
    static const char *const formats[] = {"text", "dot"};
    return index < COUNT(formats) ? formats[index] : NULL;
}

static const OptionGroup diff_options = {
    .title = "Comparing",
    .size = sizeof(DiffOptions),
    .defaults = &(const DiffOptions){.format = "text"},
    .options =
        (const Option[]){
            {"tolerance", OPTION_REAL, offsetof(DiffOptions, tolerance), "X",
             .help = "let floats differ by X, or above 1 by that fraction; by default every bit counts"},
            {"format", OPTION_TEXT, offsetof(DiffOptions, format), "FORMAT", .choice = diff_format_at,
             .help = "text, or dot for both graphs side by side with the differences in colour"},
            {0},
        },
};

typedef struct Diff {
    Comparison comparison; /* its arena is emptied after each node */
    Output *out;           /* NULL to count only */
    const Model *a, *b;
    const Function *heading; /* is announced before the next difference */
    size_t counts[DOT_CHANGED + 1];
} Diff;

static void report(Diff *diff, DotMark mark, const char *kind, Str subject, StrList details)
{
    static const char signs[] = {[DOT_REMOVED] = '-', [DOT_ADDED] = '+', [DOT_CHANGED] = '~'};
    if (mark == DOT_CHANGED && !details.count) return;
    diff->counts[mark]++;
    if (!diff->out) return;
    if (diff->heading) output_line(diff->out, "in function %.*s:", STR_ARG(diff->heading->name));
    diff->heading = NULL;
    output_line(diff->out, "%c %s%.*s", signs[mark], kind, (int)subject.size, subject.data);
    for (size_t i = 0; i < details.count; i++)
        output_line(diff->out, "    %.*s", (int)details.items[i].size, details.items[i].data);
}

static void report_lone_node(Diff *diff, DotMark mark, const Node *node)
{
    Buffer text = {.arena = diff->comparison.arena};
    listing_describe_node(&text, node);
    report(diff, mark, "", buffer_str(&text), (StrList){0});
}

static void diff_graphs(Diff *diff, const Graph *a, const Graph *b)
{
    diff->heading = a->function;
    FOR_EACH_NODE(node, a) {
        const Node *other = graph_find(b, node->name);
        if (other)
            report(diff, DOT_CHANGED, "", node->name, compare_nodes(&diff->comparison, node, other));
        else
            report_lone_node(diff, DOT_REMOVED, node);
        arena_reset(diff->comparison.arena);
    }
    FOR_EACH_NODE(node, b)
        if (!graph_find(a, node->name)) report_lone_node(diff, DOT_ADDED, node);
    diff->heading = NULL;
}

static void diff_libraries(Diff *diff)
{
    FunctionList in_a = diff->a->functions, in_b = diff->b->functions;
    for (size_t i = 0; i < in_a.count; i++) {
        const Function *function = in_a.items[i], *other = model_find_function(diff->b, function->name);
        report(diff, other ? DOT_CHANGED : DOT_REMOVED, "function ", function->name,
               other ? compare_functions(&diff->comparison, function, other) : (StrList){0});
    }
    for (size_t i = 0; i < in_b.count; i++)
        if (!model_find_function(diff->a, in_b.items[i]->name))
            report(diff, DOT_ADDED, "function ", in_b.items[i]->name, (StrList){0});
    for (size_t i = 0; i < in_a.count; i++) {
        const Graph *body = in_a.items[i]->body, *other = body ? matching_graph(body, diff->b) : NULL;
        if (other) diff_graphs(diff, body, other);
    }
}

static DotMark mark_of(const void *context, const Node *node)
{
    const Diff *diff = context;
    bool is_before = node->graph->model == diff->a;
    const Node *other = matching_node(node, is_before ? diff->b : diff->a);
    if (!other) return is_before ? DOT_REMOVED : DOT_ADDED;
    arena_reset(diff->comparison.arena);
    return compare_nodes(&diff->comparison, node, other).count ? DOT_CHANGED : DOT_PLAIN;
}

static Status compare(ModelFile *a, ModelFile *b, const Invocation *call, Arena *scratch, Error *err)
{
    const DiffOptions *options = settings_values(&call->settings, &diff_options);
    const SourceOptions *source = settings_values(&call->settings, &source_options);
    TRY(source_open_valid(a, operand(call, 0), source, err));
    TRY(source_open_valid(b, operand(call, 1), source, err));

    bool draws = strcmp(options->format, "dot") == 0;
    Diff diff = {{scratch, options->tolerance}, draws ? NULL : call->out, a->model, .b = b->model};
    report(&diff, DOT_CHANGED, "", STR("the model"),
           compare_surroundings(&diff.comparison, a->model, a->container, b->model, b->container));
    diff_graphs(&diff, a->model->graph, b->model->graph);
    diff_libraries(&diff);
    const DotPanel panels[] = {{a->model, str_of(input_name(a->path)), mark_of, &diff},
                               {b->model, str_of(input_name(b->path)), mark_of, &diff}};
    if (draws) dot_write_panels(call->out, panels, COUNT(panels));

    const size_t *counts = diff.counts;
    if (!counts[DOT_REMOVED] && !counts[DOT_ADDED] && !counts[DOT_CHANGED]) return ST_OK;
    if (diff.out)
        output_line(diff.out, "%zu removed, %zu added, %zu changed", counts[DOT_REMOVED], counts[DOT_ADDED],
                    counts[DOT_CHANGED]);
    return fail(err, ST_DIFFERENT, "%s", "");
}

static Status run(const Invocation *call, Error *err)
{
    ModelFile a = {0}, b = {0};
    Arena scratch = {0};
    Status status = compare(&a, &b, call, &scratch, err);
    arena_free(&scratch);
    model_file_close(&a);
    model_file_close(&b);
    return status;
}

const Command command_diff = {
    .name = "diff",
    .least_operands = 2,
    .groups = {&diff_options, &source_options},
    .run = run,
};
