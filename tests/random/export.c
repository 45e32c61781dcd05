/* Programs as lines of JSON, for TensorFlow to judge. Bytes are in hexadecimal. */
#include "program.h"

static void write_hex(Output *out, Str bytes, Arena *arena)
{
    Buffer text = {.arena = arena};
    buffer_add_char(&text, '"');
    for (size_t i = 0; i < bytes.size; i++) {
        buffer_add_char(&text, "0123456789abcdef"[(unsigned char)bytes.data[i] >> 4]);
        buffer_add_char(&text, "0123456789abcdef"[bytes.data[i] & 15]);
    }
    buffer_add_char(&text, '"');
    output_write(out, buffer_str(&text));
}

/* A NULL value is a target, or a dead tensor. */
static void write_values(Output *out, const char *key, NamedValues values, Arena *arena)
{
    output_printf(out, "\"%s\": {", key);
    for (size_t i = 0; i < values.count; i++) {
        const Tensor *value = values.items[i].value;
        output_printf(out, "%s\"%.*s\": %s", i ? ", " : "", STR_ARG(values.items[i].name),
                      value ? "" : "null");
        if (!value) continue;
        output_printf(out, "[%d, %s, ", value->dtype, shape_text(arena, value->shape));
        write_hex(out, (Str){tensor_dense(arena, value)->data, (size_t)tensor_bytes(value)}, arena);
        output_write(out, STR("]"));
    }
    output_write(out, STR("}"));
}

/* Only the runs that our interpreter gets through, with what it makes of them. */
static Status write_runs(Output *out, const Program *program, Graph *graph, Arena *arena, Error *err)
{
    const char *separator = "";
    for (size_t run = 0; run < program->runs.count; run++) {
        Scenario scenario;
        Outcome outcome;
        TRY(program_scenario(program, run, graph, &scenario, arena, err));
        if (scenario_play(&scenario, graph, (Observer){0}, &outcome, arena, err) != ST_OK) continue;
        NamedValues outputs = {0};
        for (size_t i = 0; i < program->outputs.count; i++)
            VEC_PUSH(arena, &outputs, (NamedValue){program->outputs.items[i], outcome.values[i]});
        output_printf(out, "%s{", separator);
        write_values(out, "feeds", program->runs.items[run], arena);
        output_write(out, STR(", "));
        write_values(out, "outputs", outputs, arena);
        output_write(out, STR(", "));
        write_values(out, "variables", outcome.variables, arena);
        output_write(out, STR("}"));
        separator = ", ";
    }
    return ST_OK;
}

Status program_export(Output *out, uint64_t seed, const Program *program, Arena *arena, Error *err)
{
    Str results[RECIPE_COUNT];
    for (int i = 0; i < RECIPE_COUNT; i++) {
        Recipe recipe = recipe_for(seed, i, arena);
        TRY(program_optimize(program, program->graph_def, &recipe, &results[i], arena, err));
    }
    output_printf(out, "{\"seed\": %llu, \"initializers\": [%s], \"graph\": ", (unsigned long long)seed,
                  program->keep.count ? "\"init\"" : "");
    write_hex(out, program->graph_def, arena);
    for (int i = 0; i < RECIPE_COUNT; i++) {
        output_printf(out, "%s", i ? ", " : ", \"optimized\": [");
        write_hex(out, results[i], arena);
    }
    output_write(out, STR("], \"runs\": ["));
    Model *model = NULL;
    Status status = model_from_bytes(program->graph_def, &model, err);
    if (status == ST_OK) status = write_runs(out, program, model->graph, arena, err);
    model_free(model);
    output_write(out, STR("]}\n"));
    return status;
}
