#include "eval/evaluate.h"

#include "base/denormals.h"
#include "eval/infer_calls.h"
#include "graph/calls/call.h"
#include "ops/form.h"

static bool is_index_type(DType type)
{
    return type == DT_I32 || type == DT_I64;
}

/* Elements that are all known make a value. */
static void settle_elements(Fact *fact, Arena *arena)
{
    int64_t count = shape_count(fact->shape);
    const Element *elements = fact->elements;
    if (fact->value || !is_index_type(fact->dtype) || !shape_is_known(fact->shape) || count < 0 ||
        count > MAX_TRACKED_ELEMENTS) {
        fact->elements = NULL;
        return;
    }
    int64_t values[MAX_TRACKED_ELEMENTS];
    for (int64_t i = 0; i < count; i++) {
        if (!elements[i].known) return;
        values[i] = elements[i].value;
        if (fact->dtype == DT_I32 && values[i] != (int32_t)values[i]) {
            fact->elements = NULL;
            return;
        }
    }
    fact->value = tensor_of_ints(arena, fact->dtype, fact->shape, values);
    fact->elements = NULL;
}

static void settle_empty(Fact *fact, Arena *arena)
{
    if (fact->value || !shape_is_known(fact->shape) || shape_count(fact->shape) != 0) return;
    if (dtype_size(fact->dtype) > 0 && dtype_kind(fact->dtype) != KIND_HANDLE &&
        shape_fits(fact->shape, dtype_size(fact->dtype)))
        fact->value = tensor_splat(arena, fact->dtype, fact->shape, NULL);
}

void know_nothing(const Node *node, Fact *outputs)
{
    for (int32_t i = 0; i < node->output_count; i++)
        outputs[i] = FACT_UNKNOWN(dtype_base(node_output_type(node, i)));
}

Status evaluate_shapes(const Node *node, const Fact *const *inputs, Fact *outputs, Arena *arena, Error *err)
{
    know_nothing(node, outputs);
    ShapeFunction shape = node->op->def->shape;
    if (!shape && node_call_kind(node) != CALL_NONE) shape = shape_of_call;
    if (!shape) return ST_OK;

    ShapeCtx c = {node, inputs, outputs, node->data_count, node->output_count, arena, err};
    Status status = shape(&c);
    if (status != ST_OK) know_nothing(node, outputs);
    for (int32_t i = 0; i < node->output_count; i++) {
        if (outputs[i].elements) settle_elements(&outputs[i], arena);
        if (status == ST_OK && node->op->def->effect == EFFECT_PURE) settle_empty(&outputs[i], arena);
        if (outputs[i].value) outputs[i].shape = outputs[i].value->shape;
    }
    return status;
}

Status evaluate_import(const Node *node, const Fact *const *inputs, Arena *arena, Error *err)
{
    const OpDef *row = node_row(node);
    ShapeCtx c = {
        node,  inputs, NEW_ARRAY(arena, Fact, node->output_count), node->data_count, node->output_count,
        arena, err};
    if (evaluate_shapes(node, inputs, c.out, arena, err) == ST_INVALID) return ST_INVALID;
    if (row->import_form) TRY(require_form(&c, row->import_form));
    return row->import_check && row->import_check(&c) == ST_INVALID ? ST_INVALID : ST_OK;
}

const Fact *hidden_from_importer(const Node *node, int32_t index, const Fact *input, Arena *arena)
{
    Fact *hidden = arena_copy(arena, &FACT_UNKNOWN(input->dtype), 1, sizeof(Fact));
    if (node_input_is_among(node, index, node_row(node)->import_needs_shape)) hidden->shape = input->shape;
    return hidden;
}

static bool involves_rounding(const EvalCtx *c)
{
    for (int i = 0; i < c->input_count; i++)
        if (dtype_rounds(c->in[i]->dtype)) return true;
    for (int i = 0; i < c->output_count; i++)
        if (dtype_rounds(c->inferred[i].dtype)) return true;
    return false;
}

static bool is_read_in_place(const Node *node, int index, const Tensor *input)
{
    return node_input_is_among(node, index, node_row(node)->unaligned) && input->dtype == DT_F32 &&
           input->data && input->stored == input->count;
}

static Status make_dense(EvalCtx *c, const Tensor *const *inputs)
{
    const Tensor **dense = NEW_ARRAY(c->arena, const Tensor *, c->input_count);
    c->in = dense;
    for (int i = 0; i < c->input_count; i++) {
        dense[i] = inputs[i];
        if (i == 0 && c->node->op->def->family == FAMILY_GATHER) continue; /* it reads only what it picks */
        TRY(eval_charge(c, inputs[i]->count, 1));
        if (is_read_in_place(c->node, i, inputs[i])) continue;
        if (inputs[i]->stored < inputs[i]->count) {
            if (tensor_bytes(inputs[i]) > c->budget->bytes)
                return budget_exceeded(c->budget, "it would take too much memory", c->err);
            c->budget->bytes -= tensor_bytes(inputs[i]);
        }
        dense[i] = tensor_dense(c->arena, inputs[i]);
    }
    return ST_OK;
}

Status evaluate_kernel(const Node *node, const Tensor *const *inputs, const Fact *inferred,
                       Evaluation *result, Budget *budget, Arena *arena, Error *err)
{
    Kernel kernel = node->op->def->eval;
    if (!kernel) return fail(err, ST_DECLINED, "there is no kernel for %.*s", STR_ARG(node->op->name));
    *result = (Evaluation){.outputs = NEW_ARRAY(arena, const Tensor *, node->output_count)};
    EvalCtx c = {.node = node,
                 .in = inputs,
                 .inferred = inferred,
                 .out = result->outputs,
                 .input_count = node->data_count,
                 .output_count = node->output_count,
                 .budget = budget,
                 .arena = arena,
                 .err = err};
    if (kernel == eval_same_elements)
        return kernel(&c); /* reads no element, so weights stay where they are */

    TRY(make_dense(&c, inputs));
    c.approximate = !node_has_trait(node, TRAIT_EXACT) && involves_rounding(&c);
    DenormalMode mode = denormals_flush();
    Status status = kernel(&c);
    denormals_restore(mode);
    result->approximate = c.approximate;
    for (int i = 0; i < c.output_count && status == ST_OK; i++)
        if (!c.out[i])
            return fail(err, ST_DECLINED, "output %d of %.*s is not implemented", i, STR_ARG(node->op->name));
    return status;
}

Status evaluate_node(const Node *node, const Tensor *const *inputs, Evaluation *result, Budget *budget,
                     Arena *arena, Error *err)
{
    if (node->output_count == COUNT_UNKNOWN)
        return fail(err, ST_DECLINED, "there is no kernel for %.*s", STR_ARG(node->op->name));
    Fact *given = NEW_ARRAY(arena, Fact, node->data_count);
    const Fact **facts = NEW_ARRAY(arena, const Fact *, node->data_count);
    for (int32_t i = 0; i < node->data_count; i++) {
        given[i] = fact_of_value(inputs[i]);
        facts[i] = &given[i];
    }
    Fact *inferred = NEW_ARRAY(arena, Fact, node->output_count);
    TRY(evaluate_shapes(node, facts, inferred, arena, err));
    if (node->op->def->eval || node_effect(node) != EFFECT_PURE)
        return evaluate_kernel(node, inputs, inferred, result, budget, arena, err);

    /* A pure op needs no kernel if its shape function gives every value. */
    *result = (Evaluation){.outputs = NEW_ARRAY(arena, const Tensor *, node->output_count)};
    for (int32_t i = 0; i < node->output_count; i++) {
        if (!inferred[i].value)
            return fail(err, ST_DECLINED, "there is no kernel for %.*s", STR_ARG(node->op->name));
        result->outputs[i] = inferred[i].value;
        result->approximate |= inferred[i].approximate;
    }
    return ST_OK;
}
