/* graphopt inspect MODEL. The text is a rendering of the JSON, so the two cannot disagree. */
#include <stdlib.h>

#include "base/checked.h"
#include "lib/commands/command.h"
#include "lib/estimate.h"
#include "lib/inspection.h"
#include "lib/wording.h"

enum { ROWS_SHOWN = 20, FAULTS_SHOWN = 5, NAME_COLUMN = 48, LINE_WIDTH = 100 };

typedef struct InspectOptions {
    bool json;
} InspectOptions;

static const OptionGroup inspect_options = {
    .title = "Inspecting",
    .size = sizeof(InspectOptions),
    .options =
        (const Option[]){
            {"json", OPTION_FLAG, offsetof(InspectOptions, json),
             .help = "print JSON, with no list cut short"},
            {0},
        },
};

typedef struct Page {
    Output *out;
    Arena *arena;
    const json_t *document;
} Page;

static const char *text_of(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static long long number_of(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

/* "950", "25.6 k", "7.73 G". */
static const char *amount_text(Arena *arena, long long count)
{
    static const char *const prefixes[] = {"", " k", " M", " G", " T", " P", " E"};
    double amount = (double)count;
    size_t power = 0;
    for (; amount >= 999.5; power++) amount /= 1000;
    return str_format(arena, "%.3g%s", amount, prefixes[power]).data;
}

static const char *type_text(Arena *arena, const json_t *tensor)
{
    const json_t *shape = json_object_get(tensor, "shape");
    if (!json_is_array(shape)) return str_format(arena, "%s of unknown shape", text_of(tensor, "dtype")).data;
    Dim dims[MAX_RANK];
    int rank = (int)json_array_size(shape);
    for (int i = 0; i < rank; i++) dims[i] = json_integer_value(json_array_get(shape, (size_t)i));
    return str_format(arena, "%s%s", text_of(tensor, "dtype"), shape_text(arena, (Shape){rank, dims})).data;
}

/* What follows the name in a row. */
typedef const char *(*Describer)(Arena *arena, const json_t *row);

static const char *describe_tensor(Arena *arena, const json_t *row)
{
    const char *type = type_text(arena, row), *op = text_of(row, "op");
    if (text_of(row, "key")) return str_format(arena, "%s as \"%s\"", type, text_of(row, "key")).data;
    if (!op) return str_format(arena, "%s, %s", type, size_text(arena, (size_t)number_of(row, "bytes"))).data;
    return strcmp(op, "Placeholder") == 0 ? type : str_format(arena, "%s (%s)", type, op).data;
}

static const char *describe_loop(Arena *arena, const json_t *row)
{
    const char *form = text_of(row, "form"), *function = text_of(row, "function");
    return function ? str_format(arena, "%s in function %s", form, function).data : form;
}

static const char *describe_flag(Arena *arena, const json_t *row)
{
    return str_format(arena, "probably %s when serving", text_of(row, "serving_value")).data;
}

static void write_rows(const Page *page, const char *lead, const json_t *rows, Describer describe)
{
    size_t count = json_array_size(rows), shown = count > ROWS_SHOWN + 1 ? ROWS_SHOWN : count;
    int64_t width = 0;
    for (size_t i = 0; i < shown; i++)
        width = max_i64(width, (int64_t)strlen(text_of(json_array_get(rows, i), "name")));
    for (size_t i = 0; i < shown; i++) {
        const json_t *row = json_array_get(rows, i);
        output_line(page->out, "  %s%-*s  %s", lead, (int)min_i64(width, NAME_COLUMN), text_of(row, "name"),
                    describe(page->arena, row));
    }
    if (shown < count) output_line(page->out, "  %sand %zu more", lead, count - shown);
}

static void write_heading(const Page *page, const char *heading)
{
    output_write(page->out, STR("\n"));
    output_line(page->out, "%s", heading);
}

static void write_section(const Page *page, const char *heading, const char *key, Describer describe)
{
    const json_t *rows = json_object_get(page->document, key);
    if (json_array_size(rows)) write_heading(page, heading);
    write_rows(page, "", rows, describe);
}

static StrList strings_of(const Page *page, const char *key)
{
    const json_t *array = json_object_get(page->document, key);
    StrList strings = {0};
    for (size_t i = 0; i < json_array_size(array); i++)
        VEC_PUSH(page->arena, &strings, str_of(json_string_value(json_array_get(array, i))));
    return strings;
}

static void write_names(const Page *page, const char *label, const char *key)
{
    StrList names = strings_of(page, key);
    if (names.count) output_line(page->out, "  %s: %s", label, names_text(page->arena, names, ROWS_SHOWN));
}

static const char *duration_of(const Page *page, const json_t *cost)
{
    return duration_text(page->arena, (double)number_of(cost, "microseconds") / 1e6);
}

static void write_costliest(const Page *page)
{
    const json_t *nodes = json_object_get(json_object_get(page->document, "estimate"), "costliest");
    if (json_array_size(nodes)) write_heading(page, "Costliest nodes");
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const json_t *node = json_array_get(nodes, i);
        output_line(page->out, "  %8s  %s (%s)", duration_of(page, node), text_of(node, "node"),
                    text_of(node, "op"));
    }
}

static void write_totals(const Page *page)
{
    const json_t *document = page->document, *parameters = json_object_get(document, "parameters");
    const json_t *flops = json_object_get(document, "flops");
    Arena *arena = page->arena;
    output_line(page->out, "%s: %s, %s, producer %lld", text_of(document, "file"),
                text_of(document, "format"), size_text(arena, (size_t)number_of(document, "bytes")),
                number_of(document, "producer"));
    output_line(page->out, "  nodes %lld, ops %lld, functions %lld, variables %lld",
                number_of(document, "nodes"), number_of(document, "ops"), number_of(document, "functions"),
                number_of(document, "variables"));
    output_line(page->out, "  parameters: %s in constants, %s in variables",
                amount_text(arena, number_of(parameters, "in_constants")),
                amount_text(arena, number_of(parameters, "in_variables")));
    if (json_is_object(flops))
        output_line(page->out, "  estimated FLOPs: %s%s", amount_text(arena, number_of(flops, "count")),
                    json_is_true(json_object_get(flops, "has_unknown_sizes")) ? ", taking unknown sizes as 1"
                                                                              : "");
    const json_t *estimate = json_object_get(document, "estimate");
    if (json_is_object(estimate))
        output_line(page->out, "  a request takes about %s on one core", duration_of(page, estimate));
    write_names(page, "tags", "tags");
    write_names(page, "assets", "assets");
    write_names(page, "unknown ops", "unknown_ops");
}

static void write_interface(const Page *page)
{
    bool is_guessed = json_is_true(json_object_get(page->document, "outputs_are_guessed"));
    write_section(page, "Inputs", "inputs", describe_tensor);
    write_section(page, is_guessed ? "Outputs (a guess: nothing consumes them)" : "Outputs", "outputs",
                  describe_tensor);
    const json_t *signatures = json_object_get(page->document, "signatures");
    for (size_t i = 0; i < json_array_size(signatures); i++) {
        const json_t *signature = json_array_get(signatures, i);
        write_heading(page, str_format(page->arena, "Signature %s", text_of(signature, "name")).data);
        write_rows(page, "in   ", json_object_get(signature, "inputs"), describe_tensor);
        write_rows(page, "out  ", json_object_get(signature, "outputs"), describe_tensor);
    }
    write_section(page, "Training flags", "training_flags", describe_flag);
}

typedef struct Tally {
    const char *op;
    long long count;
} Tally;

static int commonest_first(const void *left, const void *right)
{
    const Tally *a = left, *b = right;
    return a->count != b->count ? (a->count < b->count) - (a->count > b->count) : strcmp(a->op, b->op);
}

static void write_op_counts(const Page *page)
{
    json_t *counts = json_object_get(page->document, "op_counts");
    VEC(Tally) tallies = {0};
    for (void *at = json_object_iter(counts); at; at = json_object_iter_next(counts, at))
        VEC_PUSH(page->arena, &tallies,
                 (Tally){json_object_iter_key(at), json_integer_value(json_object_iter_value(at))});
    if (!tallies.count) return;
    qsort(tallies.items, tallies.count, sizeof(Tally), commonest_first);
    write_heading(page, "Ops");
    Buffer line = {.arena = page->arena};
    for (size_t i = 0; i < tallies.count; i++) {
        bool is_last = i + 1 == tallies.count;
        buffer_printf(&line, " %s %lld%s", tallies.items[i].op, tallies.items[i].count, is_last ? "" : ",");
        if (!is_last && line.size + strlen(tallies.items[i + 1].op) < LINE_WIDTH) continue;
        output_line(page->out, " %.*s", (int)line.size, line.data);
        line.size = 0;
    }
}

static void write_page(const Page *page)
{
    write_totals(page);
    write_interface(page);
    write_op_counts(page);
    write_section(page, "Largest constants", "largest_constants", describe_tensor);
    write_costliest(page);
    write_section(page, "Loops", "loops", describe_loop);
    StrList faults = strings_of(page, "faults");
    if (faults.count) write_heading(page, "Faults");
    for (size_t i = 0; i < faults.count && i < FAULTS_SHOWN; i++)
        output_line(page->out, "  %s", faults.items[i].data);
    if (faults.count > FAULTS_SHOWN)
        output_line(page->out, "  and %zu more, which graphopt check lists", faults.count - FAULTS_SHOWN);
    StrList advice = strings_of(page, "advice");
    if (advice.count) write_heading(page, "Advice");
    for (size_t i = 0; i < advice.count; i++) output_line(page->out, "  %s", advice.items[i].data);
    write_heading(page, "To optimize it");
    output_line(page->out, "  %s", text_of(page->document, "command"));
}

static Status run(const Invocation *call, Error *err)
{
    const InspectOptions *options = settings_values(&call->settings, &inspect_options);
    const SourceOptions *source = settings_values(&call->settings, &source_options);
    ModelFile file;
    json_t *document = NULL;
    Status status = source_open(&file, operand(call, 0), source, err);
    if (status == ST_OK) status = inspect_model(&file, source, &document, err);
    if (status == ST_OK && options->json) json_write(call->out, json_incref(document));
    if (status == ST_OK && !options->json) write_page(&(Page){call->out, call->arena, document});
    json_decref(document);
    model_file_close(&file);
    return status;
}

const Command command_inspect = {
    .name = "inspect",
    .least_operands = 1,
    .groups = {&inspect_options, &source_options},
    .run = run,
};
