/* The facts in the op table agree with one another and with each op's signature. */
#include "model_fixture.h"

#include "eval/infer.h"
#include "ops/registry.h"

static void check_row(const OpDef *row, const Signature *signature)
{
    const Inputs named[] = {row->moves, row->spells_shape, row->names_axes, row->positive, row->indices};
    for (size_t i = 0; i < COUNT(named); i++)
        if (named[i] >= INPUT_0 && named[i] <= INPUT_2)
            assert_true(named[i] - INPUT_0 < signature->input_count);
    assert_ptr_equal(op_def_find(row->code), row);
    assert_int_equal(row->indices != NO_INPUT, row->index_bound != NULL);
    if (row->family == FAMILY_REDUCTION) assert_non_null(signature_find_attr(signature, STR("keep_dims")));
    if (row->traits & (TRAIT_IDEMPOTENT | TRAIT_INVOLUTION)) assert_int_equal(signature->input_count, 1);
    if (row->traits & TRAIT_FAILS_ON_LAYOUT) assert_int_not_equal(row->moves, NO_INPUT);
    if (row->traits & TRAIT_XLA_CLAMPS) assert_true(row->traits & TRAIT_XLA_AGREES);
    if (row->floats & FLOAT_POSITIONAL) assert_true(row->traits & TRAIT_EXACT);
}

static void rows_fit_their_signatures(void **state)
{
    Arena *arena = load_listing(state, "x = NoOp()\n")->arena;
    for (size_t i = 0; op_group_at(i); i++)
        for (size_t k = 0; k < op_group_at(i)->count; k++) {
            const OpDef *row = &op_group_at(i)->rows[k];
            check_row(row, signature_builtin(arena, row->code));
        }
}

static void work_follows_from_shapes(void **state)
{
    Graph *graph = load_listing(state, "x = Placeholder() dtype=f32 shape=[-1,5,3]\n"
                                       "w = Placeholder() dtype=f32 shape=[7,3]\n"
                                       "product = BatchMatMulV2(x, w) adj_y=true\n"
                                       "einsum = Einsum(x, w) equation=\"abc,dc->abd\"\n"
                                       "slow = Erfc(w)\n"
                                       "moved = Identity(w)\n");
    infer_facts(graph);
    const struct {
        const char *name;
        Work work;
    } cases[] = {{"product", {2 * 10 * 5 * 7 * 3, WEIGHT_PRODUCT, true}},
                 {"einsum", {2 * 10 * 5 * 7 * 3, WEIGHT_PRODUCT, true}},
                 {"slow", {7 * 3, WEIGHT_SCALAR, false}},
                 {"moved", {0, WEIGHT_PLAIN, false}}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        Work work = node_work(node_named(graph, cases[i].name), 10);
        assert_int_equal(work.operations, cases[i].work.operations);
        assert_int_equal(work.weight, cases[i].work.weight);
        assert_int_equal(work.is_partial, cases[i].work.is_partial);
    }
}

static void rows_answer_for_a_node(void **state)
{
    Graph *graph = load_listing(state, "x = Placeholder() dtype=f32\n"
                                       "i = Placeholder() dtype=i32\n"
                                       "join = ConcatV2(x, x, i)\n"
                                       "first = BiasAdd(x, x) data_format=\"NCHW\"\n"
                                       "last = Softmax(x)\n"
                                       "floats = Maximum(x, x)\n"
                                       "integers = Maximum(i, i)\n"
                                       "sum = AddV2(x, x)\n"
                                       "smooth = Tanh(x)\n");
    const Node *join = node_named(graph, "join");
    assert_true(node_moves_input(join, 1));
    assert_false(node_moves_input(join, 2));
    assert_int_equal(node_first_input_among(join, node_row(join)->names_axes), 2);
    assert_int_equal(node_channel_axis(join, 4), -1);
    assert_int_equal(node_channel_axis(node_named(graph, "first"), 4), 1);
    assert_int_equal(node_channel_axis(node_named(graph, "last"), 4), 3);
    assert_int_equal(node_batch_rank(node_named(graph, "last"), 4), 3);
    assert_true(node_depends_on_position(node_named(graph, "floats")));
    assert_true(node_depends_on_position(node_named(graph, "smooth")));
    assert_false(node_depends_on_position(node_named(graph, "integers")));
    assert_false(node_depends_on_position(node_named(graph, "sum")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {MODEL_TEST(rows_fit_their_signatures),
                                       MODEL_TEST(work_follows_from_shapes),
                                       MODEL_TEST(rows_answer_for_a_node)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
