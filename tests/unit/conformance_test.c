/* The op table against TensorFlow's recorded answers, and the checker against faults that it must find. */
#include "format_fixture.h"

#include <glob.h>
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "../conformance/check.h"
#include "../conformance/op_table_page.h"
#include "base/file.h"
#include "eval/infer.h"
#include "graph/ir/raw_edit.h"
#include "ops/registry.h"
#include "ops/shape_rules.h"

enum { RECORDED_BYTES_LIMIT = 3000000 };

static void recorded_cases_agree_and_cover_every_kernel(void **state)
{
    Checker *checker = NEW(*state, Checker);
    checker->log = stderr;
    glob_t files;
    assert_int_equal(glob("testdata/conformance/*.cases", 0, NULL, &files), 0);
    off_t bytes = 0;
    for (size_t i = 0; i < files.gl_pathc; i++) {
        Error err = {0};
        struct stat file;
        if (check_file(checker, files.gl_pathv[i], &err) != ST_OK) assert_string_equal(err.message, "");
        assert_int_equal(stat(files.gl_pathv[i], &file), 0);
        bytes += file.st_size;
    }
    globfree(&files);

    Buffer faults = {.arena = *state};
    for (OpCode code = OP_UNKNOWN; code < OP_CODE_COUNT; code++) {
        if (checker->ops[code].outcomes[OUTCOME_MISMATCH])
            buffer_printf(&faults, "%s disagrees. ", op_code_name(code));
        if (checker_lacks_proof(checker, code))
            buffer_printf(&faults, "%s has no recorded result. ", op_code_name(code));
    }
    assert_bytes(buffer_str(&faults), STR(""));
    assert_in_range(bytes, 1, RECORDED_BYTES_LIMIT);
}

static void every_op_has_one_row_and_only_pure_ops_have_kernels(void **state)
{
    (void)state;
    for (size_t i = 0; op_group_at(i); i++) {
        const OpGroup *group = op_group_at(i);
        for (const OpDef *row = group->rows; row < group->rows + group->count; row++)
            if (op_def_find(row->code) != row || (row->eval && row->effect != EFFECT_PURE))
                assert_string_equal(op_code_name(row->code), "");
    }
}

static void ops_page_is_current(void **state)
{
    InputFile file;
    Error err;
    assert_int_equal(file_open(&file, *state, "docs/ops.md", &err), ST_OK);
    bool is_current = str_equal(file.bytes, op_table_page(*state));
    file_close(&file);
    assert_string_equal(is_current ? "" : "docs/ops.md is out of date: run `make docs`", "");
}

/* What the checker makes of a row for Neg, if TensorFlow answered {1, 0} with `answer`. */
static Outcome judge(Arena *arena, OpDef row, Verdict verdict, const double *answer)
{
    Model *model = model_new(&op_table);
    Op op = *model_builtin_op(model, OP_Neg);
    op.def = &row;
    Case c = {.verdict = verdict, .tolerance = {.ulps = 4}};
    c.node = graph_add_node(model->graph, STR("y"), &op,
                            attrs_with(arena, (AttrList){0}, attr_of_type(arena, "T", DT_F32)));
    node_add_input(c.node, port_of(graph_resolve(model->graph, STR("x")), 0));
    VEC_PUSH(arena, &c.inputs, tensor_of_doubles(arena, DT_F32, shape_vector(arena, 2), (double[]){1, 0}));
    if (answer)
        VEC_PUSH(arena, &c.outputs,
                 (Expected){tensor_of_doubles(arena, DT_F32, shape_vector(arena, 2), answer), true});
    Error err;
    Outcome outcome = check_case(&c, arena, &err);
    model_free(model);
    return outcome;
}

static Status refuse(EvalCtx *c)
{
    return reject(c, "refused");
}

static Status give_up(EvalCtx *c)
{
    return decline(c, "declined");
}

static void checker_finds_wrong_values_and_verdicts(void **state)
{
    OpDef exact = *op_def_find(OP_Neg), approximate = exact, refusing = exact, declining = exact;
    approximate.traits &= ~(unsigned)TRAIT_EXACT;
    refusing.eval = refuse;
    declining.eval = give_up;
    const double right[] = {-1, -0.0}, near[] = {-1 - 0x1p-22, -0.0}, far[] = {-1 - 0x1p-20, -0.0};
    assert_int_equal(judge(*state, exact, VERDICT_RAN, right), OUTCOME_EXACT);
    assert_int_equal(judge(*state, exact, VERDICT_RAN, (double[]){-1, 0}), OUTCOME_MISMATCH);
    assert_int_equal(judge(*state, exact, VERDICT_RAN, near), OUTCOME_MISMATCH);
    assert_int_equal(judge(*state, approximate, VERDICT_RAN, near), OUTCOME_CLOSE);
    assert_int_equal(judge(*state, approximate, VERDICT_RAN, far), OUTCOME_MISMATCH);
    assert_int_equal(judge(*state, approximate, VERDICT_RAN, (double[]){NAN, 0}), OUTCOME_MISMATCH);
    assert_int_equal(judge(*state, approximate, VERDICT_RAN, (double[]){-INFINITY, 0}), OUTCOME_MISMATCH);
    assert_int_equal(judge(*state, exact, VERDICT_REJECTED, NULL), OUTCOME_MISMATCH);
    assert_int_equal(judge(*state, refusing, VERDICT_RAN, right), OUTCOME_MISMATCH);
    assert_int_equal(judge(*state, refusing, VERDICT_REJECTED, NULL), OUTCOME_REFUSED);
    assert_int_equal(judge(*state, declining, VERDICT_RAN, right), OUTCOME_DECLINED);
}

/* Each of these is right as long as the whole shape is known. */
static Status guess_unknown_sizes(ShapeCtx *c)
{
    c->out[0].shape = shape_vector(c->arena, max_i64(shape_dim(c->in[0]->shape, 0), 1));
    return ST_OK;
}

static Status confuse_symbols(ShapeCtx *c)
{
    Dim size = shape_dim(c->in[0]->shape, 0);
    c->out[0].shape = shape_vector(c->arena, size < DIM_UNKNOWN ? size - 10 : size);
    return ST_OK;
}

static Status refuse_unknown_rank(ShapeCtx *c)
{
    return c->in[0]->shape.rank == 1 ? shape_like_first_input(c) : reject(c, "not a vector");
}

static void checker_finds_unsound_shape_functions(void **state)
{
    const ShapeFunction unsound[] = {guess_unknown_sizes, confuse_symbols, refuse_unknown_rank};
    for (size_t i = 0; i < COUNT(unsound); i++) {
        OpDef row = *op_def_find(OP_Neg);
        row.shape = unsound[i];
        assert_int_equal(judge(*state, row, VERDICT_RAN, (double[]){-1, -0.0}), OUTCOME_MISMATCH);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(recorded_cases_agree_and_cover_every_kernel),
        ARENA_TEST(every_op_has_one_row_and_only_pure_ops_have_kernels),
        ARENA_TEST(ops_page_is_current),
        ARENA_TEST(checker_finds_wrong_values_and_verdicts),
        ARENA_TEST(checker_finds_unsound_shape_functions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
