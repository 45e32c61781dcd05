/* Optimizing and printing a program. */
#include "program.h"

#include <math.h>

#include "eval/infer.h"
#include "formats/graphdef.h"
#include "formats/listing.h"
#include "graph/flow/verify.h"
#include "lib/pipeline_options.h"
#include "lib/roles.h"
#include "ops/state/philox.h"
#include "passes/registry.h"
#include "passes/targets/target.h"

Status program_generate(Genre genre, uint64_t seed, Program *program, Arena *arena, Error *err)
{
    if (genre == GENRE_MIXED) genre = (Genre)(seed % GENRE_PATTERN);
    *program = (Program){genre};
    if (genre == GENRE_FLOW) return generate_flow(seed, program, arena, err);
    if (genre == GENRE_TENSOR) return generate_tensors(seed, program, arena, err);
    return generate_mutant(genre, seed, program, arena, err);
}

static StrList shuffled_passes(int level, bool unrolls, uint32_t percent, Philox *random, Arena *arena)
{
    StrList names = {0};
    PassList usual = default_passes(arena, &(PassOptions){.level = level});
    if (unrolls) VEC_PUSH(arena, &usual, &pass_unroll);
    for (size_t left = usual.count; left > 0; left--) {
        const Pass **chosen = &usual.items[philox_next(random) % left];
        if (philox_next(random) % 100 < percent || (left == 1 && !names.count))
            VEC_PUSH(arena, &names, str_of((*chosen)->name));
        *chosen = usual.items[left - 1];
    }
    return names;
}

static Recipe own_recipe(const Program *program, Arena *arena)
{
    Recipe recipe = {.level = 2};
    for (size_t i = 0; i < program->options.count; i++) {
        Str value = program->options.items[i], name = str_split(&value, '=');
        if (str_is(name, "level"))
            recipe.level = value.data[0] - '0';
        else if (!str_is(name, "passes"))
            VEC_PUSH(arena, &recipe.options, program->options.items[i]);
        while (str_is(name, "passes") && value.size) VEC_PUSH(arena, &recipe.passes, str_split(&value, ','));
    }
    return recipe;
}

Recipe recipe_for(const Program *program, uint64_t seed, int index, Arena *arena)
{
    Recipe recipe = {.level = index < 4 ? 1 + index % 2 : 3};
    Philox random = philox_from_seeds(seed, (uint64_t)index);
    if (index == 2 || index == 3)
        recipe.passes = shuffled_passes(recipe.level, index == 3, index == 2 ? 30 : 80, &random, arena);
    if (index < 5) return recipe;
    if (program->options.count && (program->genre == GENRE_PATTERN || philox_next(&random) % 4))
        return own_recipe(program, arena);
    size_t count = 1;
    while (target_name_at(count)) count++;
    size_t target = philox_next(&random) % count;
    if (target == 0) recipe.passes = shuffled_passes(3, false, 80, &random, arena);
    if (target == 0) return recipe;
    recipe.level = 1 + (int)(philox_next(&random) % 3);
    VEC_PUSH(arena, &recipe.options, str_format(arena, "target=%s", target_name_at(target)));
    return recipe;
}

Status model_from_bytes(Str graph_def, Model **model, Error *err)
{
    *model = model_new(&op_table);
    TRY(graphdef_read(*model, graph_def, err));
    return verify_structure(*model, err);
}

bool is_well_formed(Str graph_def, Arena *arena)
{
    Model *model = NULL;
    Error ignored;
    bool is_valid =
        model_from_bytes(graph_def, &model, &ignored) == ST_OK && !verify_model(model, arena).count;
    model_free(model);
    return is_valid;
}

Str model_bytes(const Model *model, Arena *arena)
{
    Buffer bytes = {.arena = arena};
    Output *out = output_to_buffer(&bytes);
    Error unused; /* a buffer cannot fail */
    graphdef_write(out, model);
    (void)output_commit(out, &unused);
    return buffer_str(&bytes);
}

static Status assign(Settings *settings, const char *name, Str value, Error *err)
{
    Setting *setting = settings_find(settings, name);
    if (!setting) return fail(err, ST_USAGE, "a recipe cannot have --%s", name);
    return setting_assign(setting, settings->arena, str_copy(settings->arena, value).data, err);
}

static Status read_recipe(const Recipe *recipe, Pipeline *pipeline, Arena *arena, Error *err)
{
    Settings settings = {.arena = arena};
    settings_add_group(&settings, &pipeline_options);
    settings_add_group(&settings, &pass_options);
    settings_add_group(&settings, &target_options);
    TRY(assign(&settings, "level", str_format(arena, "%d", recipe->level), err));
    for (size_t i = 0; i < recipe->passes.count; i++)
        TRY(assign(&settings, "passes", recipe->passes.items[i], err));
    for (size_t i = 0; i < recipe->options.count; i++) {
        Str value = recipe->options.items[i], name = str_split(&value, '=');
        TRY(assign(&settings, str_copy(arena, name).data, value, err));
    }
    *pipeline = pipeline_from_settings(&settings, settings_target(&settings));
    pipeline->verify_each = true;
    return ST_OK;
}

static Status run_pipeline(const Program *program, Model *model, const Recipe *recipe, Journal *journal,
                           Error *err)
{
    RoleOptions options = {.outputs = program->outputs, .inputs = program->inputs, .keep = program->keep};
    Pipeline pipeline;
    Roles roles;
    TRY(read_recipe(recipe, &pipeline, journal->arena, err));
    model->allows_approximation = recipe->level >= 2;
    TRY(roles_apply(model, &options, journal, &roles, err));
    return pipeline_run(&pipeline, model, journal, err);
}

static bool has_regrouped(const Journal *journal, int level)
{
    for (size_t i = 0; level >= 2 && i < journal->passes.count; i++) {
        const Pass *pass = pass_find(str_of(journal->passes.items[i]->name));
        if (pass && journal->passes.items[i]->rewrites && pass->level != 1 && pass != &pass_unroll)
            return true;
    }
    return false;
}

Status program_optimize(const Program *program, Str graph_def, const Recipe *recipe, Optimized *result,
                        Arena *arena, Error *err)
{
    Model *model = NULL;
    *result = (Optimized){.journal = {.arena = arena, .rewrite_limit = -1}};
    Status status = model_from_bytes(graph_def, &model, err);
    if (status == ST_OK) status = run_pipeline(program, model, recipe, &result->journal, err);
    if (status == ST_OK) result->graph_def = model_bytes(model, arena);
    result->is_regrouped =
        has_regrouped(&result->journal, recipe->level) || !pipeline_keeps_extremes(&result->journal);
    model_free(model);
    return status;
}

static bool wants_all(void *context, const Node *node)
{
    return context && node;
}

static bool is_tame_tensor(Tensor tensor)
{
    if (tensor.dtype == DT_C64 || tensor.dtype == DT_C128) {
        tensor.dtype = tensor.dtype == DT_C64 ? DT_F32 : DT_F64;
        tensor.count *= 2;
        tensor.stored *= 2;
    }
    for (int64_t k = 0; dtype_is_float(tensor.dtype) && k < min_i64(tensor.count, tensor.stored); k++) {
        double size = fabs(tensor_double(&tensor, k));
        if (!(size < 1e18 && (size == 0 || size > (tensor.dtype == DT_F16 ? 1e-6 : 1e-30)))) return false;
    }
    return true;
}

static void note_wildness(const Tensor *const *tensors, int count, bool *is_tame)
{
    for (int i = 0; i < count; i++) *is_tame &= !tensors[i] || is_tame_tensor(*tensors[i]);
}

static Status watch_values(void *is_tame, Execution *execution)
{
    note_wildness(execution->in, execution->input_count, is_tame);
    note_wildness(execution->out, execution->output_count, is_tame);
    return execution->status;
}

bool scenario_is_tame(const Scenario *scenario, Graph *graph, Arena *arena)
{
    bool is_tame = true;
    Outcome outcome;
    Error ignored;
    Hooks hooks = {.interceptor = {wants_all, watch_values, &is_tame}};
    return scenario_play(scenario, &(Subject){graph}, hooks, &outcome, arena, &ignored) == ST_OK && is_tame;
}

Status program_scenario(const Program *program, size_t run, const Graph *graph, Scenario *scenario,
                        Arena *arena, Error *err)
{
    NamedValues values = program->runs.items[run];
    Feed *feeds = NEW_ARRAY(arena, Feed, values.count);
    *scenario =
        (Scenario){feeds, values.count, .step_limit = 200000, .budget = {.bytes = 1 << 26, .work = 1 << 28}};
    Port port;
    for (size_t i = 0; i < values.count; i++) {
        TRY(find_port(graph, values.items[i].name, &port, err));
        feeds[i] = (Feed){port, values.items[i].value};
    }
    for (size_t i = 0; i < program->keep.count; i++) {
        TRY(find_port(graph, program->keep.items[i], &port, err));
        VEC_PUSH(arena, &scenario->initializers, port.node);
    }
    for (size_t i = 0; i < program->outputs.count; i++) {
        TRY(find_port(graph, program->outputs.items[i], &port, err));
        VEC_PUSH(arena, &scenario->outputs, port);
    }
    return ST_OK;
}

static void print_list(Output *out, const char *option, StrList names)
{
    for (size_t i = 0; i < names.count; i++)
        output_printf(out, "%s%.*s", i ? "," : option, STR_ARG(names.items[i]));
}

void program_print(Output *out, const Program *program, const Recipe *recipe, Arena *arena)
{
    if (program->origin) output_printf(out, "# from %s\n", program->origin);
    output_printf(out, "# options: -O%d", recipe->level);
    print_list(out, " --passes=", recipe->passes);
    for (size_t i = 0; i < recipe->options.count; i++)
        output_printf(out, " --%.*s", STR_ARG(recipe->options.items[i]));
    print_list(out, " --outputs=", program->outputs);
    print_list(out, " --inputs=", program->inputs);
    print_list(out, " --keep=", program->keep);
    for (size_t i = 0; i < program->runs.count; i++) {
        Buffer feeds = {.arena = arena};
        buffer_printf(&feeds, "\n# feeds:");
        for (size_t k = 0; k < program->runs.items[i].count; k++) {
            NamedValue feed = program->runs.items[i].items[k];
            buffer_printf(&feeds, " --feed '%.*s=", STR_ARG(feed.name));
            listing_describe_tensor(&feeds, feed.value);
            buffer_add_char(&feeds, '\'');
        }
        output_write(out, buffer_str(&feeds));
    }
    output_write(out, STR("\n"));
    listing_print(out, program->graph_def, LISTING_EXACT);
}
