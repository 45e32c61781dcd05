#include "lib/freeze_options.h"

#define FIELD(name) offsetof(FreezeOptions, name)

static const char *state_name_at(size_t index)
{
    return index == 0 ? "keep" : index == 1 ? "explicit" : NULL;
}

StateMode state_mode(const FreezeOptions *options)
{
    if (!options->state) return STATE_REFUSED;
    return strcmp(options->state, "keep") == 0 ? STATE_KEEP : STATE_EXPLICIT;
}

const OptionGroup freeze_options = {
    .title = "SavedModels and MetaGraphDefs",
    .size = sizeof(FreezeOptions),
    .options =
        (const Option[]){
            {"freeze", OPTION_FLAG, FIELD(freeze),
             .help = "replace variables by their values in the checkpoint"},
            {"checkpoint", OPTION_PATH, FIELD(checkpoint), "PREFIX",
             .help = "the checkpoint of a MetaGraphDef or GraphDef, for --freeze"},
            {"state", OPTION_TEXT, FIELD(state), "MODE", .choice = state_name_at,
             .help = "freeze a model that writes variables: with keep those stay variables, and with "
                     "explicit each "
                     "becomes an input and an output"},
            {0},
        },
};

const OptionGroup fold_variables_option = {
    .title = "SavedModels and MetaGraphDefs",
    .size = sizeof(bool),
    .options =
        (const Option[]){
            {"fold-variables", OPTION_FLAG,
             .help =
                 "freeze and optimize, and then store the large constants as the variables of a SavedModel"},
            {0},
        },
};
