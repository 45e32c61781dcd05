/* Facts through calls. A callee's body is walked with the facts of this one call, in a table of its own, so
 * the body's nodes keep what holds for all calls. Past a depth or a number of steps, a call tells nothing. */
#include "eval/infer_calls.h"

#include "eval/duty_facts.h"
#include "eval/infer.h"
#include "graph/calls/call_attrs.h"
#include "graph/flow/order.h"

enum {
    MAX_DEPTH = 8,
    MAX_KERNEL_RANK = 5,       /* XLA has no such limit */
    MAX_JOINS = 4,             /* a loop variable that changes after so many rounds is unknown */
    BASE_STEPS = 1024,         /* for the calls within callees, besides STEPS_PER_NODE */
    STEPS_PER_NODE = 32,       /* of the callees themselves */
    MAX_SHARED_STEPS = 1 << 20 /* for all the calls of a function that has several */
};

typedef struct Inference {
    Arena *arena;
    int depth;
    int64_t steps;
    bool checks_kernels;
    const Node *needs_compiler; /* then the first that does */
} Inference;

static void infer_call(Inference *inference, const Call *call, const Fact *const *inputs, Fact *outputs);

static Fact *unknown_outputs(Arena *arena, const Node *node)
{
    Fact *facts = NEW_ARRAY(arena, Fact, node->output_count);
    for (int32_t i = 0; i < node->output_count; i++)
        facts[i] = FACT_UNKNOWN(dtype_base(node_output_type(node, i)));
    return facts;
}

/* NULL if the inputs do not fit the node, or come from an unknown op. */
static const Fact *const *gather_inputs(Arena *arena, const Node *node, Fact *const *table)
{
    const Fact **inputs = NEW_ARRAY(arena, const Fact *, node->data_count);
    for (int32_t i = 0; i < node->data_count; i++) {
        Port source = node_input(node, i);
        if (!table[source.node->id]) return NULL;
        inputs[i] = &table[source.node->id][source.index];
    }
    Error ignored;
    return (node->flags & NODE_WELL_TYPED) || node_check_signature(node, &ignored) == ST_OK ? inputs : NULL;
}

static bool ranks_fit_kernel(const Node *node, const Fact *const *inputs, const Fact *outputs)
{
    int32_t arrays = 0;
    for (int32_t i = 0; i < node->data_count; i++) {
        if (inputs[i]->shape.rank > MAX_KERNEL_RANK) return false;
        arrays += inputs[i]->shape.rank != 0;
    }
    if (node->data_count <= 1 || (arrays <= 1 && node_has_trait(node, TRAIT_ELEMENTWISE))) return true;
    return outputs[0].shape.rank != RANK_UNKNOWN && outputs[0].shape.rank <= MAX_KERNEL_RANK;
}

static void note_need_for_compiler(Inference *inference, const Node *node)
{
    if (inference->checks_kernels && !inference->needs_compiler) inference->needs_compiler = node;
}

/* The four functions below recurse once for each level of calls, to MAX_DEPTH. */
// NOLINTBEGIN(misc-no-recursion)

static Fact *infer_node(Inference *inference, const Node *node, Fact *const *table)
{
    if (node->output_count == COUNT_UNKNOWN) {
        note_need_for_compiler(inference, node);
        return NULL;
    }
    Arena *arena = inference->arena;
    Fact *outputs = unknown_outputs(arena, node);
    const Fact *const *inputs = node_is_control_flow(node) ? NULL : gather_inputs(arena, node, table);
    Call call;
    Error ignored;
    bool runs_without_compiler = false;
    if (inputs && node_call_kind(node) == CALL_NONE) {
        Status status = infer_outputs(node, inputs, outputs, SMALL_BUDGET, arena, &ignored);
        runs_without_compiler = inference->checks_kernels && status != ST_INVALID &&
                                compiler_agrees(node, inputs) && ranks_fit_kernel(node, inputs, outputs);
    } else if (inputs && call_resolve(node, arena, &call)) {
        infer_call(inference, &call, inputs, outputs);
        runs_without_compiler = call.kind < CALL_IF && !call_sealing_attr(&call);
    }
    if (!runs_without_compiler) note_need_for_compiler(inference, node);
    /* A ref may change between the node and its reader. */
    for (int32_t i = 0; i < node->output_count; i++)
        if (outputs[i].dead || dtype_is_ref(node_output_type(node, i)))
            outputs[i] = FACT_UNKNOWN(outputs[i].dtype);
    return outputs;
}

static Fact *infer_body(Inference *inference, const Function *function, const Fact *arguments)
{
    Arena *arena = inference->arena;
    Graph *body = function->body;
    Fact *results = NEW_ARRAY(arena, Fact, function->results.count);
    for (size_t i = 0; i < function->results.count; i++)
        results[i] = FACT_UNKNOWN(function->signature->outputs[i].type);
    if (function->is_recursive || inference->depth >= MAX_DEPTH ||
        inference->steps < (int64_t)body->node_count) {
        if (body->nodes.count) note_need_for_compiler(inference, body->nodes.items[body->nodes.count - 1]);
        return results;
    }
    inference->steps -= (int64_t)body->node_count;
    inference->depth++;
    Fact **table = NEW_ARRAY(arena, Fact *, body->id_limit);
    for (size_t i = 0; i < function->args.count; i++)
        table[function->args.items[i]->id] = arena_copy(arena, &arguments[i], 1, sizeof(Fact));
    NodeList order = graph_order(body);
    for (size_t i = 0; i < order.count; i++) {
        const Node *node = order.items[i];
        bool matters = node->output_count || (inference->checks_kernels && !node_is(node, OP__Retval));
        if (matters && !table[node->id]) table[node->id] = infer_node(inference, node, table);
    }
    inference->depth--;
    for (size_t i = 0; i < function->results.count; i++) {
        Port source = node_input(function->results.items[i], 0);
        const Fact *facts = table[source.node->id];
        if (facts && facts[source.index].dtype == results[i].dtype) results[i] = facts[source.index];
    }
    return results;
}

/* Widens `variables`, which start as the loop's inputs, until a trip keeps them true. */
static void infer_loop(Inference *inference, const Call *call, Fact *variables)
{
    bool goes_on = true;
    const Fact *first_test = infer_body(inference, call->callees[WHILE_COND], variables);
    if (fact_truth(first_test, &goes_on) && !goes_on && !first_test->approximate) return;
    for (int round = 0, changed = true; changed; round++) {
        const Fact *next = infer_body(inference, call->callees[WHILE_BODY], variables);
        changed = false;
        for (int32_t i = 0; i < call->argument_count; i++) {
            Fact joined = fact_join(inference->arena, &variables[i], &next[i]);
            if (fact_identical(&joined, &variables[i])) continue;
            variables[i] = round < MAX_JOINS ? joined : FACT_UNKNOWN(joined.dtype);
            changed = true;
        }
    }
}

static Fact *argument_facts(const Call *call, const Fact *const *inputs, Arena *arena)
{
    Fact *arguments = NEW_ARRAY(arena, Fact, call->argument_count);
    for (int32_t i = 0; i < call->argument_count; i++) {
        DType type = call->callees[0]->signature->inputs[i].type;
        const Fact *given = inputs[call->first_argument + i];
        arguments[i] = given->dtype == type && !given->dead ? *given : FACT_UNKNOWN(type);
    }
    return arguments;
}

static void infer_call(Inference *inference, const Call *call, const Fact *const *inputs, Fact *outputs)
{
    Fact *arguments = argument_facts(call, inputs, inference->arena);
    if (call->kind == CALL_WHILE) {
        infer_loop(inference, call, arguments);
        memcpy(outputs, arguments, (size_t)call->argument_count * sizeof *outputs);
        return;
    }
    int64_t chosen =
        call_is_branch(call) && !inputs[0]->approximate ? call_chosen_branch(call, inputs[0]) : -1;
    size_t first = chosen < 0 ? 0 : (size_t)chosen, limit = chosen < 0 ? call->callee_count : first + 1;
    for (size_t k = first; k < limit; k++) {
        const Fact *results = infer_body(inference, call->callees[k], arguments);
        for (int32_t i = 0; i < call->node->output_count; i++)
            outputs[i] = k == first ? results[i] : fact_join(inference->arena, &outputs[i], &results[i]);
    }
    /* What may run in the function's place has the same signature, but says for example which one it is. */
    for (int32_t i = 0, count = call_sealing_attr(call) ? call->node->output_count : 0; i < count; i++)
        outputs[i] = (Fact){outputs[i].dtype, .shape = outputs[i].shape};
}

// NOLINTEND(misc-no-recursion)

static int64_t steps_for_one_call(const Function *function)
{
    return STEPS_PER_NODE * (int64_t)function->body->node_count + BASE_STEPS;
}

static int64_t steps_for(const Function *function)
{
    int64_t steps = steps_for_one_call(function);
    if (function->use_count <= 1) return steps;
    return min_i64(steps, max_i64(MAX_SHARED_STEPS / (int64_t)function->use_count, STEPS_PER_NODE));
}

static Shape copy_shape(Arena *arena, Shape shape)
{
    return shape.rank > 0 ? shape_make(arena, shape.rank, shape.dims) : (Shape){shape.rank, NULL};
}

/* A large value is a constant's, or was handed in, so its elements last. */
static void move_to_arena(Fact *fact, Arena *arena)
{
    fact->shape = copy_shape(arena, fact->shape);
    if (fact->value && fact->value->stored * (int64_t)dtype_size(fact->dtype) <= SMALL_BUDGET.bytes)
        fact->value = tensor_copy(arena, fact->value);
    else if (fact->value)
        fact->value = tensor_reshaped(arena, fact->value, fact->shape);
    if (fact->elements)
        fact->elements = arena_copy(arena, fact->elements, (size_t)shape_count(fact->shape), sizeof(Element));
    if (!fact->contents) return;
    Contents *contents = arena_copy(arena, fact->contents, 1, sizeof *contents);
    contents->shape = copy_shape(arena, contents->shape);
    fact->contents = contents;
}

/* The facts of the callees' nodes are many times those of the caller's, and go at once. */
Status shape_of_call(ShapeCtx *c)
{
    Call call;
    if (!call_resolve(c->node, c->arena, &call)) return ST_OK;
    Arena working = {0};
    Inference inference = {.arena = &working};
    for (size_t i = 0; i < call.callee_count; i++) inference.steps += steps_for(call.callees[i]);
    infer_call(&inference, &call, c->in, c->out);
    for (int i = 0; i < c->output_count; i++) move_to_arena(&c->out[i], c->arena);
    arena_free(&working);
    return ST_OK;
}

const Node *node_needing_compiler(const Call *call, size_t callee, Arena *arena)
{
    const Fact **inputs = NEW_ARRAY(arena, const Fact *, call->node->data_count);
    for (int32_t i = 0; i < call->node->data_count; i++) inputs[i] = input_fact(call->node, i);
    const Function *function = call->callees[callee];
    Inference inference = {arena, .steps = steps_for_one_call(function), .checks_kernels = true};
    infer_body(&inference, function, argument_facts(call, inputs, arena));
    return inference.needs_compiler;
}

Fact *infer_results(const Function *function, const Fact *arguments, Arena *arena)
{
    Inference inference = {arena, .steps = steps_for(function)};
    return infer_body(&inference, function, arguments);
}
