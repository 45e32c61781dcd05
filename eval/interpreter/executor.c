/* Moves live values and dead tokens through a plan.
 *
 * TensorFlow may choose any order that the edges allow. This one keeps a single iteration of each frame: a
 * loop starts once all its Enters have arrived, and runs to its end. Nodes with an effect wait until nothing
 * else is ready, so that a read that is not ordered against a write comes first in every form of a graph. */
#include "base/guard.h"
#include "eval/interpreter/plan.h"
#include "graph/calls/call.h"
#include "graph/ir/function.h"

enum { STEPS_BETWEEN_NEWS = 256 };

typedef struct Executor {
    Plan *plan;
    Run *run;
    Heap *heap;
    Error *err;
} Executor;

static bool step_is_ready(const Step *step)
{
    const Arrivals *seen = &step->arrivals;
    if (seen->controls < step->control_count) return false;
    return seen->data == step->data_count || (step->kind == STEP_MERGE && (seen->chosen || seen->dead_enter));
}

static bool step_is_live(const Step *step)
{
    if (step->kind == STEP_MERGE) return step->arrivals.chosen;
    return !step->arrivals.dead || (step->kind == STEP_ORDINARY && node_is(step->node, OP_ControlTrigger));
}

static bool runs_in_part(const Step *step)
{
    if (step->kind != STEP_ORDINARY || step->data_count < 2 || !edge_spares_user(&step->node->inputs[1]))
        return false;
    int32_t dead_arguments = 0;
    for (int32_t i = 1; i < step->data_count; i++) dead_arguments += !step->inputs[i];
    return dead_arguments == step->arrivals.dead;
}

static void enqueue(Executor *x, Step *step)
{
    bool is_late =
        step->kind == STEP_ORDINARY && step_is_live(step) && node_effect(step->node) == EFFECT_OBSERVABLE;
    step->arrivals.is_queued = true;
    VEC_PUSH(x->plan->arena, is_late ? &step->loop->ready_effects : &step->loop->ready, step);
}

static void arrive(Executor *x, const Step *from, const Link *link, Value *value, bool is_live)
{
    Step *user = link->user;
    Arrivals *seen = &user->arrivals;
    if (seen->is_queued) return; /* a Merge that has its input */
    if (seen->data + seen->controls == 0) VEC_PUSH(x->plan->arena, &user->loop->touched, user);
    seen->dead += !is_live;
    if (link->port == CONTROL_PORT) {
        seen->controls++;
    } else {
        seen->data++;
        if (!is_live) {
            seen->dead_enter |= from->kind == STEP_ENTER;
        } else if (!seen->chosen) {
            user->inputs[link->input] = value_hold(value);
            if (user->kind == STEP_MERGE) seen->chosen = link->input + 1;
        }
    }
    if (step_is_ready(user)) enqueue(x, user);
}

/* A NULL output is dead. */
static void deliver(Executor *x, const Step *step, Value *const *outputs, bool is_live)
{
    for (const Link *link = step->links; link; link = link->next) {
        Value *value = is_live && link->port != CONTROL_PORT ? outputs[link->port] : NULL;
        arrive(x, step, link, value, link->port == CONTROL_PORT ? is_live : value != NULL);
    }
}

static void release_all(Executor *x, Value **values, int32_t count)
{
    for (int32_t i = 0; i < count; i++) {
        value_release(x->heap, values[i]);
        values[i] = NULL;
    }
}

/* Frozen graphs leave Ref ops on plain tensors, so control flow is held only to its counts. */
static Status check_node(const Step *step, Error *err)
{
    const Node *node = step->node;
    if (!node->op->signature || node->output_count == COUNT_UNKNOWN)
        return step->kind == STEP_ORDINARY ? ST_OK : fail(err, ST_DECLINED, "this op is unknown");
    for (const Link *link = step->links; link; link = link->next)
        if (link->port >= node->output_count) return fail(err, ST_INVALID, "it has no output %d", link->port);
    if (step->kind == STEP_ORDINARY && !node_is(node, OP_RefIdentity)) return node_check_signature(node, err);
    const Signature *signature = node->op->signature;
    if (node->output_count > 0 &&
        node->data_count == node_count_args(node, signature->inputs, signature->input_count))
        return ST_OK;
    return fail(err, ST_INVALID, "it has the wrong number of inputs or outputs");
}

/* An unknown op has as many outputs as are used. */
static int32_t count_outputs(const Step *step)
{
    int64_t count = step->node->output_count;
    if (count != COUNT_UNKNOWN) return (int32_t)count;
    count = 0;
    FOR_EACH_USE(use, step->node) count = max_i64(count, use->port + 1);
    for (const Link *link = step->links; link; link = link->next) count = max_i64(count, link->port + 1);
    return (int32_t)count;
}

static Status prepare(Executor *x, Step *step)
{
    TRY(check_node(step, x->err));
    step->input_types = NEW_ARRAY(x->plan->arena, DType, step->data_count);
    for (int32_t i = 0; i < step->data_count; i++) step->input_types[i] = node_input_type(step->node, i);
    step->output_count = count_outputs(step);
    step->outputs = NEW_ARRAY(x->plan->arena, Value *, step->output_count);
    if (step->kind == STEP_ORDINARY) step->run = operator_for(step->node);
    return ST_OK;
}

/* Replaces a ref by the variable's current buffer, which is not a copy. */
static Status dereference(Executor *x, Value **value)
{
    if ((*value)->kind != VALUE_REF) return ST_OK;
    Value *buffer = value_hold((*value)->items[0]);
    if (!buffer) return fail(x->err, ST_INVALID, "it reads a variable that has no value");
    value_release(x->heap, *value);
    *value = buffer;
    return ST_OK;
}

static Status read_inputs(Executor *x, Step *step)
{
    for (int32_t i = 0; i < step->data_count; i++) {
        if (!step->inputs[i]) continue;
        DType wanted = step->input_types[i];
        if (!dtype_is_ref(wanted)) TRY(dereference(x, &step->inputs[i]));
        DType found = step->inputs[i]->tensor.dtype;
        if (found != dtype_base(wanted) && step->run != run_unsupported)
            return fail(x->err, ST_INVALID, "input %d is %s, not %s", i, dtype_name(found),
                        dtype_name(wanted));
    }
    return ST_OK;
}

static Status run_switch(Operation *op)
{
    int64_t port = 0;
    TRY(scalar_input(op, 1, &port));
    op->out[port >= 0 && port < op->output_count ? port : op->output_count - 1] = value_hold(op->in[0]);
    return ST_OK;
}

static Status compute(Executor *x, Step *step)
{
    if (!step->outputs) TRY(prepare(x, step));
    TRY(read_inputs(x, step));
    Operation op = {.run = x->run,
                    .node = step->node,
                    .in = step->inputs,
                    .out = step->outputs,
                    .input_count = step->data_count,
                    .output_count = step->output_count,
                    .is_awaited = step->is_awaited,
                    .heap = x->heap,
                    .arena = &x->run->session->scratch,
                    .err = x->err};
    arena_reset(op.arena);
    if (step->kind == STEP_ORDINARY) {
        TRY(run_intercepted(&op, step->run));
        return afford(&op, 0, 0);
    }
    if (step->kind == STEP_SWITCH) return run_switch(&op);
    int32_t position = step->kind == STEP_MERGE ? step->arrivals.chosen - 1 : 0;
    op.out[0] = value_hold(op.in[position]);
    return step->kind == STEP_MERGE ? give_int(&op, 1, DT_I32, position) : ST_OK;
}

/* Only the innermost node is named, however deep the calls. */
static Status blame(Executor *x, const Node *node, Status status)
{
    if (x->run->culprit) return status;
    x->run->culprit = node;
    const Function *function = node->graph->function;
    error_prefix(x->err, "%s '%.*s' (%.*s)", status == ST_DECLINED ? "cannot evaluate" : "node",
                 STR_ARG(node->name), STR_ARG(node->op->name));
    return function ? error_wrap(x->err, status, "in function '%.*s'", STR_ARG(function->name)) : status;
}

static void observe(const Executor *x, const Step *step)
{
    const Observer *observer = &x->plan->observer;
    for (int32_t i = 0; observer->see && i < step->output_count; i++) {
        const Value *value = step->outputs[i];
        if (value && value->kind == VALUE_TENSOR)
            observer->see(observer->context, port_of(step->node, i), &value->tensor);
    }
}

static void enter_arrived(Executor *x, Loop *loop)
{
    if (loop->enters_arrived++ == 0) loop->parent->children_waiting++;
    if (loop->enters_arrived < loop->enters.count) return;
    loop->parent->children_waiting--;
    VEC_PUSH(x->plan->arena, &loop->parent->ready_children, loop);
}

static Status pass_on(Executor *x, Step *step, bool is_live)
{
    if (step->kind == STEP_ENTER || step->kind == STEP_NEXT_ITERATION) {
        step->held = is_live ? value_hold(step->outputs[0]) : NULL;
        if (step->kind == STEP_ENTER)
            enter_arrived(x, step->entered);
        else if (is_live)
            VEC_PUSH(x->plan->arena, &step->loop->advancing, step);
    } else if (step->kind == STEP_EXIT && !is_live) {
        VEC_PUSH(x->plan->arena, &step->loop->dead_exits, step);
    } else {
        if (step->has_exited) return fail(x->err, ST_INVALID, "it is live in two iterations");
        step->has_exited = step->kind == STEP_EXIT;
        deliver(x, step, step->outputs, is_live);
    }
    return ST_OK;
}

static Status run_step(Executor *x, Step *step)
{
    if (step->kind == STEP_FETCH) {
        step->held = value_hold(step->inputs[0]);
        return step->held ? dereference(x, &step->held) : ST_OK;
    }
    if (x->run->steps++ >= x->run->step_limit)
        return fail(x->err, ST_DECLINED, "the limit of %lld steps is reached", (long long)x->run->step_limit);
    if (x->run->steps % STEPS_BETWEEN_NEWS == 0) guard_progress("evaluating");
    bool is_live = step_is_live(step);
    if (!is_live && runs_in_part(step))
        return fail(x->err, ST_DECLINED, "an argument is dead, so TensorFlow would run a part of the branch");
    if (is_live) TRY(compute(x, step));
    release_all(x, step->inputs, step->data_count);
    TRY(pass_on(x, step, is_live));
    if (!is_live) return ST_OK;
    observe(x, step);
    release_all(x, step->outputs, step->output_count);
    return ST_OK;
}

static void deliver_held(Executor *x, Step *step, bool keep)
{
    deliver(x, step, &step->held, step->held != NULL);
    if (!keep) release_all(x, &step->held, 1);
}

static void start_loop(Executor *x, Loop *loop)
{
    loop->enters_arrived = 0;
    for (size_t i = 0; i < loop->exits.count; i++) loop->exits.items[i]->has_exited = false;
    for (size_t i = 0; i < loop->enters.count; i++)
        deliver_held(x, loop->enters.items[i], loop->enters.items[i]->is_constant_enter);
}

static void start_next_iteration(Executor *x, Loop *loop)
{
    loop->dead_exits.count = 0;
    for (size_t i = 0; i < loop->enters.count; i++)
        if (loop->enters.items[i]->is_constant_enter) deliver_held(x, loop->enters.items[i], true);
    while (loop->advancing.count) deliver_held(x, VEC_POP(&loop->advancing), false);
}

static void end_loop(Executor *x, Loop *loop)
{
    for (size_t i = 0; i < loop->enters.count; i++) release_all(x, &loop->enters.items[i]->held, 1);
    while (loop->dead_exits.count) {
        const Step *exit = VEC_POP(&loop->dead_exits);
        if (!exit->has_exited) deliver(x, exit, NULL, false);
    }
}

/* Moves `*current` to the parent if this was the last iteration. */
static Status end_iteration(Executor *x, Loop **current)
{
    Loop *loop = *current;
    if (loop->children_waiting)
        return fail(x->err, ST_DECLINED,
                    "cannot evaluate a loop that would start before all its inputs arrive");
    while (loop->touched.count) {
        Step *step = VEC_POP(&loop->touched);
        release_all(x, step->inputs, step->data_count);
        step->arrivals = (Arrivals){0};
    }
    loop->ready_effects.count = loop->effects_done = 0;
    if (loop->advancing.count) {
        start_next_iteration(x, loop);
    } else {
        end_loop(x, loop);
        *current = loop->parent;
    }
    return ST_OK;
}

/* Brings any one of the ready steps, effects included, to the top. Now and then a loop goes first. */
static bool shuffle_ready(Executor *x, Loop *loop)
{
    Philox *shuffler = &x->run->session->shuffler;
    while (loop->effects_done < loop->ready_effects.count)
        VEC_PUSH(x->plan->arena, &loop->ready, loop->ready_effects.items[loop->effects_done++]);
    if (!loop->ready.count || (loop->ready_children.count && philox_next(shuffler) % 2)) return false;
    Step **chosen = &loop->ready.items[philox_next(shuffler) % loop->ready.count];
    Step *step = *chosen;
    *chosen = loop->ready.items[loop->ready.count - 1];
    loop->ready.items[loop->ready.count - 1] = step;
    return true;
}

static Status run_frames(Executor *x)
{
    for (Loop *loop = &x->plan->root; loop;) {
        Step *step = NULL;
        if (x->run->session->options.shuffle ? shuffle_ready(x, loop) : loop->ready.count > 0) {
            step = VEC_POP(&loop->ready);
        } else if (loop->ready_children.count) {
            loop = VEC_POP(&loop->ready_children);
            start_loop(x, loop);
        } else if (loop->effects_done < loop->ready_effects.count) {
            step = loop->ready_effects.items[loop->effects_done++];
        } else {
            TRY(end_iteration(x, &loop));
        }
        Status status = step ? run_step(x, step) : ST_OK;
        if (status != ST_OK) return blame(x, step->node, status);
    }
    return ST_OK;
}

Status plan_execute(Plan *plan, Run *run, Value **feeds, Value **results)
{
    Executor x = {plan, run, &run->session->heap, run->err};
    for (size_t i = 0; i < plan->feed_count; i++) {
        deliver(&x, plan->feeds[i], &feeds[i], true);
        release_all(&x, &feeds[i], 1);
    }
    for (size_t i = 0; i < plan->sources.count; i++) enqueue(&x, plan->sources.items[i]);
    TRY(run_frames(&x));
    for (size_t i = 0; i < plan->fetch_count; i++) {
        Step *fetch = plan->fetches[i];
        if (!fetch) continue;
        results[i] = fetch->held;
        if (!fetch->held && !plan->allows_dead_fetches)
            return blame(&x, fetch->node,
                         fail(x.err, ST_INVALID, "it is fetched, but lies in a branch not taken"));
        fetch->held = NULL;
    }
    return ST_OK;
}
