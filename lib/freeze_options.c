#include "lib/freeze_options.h"

#define FIELD(name) offsetof(FreezeOptions, name)

const OptionGroup freeze_options = {
    .title = "SavedModels and MetaGraphDefs",
    .size = sizeof(FreezeOptions),
    .options =
        (const Option[]){
            {"freeze", OPTION_FLAG, FIELD(freeze),
             .help = "replace variables by their values in the checkpoint"},
            {"checkpoint", OPTION_PATH, FIELD(checkpoint), "PREFIX",
             .help = "the checkpoint of a MetaGraphDef or GraphDef, for --freeze"},
            {0},
        },
};
