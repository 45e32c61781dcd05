/* Optimizing and printing a program. */
#include "program.h"

#include "eval/infer.h"
#include "formats/graphdef.h"
#include "formats/listing.h"
#include "graph/flow/verify.h"
#include "lib/roles.h"
#include "ops/state/philox.h"
#include "passes/registry.h"

Recipe recipe_for(uint64_t seed, int index, Arena *arena)
{
    Recipe recipe = {.level = 1 + index % 2, .is_default = index < 2};
    PassList usual = default_passes(arena, &(PassOptions){.level = recipe.level});
    if (recipe.is_default) recipe.passes = usual;
    if (index == 3) VEC_PUSH(arena, &usual, &pass_unroll);
    Philox random = philox_from_seeds(seed, (uint64_t)index);
    uint32_t percent = index == 2 ? 30 : 80;
    for (size_t left = usual.count; !recipe.is_default && left > 0; left--) {
        const Pass **chosen = &usual.items[philox_next(&random) % left];
        if (philox_next(&random) % 100 < percent || (left == 1 && !recipe.passes.count))
            VEC_PUSH(arena, &recipe.passes, *chosen);
        *chosen = usual.items[left - 1];
    }
    return recipe;
}

Status model_from_bytes(Str graph_def, Model **model, Error *err)
{
    *model = model_new(&op_table);
    TRY(graphdef_read(*model, graph_def, err));
    return verify_structure(*model, err);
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

static Status run_pipeline(const Program *program, Model *model, const Recipe *recipe, Arena *arena,
                           Error *err)
{
    RoleOptions options = {.outputs = program->outputs, .inputs = program->inputs, .keep = program->keep};
    Journal journal = {.arena = arena, .rewrite_limit = -1};
    Pipeline pipeline = {.passes = recipe->passes, .options = DEFAULT_PASS_OPTIONS, .verify_each = true};
    Roles roles;
    pipeline.options.level = recipe->level;
    model->allows_approximation = recipe->level >= 2;
    TRY(roles_apply(model, &options, &journal, &roles, err));
    return pipeline_run(&pipeline, model, &journal, err);
}

Status program_optimize(const Program *program, Str graph_def, const Recipe *recipe, Str *result,
                        Arena *arena, Error *err)
{
    Model *model = NULL;
    Status status = model_from_bytes(graph_def, &model, err);
    if (status == ST_OK) status = run_pipeline(program, model, recipe, arena, err);
    if (status == ST_OK) *result = model_bytes(model, arena);
    model_free(model);
    return status;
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
    output_printf(out, "# options: -O%d", recipe->level);
    for (size_t i = 0; !recipe->is_default && i < recipe->passes.count; i++)
        output_printf(out, "%s%s", i ? "," : " --passes=", recipe->passes.items[i]->name);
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
