/* Calls of library functions, and If, Case and While. */
#include "eval/interpreter/plan.h"
#include "graph/calls/call.h"

enum { MAX_CALL_DEPTH = 200 };

/* A stateful node that no result needs is run by every kind of call but a partitioned one, and by
 * that too if the function has no results of either kind. A branch that is lowered in the top-level graph is
 * pruned with it, so even its control results run only if something waits for the whole node. */
typedef enum Strays { STRAYS_PRUNED, STRAYS_RUN, ONLY_RESULTS, STRAYS_COUNT } Strays;

static Status plan_function(Run *run, const Function *function, Strays strays, Plan **plan)
{
    PortList feeds = {0};
    PortList fetches = {0};
    for (size_t i = 0; i < function->args.count; i++)
        VEC_PUSH(run->arena, &feeds, port_of(function->args.items[i], 0));
    for (size_t i = 0; i < function->results.count; i++)
        VEC_PUSH(run->arena, &fetches, node_input(function->results.items[i], 0));
    for (size_t i = 0; strays != ONLY_RESULTS && i < function->control_results.count; i++)
        VEC_PUSH(run->arena, &fetches, control_of(function->control_results.items[i].node));
    if (fetches.count == 0) strays = STRAYS_RUN;
    FOR_EACH_NODE(node, function->body) {
        bool is_stateful = !node->op->signature || node->op->signature->is_stateful;
        if (strays == STRAYS_RUN && is_stateful && !node_is(node, OP__Retval))
            VEC_PUSH(run->arena, &fetches, control_of(node));
    }
    return plan_make(plan, feeds, fetches, run->arena, run->err);
}

/* The plans of one function that no call is using. Recursion needs several. */
typedef struct PlanPool {
    Plan *idle[STRAYS_COUNT]; /* by Strays */
} PlanPool;

static Plan **idle_plans(Run *run, const Function *function, Strays strays)
{
    void **slot = map_slot(&run->plans, function->name);
    if (!*slot) *slot = NEW(run->arena, PlanPool);
    return &((PlanPool *)*slot)->idle[strays];
}

typedef struct Values {
    Value **items;
    int count;
} Values;

/* Takes over the arguments, leaving NULLs, so that a list which nothing else holds is updated in place. */
static Status call(Operation *op, const Function *function, Strays strays, Values args, Values results)
{
    Run *run = op->run;
    if (!function) return reject(op, "it calls a function that is not in the library");
    if (!function->body)
        return decline(op, "the body of '%.*s' is only carried through", STR_ARG(function->name));
    if (function->args.count != (size_t)args.count || function->results.count != (size_t)results.count)
        return reject(op, "it does not match the signature of '%.*s'", STR_ARG(function->name));
    for (int i = 0; i < args.count; i++)
        if (args.items[i] && args.items[i]->tensor.dtype != function->signature->inputs[i].type)
            return reject(op, "argument %d is not of the type that '%.*s' takes", i, STR_ARG(function->name));
    if (run->call_depth == MAX_CALL_DEPTH) return decline(op, "calls nest more than %d deep", MAX_CALL_DEPTH);
    if (run->steps++ >= run->step_limit)
        return decline(op, "the limit of %lld steps is reached", (long long)run->step_limit);

    Plan **idle = idle_plans(run, function, strays);
    if (!*idle) TRY(plan_function(run, function, strays, idle));
    Plan *plan = *idle;
    *idle = plan->next_idle;
    run->call_depth++;
    TRY(plan_execute(plan, run, args.items, results.items));
    run->call_depth--;
    plan->next_idle = *idle;
    *idle = plan;
    return ST_OK;
}

static const Function *function_named(const Operation *op, const FuncRef *reference)
{
    return model_find_function(op->node->graph->model, reference->name);
}

static const Function *function_attr(const Operation *op, const char *name)
{
    const Attr *attr = node_attr(op->node, name, ATTR_FUNC);
    return attr ? function_named(op, &attr->funcs[0]) : NULL;
}

static Status call_with_inputs(Operation *op, const Function *function, Strays strays, int first_input)
{
    return call(op, function, strays, (Values){op->in + first_input, op->input_count - first_input},
                (Values){op->out, op->output_count});
}

Status run_direct_call(Operation *op)
{
    return call_with_inputs(op, op->node->op->function, STRAYS_RUN, 0);
}

static Status run_partitioned_call(Operation *op)
{
    return call_with_inputs(op, function_attr(op, "f"), STRAYS_PRUNED, 0);
}

static Status truth_of(Operation *op, const Value *condition, bool *truth)
{
    const Tensor *result = NULL;
    TRY(apply_op(op, OP_ToBool, (AttrList){0}, TENSORS(&condition->tensor), &result));
    *truth = tensor_int(result, 0);
    return ST_OK;
}

static Strays strays_of_branch(const Operation *op)
{
    return call_is_lowered(op->node) && !op->node->graph->function && !op->is_awaited ? ONLY_RESULTS
                                                                                      : STRAYS_RUN;
}

static Status run_if(Operation *op)
{
    bool truth = false;
    TRY(truth_of(op, op->in[0], &truth));
    return call_with_inputs(op, function_attr(op, truth ? "then_branch" : "else_branch"),
                            strays_of_branch(op), 1);
}

static Status run_case(Operation *op)
{
    const Attr *branches = node_attr_list(op->node, "branches", ATTR_FUNC);
    int64_t index = 0;
    TRY(scalar_input(op, 0, &index));
    if (branches->count == 0) return reject(op, "it has no branches");
    if (index < 0 || (size_t)index >= branches->count) index = (int64_t)branches->count - 1;
    return call_with_inputs(op, function_named(op, &branches->funcs[index]), strays_of_branch(op), 1);
}

/* The loop variables live in `in` between trips; `out` serves as the arguments of each call. */
static Status run_while(Operation *op)
{
    const Function *condition = function_attr(op, "cond");
    const Function *body = function_attr(op, "body");
    Values variables = {op->in, op->input_count};
    Values args = {op->out, op->output_count};
    for (;;) {
        Value *verdict = NULL;
        bool truth = false;
        for (int i = 0; i < args.count; i++) args.items[i] = value_hold(variables.items[i]);
        TRY(call(op, condition, STRAYS_RUN, args, (Values){&verdict, 1}));
        arena_reset(op->arena);
        TRY(truth_of(op, verdict, &truth));
        value_release(op->heap, verdict);
        for (int i = 0; i < args.count; i++) {
            args.items[i] = variables.items[i];
            variables.items[i] = NULL;
        }
        if (!truth) return ST_OK;
        TRY(call(op, body, STRAYS_RUN, args, variables));
    }
}

const OperatorRow call_operators[] = {
    {OP_PartitionedCall, run_partitioned_call},
    {OP_StatefulPartitionedCall, run_partitioned_call},
    {OP_If, run_if},
    {OP_StatelessIf, run_if},
    {OP_Case, run_case},
    {OP_StatelessCase, run_case},
    {OP_While, run_while},
    {OP_StatelessWhile, run_while},
    {0},
};
