/* Tidies the attributes that describe other nodes, which rewrites may have made false. */
#include "graph/edit/rewriter.h"
#include "graph/flow/order.h"
#include "graph/flow/verify.h"
#include "graph/ir/raw_edit.h"

static void drop_dangling_colocations(Node *node, const Attr *classes)
{
    Arena *arena = node->graph->arena;
    size_t dangling = 0;
    for (size_t i = 0; i < classes->count; i++) dangling += colocation_dangles(node, classes->strings[i]);
    if (dangling == 0) return;

    StrList kept = {0};
    for (size_t i = 0; i < classes->count; i++)
        if (!colocation_dangles(node, classes->strings[i])) VEC_PUSH(arena, &kept, classes->strings[i]);
    AttrList attrs = attrs_without(arena, node->attrs, classes->name);
    if (kept.count)
        attrs = attrs_with(arena, attrs,
                           attr_make_list(arena, classes->name, ATTR_STRING, kept.items, kept.count));
    node_set_op(node, node->op, attrs);
}

/* TensorFlow refuses recorded shapes that contradict what it infers, and after rewrites it infers more. */
static bool contradicts_facts(Node *node, const Attr *recorded)
{
    if (node->output_count != COUNT_UNKNOWN && recorded->count < (size_t)node->output_count) return true;
    for (int32_t i = 0; recorded->kind == ATTR_SHAPE && i < node->output_count; i++) {
        Shape said = recorded->shapes[i];
        Shape known = port_fact(port_of(node, i))->shape;
        if (said.rank < 0 || known.rank < 0) continue;
        if (said.rank != known.rank) return true;
        for (int axis = 0; axis < said.rank; axis++) {
            Dim both = 0;
            if (!dim_unify(said.dims[axis], known.dims[axis], &both)) return true;
        }
    }
    return false;
}

void rewrite_finish(Graph *graph)
{
    FOR_EACH_NODE(node, graph) {
        const Attr *classes = attrs_find(node->attrs, STR("_class"));
        if (classes && classes->kind == ATTR_STRING) drop_dangling_colocations(node, classes);
        const Attr *shapes = attrs_find(node->attrs, STR("_output_shapes"));
        if (shapes && contradicts_facts(node, shapes))
            node_set_op(node, node->op, attrs_without(graph->arena, node->attrs, shapes->name));
    }
    graph_place_new_nodes(graph);
}
