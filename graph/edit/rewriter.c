/* The rewriter's plain edits and its bookkeeping. rewrite_dependencies.c has the edits that carry over what
 * a dropped edge meant. */
#include "graph/edit/rewriter_internal.h"
#include "graph/ir/model.h"
#include "graph/ir/raw_edit.h"
#include "proto/fields.h"
#include "proto/wire.h"

/* A wider node keeps its annotations through an edit of one edge, or editing each would be quadratic. */
enum { MAX_REANNOTATED_INPUTS = 16, MAX_REQUEUED_USES = 64 };

bool rewrite_allowed(const Rewriter *rw)
{
    const Journal *journal = rw->journal;
    if (rw->is_barred) return false;
    return rw->status == ST_OK && (journal->rewrite_limit < 0 || journal->rewrites < journal->rewrite_limit);
}

static void enqueue_anyway(Rewriter *rw, Node *node)
{
    if (!rw->tracks_work || (node->flags & NODE_QUEUED)) return;
    node->flags |= NODE_QUEUED;
    VEC_PUSH(rw->scratch, &rw->worklist, node);
}

static void enqueue(Rewriter *rw, Node *node)
{
    if (node->position < rw->swept) enqueue_anyway(rw, node);
}

void note_edit(Rewriter *rw, Node *node)
{
    journal_note(rw->journal, EVENT_REWRITTEN, node);
    enqueue(rw, node);
}

static void enqueue_users(Rewriter *rw, const Node *node)
{
    if (!rw->tracks_work || node->use_count > MAX_REQUEUED_USES) return;
    FOR_EACH_USE(use, node) enqueue(rw, use->user);
}

void note_lost_use(Rewriter *rw, Node *source)
{
    VEC_PUSH(rw->scratch, &rw->orphans, source);
}

void rewrite_remove(Rewriter *rw, Node *node)
{
    if (node_is_removed(node)) return;
    FOR_EACH_INPUT(edge, node) note_lost_use(rw, edge->source);
    journal_note(rw->journal, EVENT_REMOVED, node);
    node_remove(node);
}

static bool is_garbage(const Node *node)
{
    return node->use_count == 0 && !node_is_named(node) && node_effect(node) >= EFFECT_READS;
}

void rewrite_discard(Rewriter *rw)
{
    while (rw->orphans.count) {
        Node *node = VEC_POP(&rw->orphans);
        if (node_is_removed(node)) continue;
        if (is_garbage(node))
            rewrite_remove(rw, node);
        else if (node->use_count == 1)
            enqueue_users(rw, node); /* many rules want a sole use */
    }
}

void rewrite_commit(Rewriter *rw, const char *rule, const Node *subject)
{
    rewrite_discard(rw);
    journal_count(rw->journal, rule, subject);
}

static void reannotate(Node *node)
{
    bool belongs_to_loop = node_is_exit(node) || node_is_next_iteration(node) || node_is_enter(node);
    if (node->input_count <= MAX_REANNOTATED_INPUTS && !belongs_to_loop && !node_is_loop_merge(node))
        flow_annotate(node);
}

bool node_has_input_from(const Node *node, const Node *source, bool control_only)
{
    int32_t first = control_only ? node->data_count : 0;
    if (source->use_count < node->input_count - first) {
        FOR_EACH_USE(use, source)
            if (use->user == node && (!control_only || edge_is_control(use))) return true;
        return false;
    }
    FOR_EDGES(edge, node, first, node->input_count)
    if (edge->source == source) return true;
    return false;
}

void link_control(Rewriter *rw, Node *node, Node *source)
{
    if (!belongs_here(rw, source) || node_has_input_from(node, source, true)) return;
    node_add_input(node, control_of(source));
    node->flags |= source->flags & NODE_AFTER_EFFECT;
    note_edit(rw, node);
}

void rewrite_add_control(Rewriter *rw, Node *node, Node *source)
{
    link_control(rw, node, source);
    reannotate(node);
}

void unlink_input(Rewriter *rw, Node *node, int32_t index)
{
    note_lost_use(rw, node->inputs[index].source);
    node_remove_input(node, index);
    note_edit(rw, node);
}

void rewrite_drop_input(Rewriter *rw, Node *node, int32_t index)
{
    unlink_input(rw, node, index);
    reannotate(node);
}

void rewrite_move_use(Rewriter *rw, Edge *use, Port to)
{
    if (!belongs_here(rw, to.node)) return;
    note_lost_use(rw, use->source);
    edge_set_source(use, to);
    note_edit(rw, use->user);
}

void rewrite_redirect(Rewriter *rw, Port from, Port to)
{
    if (port_equal(from, to)) return;
    for (Edge *use = from.node->uses, *next = NULL; use; use = next) {
        next = use->next_use;
        if (use->port == from.index && use->user != to.node) rewrite_move_use(rw, use, to);
    }
    note_lost_use(rw, from.node);
}

/* Private attributes survive a change of op, unless they describe the old one. */
static AttrList with_annotations(Arena *arena, AttrList attrs, const Node *old)
{
    for (size_t i = 0; i < old->attrs.count; i++) {
        Str name = old->attrs.items[i]->name;
        bool describes_old = str_is(name, "_output_shapes") || str_is(name, "_class") ||
                             str_is(name, "_kernel") || str_is(name, "_gradient_op_type") ||
                             str_is(name, "_handle_dtypes") || str_is(name, "_handle_shapes") ||
                             str_is(name, "_read_only_resource_inputs");
        if (str_starts_with(name, STR("_")) && !describes_old && !attrs_find(attrs, name))
            attrs = attrs_with(arena, attrs, old->attrs.items[i]);
    }
    return attrs;
}

static void drop_full_type(Node *node)
{
    Str rest = node->extra->other_fields;
    if (rest.size == 0 && node->extra->port_name_count == 0) return;
    Buffer kept = {.arena = node->graph->arena};
    for (WireField field; wire_next(&rest, &field);)
        if (field.number != NODE_DEF_FULL_TYPE) buffer_add(&kept, field.whole);
    NodeExtra *extra = NEW(node->graph->arena, NodeExtra);
    *extra = (NodeExtra){.device = node->extra->device, .other_fields = buffer_str(&kept)};
    node->extra = extra;
}

void set_operation(Rewriter *rw, Node *node, NodeSpec spec)
{
    const Op *op = spec.op == OP_UNKNOWN ? node->op : model_builtin_op(rw->graph->model, spec.op);
    AttrList attrs = with_annotations(rw->graph->arena, complete_attrs(rw, op, spec), node);
    drop_full_type(node);
    while (node->data_count > 0) unlink_input(rw, node, node->data_count - 1);
    node_set_op(node, op, attrs);
    link_inputs(rw, node, spec.inputs);
    enqueue_anyway(rw, node); /* the sweep chose its nodes by their old ops */
    note_edit(rw, node);
    enqueue_users(rw, node);
}

void rewrite_overwrite(Rewriter *rw, Node *node, NodeSpec spec)
{
    set_operation(rw, node, spec);
    if (!node_is_loop_merge(node) && !node_is_exit(node)) flow_annotate(node);
    infer_node_facts(node);
}

void rewrite_refresh(Node *node)
{
    flow_annotate(node);
    infer_node_facts(node);
}

void rewrite_set_attr(Rewriter *rw, Node *node, const Attr *attr)
{
    node_set_op(node, node->op, attrs_with(rw->graph->arena, node->attrs, attr));
    if (!str_starts_with(attr->name, STR("_"))) infer_node_facts(node);
    note_edit(rw, node);
}

void rewrite_drop_attr(Rewriter *rw, Node *node, Str name)
{
    if (!attrs_find(node->attrs, name)) return;
    node_set_op(node, node->op, attrs_without(rw->graph->arena, node->attrs, name));
    note_edit(rw, node);
}

void rewrite_relabel(Rewriter *rw, Node *node, const Op *op, AttrList attrs)
{
    node_set_op(node, op, attrs);
    note_edit(rw, node);
}

void rewrite_set_device(Rewriter *rw, Node *node, Str device)
{
    if (str_equal(node->extra->device, device)) return;
    node_set_device(node, device);
    note_edit(rw, node);
}

void rewrite_rename(Rewriter *rw, Node *node, Str name)
{
    note_edit(rw, node);
    node_rename(node, name);
}
