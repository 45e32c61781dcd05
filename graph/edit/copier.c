/* copy_subgraph, which builder.h declares. */
#include "base/buffer.h"
#include "graph/edit/builder.h"
#include "graph/edit/rewriter_internal.h"
#include "graph/ir/raw_edit.h"

typedef struct Visit {
    const Node *original;
    Node *copy;
    int32_t next_input;
} Visit;

typedef VEC(Visit) Visits;

static Str key_of(const Node *const *node)
{
    return (Str){(const char *)node, sizeof(const Node *)};
}

static Str prefixed(const Copier *copier, Str name)
{
    Buffer text = {.arena = copier->rw->scratch};
    buffer_add(&text, copier->prefix);
    buffer_add(&text, name);
    return buffer_str(&text);
}

/* Loops that share a name share a frame, so each copied frame needs a name that no other has. */
static void rename_frame(Copier *copier, Node *enter)
{
    Graph *graph = copier->rw->graph;
    Str name = node_attr_string(enter, "frame_name");
    const Attr **renamed = (const Attr **)map_slot(&copier->frame_names, name);
    if (!*renamed)
        *renamed =
            attr_of_string(graph->arena, "frame_name", flow_claim_frame_name(graph, prefixed(copier, name)));
    node_set_op(enter, enter->op, attrs_with(graph->arena, enter->attrs, *renamed));
}

/* The copy of `original`. A new one is left in `visits` to get its inputs. */
static Node *copy_of(Copier *copier, const Node *original, Visits *visits)
{
    Node *copy = map_get(&copier->copies, key_of(&original));
    if (copy && !node_is_removed(copy)) return copy;
    copy = add_bare_copy(copier->rw, original, prefixed(copier, original->name));
    *map_slot_copying(&copier->copies, key_of(&original)) = copy;
    if (node_is_enter(copy)) rename_frame(copier, copy);
    node_reserve_inputs(copy, original->input_count);
    VEC_PUSH(copier->rw->scratch, visits, (Visit){original, copy, 0});
    return copy;
}

static Port translate(Copier *copier, Port original, Visits *visits)
{
    Port stand_in = {0};
    if (copier->leaf && copier->leaf(copier, original, &stand_in)) return stand_in;
    return port_of(copy_of(copier, original.node, visits), original.index);
}

static void copy_edge(Copier *copier, const Edge *edge, Node *copy, Visits *visits)
{
    Port source = translate(copier, edge_source(edge), visits);
    if (!source.node) return;
    if (edge_is_control(edge))
        link_control(copier->rw, copy, rewrite_pivot(copier->rw, source));
    else
        link_inputs(copier->rw, copy, PORTS(source));
}

static void finish(Copier *copier, Node *copy)
{
    if (copy->input_count == 0 && copier->anchor) link_control(copier->rw, copy, copier->anchor);
    flow_annotate(copy);
    infer_node_facts(copy);
}

/* Depth first, so that a node is annotated after its inputs. Back edges wait until the rest is done. */
Port copy_subgraph(Copier *copier, Port root)
{
    Arena *scratch = copier->rw->scratch;
    copier->copies.arena = copier->frame_names.arena = scratch;
    Visits visits = {0};
    Visits back_edges = {0};
    NodeList loop_ends = {0};
    Port result = translate(copier, root, &visits);
    while (visits.count || back_edges.count) {
        if (visits.count == 0) {
            Visit merge = VEC_POP(&back_edges);
            Port source = translate(copier, node_input(merge.original, merge.next_input), &visits);
            if (!source.node) continue;
            edge_set_source(&merge.copy->inputs[merge.next_input], source);
            VEC_PUSH(scratch, &loop_ends, source.node);
            continue;
        }
        Visit visit = visits.items[visits.count - 1];
        if (visit.next_input == visit.original->input_count) {
            finish(copier, VEC_POP(&visits).copy);
            continue;
        }
        visits.items[visits.count - 1].next_input++;
        const Edge *edge = &visit.original->inputs[visit.next_input];
        if (edge_is_back_edge(edge) && !edge_is_control(edge)) {
            /* Until then the Merge feeds itself, which tells the analyses nothing. */
            node_add_input(visit.copy, port_of(visit.copy, 0));
            VEC_PUSH(scratch, &back_edges, visit);
        } else {
            copy_edge(copier, edge, visit.copy, &visits);
        }
    }
    for (size_t i = 0; i < loop_ends.count; i++) flow_spread_state(loop_ends.items[i]);
    return result;
}
