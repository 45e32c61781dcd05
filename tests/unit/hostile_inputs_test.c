/* Bends the recorded conformance cases into nodes that TensorFlow would refuse, which a model may still hold.
 * Each must be refused or give outputs of the declared types. The sanitizers find the rest. */
#include <glob.h>

#include "../conformance/case_file.h"
#include "base/file.h"
#include "eval/evaluate.h"
#include "eval/infer.h"
#include "format_fixture.h"

enum { CASES_PER_OP = 4, ENTRIES_BENT = 4 };

static const int64_t extremes[] = {INT64_MIN, INT32_MIN, -2, 0, MAX_RANK + 1, INT32_MAX, INT64_MAX};

static void check_contained(const Node *node, const Tensor *const *inputs, Arena *arena)
{
    Evaluation result;
    Budget budget = {.bytes = 1 << 16, .work = 1 << 16};
    Error err = {0};
    Status status = evaluate_node(node, inputs, &result, &budget, arena, &err);
    if (status == ST_INVALID || status == ST_DECLINED) return;
    assert_int_equal(status, ST_OK);
    for (int32_t i = 0; i < node->output_count; i++) {
        assert_int_equal(result.outputs[i]->dtype, node_output_type(node, i));
        assert_true(shape_is_known(result.outputs[i]->shape));
    }
}

static const Tensor **copy_inputs(const Case *c, Arena *arena)
{
    return arena_copy(arena, c->inputs.items, c->inputs.count, sizeof(const Tensor *));
}

static const Tensor *retyped(const Tensor *tensor, DType type, Arena *arena)
{
    if (tensor->dtype == type) return tensor;
    if (!dtype_is_integer(tensor->dtype) || !(dtype_is_integer(type) || dtype_is_float(type)))
        return tensor_splat(arena, type, tensor->shape, NULL);
    int64_t *values = NEW_ARRAY(arena, int64_t, tensor->count);
    for (int64_t i = 0; i < tensor->count; i++)
        values[i] = dtype_is_float(type) ? MAX_RANK + 1 : tensor_int(tensor, i);
    return tensor_of_ints(arena, type, tensor->shape, values);
}

static void check_with_attr(const Case *c, const Attr *attr, Arena *arena)
{
    Node node = *c->node;
    node.attrs = attrs_with(arena, node.attrs, attr);
    const Signature *signature = node.op->signature;
    if (node_count_args(&node, signature->inputs, signature->input_count) != node.data_count ||
        node_count_args(&node, signature->outputs, signature->output_count) != node.output_count)
        return;
    const Tensor **inputs = copy_inputs(c, arena);
    for (int32_t i = 0; i < node.data_count; i++)
        inputs[i] = retyped(inputs[i], node_input_type(&node, i), arena);
    check_contained(&node, inputs, arena);
}

static void bend_attrs(const Case *c, Arena *arena)
{
    const Signature *signature = c->node->op->signature;
    for (size_t i = 0; i < signature->attr_count; i++) {
        const AttrSignature *attr = &signature->attrs[i];
        for (DType type = DT_F32; attr->kind == ATTR_TYPE && !attr->is_list && type < DT_COUNT; type++)
            if (dtype_kind(type) != KIND_HANDLE)
                check_with_attr(c, attr_make(arena, attr->name, ATTR_TYPE, &type), arena);
        for (size_t e = 0; attr->kind == ATTR_INT && !attr->is_list && e < COUNT(extremes); e++)
            check_with_attr(c, attr_make(arena, attr->name, ATTR_INT, &extremes[e]), arena);
    }
}

static void check_with_input(const Case *c, size_t index, const Tensor *input, Arena *arena)
{
    const Tensor **inputs = copy_inputs(c, arena);
    inputs[index] = input;
    check_contained(c->node, inputs, arena);
}

static void bend_integers(const Case *c, size_t index, Arena *arena)
{
    const Tensor *input = c->inputs.items[index];
    int64_t *values = NEW_ARRAY(arena, int64_t, input->count);
    for (int64_t at = 0; dtype_is_integer(input->dtype) && at < min_i64(input->count, ENTRIES_BENT); at++) {
        for (size_t e = 0; e < COUNT(extremes); e++) {
            for (int64_t i = 0; i < input->count; i++)
                values[i] = i == at ? extremes[e] : tensor_int(input, i);
            check_with_input(c, index, tensor_of_ints(arena, input->dtype, input->shape, values), arena);
        }
    }
}

/* An empty tensor costs nothing, however large its other sizes are. */
static void bend_sizes(const Case *c, size_t index, Arena *arena)
{
    const Tensor *input = c->inputs.items[index];
    Dim dims[MAX_RANK];
    for (int empty = 0; empty < input->shape.rank; empty++) {
        for (int axis = 0; axis < input->shape.rank; axis++) dims[axis] = axis == empty ? 0 : (Dim)1 << 40;
        check_with_input(c, index, tensor_splat(arena, input->dtype, (Shape){input->shape.rank, dims}, NULL),
                         arena);
    }
}

static int bend_file(const char *path, Arena *arena)
{
    Model *model = model_new(&op_table);
    InputFile file;
    Error err = {0};
    assert_int_equal(file_open(&file, &model->arena, path, &err), ST_OK);
    int taken[OP_CODE_COUNT] = {0}, total = 0;
    for (Str rest = file.bytes; rest.size; arena_reset(arena)) {
        Case c;
        assert_true(case_take(&rest, model, &c));
        if (c.verdict != VERDICT_RAN || taken[c.node->op->code]++ >= CASES_PER_OP) continue;
        bend_attrs(&c, arena);
        for (size_t i = 0; i < c.inputs.count; i++) {
            bend_integers(&c, i, arena);
            bend_sizes(&c, i, arena);
        }
        total++;
    }
    file_close(&file);
    model_free(model);
    return total;
}

static void kernels_contain_bad_types_and_extreme_numbers(void **state)
{
    glob_t files;
    assert_int_equal(glob("testdata/conformance/*.cases", 0, NULL, &files), 0);
    for (size_t i = 0; i < files.gl_pathc; i++)
        if (!strstr(files.gl_pathv[i], ".imports.")) assert_true(bend_file(files.gl_pathv[i], *state) > 0);
    globfree(&files);
}

int main(void)
{
    const struct CMUnitTest tests[] = {ARENA_TEST(kernels_contain_bad_types_and_extreme_numbers)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
