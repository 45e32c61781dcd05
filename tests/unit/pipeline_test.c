/* The pipeline's defences against a faulty pass. */
#include "passes/pipeline.h"

#include "graph/ir/function.h"
#include "model_fixture.h"

#define MODEL \
    "function f(a: f32) -> (r: f32) {\n return r = a\n}\n" \
    "x = Placeholder() dtype=f32\n" \
    "n = Placeholder() dtype=i32\n" \
    "mistyped = Neg(n) T=f32\n" \
    "y = Neg(x)"

static Status run_faulty_pass(void **state, Status (*run)(PassCtx *ctx), bool verify_each, Error *err)
{
    Graph *graph = load_listing(state, MODEL);
    FOR_EACH_NODE(node, graph) node_mark_fetched(node, 0);
    const Pass faulty = {.name = "faulty", .whole_model = true, .run = run};
    Pipeline pipeline = {.options = DEFAULT_PASS_OPTIONS, .once = true, .verify_each = verify_each};
    VEC_PUSH(graph->arena, &pipeline.passes, &faulty);
    Journal journal = {.arena = graph->arena, .rewrite_limit = -1};
    return pipeline_run(&pipeline, graph->model, &journal, err);
}

static Status break_a_type(PassCtx *ctx)
{
    Node *y = node_named(ctx->graph, "y");
    rewrite_move_use(ctx->rw, &y->inputs[0], port_named(ctx->graph, "n"));
    rewrite_commit(ctx->rw, "break", y);
    return ST_OK;
}

/* The input has a fault of the same kind. */
static void a_new_fault_stops_the_run(void **state)
{
    Error err;
    assert_int_equal(run_faulty_pass(state, break_a_type, false, &err), ST_BUG);
    assert_mentions(err.message, "node 'y'");
}

static void verify_each_names_the_culprit(void **state)
{
    Error err;
    assert_int_equal(run_faulty_pass(state, break_a_type, true, &err), ST_BUG);
    assert_mentions(err.message, "pass faulty broke the graph");
}

static Status copy_the_fault(PassCtx *ctx)
{
    Node *old = node_named(ctx->graph, "mistyped");
    node_mark_target(build_copy(ctx->rw, old, STR("copy"), PORTS(node_input(old, 0))));
    rewrite_commit(ctx->rw, "copy", old);
    return ST_OK;
}

static void a_copy_may_have_the_fault_of_its_original(void **state)
{
    Error err;
    assert_int_equal(run_faulty_pass(state, copy_the_fault, true, &err), ST_OK);
}

static Status use_another_graph(PassCtx *ctx)
{
    Port argument = port_of(ctx->model->functions.items[0]->args.items[0], 0);
    build_node(ctx->rw, node_named(ctx->graph, "y"), "new", (NodeSpec){OP_Neg, PORTS(argument), NO_ATTRS});
    return ST_OK;
}

static void the_builder_names_both_graphs(void **state)
{
    Error err;
    assert_int_equal(run_faulty_pass(state, use_another_graph, false, &err), ST_BUG);
    assert_string_equal(err.message, "pass faulty: 'a' of function 'f' was used in the top-level graph");
}

static bool rewrite_to_itself(PassCtx *ctx, Node *node)
{
    rewrite_replace(ctx->rw, node, (NodeSpec){OP_Neg, PORTS(node_input(node, 0)), NO_ATTRS});
    return true;
}

static Status cycle(PassCtx *ctx)
{
    return apply_rules(ctx, &(Rule){OP_Neg, "again", rewrite_to_itself}, 1);
}

static void rules_that_cycle_are_stopped(void **state)
{
    Error err;
    assert_int_equal(run_faulty_pass(state, cycle, false, &err), ST_BUG);
    assert_mentions(err.message, "keep rewriting 'y'");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        MODEL_TEST(a_new_fault_stops_the_run), MODEL_TEST(verify_each_names_the_culprit),
        MODEL_TEST(a_copy_may_have_the_fault_of_its_original), MODEL_TEST(the_builder_names_both_graphs),
        MODEL_TEST(rules_that_cycle_are_stopped)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
