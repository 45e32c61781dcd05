/* The facts of one node, from those of its inputs. */
#include "eval/duty_facts.h"
#include "eval/evaluate.h"
#include "eval/infer.h"
#include "eval/rounding.h"
#include "graph/flow/flow.h"
#include "graph/ir/model.h"
#include "ops/registry.h"

enum { FEW = 8 };

static bool all_have_values(const Fact *facts, int32_t count)
{
    for (int32_t i = 0; i < count; i++)
        if (!facts[i].value) return false;
    return true;
}

static Status evaluate_values(const Node *node, const Fact *const *inputs, Fact *outputs, Budget budget,
                              Arena *arena, Error *err)
{
    const Tensor *few[FEW];
    const Tensor **values =
        node->data_count <= FEW ? few : NEW_ARRAY(arena, const Tensor *, node->data_count);
    bool approximate = false;
    for (int32_t i = 0; i < node->data_count; i++) {
        values[i] = inputs[i]->value;
        approximate |= inputs[i]->approximate;
    }
    Evaluation result;
    Budget left = budget;
    TRY(approximate ? evaluate_node(node, values, &result, &left, arena, err)
                    : evaluate_kernel(node, values, outputs, &result, &left, arena, err));
    if (result.approximate && !node->graph->model->allows_approximation)
        return fail(err, ST_DECLINED, "its kernel is not bit-exact, so only -O2 folds it");
    if (approximate && node_amplifies_rounding(node)) {
        if (!survives_rounding(node, inputs, result.outputs[0], budget, arena))
            return fail(err, ST_DECLINED, "the last bits of an input could change its result");
        approximate = false;
    }
    for (int32_t i = 0; i < node->output_count; i++) {
        const Tensor *value = result.outputs[i];
        if (dtype_kind(value->dtype) == KIND_HANDLE) continue;
        if (result.approximate && !dtype_rounds(value->dtype)) continue; /* rounding may have decided it */
        outputs[i] = fact_of_value(value);
        outputs[i].approximate = (approximate || result.approximate) && dtype_rounds(value->dtype);
    }
    return ST_OK;
}

/* A small result is copied out of memory that is then reused, since most nodes have one if they have any. */
static Status compute_values(const Node *node, const Fact *const *inputs, Fact *outputs, Budget budget,
                             Arena *arena, Error *err)
{
    if (budget.bytes > SMALL_BUDGET.bytes || node->op->def->eval == eval_same_elements)
        return evaluate_values(node, inputs, outputs, budget, arena, err);
    Arena *working = &node->graph->model->kernel_arena;
    Status status = evaluate_values(node, inputs, outputs, budget, working, err);
    for (int32_t i = 0; status == ST_OK && i < node->output_count; i++) {
        if (!outputs[i].value) continue;
        outputs[i].value = tensor_copy(arena, outputs[i].value);
        outputs[i].shape = outputs[i].value->shape;
    }
    arena_reset(working);
    return status;
}

/* Shape functions are not shown approximate values, so whatever they conclude is exact. */
static const Fact *const *without_approximations(const Node *node, const Fact *const *inputs, Arena *arena)
{
    const Fact **exact = NULL;
    for (int32_t i = 0; i < node->data_count; i++) {
        if (!inputs[i]->approximate) continue;
        if (!exact) exact = arena_copy(arena, inputs, (size_t)node->data_count, sizeof(const Fact *));
        Fact *shape_only = NEW(arena, Fact);
        *shape_only = (Fact){.dtype = inputs[i]->dtype, .shape = inputs[i]->shape};
        exact[i] = shape_only;
    }
    return exact ? exact : inputs;
}

static Status infer_by_kernel(const Node *node, const Fact *const *inputs, Fact *outputs, Budget budget,
                              Arena *arena, Error *err)
{
    TRY(evaluate_shapes(node, without_approximations(node, inputs, arena), outputs, arena, err));
    if (all_have_values(outputs, node->output_count) || node->op->def->effect != EFFECT_PURE) return ST_OK;
    for (int32_t i = 0; i < node->data_count; i++)
        if (!inputs[i]->value || dtype_kind(inputs[i]->dtype) == KIND_HANDLE) return ST_OK;
    return compute_values(node, inputs, outputs, budget, arena, err);
}

Status infer_outputs(const Node *node, const Fact *const *inputs, Fact *outputs, Budget budget, Arena *arena,
                     Error *err)
{
    Status status = infer_by_kernel(node, inputs, outputs, budget, arena, err);
    if (!graph_duties(node->graph) || keep_facts_within_duties(node, inputs, outputs)) return status;
    return fail(err, ST_DECLINED, "it is compiled by XLA, where it may mean something else");
}

static bool is_dead(const Node *node)
{
    if (node_is(node, OP_ControlTrigger)) return false;
    if (node_is_merge(node)) {
        FOR_EACH_DATA_INPUT(edge, node)
            if (!port_is_dead(edge_source(edge))) return false;
        return node->data_count > 0;
    }
    FOR_EACH_INPUT(edge, node)
        if (port_is_dead(edge_source(edge)) && !edge_spares_user(edge)) return true;
    return false;
}

static void mark_dead(Node *node)
{
    node->flags = (node->flags & ~(uint32_t)NODE_FAILS) | NODE_DEAD;
    node->graph->may_have_dead_nodes = true;
}

/* What an input passes on, with the type that the node declares. */
static Fact passed_on(const Node *node, int32_t index)
{
    Fact fact = *input_fact(node, index);
    if (fact.dtype == DT_INVALID) fact.dtype = dtype_base(node_output_type(node, 0));
    fact.dead = false;
    return fact;
}

int32_t switch_decision(const Node *node)
{
    if (node->data_count != 2 || node->output_count <= 0) return -1;
    const Tensor *selector = port_value(node_input(node, 1));
    if (!selector || selector->shape.rank != 0) return flow_enclosing_decision(node);
    if (selector->dtype != (node_is(node, OP__SwitchN) ? DT_I32 : DT_BOOL)) return -1;
    int64_t port = tensor_int(selector, 0);
    return port >= 0 && port < node->output_count ? (int32_t)port : node->output_count - 1;
}

static void infer_switch(Node *node, Fact *outputs, Arena *arena)
{
    bool well_typed = node_is_well_typed(node);
    if (!well_typed) know_nothing(node, outputs);
    int32_t taken = switch_decision(node);
    bool switches_predicate = well_typed && !node_is(node, OP__SwitchN) &&
                              input_fact(node, 0)->dtype == DT_BOOL && !(node->flags & NODE_PINNED) &&
                              port_equal(port_origin(node_input(node, 0)), port_origin(node_input(node, 1)));
    for (int32_t i = 0; i < node->output_count; i++) {
        if (well_typed)
            outputs[i] =
                switches_predicate ? fact_of_value(tensor_scalar_int(arena, DT_BOOL, i)) : passed_on(node, 0);
        outputs[i].dead = taken >= 0 && i != taken;
    }
}

static const Tensor *index_tensor(Arena *arena, int32_t index)
{
    static const int32_t one = 1;
    static const Tensor usual[] = {{.dtype = DT_I32, .count = 1},
                                   {.dtype = DT_I32, .count = 1, .stored = 1, .data = &one}};
    return index < 2 ? &usual[index] : tensor_scalar_int(arena, DT_I32, index);
}

static void infer_merge(const Node *node, Fact *outputs, Arena *arena)
{
    int32_t live_inputs = 0;
    int32_t last_live = 0;
    for (int32_t i = 0; i < node->data_count; i++) {
        if (port_is_dead(node_input(node, i))) continue;
        Fact input = passed_on(node, i);
        outputs[0] = live_inputs++ ? fact_join(arena, &outputs[0], &input) : input;
        last_live = i;
    }
    outputs[1] = (Fact){.dtype = DT_I32, .shape = SHAPE_SCALAR};
    if (live_inputs == 1) outputs[1].value = index_tensor(arena, last_live);
}

static void infer_control_flow(Node *node, Fact *outputs, Arena *arena)
{
    if (node_is_switch(node)) {
        infer_switch(node, outputs, arena);
    } else if (!node_is_well_typed(node) || node->data_count == 0) {
        know_nothing(node, outputs);
    } else if (node_is_merge(node)) {
        infer_merge(node, outputs, arena);
    } else {
        outputs[0] = passed_on(node, 0);
        /* A symbol stands for a size in one iteration, and odd Exits may fire in different ones. */
        if (node_is_exit(node) && (!node->scope || node->scope->erratic)) {
            outputs[0].shape = shape_without_symbols(arena, outputs[0].shape);
            outputs[0].elements = NULL;
        }
    }
}

static Status infer_ordinary(Node *node, Fact *outputs, Budget budget, Arena *arena, Error *err)
{
    if (!node_is_well_typed(node)) {
        know_nothing(node, outputs);
        return ST_OK;
    }
    const Fact *few[FEW];
    const Fact **inputs = node->data_count <= FEW ? few : NEW_ARRAY(arena, const Fact *, node->data_count);
    for (int32_t i = 0; i < node->data_count; i++) inputs[i] = input_fact(node, i);
    return infer_outputs(node, inputs, outputs, budget, arena, err);
}

/* The symbol of a size is where it first appears, so inferring a node again gives the same one. */
static void name_unknown_sizes(const Node *node, int32_t port, Shape *shape, Arena *arena)
{
    Dim *named = NULL;
    for (int axis = 0; axis < shape->rank; axis++) {
        if (shape->dims[axis] != DIM_UNKNOWN) continue;
        if (!named) named = arena_copy(arena, shape->dims, (size_t)shape->rank, sizeof(Dim));
        named[axis] = DIM_UNKNOWN - 1 - (((Dim)node->id * (MAX_OUTPUTS + 1) + port) * MAX_RANK + axis);
    }
    if (named) shape->dims = named;
}

void finish_facts(Node *node, Fact *outputs)
{
    for (int32_t i = 0; i < node->output_count; i++) {
        Fact *fact = &outputs[i];
        if (port_is_fed(port_of(node, i))) {
            *fact = FACT_UNKNOWN(dtype_base(node_output_type(node, i)));
            if (node_is_placeholder(node)) fact->shape = node_declared_shape(node);
        }
        if (node->flags & NODE_MUTABLE)
            *fact = (Fact){fact->dtype, fact->dead, .shape = fact->shape, .contents = fact->contents};
        name_unknown_sizes(node, i, &fact->shape, &node->graph->facts_arena);
    }
}

Status compute_facts(Node *node, Fact *outputs, Budget budget, Error *err)
{
    Arena *arena = &node->graph->facts_arena;
    Status status = ST_OK;
    node->flags &= ~(uint32_t)(NODE_DEAD | NODE_FAILS);
    if (is_dead(node)) {
        mark_dead(node);
        for (int32_t i = 0; i < node->output_count; i++)
            outputs[i] = (Fact){.dead = true, .shape = SHAPE_UNKNOWN};
    } else if (node_is_control_flow(node)) {
        infer_control_flow(node, outputs, arena);
    } else {
        status = infer_ordinary(node, outputs, budget, arena, err);
        if (status == ST_INVALID) node->flags |= NODE_FAILS;
    }
    finish_facts(node, outputs);
    return status;
}

Status update_facts(Node *node, Budget budget, Error *err)
{
    if (!node_is_fed(node) && is_dead(node)) {
        mark_dead(node);
        node->facts = NULL;
        return ST_OK;
    }
    Fact *facts = node->facts; /* node_set_op drops them if they are too few */
    if (!facts) facts = NEW_ARRAY(&node->graph->facts_arena, Fact, max_i64(node->output_count, 0));
    Status status = compute_facts(node, facts, budget, err);
    node->facts = facts;
    return status;
}

static void infer_edited_node(Node *node)
{
    Error ignored;
    update_facts(node, SMALL_BUDGET, &ignored);
}

const OpTable op_table = {op_def_find, infer_edited_node};
