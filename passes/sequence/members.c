/* The nodes inside a loop, and the questions about them. */
#include "passes/sequence/form.h"

Member *loop_member(const Loop *loop, const Node *node)
{
    return map_get(&loop->by_node, (Str){(const char *)&node, sizeof(const Node *)});
}

Member *add_member(Loop *loop, Node *node, Place place)
{
    Member *member = NEW(loop->arena, Member);
    *member = (Member){.node = node, .position = loop->members.count, .place = place};
    if (node->output_count > 0) member->readers = NEW_ARRAY(loop->arena, int32_t, node->output_count);
    *map_slot(&loop->by_node, (Str){(const char *)&member->node, sizeof(Node *)}) = member;
    VEC_PUSH(loop->arena, &loop->members, member);
    return member;
}

void add_computation(Loop *loop, Node *node, Place place)
{
    Member *member = add_member(loop, node, place);
    bool passes_on = node_is(node, OP_Identity) && node_is_well_typed(node) && !(node->flags & NODE_PINNED);
    if (passes_on && place != PLACE_ELSEWHERE) member->alias = loop_input(loop, node, 0);
}

Variable *add_variable(Loop *loop, Node *holder, Port start)
{
    Variable *variable = NEW(loop->arena, Variable);
    *variable = (Variable){.start = start, .current = port_of(holder, 0)};
    add_member(loop, holder, PLACE_ELSEWHERE)->variable = variable;
    VEC_PUSH(loop->arena, &loop->variables, variable);
    return variable;
}

void add_end_use(Loop *loop, Variable *variable, const Edge *use)
{
    if (edge_is_control(use))
        variable->is_awaited = true;
    else
        VEC_PUSH(loop->arena, &variable->end_users, use->user);
}

static void count_reader(Loop *loop, Port port)
{
    Member *source = loop_member(loop, port.node);
    if (!source) return;
    source->reader_count++;
    if (port.index < port.node->output_count) source->readers[port.index]++;
}

void link_members(Loop *loop)
{
    for (size_t i = 0; i < loop->variables.count; i++) {
        Variable *variable = loop->variables.items[i];
        variable->next = loop_resolve(loop, variable->given_next);
        variable->is_unchanged = port_equal(variable->next, variable->current);
        if (variable->is_unchanged) loop_member(loop, variable->current.node)->outer = variable->start;
        count_reader(loop, variable->next);
    }
    count_reader(loop, loop_resolve(loop, loop->test));
    for (size_t i = 0; i < loop->members.count; i++) {
        const Member *member = loop->members.items[i];
        if (member->alias.node || member->variable || member->entry) continue;
        for (int32_t k = 0; k < member->node->data_count; k++)
            count_reader(loop, loop_input(loop, member->node, k));
    }
}

Port loop_resolve(const Loop *loop, Port given)
{
    const Member *member = loop_member(loop, given.node);
    return member && member->alias.node ? member->alias : given;
}

Port loop_input(const Loop *loop, const Node *node, int32_t index)
{
    return loop_resolve(loop, node_input(node, index));
}

const Fact *loop_fact(const Loop *loop, Port port)
{
    const Member *member = loop_member(loop, port.node);
    return member && member->facts && port.index < port.node->output_count ? &member->facts[port.index]
                                                                           : &unknown_fact;
}

Shape loop_shape(const Loop *loop, Port port)
{
    return loop_fact(loop, port)->shape;
}

Timing loop_timing(const Loop *loop, Port port)
{
    const Member *member = loop_member(loop, port.node);
    return member ? member->timing : TIMING_CARRIED;
}

int32_t loop_readers(const Loop *loop, Port port)
{
    const Member *member = loop_member(loop, port.node);
    return member && port.index < port.node->output_count ? member->readers[port.index] : 0;
}

Variable *loop_variable_at(const Loop *loop, Port port)
{
    const Member *member = loop_member(loop, port.node);
    return member ? member->variable : NULL;
}

Port loop_in_body(const Loop *loop, Port port)
{
    const Variable *variable = loop_variable_at(loop, port);
    return variable && variable->in_body.node ? variable->in_body : port;
}

Node *loop_producer(const Loop *loop, Port port, OpCode op)
{
    if (!node_is(port.node, op) && !(op == OP_Add && node_is(port.node, OP_AddV2))) return NULL;
    const Member *member = loop_member(loop, port.node);
    return member && member->is_sound && member->place == PLACE_BODY ? port.node : NULL;
}
