/* graphopt print MODEL */
#include "base/checked.h"
#include "formats/dot.h"
#include "formats/listing.h"
#include "graph/ir/function.h"
#include "lib/commands/command.h"
#include "lib/roles.h"
#include "lib/source.h"

typedef struct PrintOptions {
    const char *format, *around;
    int64_t radius, depth;
    bool full;
} PrintOptions;

static const char *format_at(size_t index)
{
    static const char *const formats[] = {"gtxt", "dot"};
    return index < COUNT(formats) ? formats[index] : NULL;
}

#define FIELD(name) offsetof(PrintOptions, name)

static const OptionGroup print_options = {
    .title = "Printing",
    .size = sizeof(PrintOptions),
    .defaults = &(const PrintOptions){.format = "gtxt", .radius = 3},
    .options =
        (const Option[]){
            {"full", OPTION_FLAG, FIELD(full),
             .help = "cut nothing short, so that the listing reads back as the same graph, and a picture has "
                     "every node"},
            {"format", OPTION_TEXT, FIELD(format), "FORMAT", .choice = format_at,
             .help = "gtxt for the listing, or dot for a Graphviz picture with loops and name scopes as "
                     "clusters"},
            {"around", OPTION_TEXT, FIELD(around), "NODE", .help = "draw only this node's neighbourhood"},
            {"radius", OPTION_INT, FIELD(radius), "N", .most = INT32_MAX,
             .help = "how many edges the neighbourhood reaches"},
            {"depth", OPTION_INT, FIELD(depth), "N", .most = 8,
             .help = "draw each name scope of this depth as one box; 0 is the greatest depth that fits"},
            {0},
        },
};

/* A node of the top level, or else of the first function that has one of that name. */
static Status find_centre(const Model *model, const char *name, Node **centre, Arena *arena, Error *err)
{
    Port port;
    Status status = find_port(model->graph, str_of(name), &port, err);
    *centre = status == ST_OK ? port.node : NULL;
    GraphList graphs = graphs_of(model, arena);
    for (size_t i = 1; i < graphs.count && !*centre; i++) *centre = graph_find(graphs.items[i], str_of(name));
    return *centre ? ST_OK : error_wrap(err, status, "--around");
}

static Status print(ModelFile *file, const Invocation *call, const PrintOptions *options, Error *err)
{
    bool draws = strcmp(options->format, "dot") == 0;
    if (options->around && !draws) return fail(err, ST_USAGE, "--around needs --format=dot");
    if (options->depth && !draws) return fail(err, ST_USAGE, "--depth needs --format=dot");
    TRY(source_open(file, operand(call, 0), settings_values(&call->settings, &source_options), err));
    if (!draws) {
        listing_print_model(call->out, file->model, options->full ? LISTING_EXACT : LISTING_BRIEF);
        return ST_OK;
    }
    DotOptions picture = {
        .radius = (int)options->radius, .depth = (int)options->depth, .draws_every_node = options->full};
    if (options->around) TRY(find_centre(file->model, options->around, &picture.around, call->arena, err));
    dot_write(call->out, file->model, &picture);
    return ST_OK;
}

static Status run(const Invocation *call, Error *err)
{
    ModelFile file = {0};
    Status status = print(&file, call, settings_values(&call->settings, &print_options), err);
    model_file_close(&file);
    return status;
}

const Command command_print = {
    .name = "print",
    .least_operands = 1,
    .groups = {&print_options, &source_options},
    .run = run,
};
