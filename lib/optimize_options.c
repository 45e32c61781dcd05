/* The options of optimizing that no single step owns. */
#include "lib/optimize_options.h"

const OptionGroup output_options = {
    .title = "Output",
    .size = sizeof(OutputOptions),
    .options =
        (const Option[]){
            {"out", OPTION_PATH, offsetof(OutputOptions, path), "FILE", .letter = 'o',
             .help =
                 "where to write: .pbtxt is protobuf text, .gtxt the listing, .meta a MetaGraphDef, and any "
                 "other a binary GraphDef; a SavedModel or a TensorFlow.js model stays one if there is no "
                 "extension"},
            {0},
        },
};

const OptionGroup explain_options = {
    .title = "Understanding the result",
    .size = sizeof(ExplainOptions),
    .options =
        (const Option[]){
            {"explain", OPTION_LIST, offsetof(ExplainOptions, nodes), "LIST",
             .help = "say what happened to these nodes, or why they are still there"},
            {"estimate", OPTION_FLAG, offsetof(ExplainOptions, estimate),
             .help = "estimate how long a request takes before and after, as -O3 always does"},
            {"print-changed", OPTION_FLAG, offsetof(ExplainOptions, print_changed),
             .help = "show the nodes that each pass removes and adds"},
            {0},
        },
};

const OptionGroup format_options = {
    .title = "Output",
    .size = sizeof(FormatOptions),
    .options =
        (const Option[]){
            {"format", OPTION_TEXT, offsetof(FormatOptions, format), "FORMAT", .choice = format_name_by_index,
             .help = "write pb, pbtxt, gtxt, meta, saved-model or tfjs, whatever the name suggests"},
            {0},
        },
};

const OptionGroup gate_options = {
    .title = "Checking the result",
    .size = sizeof(GateOptions),
    .options =
        (const Option[]){
            {"verify", OPTION_FLAG, offsetof(GateOptions, verify),
             .help = "run the input and the result on generated feeds, and write nothing unless they agree"},
            {"forbid-ops", OPTION_LIST, offsetof(GateOptions, forbidden_ops), "LIST",
             .help = "fail and write nothing if any of these ops remains"},
            {0},
        },
};

JobRequest job_request_from_settings(const Settings *settings, const char *input, const char *output)
{
    FreezeOptions freeze = *(const FreezeOptions *)settings_values(settings, &freeze_options);
    freeze.fold_variables = *(const bool *)settings_values(settings, &fold_variables_option);
    return (JobRequest){
        .settings = settings,
        .input = input,
        .output = output,
        .format = ((const FormatOptions *)settings_values(settings, &format_options))->format,
        .source = *(const SourceOptions *)settings_values(settings, &source_options),
        .freeze = freeze,
        .roles = *(const RoleOptions *)settings_values(settings, &role_options),
        .naming = *(const NamingOptions *)settings_values(settings, &naming_options),
        .may_round = ((const PipelineOptions *)settings_values(settings, &pipeline_options))->level >= 2};
}
