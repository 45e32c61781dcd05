/* From options to a Pipeline. */
#include "lib/pipeline_options.h"

#include "lib/text_file.h"
#include "passes/registry.h"
#include "passes/rules/parse.h"
#include "passes/targets/target.h"

static const char *pass_name_at(size_t index)
{
    return pass_at(index) ? pass_at(index)->name : NULL;
}

static const char *pass_name_or_default_at(size_t index)
{
    return index == 0 ? "default" : pass_name_at(index - 1);
}

static Status load_rules(const char *path, void *values, Arena *arena, Error *err)
{
    Str text;
    TRY(text_file_read(arena, path, &text, err));
    RuleSet *rules = NEW(arena, RuleSet);
    if (parse_user_rules(arena, text, rules, err) != ST_OK) return error_wrap(err, ST_USAGE, "%s", path);
    if (!rules->count) return fail(err, ST_USAGE, "%s has no rules", path);
    rules->path = path;
    ((PipelineOptions *)values)->rules = rules;
    return ST_OK;
}

const OptionGroup target_options = {
    .title = "Output",
    .size = sizeof(const char *),
    .options =
        (const Option[]){
            {"target", OPTION_TEXT, 0, "READER", .choice = target_name_at,
             .help = "what will load the model: tensorflow, which is the default, tflite, opencv, openvino "
                     "or tfjs"},
            {0},
        },
};

const Target *settings_target(const Settings *settings)
{
    const char *const *name = settings_values(settings, &target_options);
    return *name ? target_find(str_of(*name)) : NULL;
}

#define FIELD(name) offsetof(PipelineOptions, name)

const OptionGroup pipeline_options = {
    .title = "Passes",
    .size = sizeof(PipelineOptions),
    .defaults = &(const PipelineOptions){.level = 2, .max_rewrites = -1},
    .options =
        (const Option[]){
            {"level", OPTION_INT, FIELD(level), "N", .letter = 'O', .most = 3,
             .help = "0 only converts, 1 keeps every bit of every result, 2 also folds where that may move "
                     "rounding, and 3 also regroups float arithmetic to make requests faster"},
            {"passes", OPTION_LIST, FIELD(passes), "LIST", .choice = pass_name_or_default_at,
             .help = "run these passes, in this order, until nothing changes; with default among them, add "
                     "the others "
                     "to the level's passes"},
            {"skip", OPTION_LIST, FIELD(skip), "LIST", .choice = pass_name_at,
             .help = "leave these passes out"},
            {"rules", OPTION_PATH, FIELD(rules_path), "FILE", .load = load_rules,
             .help = "also apply your own rewrites, such as one that replaces a custom op"},
            {"once", OPTION_FLAG, FIELD(once), .help = "stop after one round of the passes"},
            {"verify-each", OPTION_FLAG, FIELD(verify_each),
             .help = "check the graph's validity after each pass, to name one that breaks it"},
            {"max-rewrites", OPTION_INT, FIELD(max_rewrites), "N",
             .help = "stop after this many rewrites, to bisect a fault"},
            {0},
        },
};

#define PASS_FIELD(name) offsetof(PassOptions, name)

const OptionGroup pass_options = {
    .title = "Passes",
    .size = sizeof(PassOptions),
    .defaults = &DEFAULT_PASS_OPTIONS,
    .options =
        (const Option[]){
            {"max-const-bytes", OPTION_INT, PASS_FIELD(max_const_bytes), "N", .pass = "constant-fold",
             .help = "how many bytes one fold may add to the file"},
            {"max-loop-steps", OPTION_INT, PASS_FIELD(max_loop_steps), "N", .pass = "constant-fold",
             .help = "how many nodes may be executed to fold one constant loop"},
            {"fold-quantized", OPTION_FLAG, PASS_FIELD(fold_quantized), .pass = "constant-fold",
             .help = "fold through Dequantize and fake-quant nodes, which converters look for"},
            {"max-inlined-nodes", OPTION_INT, PASS_FIELD(max_inlined_nodes), "N", .pass = "inline",
             .help = "copy shared functions only while the model stays below N nodes"},
            {"keep-xla-functions", OPTION_FLAG, PASS_FIELD(keep_xla_functions), .pass = "inline",
             .help = "do not inline functions that are marked for XLA"},
            {"max-unrolled-trips", OPTION_INT, PASS_FIELD(max_unrolled_trips), "N", .pass = "unroll",
             .help = "the most trips that an unrolled loop may have; default 64, or 1024 if the target "
                     "refuses the loop"},
            {0},
        },
};

static StrList with_twins(StrList names, Arena *arena)
{
    StrList all = {0};
    for (size_t i = 0; i < names.count; i++) {
        const Pass *pass = pass_find(names.items[i]);
        VEC_PUSH(arena, &all, names.items[i]);
        if (pass && pass->twin) VEC_PUSH(arena, &all, str_of(pass->twin->name));
    }
    return all;
}

/* What is added to the default passes takes its usual place among them. */
static PassList named_passes(StrList names, const PassOptions *options, Arena *arena)
{
    PassList passes = {0};
    if (names.count && !str_list_has(names, STR("default"))) {
        if (options->user_rules && !str_list_has(names, str_of(pass_user_rules.name)))
            VEC_PUSH(arena, &passes, &pass_user_rules);
        for (size_t i = 0; i < names.count; i++) VEC_PUSH(arena, &passes, pass_find(names.items[i]));
        return passes;
    }
    const Pass *pass = NULL;
    for (size_t i = 0; (pass = pass_at(i)); i++)
        if (pass_is_default(pass, options) || str_list_has(names, str_of(pass->name)))
            VEC_PUSH(arena, &passes, pass);
    return passes;
}

Pipeline pipeline_from_settings(const Settings *settings, const Target *target)
{
    const PipelineOptions *options = settings_values(settings, &pipeline_options);
    Pipeline pipeline = {.options = *(const PassOptions *)settings_values(settings, &pass_options),
                         .once = options->once,
                         .verify_each = options->verify_each};
    pipeline.options.level = (int)options->level;
    pipeline.options.target = target;
    pipeline.options.user_rules = options->rules;
    pipeline.named = with_twins(options->passes, settings->arena);

    StrList skipped = with_twins(options->skip, settings->arena);
    PassList chosen = named_passes(pipeline.named, &pipeline.options, settings->arena);
    for (size_t i = 0; i < chosen.count; i++)
        if (!str_list_has(skipped, str_of(chosen.items[i]->name)))
            VEC_PUSH(settings->arena, &pipeline.passes, chosen.items[i]);
    return pipeline;
}

void write_pass_list(Output *out)
{
    static const char *const levels[] = {"", "-O1", "-O2", "-O3"};
    for (size_t i = 0; pass_at(i); i++)
        output_printf(out, "%-19s%-5s%s\n", pass_at(i)->name, levels[pass_at(i)->level], pass_at(i)->help);
}
