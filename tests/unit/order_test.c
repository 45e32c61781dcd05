/* The order in which analyses sweep a graph, and the parts of it that they choose. */
#include "graph/flow/order.h"
#include "graph/ir/raw_edit.h"
#include "model_fixture.h"

static void assert_names(Graph *graph, NodeList nodes, const char *expected)
{
    Buffer names = {.arena = graph->arena};
    for (size_t i = 0; i < nodes.count; i++)
        buffer_printf(&names, "%s%.*s", i ? " " : "", STR_ARG(nodes.items[i]->name));
    assert_bytes(buffer_str(&names), str_of(expected));
}

static void an_exit_follows_its_loop_at_once(void **state)
{
    Graph *graph = load_listing(state, "p = Placeholder() dtype=bool\n"
                                       "enter = Enter(p) frame_name=\"f\"\n"
                                       "merge = Merge(enter, next)\n"
                                       "choice = Switch(merge, merge)\n"
                                       "exit = Exit(choice)\n"
                                       "after = LogicalNot(exit)\n"
                                       "step = LogicalNot(choice:1)\n"
                                       "next = NextIteration(step)\n"
                                       "unrelated = NoOp()\n");
    assert_names(graph, graph_order(graph), "p enter merge choice step next exit after unrelated");
}

static void a_new_node_comes_with_its_first_user(void **state)
{
    Graph *graph = load_listing(state, "a = NoOp()\nb = NoOp()\nc = NoOp()\n");
    Node *user = node_named(graph, "b");
    Node *added = graph_add_node(graph, STR("added"), user->op, user->attrs);
    added->flags |= NODE_NEW;
    node_add_input(user, control_of(added));
    assert_names(graph, graph_order(graph), "a added b c");
}

static void parts_of_the_order_follow_edits(void **state)
{
    Graph *graph = load_listing(state, "late = Switch(p, p, ^early)\n"
                                       "p = Placeholder() dtype=bool\n"
                                       "early = Switch(p, p)\n"
                                       "gate = NoOp(^p)\n");
    assert_names(graph, graph_order_of(graph, node_is_switch, graph->arena), "early late");
    assert_names(graph, graph_order_with_controls(graph, graph->arena), "late gate");
    assert_int_equal(graph_order_of(graph, node_is_merge, graph->arena).count, 0);

    node_remove(node_named(graph, "late"));
    assert_names(graph, graph_order_of(graph, node_is_switch, graph->arena), "early");
    assert_names(graph, graph_order_with_controls(graph, graph->arena), "gate");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        MODEL_TEST(an_exit_follows_its_loop_at_once),
        MODEL_TEST(a_new_node_comes_with_its_first_user),
        MODEL_TEST(parts_of_the_order_follow_edits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
