/* Programs as lines of JSON, for TensorFlow to judge. Bytes are in hexadecimal. */
#include "eval/rematch.h"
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

static void write_elements(Output *out, const Tensor *dense, Arena *arena)
{
    if (dense->dtype != DT_STRING) {
        write_hex(out, (Str){dense->data, (size_t)tensor_bytes(dense)}, arena);
        return;
    }
    output_write(out, STR("["));
    for (int64_t i = 0; i < dense->count; i++) {
        if (i) output_write(out, STR(", "));
        write_hex(out, ((const Str *)dense->data)[i], arena);
    }
    output_write(out, STR("]"));
}

static void write_names(Output *out, const char *key, StrList names)
{
    output_printf(out, "\"%s\": [", key);
    for (size_t i = 0; i < names.count; i++)
        output_printf(out, "%s\"%.*s\"", i ? ", " : "", STR_ARG(names.items[i]));
    output_write(out, STR("], "));
}

/* The outputs that other rounding leaves well within the tolerance, so that TensorFlow's may be compared. */
static StrList steady_outputs(const Program *program, const Scenario *scenario, Graph *graph,
                              const Outcome *outcome, Arena *arena)
{
    enum { SAMPLES = 12, MARGIN = 3 };
    StrList names = {0};
    if (!scenario_is_tame(scenario, graph, arena)) return names;
    double *noise = NEW_ARRAY(arena, double, program->outputs.count + 1);
    Rematch match = {scenario, &(Subject){graph}, NULL, outcome, TOLERANCE_BY_TYPE, arena};
    for (uint64_t seed = 1; seed <= SAMPLES; seed++) measure_noise(&match, seed, noise);
    for (size_t i = 0; i < program->outputs.count; i++)
        if (outcome->values[i] &&
            MARGIN * noise[i] <= tensor_allowance(outcome->values[i], TOLERANCE_BY_TYPE))
            VEC_PUSH(arena, &names, program->outputs.items[i]);
    return names;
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
        write_elements(out, tensor_dense(arena, value), arena);
        output_write(out, STR("]"));
    }
    output_write(out, STR("}"));
}

/* The interpreter holds a repeated value once, where TensorFlow would run out of memory. */
static bool is_huge(const Outcome *outcome, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (outcome->values[i] && outcome->values[i]->count > 1 << 20) return true;
    return false;
}

/* Only the runs that our interpreter gets through, with what it makes of them. */
static Status write_runs(Output *out, const Program *program, Graph *graph, Arena *arena, Error *err)
{
    const char *separator = "";
    for (size_t run = 0; run < program->runs.count; run++) {
        Scenario scenario;
        Outcome outcome;
        TRY(program_scenario(program, run, graph, &scenario, arena, err));
        if (scenario_play(&scenario, &(Subject){graph}, (Hooks){0}, &outcome, arena, err) != ST_OK ||
            is_huge(&outcome, program->outputs.count) ||
            ((program->genre != GENRE_FLOW || program->is_reduced) &&
             scenario_has_race(scenario, graph, &outcome, arena)))
            continue;
        NamedValues outputs = {0};
        for (size_t i = 0; i < program->outputs.count; i++)
            VEC_PUSH(arena, &outputs, (NamedValue){program->outputs.items[i], outcome.values[i]});
        output_printf(out, "%s{", separator);
        write_names(out, "steady", steady_outputs(program, &scenario, graph, &outcome, arena));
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

Status program_export(Output *out, uint64_t seed, const Program *program, const Recipe *recipes, int count,
                      Arena *arena, Error *err)
{
    Optimized results[RECIPE_COUNT];
    for (int i = 0; i < count; i++) {
        TRY(program_optimize(program, program->graph_def, &recipes[i], &results[i], arena, err));
    }
    output_printf(out, "{\"seed\": %llu, \"is_flow\": %d, ", (unsigned long long)seed,
                  program->genre == GENRE_FLOW);
    write_names(out, "initializers", program->keep);
    output_write(out, STR("\"graph\": "));
    write_hex(out, program->graph_def, arena);
    for (int i = 0; i < count; i++) {
        output_printf(out, "%s{\"level\": %d, \"is_regrouped\": %d, \"is_plain\": %d, \"graph\": ",
                      i ? ", " : ", \"optimized\": [", recipes[i].level, results[i].is_regrouped,
                      !recipes[i].options.count);
        write_hex(out, results[i].graph_def, arena);
        output_write(out, STR("}"));
    }
    output_write(out, STR("], \"runs\": ["));
    Model *model = NULL;
    Status status = model_from_bytes(program->graph_def, &model, err);
    if (status == ST_OK) status = write_runs(out, program, model->graph, arena, err);
    model_free(model);
    output_write(out, STR("]}\n"));
    return status;
}
