/* A While: its variables are its functions' arguments, and its condition counts as the header. */
#include "graph/calls/duties.h"
#include "graph/edit/call_edit.h"
#include "graph/flow/order.h"
#include "passes/sequence/form.h"

static bool claim(Loop *loop)
{
    bool is_private = true;
    for (size_t k = 0; k < loop->call.callee_count; k++) {
        const Function *callee = loop->call.callees[k];
        if (callee->is_recursive || callee->is_exposed || (callee->keeps_state && callee->use_count > 1)) {
            pass_remark(loop->ctx, loop->subject, "its functions can be neither edited nor copied");
            return false;
        }
        is_private &= function_is_private(callee);
    }
    if (!is_private) {
        call_own_callees(loop->ctx->rw, &loop->call);
        loop->must_reopen = true;
        return false;
    }
    loop->inside = pass_ctx_for(loop->ctx, loop->call.callees[WHILE_BODY]->body).rw;
    return true;
}

static Port begin_variable(Loop *loop, Port start)
{
    Function *cond = loop->call.callees[WHILE_COND], *body = loop->call.callees[WHILE_BODY];
    Str name = str_format(loop->ctx->arena, "variable_%zu", body->args.count);
    flow_annotate(function_add_argument(cond, name, port_type(start)));
    Node *argument = function_add_argument(body, name, port_type(start));
    flow_annotate(argument);
    return port_of(argument, 0);
}

static Port end_variable(Loop *loop, Port start, Port current, Port next)
{
    Function *body = loop->call.callees[WHILE_BODY];
    function_add_result(body, str_format(loop->ctx->arena, "next_%.*s", STR_ARG(current.node->name)), next);
    function_update_signature(body);
    function_update_signature(loop->call.callees[WHILE_COND]);
    call_append(loop->ctx->rw, &loop->call, PORTS(start));
    return port_of(loop->call.node, parameter_index(current.node));
}

static Port pass_in(Loop *loop, Port outer)
{
    Port argument = begin_variable(loop, outer);
    end_variable(loop, outer, argument, argument);
    return argument;
}

static const LoopForm while_form = {claim, pass_in, begin_variable, end_variable};

static void add_function(Loop *loop, const Function *function, Place place)
{
    flow_update(function->body);
    NodeList order = graph_order(function->body);
    for (size_t i = 0; i < order.count; i++) {
        Node *node = order.items[i];
        if (node_is(node, OP__Arg) || node_is(node, OP__Retval)) continue;
        add_computation(loop, node, node->frame->parent || node->scope->parent ? PLACE_ELSEWHERE : place);
    }
}

bool open_while(Loop *loop, Node *node)
{
    const Call *call = &loop->call;
    if (!node_is_well_typed(node) || node_is_fed(node) || (node->flags & (NODE_PINNED | NODE_DEAD)))
        return false;
    if (!call_resolve(node, loop->arena, &loop->call) || call->argument_count > MAX_LOOP_VARIABLES)
        return false;
    const Function *cond = call->callees[WHILE_COND], *body = call->callees[WHILE_BODY];
    if (cond == body || call_duties(call) || graph_duties(cond->body) || graph_duties(body->body))
        return false;

    loop->form = &while_form;
    loop->subject = loop->out.beside = node;
    for (int32_t i = 0; i < call->argument_count; i++) {
        Variable *variable = add_variable(loop, body->args.items[i], call_argument(call, i));
        variable->in_body = variable->current;
        variable->given_next = node_input(body->results.items[i], 0);
        variable->is_fetched = port_is_named(port_of(node, i));
        VEC_PUSH(loop->arena, &variable->ends, port_of(node, i));
        add_member(loop, cond->args.items[i], PLACE_ELSEWHERE)->alias = variable->current;
    }
    loop->is_awaited = node->role && node->role->is_target;
    FOR_EACH_USE(use, node) {
        if (edge_is_control(use))
            loop->is_awaited = true;
        else
            add_end_use(loop, loop->variables.items[use->port], use);
    }
    add_function(loop, cond, PLACE_HEADER);
    add_function(loop, body, PLACE_BODY);
    loop->test = node_input(cond->results.items[0], 0);
    return true;
}
