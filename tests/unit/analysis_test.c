/* Flow, facts and the verifier. */
#include "eval/infer.h"
#include "eval/trips.h"
#include "graph/edit/builder.h"
#include "graph/flow/verify.h"
#include "model_fixture.h"

#define INPUTS \
    "x = Placeholder() dtype=f32 shape=[?,3]\n" \
    "p = Placeholder() dtype=bool shape=[]\n" \
    "n = Placeholder() dtype=i32 shape=[]\n"

/* Defines `out`. The rest of the listing must define `step`, the next value of `s`. */
#define LOOP_TO(limit) \
    "zero = Const() value=i32[]{0}\n" \
    "limit = Enter(" limit ") frame_name='f' is_constant=true\n" \
    "i0 = Enter(zero) frame_name='f'\n" \
    "s0 = Enter(x) frame_name='f'\n" \
    "i = Merge(i0, i1)\n" \
    "s = Merge(s0, s1)\n" \
    "less = Less(i, limit)\n" \
    "cond = LoopCond(less)\n" \
    "iw = Switch(i, cond)\n" \
    "sw = Switch(s, cond)\n" \
    "one = Const(^i) value=i32[]{1}\n" \
    "add = AddV2(iw:1, one)\n" \
    "i1 = NextIteration(add)\n" \
    "s1 = NextIteration(step)\n" \
    "out = Exit(sw)\n"

static Graph *analyze(void **state, const char *listing)
{
    Graph *graph = load_listing(state, listing);
    infer_facts(graph);
    return graph;
}

static const Scope *scope_at(const Graph *graph, const char *name)
{
    return port_scope(port_named(graph, name));
}

static Shape shape_at(const Graph *graph, const char *name)
{
    return port_fact(port_named(graph, name))->shape;
}

static void a_merge_of_both_branches_returns_to_their_scope(void **state)
{
    Graph *graph = analyze(state, INPUTS "a = Switch(x, p)\nq = Identity(p)\nb = Switch(x, q)\n"
                                         "both = Merge(a, b:1)\nsame = Merge(a, b)");
    assert_ptr_equal(scope_at(graph, "both"), scope_at(graph, "x"));
    assert_ptr_equal(scope_at(graph, "same"), scope_at(graph, "a"));
    assert_true(scope_implies(NULL, scope_at(graph, "a:1"), scope_at(graph, "^a")));
    assert_false(scope_implies(NULL, scope_at(graph, "^a"), scope_at(graph, "a:1")));
}

static void a_fed_tensor_does_not_imply_its_branch(void **state)
{
    Graph *graph = load_listing(state, INPUTS "a = Switch(x, p)\nfed = Neg(a)");
    node_mark_fed(node_named(graph, "fed"), 0);
    flow_update(graph);
    assert_false(scope_implies(NULL, scope_at(graph, "fed"), scope_at(graph, "a")));
    assert_ptr_equal(scope_at(graph, "^fed"), scope_at(graph, "a"));
}

#define GUARDED(test) \
    INPUTS LOOP_TO("n") "test = " test "\nguard = Switch(x, test)\n" \
                        "in = Enter(guard:1) frame_name='f' is_constant=true\nstep = Mul(sw:1, in)"

static void a_copy_of_the_first_test_keeps_a_loop_regular(void **state)
{
    Graph *graph = analyze(state, GUARDED("Less(zero, n)"));
    assert_true(node_named(graph, "step")->frame->is_regular);
    assert_ptr_equal(scope_at(graph, "out"), scope_at(graph, "x"));
}

static void any_other_test_may_kill_a_variable_early(void **state)
{
    Graph *graph = analyze(state, GUARDED("Less(n, zero)"));
    assert_false(node_named(graph, "step")->frame->is_regular);
    assert_true(scope_at(graph, "out")->erratic);
}

static void a_size_that_a_loop_keeps_keeps_its_symbol(void **state)
{
    Graph *graph = analyze(state, INPUTS LOOP_TO("n") "step = Neg(sw:1)");
    assert_true(shape_same(shape_at(graph, "out"), shape_at(graph, "x")));
}

static void a_size_that_a_loop_changes_is_forgotten(void **state)
{
    Graph *graph = analyze(state, INPUTS LOOP_TO("n") "step = ConcatV2(sw:1, sw:1, one)");
    assert_true(dim_same(shape_at(graph, "out").dims[0], shape_at(graph, "x").dims[0]));
    assert_false(dim_is_known(shape_at(graph, "out").dims[1]));
    assert_null(port_value(port_named(graph, "i")));
}

static void trips_are_counted_up_to_a_limit(void **state)
{
    Graph *graph =
        analyze(state, INPUTS "five = Const() value=i32[]{5}\n" LOOP_TO("five") "step = Neg(sw:1)");
    const Frame *frame = node_named(graph, "step")->frame;
    assert_true(count_trips(frame, 5).is_exact);
    assert_int_equal(count_trips(frame, 5).at_least, 5);
    assert_false(count_trips(frame, 4).is_exact);
}

static void assert_one_fault(void **state, const char *listing, FaultKind kind, const char *words)
{
    Graph *graph = load_listing(state, listing);
    FaultList faults = verify_model(graph->model, graph->arena);
    assert_int_equal(faults.count, 1);
    assert_int_equal(faults.items[0].kind, kind);
    assert_mentions(faults.items[0].message, words);
}

static void an_edge_between_frames_is_a_fault(void **state)
{
    assert_one_fault(state, INPUTS LOOP_TO("n") "step = Mul(sw:1, x)", FAULT_FRAME,
                     "'x' is in the root frame");
}

static void a_cycle_is_named_by_a_node_on_it(void **state)
{
    assert_one_fault(state, "after = NoOp(^on)\non = NoOp(^on)", FAULT_STRUCTURE, "node 'on'");
}

static void a_port_past_the_last_is_a_fault(void **state)
{
    assert_one_fault(state, INPUTS "y = Neg(x:1) T=f32", FAULT_STRUCTURE, "'x:1' does not exist");
}

static void a_wrong_type_is_a_fault(void **state)
{
    assert_one_fault(state, INPUTS "y = Mul(x, n)", FAULT_SIGNATURE, "is i32, but Mul expects f32");
}

static void claimed_outputs_are_bounded(void **state)
{
#define WIDE(name) name " = Unpack(x) num=1000000\n"
    assert_one_fault(state, INPUTS WIDE("a") WIDE("b") WIDE("c") WIDE("d") WIDE("e"), FAULT_STRUCTURE,
                     "limit");
}

static void a_copied_loop_knows_of_the_effects_on_its_back_edges(void **state)
{
    Graph *graph = analyze(state, INPUTS LOOP_TO("n") "step = CheckNumerics(sw:1) message='m'\n");
    PassRecord record = {0};
    Journal journal = {.arena = graph->arena, .current = &record};
    Error err;
    Rewriter rw = {.graph = graph, .journal = &journal, .scratch = graph->arena, .err = &err};
    Copier copier = {.rw = &rw, .prefix = STR("copy/")};
    assert_true(copy_subgraph(&copier, port_named(graph, "out")).node->flags & NODE_AFTER_EFFECT);
    assert_false(node_named(graph, "copy/i")->flags & NODE_AFTER_EFFECT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        MODEL_TEST(a_merge_of_both_branches_returns_to_their_scope),
        MODEL_TEST(a_fed_tensor_does_not_imply_its_branch),
        MODEL_TEST(a_copy_of_the_first_test_keeps_a_loop_regular),
        MODEL_TEST(any_other_test_may_kill_a_variable_early),
        MODEL_TEST(a_size_that_a_loop_keeps_keeps_its_symbol),
        MODEL_TEST(a_size_that_a_loop_changes_is_forgotten),
        MODEL_TEST(trips_are_counted_up_to_a_limit),
        MODEL_TEST(a_copied_loop_knows_of_the_effects_on_its_back_edges),
        MODEL_TEST(an_edge_between_frames_is_a_fault),
        MODEL_TEST(a_cycle_is_named_by_a_node_on_it),
        MODEL_TEST(a_port_past_the_last_is_a_fault),
        MODEL_TEST(a_wrong_type_is_a_fault),
        MODEL_TEST(claimed_outputs_are_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
