/* The rules by which graphopt agrees with TensorFlow. */
#include "check.h"

#include "base/file.h"
#include "compare.h"
#include "eval/evaluate.h"
#include "eval/infer.h"
#include "ops/registry.h"

enum { MISMATCHES_LOGGED_PER_OP = 3 };

static Outcome compare_outputs(const Case *c, const Evaluation *result, Arena *arena, Error *err)
{
    bool compared_values = false;
    for (size_t i = 0; i < c->outputs.count; i++) {
        Expected expected = c->outputs.items[i];
        if (compare_tensors(result->outputs[i], expected, result->approximate ? &c->tolerance : NULL, arena,
                            err) != ST_OK) {
            error_prefix(err, "output %zu", i);
            return OUTCOME_MISMATCH;
        }
        compared_values |= expected.has_values;
    }
    if (!compared_values) return OUTCOME_SHAPE_ONLY;
    return result->approximate ? OUTCOME_CLOSE : OUTCOME_EXACT;
}

static Outcome check_kernel(const Case *c, Arena *arena, Error *err)
{
    Evaluation result;
    Budget budget = {.bytes = 1 << 26, .work = 1 << 30};
    bool has_kernel = c->node->op->def->eval != NULL;
    Status status =
        has_kernel ? evaluate_node(c->node, c->inputs.items, &result, &budget, arena, err) : ST_DECLINED;
    if (status != ST_OK && status != ST_INVALID && status != ST_DECLINED) return OUTCOME_MISMATCH;
    if (c->verdict == VERDICT_CRASHED) return OUTCOME_CRASHED;
    if (c->verdict == VERDICT_REJECTED) {
        if (status != ST_OK) return OUTCOME_REFUSED;
        error_set(err, "TensorFlow refuses this, but the kernel gives a result");
        return OUTCOME_MISMATCH;
    }
    if (status == ST_OK) return compare_outputs(c, &result, arena, err);
    if (status == ST_DECLINED) return has_kernel ? OUTCOME_DECLINED : OUTCOME_SHAPE_ONLY;
    error_prefix(err, "the kernel refuses what TensorFlow runs");
    return OUTCOME_MISMATCH;
}

static Status check_node(const Case *c, Error *err)
{
    const Node *node = c->node;
    if (!op_def_find(node->op->code)) return fail(err, ST_DIFFERENT, "the op has no row");
    if (node->output_count == COUNT_UNKNOWN ||
        (c->verdict == VERDICT_RAN && (size_t)node->output_count != c->outputs.count))
        return fail(err, ST_DIFFERENT, "the node has %d outputs", node->output_count);
    for (size_t i = 0; i < c->inputs.count; i++)
        if (node_input_type(node, (int32_t)i) != c->inputs.items[i]->dtype)
            return fail(err, ST_DIFFERENT, "the generator gave input %zu the wrong type", i);
    return ST_OK;
}

Outcome check_case(const Case *c, Arena *arena, Error *err)
{
    if (check_node(c, err) != ST_OK || compare_inference(c, arena, err) != ST_OK) return OUTCOME_MISMATCH;
    if (c->verdict != VERDICT_NOT_RUN) return check_kernel(c, arena, err);
    if (compare_import(c, arena, err) != ST_OK) return OUTCOME_MISMATCH;
    return c->refusals ? OUTCOME_REFUSED : OUTCOME_SHAPE_ONLY;
}

int tally_cases(const CaseTally *tally)
{
    int cases = 0;
    for (int outcome = 0; outcome < OUTCOME_COUNT; outcome++) cases += tally->outcomes[outcome];
    return cases;
}

bool checker_lacks_proof(const Checker *checker, OpCode code)
{
    const OpDef *def = op_def_find(code);
    const int *outcomes = checker->ops[code].outcomes;
    return def && def->eval && outcomes[OUTCOME_EXACT] + outcomes[OUTCOME_CLOSE] == 0;
}

static void count_case(Checker *checker, const Case *c, Arena *arena)
{
    Str op = c->node->op->name;
    CaseTally *tally = &checker->ops[c->node->op->code];
    if (checker->is_tracing) {
        fprintf(checker->log, "%.*s case %d\n%s\n", STR_ARG(op), tally_cases(tally), case_text(arena, c));
        fflush(checker->log);
    }
    Error err = {0};
    Outcome outcome = check_case(c, arena, &err);
    if (outcome == OUTCOME_MISMATCH && tally->outcomes[outcome] < MISMATCHES_LOGGED_PER_OP)
        fprintf(checker->log, "MISMATCH %.*s case %d: %s\n%s\n", STR_ARG(op), tally_cases(tally), err.message,
                case_text(arena, c));
    if (outcome == OUTCOME_DECLINED && !tally->outcomes[outcome])
        memcpy(tally->first_decline, err.message, sizeof tally->first_decline - 1);
    tally->outcomes[outcome]++;
    tally->has_imports |= c->verdict == VERDICT_NOT_RUN;
}

Status check_file(Checker *checker, const char *path, Error *err)
{
    Model *model = model_new(&op_table);
    Arena scratch = {0};
    InputFile file;
    Status status = file_open(&file, &model->arena, path, err);
    if (status == ST_OK) {
        Case c;
        for (Str rest = file.bytes; rest.size && status == ST_OK; arena_reset(&scratch)) {
            if (case_take(&rest, model, &c))
                count_case(checker, &c, &scratch);
            else
                status = fail(err, ST_INVALID, "%s: malformed case before byte %zu", path,
                              file.bytes.size - rest.size);
        }
        file_close(&file);
    }
    arena_free(&scratch);
    model_free(model);
    return status;
}
