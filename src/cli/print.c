/* graphopt print MODEL */
#include "cli/command.h"
#include "cli/source.h"
#include "formats/listing.h"

typedef struct PrintOptions {
    bool full;
} PrintOptions;

#define FIELD(name) offsetof(PrintOptions, name)

static const OptionGroup print_options = {
    .title = "Printing",
    .size = sizeof(PrintOptions),
    .options =
        (const Option[]){
            {"full", OPTION_FLAG, FIELD(full),
             .help = "cut nothing short, so that the listing reads back as the same graph"},
            {0},
        },
};

static Status print(ModelFile *file, const Invocation *call, Error *err)
{
    const PrintOptions *options = settings_values(&call->settings, &print_options);
    TRY(source_open(file, operand(call, 0), settings_values(&call->settings, &source_options), err));
    listing_print_model(call->out, file->model, options->full ? LISTING_EXACT : LISTING_BRIEF);
    return ST_OK;
}

static Status run(const Invocation *call, Error *err)
{
    ModelFile file;
    Status status = print(&file, call, err);
    model_file_close(&file);
    return status;
}

const Command command_print = {
    .name = "print",
    .usage = "MODEL",
    .summary = "show a model, one node a line or as a picture",
    .description = "Prints a model, valid or not, with one node a line and long constants cut short.",
    .examples = "graphopt print classifier.pb",
    .least_operands = 1,
    .most_operands = 1,
    .groups = {&print_options, &source_options},
    .run = run,
};
