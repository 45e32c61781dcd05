/* Which functions a node calls or names. */
#include "graph/calls/call.h"

enum { MAX_INPUTS_SEARCHED = 64 };

CallKind node_call_kind(const Node *node)
{
    switch (node->op->code) {
    case OP_UNKNOWN: return node->op->function ? CALL_DIRECT : CALL_NONE;
    case OP_PartitionedCall:
    case OP_StatefulPartitionedCall: return CALL_PARTITIONED;
    case OP_If:
    case OP_StatelessIf: return CALL_IF;
    case OP_Case:
    case OP_StatelessCase: return CALL_CASE;
    case OP_While:
    case OP_StatelessWhile: return CALL_WHILE;
    default: return CALL_NONE;
    }
}

static size_t count_callees(const Node *node, CallKind kind)
{
    if (kind == CALL_CASE) return node_attr_list(node, "branches", ATTR_FUNC)->count;
    return kind == CALL_IF || kind == CALL_WHILE ? 2 : 1;
}

/* The attribute that names a callee of a call that is not direct. NULL if it is missing. */
static const Attr *callee_attr(const Node *node, CallKind kind, size_t index)
{
    switch (kind) {
    case CALL_CASE: return node_attr_list(node, "branches", ATTR_FUNC);
    case CALL_IF: return node_attr(node, index == IF_THEN ? "then_branch" : "else_branch", ATTR_FUNC);
    case CALL_WHILE: return node_attr(node, index == WHILE_COND ? "cond" : "body", ATTR_FUNC);
    default: return node_attr(node, "f", ATTR_FUNC);
    }
}

static Function *find_callee(const Node *node, CallKind kind, size_t index)
{
    if (kind == CALL_DIRECT) return node->op->function;
    const Attr *attr = callee_attr(node, kind, index);
    return attr ? model_find_function(node->graph->model, attr->funcs[attr->is_list ? index : 0].name) : NULL;
}

Effect node_effect(const Node *node)
{
    Effect effect = node->op->def->effect;
    CallKind kind = effect == EFFECT_OBSERVABLE ? node_call_kind(node) : CALL_NONE;
    if (kind == CALL_NONE) return effect;
    size_t count = count_callees(node, kind);
    if (count) effect = EFFECT_PURE;
    for (size_t i = 0; i < count; i++) {
        const Function *callee = find_callee(node, kind, i);
        Effect its = callee ? callee->effect : EFFECT_OBSERVABLE;
        if (its < effect) effect = its;
    }
    return effect;
}

bool call_is_lowered(const Node *node)
{
    return node_call_kind(node) >= CALL_IF && node_attr_bool(node, "_lower_using_switch_merge");
}

bool call_splits_effects(const Node *node)
{
    if (!(node->flags & NODE_AFTER_EFFECT) || !call_is_lowered(node)) return false;
    FOR_EACH_DATA_INPUT(edge, node)
        if ((edge->source->flags & NODE_AFTER_EFFECT) || edge_index(edge) == MAX_INPUTS_SEARCHED) return true;
    CallKind kind = node_call_kind(node);
    for (size_t i = 0, count = count_callees(node, kind); i < count; i++) {
        const Function *callee = find_callee(node, kind, i);
        if (!callee || callee->has_loose_effects || (callee->control_results.count && !node->graph->function))
            return true;
    }
    return false;
}

static bool arguments_agree(const Call *call, const Signature *signature)
{
    if (signature->input_count != (size_t)call->argument_count) return false;
    for (int32_t i = 0; i < call->argument_count; i++) {
        DType wanted = signature->inputs[i].type, given = dtype_base(port_type(call_argument(call, i)));
        if (node_input_type(call->node, call->first_argument + i) != wanted) return false;
        if (given != wanted && given != DT_INVALID) return false;
    }
    return true;
}

static bool results_agree(const Call *call, const Signature *signature)
{
    if (signature->output_count != (size_t)call->node->output_count) return false;
    for (int32_t i = 0; i < call->node->output_count; i++)
        if (node_output_type(call->node, i) != signature->outputs[i].type) return false;
    return true;
}

bool call_resolve(const Node *node, Arena *arena, Call *call)
{
    *call = (Call){(Node *)node, .kind = node_call_kind(node)};
    if (call->kind == CALL_NONE) return false;
    call->first_argument = call_is_branch(call);
    call->argument_count = node->data_count - call->first_argument;
    call->callee_count = count_callees(node, call->kind);
    if (call->argument_count < 0 || !call->callee_count) return false;
    call->callees = NEW_ARRAY(arena, Function *, call->callee_count);
    for (size_t i = 0; i < call->callee_count; i++) {
        Function *callee = call->callees[i] = find_callee(node, call->kind, i);
        if (!callee || !callee->body || !arguments_agree(call, callee->signature)) return false;
        if (callee_gives_outputs(call, i) ? !results_agree(call, callee->signature)
                                          : callee->results.count != 1)
            return false;
    }
    return call->kind != CALL_WHILE || call->argument_count == node->output_count;
}

/* A scalar is true unless it is zero; anything else, unless it is empty. */
bool fact_truth(const Fact *fact, bool *truth)
{
    if (fact->shape.rank > 0) {
        int64_t count = shape_count(fact->shape);
        *truth = count > 0;
        return count != DIM_UNKNOWN;
    }
    if (!fact->value || (fact->dtype != DT_BOOL && !dtype_is_integer(fact->dtype))) return false;
    *truth = tensor_int(fact->value, 0) != 0;
    return true;
}

int64_t call_chosen_branch(const Call *call, const Fact *selector)
{
    if (call->kind == CALL_IF) {
        bool truth = false;
        if (!fact_truth(selector, &truth)) return -1;
        return truth ? IF_THEN : IF_ELSE;
    }
    int64_t index = 0, last = (int64_t)call->callee_count - 1;
    if (selector->shape.rank != 0 || !fact_int(selector, &index)) return -1;
    return index < 0 || index > last ? last : index;
}

const Attr *call_attr_with_callee(const Call *call, size_t index, const Function *callee)
{
    if (call->kind == CALL_DIRECT) return NULL;
    Arena *arena = call->node->graph->arena;
    const Attr *old = callee_attr(call->node, call->kind, index);
    FuncRef *refs = arena_copy(arena, old->funcs, old->count, sizeof *refs);
    refs[old->is_list ? index : 0].name = callee->name;
    if (!old->is_list) return attr_make(arena, old->name, ATTR_FUNC, refs);
    return attr_make_list(arena, old->name, ATTR_FUNC, refs, old->count);
}

/* The decoder bounds how deeply attributes nest. */
// NOLINTNEXTLINE(misc-no-recursion)
void attrs_visit_functions(const Model *model, AttrList attrs, FunctionVisitor visit, void *context)
{
    for (size_t i = 0; i < attrs.count; i++) {
        const Attr *attr = attrs.items[i];
        for (size_t k = 0; attr->kind == ATTR_FUNC && k < attr->count; k++) {
            Function *function = model_find_function(model, attr->funcs[k].name);
            if (function) visit(context, function);
            attrs_visit_functions(model, attr->funcs[k].attrs, visit, context);
        }
    }
}

void node_visit_functions(const Node *node, FunctionVisitor visit, void *context)
{
    if (node->op->function) visit(context, node->op->function);
    attrs_visit_functions(node->graph->model, node->attrs, visit, context);
}

static void count_use(void *context, Function *function)
{
    (void)context;
    function->use_count++;
}

void node_count_function_uses(const Node *node)
{
    node_visit_functions(node, count_use, NULL);
}

Function *function_clone(Function *original)
{
    Function *copy = function_clone_uncounted(original);
    FOR_EACH_NODE(node, copy->body) node_count_function_uses(node);
    return copy;
}
