/* The edits of a loop that do not depend on its form. */
#include "passes/sequence/form.h"
#include "passes/sequence/outputs.h"
#include "passes/targets/target.h"

bool loop_may_write(const Loop *loop, OpCodes ops)
{
    for (size_t i = 0; i < ops.count; i++) {
        if (may_write_op(loop->ctx, ops.items[i])) continue;
        pass_remark(loop->ctx, loop->subject, "rewriting it takes %s, which the target lacks or runs slowly",
                    op_code_name(ops.items[i]));
        return false;
    }
    return true;
}

bool loop_claim(Loop *loop)
{
    return loop->inside || loop->form->claim(loop);
}

Emitter loop_emitter(const Loop *loop, Node *beside)
{
    return (Emitter){loop->inside, beside};
}

static bool is_conditional(const Loop *loop)
{
    const Node *beside = loop->out.beside;
    return node_input_frame(beside)->parent || (loop->frame ? loop->frame->entry : beside->scope)->parent;
}

/* Live exactly when the loop is. */
static Port gate_of(Loop *loop)
{
    if (loop->gate) return control_of(loop->gate);
    Node *beside = loop->out.beside;
    Node *gate = loop->gate = emit_with(&loop->out, OP_NoOp, NO_PORTS, NO_ATTRS).node;
    for (int32_t i = 0; i < beside->input_count; i++) {
        Port input = node_input(beside, i);
        if (!scope_implies(gate->frame, gate->scope, port_scope(input)))
            rewrite_depend(loop->out.rw, gate, input);
    }
    return control_of(gate);
}

Port loop_import(Loop *loop, Port outer)
{
    if (!is_conditional(loop)) return outer;
    Port gated = EMIT(&loop->out, OP_Identity, outer);
    rewrite_depend(loop->out.rw, gated.node, gate_of(loop));
    return gated;
}

Port loop_pass_in(Loop *loop, Port outer)
{
    return loop->form->pass_in(loop, outer);
}

Port loop_begin_variable(Loop *loop, Port start)
{
    return loop->form->begin_variable(loop, start);
}

Port loop_end_variable(Loop *loop, Port start, Port current, Port next)
{
    return loop->form->end_variable(loop, start, current, next);
}

void loop_replace(Loop *loop, Port original, Port replacement)
{
    Emitter in = loop_emitter(loop, original.node);
    Port stand_in = EMIT(&in, OP_Identity, replacement);
    rewrite_redirect(loop->inside, original, stand_in);
    rewrite_depend(loop->inside, stand_in.node, original);
}

/* What a variable's end waits for. TensorFlow runs only that much of a loop for it, so a replacement must
 * not wait for the other inputs either. */
typedef struct Upstream {
    Loop *loop;
    Node *result;
    bool *is_seen;
    NodeList pending;
} Upstream;

static void depend_on_outer(const Upstream *upstream, Port outer)
{
    Rewriter *rw = upstream->loop->out.rw;
    if (!makes_store(outer.node)) {
        rewrite_depend(rw, upstream->result, outer);
        return;
    }
    for (int32_t i = 0; i < outer.node->input_count; i++)
        rewrite_depend(rw, upstream->result, node_input(outer.node, i));
}

static void reach(Upstream *upstream, Node *node)
{
    const Member *member = loop_member(upstream->loop, node);
    if (!member || upstream->is_seen[member->position]) return;
    upstream->is_seen[member->position] = true;
    VEC_PUSH(upstream->loop->arena, &upstream->pending, node);
}

static void reach_controls(Upstream *upstream, const Node *node)
{
    FOR_EACH_CONTROL_INPUT(edge, node) reach(upstream, edge->source);
}

static void follow(Upstream *upstream, const Member *member)
{
    const Node *node = member->node;
    if (member->entry)
        FOR_EACH_INPUT(edge, member->entry) depend_on_outer(upstream, edge_source(edge));
    if (member->variable) {
        depend_on_outer(upstream, member->variable->start);
        reach(upstream, member->variable->given_next.node);
        FOR_EACH_INPUT(edge, node)
            if (edge_is_back_edge(edge)) reach_controls(upstream, edge->source);
    }
    if (member->alias.node) reach(upstream, member->alias.node);
    FOR_EACH_INPUT(edge, node) reach(upstream, edge->source);
}

static void depend_as_end_did(Loop *loop, const Variable *variable, Node *result)
{
    Rewriter *rw = loop->out.rw;
    if (is_conditional(loop)) rewrite_depend(rw, result, gate_of(loop));
    if (!flow_has_state(rw->graph)) return;
    Upstream upstream = {loop, result, .is_seen = NEW_ARRAY(loop->arena, bool, loop->members.count)};
    if (loop->frame)
        reach_controls(&upstream, loop->subject);
    else
        FOR_EACH_CONTROL_INPUT(edge, loop->subject) rewrite_depend(rw, result, edge_source(edge));
    reach(&upstream, variable->current.node);
    reach(&upstream, loop->test.node);
    while (upstream.pending.count) follow(&upstream, loop_member(loop, VEC_POP(&upstream.pending)));
}

/* The old facts stay, since the loops that follow are known by their symbols. */
static bool is_end_of(const Variable *variable, Port port)
{
    for (size_t i = 0; i < variable->ends.count; i++)
        if (port_equal(variable->ends.items[i], port)) return true;
    return false;
}

void loop_replace_reader(Loop *loop, const Variable *variable, Node *reader, NodeSpec spec)
{
    Fact *facts =
        reader->facts ? arena_copy(&reader->graph->facts_arena, reader->facts, 1, sizeof *facts) : NULL;
    PortList others = {0}; /* indices and shapes, which may bring an effect or a branch of their own */
    for (int32_t i = 1; i < reader->data_count; i++)
        if (!is_end_of(variable, node_input(reader, i)))
            VEC_PUSH(loop->arena, &others, node_input(reader, i));
    rewrite_overwrite(loop->out.rw, reader, spec);
    depend_as_end_did(loop, variable, reader);
    for (size_t i = 0; i < others.count; i++) rewrite_depend(loop->out.rw, reader, others.items[i]);
    if (facts) reader->facts = facts;
}

bool loop_can_replace_end(const Loop *loop, const Variable *variable)
{
    return loop->is_pure && (loop->frame || !variable->is_fetched);
}

void loop_replace_end(Loop *loop, const Variable *variable, Port value)
{
    for (size_t i = 0; i < variable->ends.count && variable_end_is_used(variable); i++) {
        Port end = variable->ends.items[i];
        Node *stand_in = end.node;
        if (!loop->frame) {
            stand_in = EMIT(&loop->out, OP_Identity, end).node;
            rewrite_redirect(loop->out.rw, end, port_of(stand_in, 0));
        }
        loop_replace_reader(loop, variable, stand_in, (NodeSpec){OP_Identity, PORTS(value), NO_ATTRS});
    }
}

void loop_commit(Loop *loop, const char *rule)
{
    Rewriter *rw = loop->out.rw;
    if (loop->inside && loop->inside != rw) {
        rewrite_discard(loop->inside);
        graph_compact(loop->inside->graph);
        if (rw->status == ST_OK) rw->status = loop->inside->status;
    }
    rewrite_commit(rw, rule, loop->subject);
    loop->is_edited = true;
}
