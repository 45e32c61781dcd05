#include "passes/rules/plan.h"

#include <math.h>

#include "eval/evaluate.h"

/* For the constants that a rule computes. */
static const Budget fold_budget = {.bytes = 1 << 20, .work = 1 << 22};

static const Term *term_at(const Plan *plan, int at)
{
    return &plan->match->rule->terms[at];
}

/* An unknown op does not tell its type, but nearly all call it T. */
static DType result_type(const Plan *plan)
{
    const Node *node = plan->match->ports[0].node;
    if (node->op->signature) return dtype_base(output_type(node));
    DType type = node_attr_type(node, "T");
    return type != DT_INVALID || node->data_count == 0 ? type : dtype_base(port_type(node_input(node, 0)));
}

static Fact fact_of_term(const Plan *plan, int at)
{
    if (at >= term_at(plan, 0)->end) return plan->terms[at].fact;
    Port port = plan->match->ports[at];
    Fact fact = *port_fact(port);
    fact.value = port_value(port);
    fact.dtype = port_type(port) != DT_INVALID ? dtype_base(port_type(port)) : result_type(plan);
    return fact;
}

static bool is_real(DType type)
{
    return dtype_is_float(type) || dtype_is_integer(type) || type == DT_BOOL;
}

static bool is_whole(double number)
{
    return number == trunc(number) && fabs(number) <= 0x1p53;
}

/* The numbers of a literal, of a named attribute or of a constant. */
static Status read_numbers(Plan *plan, const Literal *literal, Shape *shape, double *numbers)
{
    if (literal->kind == LITERAL_NUMBERS) {
        *shape = literal->shape;
        for (int64_t i = 0; i < shape_count(*shape); i++) numbers[i] = literal_number(literal, i);
        return ST_OK;
    }
    if (literal->kind == LITERAL_ATTR) {
        const Attr *attr = plan->match->attrs[literal->index];
        *shape = attr->is_list ? shape_vector(plan->ctx->scratch, (Dim)attr->count) : SHAPE_SCALAR;
        for (size_t i = 0; i < attr->count || (i == 0 && !attr->is_list); i++)
            if (i == MAX_LISTED || !attr_number(attr, i, &numbers[i]))
                return fail(&plan->why, ST_INVALID, "'%.*s' is no short list of numbers",
                            STR_ARG(attr->name));
        return ST_OK;
    }
    const Tensor *value = fact_of_term(plan, literal->index).value;
    if (!value || value->count > MAX_LISTED || !is_real(value->dtype))
        return fail(&plan->why, ST_DECLINED, "an attribute's value is no small constant");
    *shape = value->shape;
    tensor_read_doubles(value, 0, value->count, numbers);
    return ST_OK;
}

static Status plan_constant(Plan *plan, int at, DType type)
{
    const Literal *literal = &term_at(plan, at)->literal;
    double numbers[MAX_LISTED] = {0};
    Shape shape;
    TRY(read_numbers(plan, literal, &shape, numbers));
    if (literal->type != DT_INVALID) type = literal->type;
    if (!is_real(type)) return fail(&plan->why, ST_INVALID, "a number cannot be a %s", dtype_name(type));
    const Tensor *value = tensor_of_doubles(plan->ctx->arena, type, shape, numbers);
    for (int64_t i = 0; i < value->count && !dtype_is_float(type); i++)
        if (tensor_double(value, i) != numbers[i])
            return fail(&plan->why, ST_INVALID, "%g does not fit into %s", numbers[i], dtype_name(type));
    plan->terms[at] = (Planned){.fact = fact_of_value(value), .op = OP_Const};
    return ST_OK;
}

static Status attr_of_numbers(Plan *plan, const AttrSignature *declared, const Literal *literal,
                              const Attr **attr)
{
    double numbers[MAX_LISTED] = {0};
    Shape shape;
    TRY(read_numbers(plan, literal, &shape, numbers));
    size_t count = (size_t)shape_count(shape);
    if (!declared->is_list && count != 1)
        return fail(&plan->why, ST_DECLINED, "'%.*s' takes one number", STR_ARG(declared->name));
    union {
        int64_t ints[MAX_LISTED];
        float floats[MAX_LISTED];
        bool bools[MAX_LISTED];
    } values;
    for (size_t i = 0; i < count; i++) {
        if (declared->kind == ATTR_FLOAT)
            values.floats[i] = (float)numbers[i];
        else if (declared->kind == ATTR_BOOL)
            values.bools[i] = numbers[i] != 0;
        else if (is_whole(numbers[i]))
            values.ints[i] = (int64_t)numbers[i];
        else
            return fail(&plan->why, ST_INVALID, "'%.*s' takes whole numbers", STR_ARG(declared->name));
    }
    Arena *arena = plan->ctx->arena;
    *attr = declared->is_list ? attr_make_list(arena, declared->name, declared->kind, &values, count)
                              : attr_make(arena, declared->name, declared->kind, &values);
    return ST_OK;
}

static Status plan_attr(Plan *plan, const Op *op, const AttrSetting *setting, const Attr **attr)
{
    Arena *arena = plan->ctx->arena;
    const Literal *value = &setting->value;
    const AttrSignature *declared = signature_find_attr(op->signature, str_of(setting->name));
    if (!declared)
        return fail(&plan->why, ST_INVALID, "%.*s has no attribute '%s'", STR_ARG(op->name), setting->name);
    bool is_number =
        declared->kind == ATTR_INT || declared->kind == ATTR_FLOAT || declared->kind == ATTR_BOOL;
    const Attr *named = value->kind == LITERAL_ATTR ? plan->match->attrs[value->index] : NULL;
    if (named && named->kind == declared->kind && named->is_list == declared->is_list) {
        *attr = attr_renamed(arena, named, declared->name);
    } else if (is_number && value->kind != LITERAL_STRING && value->kind != LITERAL_TYPE) {
        return attr_of_numbers(plan, declared, value, attr);
    } else if (!declared->is_list && declared->kind == ATTR_STRING && value->kind == LITERAL_STRING) {
        Str copy = str_copy(arena, value->string);
        *attr = attr_make(arena, declared->name, ATTR_STRING, &copy);
    } else if (!declared->is_list && declared->kind == ATTR_TYPE &&
               (value->kind == LITERAL_TYPE || value->kind == LITERAL_TERM)) {
        DType type = value->kind == LITERAL_TYPE ? value->type : fact_of_term(plan, value->index).dtype;
        *attr = attr_make(arena, declared->name, ATTR_TYPE, &type);
    } else {
        return fail(&plan->why, ST_INVALID, "'%s' cannot have such a value", setting->name);
    }
    return ST_OK;
}

static bool follows_from_inputs(const Signature *signature, Str name)
{
    for (size_t i = 0; i < signature->input_count; i++)
        if (str_equal(signature->inputs[i].type_attr, name) ||
            str_equal(signature->inputs[i].count_attr, name))
            return true;
    return false;
}

/* A term like one of the pattern starts from that node's attributes. */
static Status plan_attrs(Plan *plan, const Term *term, const Op *op, AttrList *attrs)
{
    Arena *scratch = plan->ctx->scratch;
    AttrList old = term->like == NO_TERM ? NO_ATTRS : plan->match->ports[term->like].node->attrs;
    for (size_t i = 0; i < old.count; i++)
        if (!str_starts_with(old.items[i]->name, STR("_")) &&
            !follows_from_inputs(op->signature, old.items[i]->name))
            *attrs = attrs_with(scratch, *attrs, old.items[i]);
    for (int i = 0; i < term->setting_count; i++) {
        const Attr *attr = NULL;
        TRY(plan_attr(plan, op, &term->settings[i], &attr));
        *attrs = attrs_with(scratch, *attrs, attr);
    }
    return ST_OK;
}

static bool is_new_constant(const Term *term)
{
    return term->kind == TERM_LITERAL && term->literal.kind != LITERAL_TERM;
}

/* A number takes the type that its op wants there, which is an index type unless the op calls it T. */
static DType wanted_type(const Plan *plan, const Signature *signature, AttrList attrs,
                         const ArgSignature *arg)
{
    if (!arg || arg->is_type_list) return result_type(plan);
    if (!arg->type_attr.size) return arg->type;
    const Attr *attr = attrs_find(attrs, arg->type_attr);
    if (!attr && str_is(arg->type_attr, "T")) return result_type(plan);
    if (!attr) attr = signature_find_attr(signature, arg->type_attr)->default_value;
    return attr ? attr->types[0] : DT_I32;
}

static Status plan_term(Plan *plan, int at, bool is_folded);

/* Constants come last, since they take their types from the other inputs. */
static Status plan_inputs(Plan *plan, int at, bool is_folded, Node *node, const Fact **inputs)
{
    const Signature *signature = node->op->signature;
    size_t count = (size_t)node->data_count;
    DType types[MAX_TERMS];
    for (int i = 0, input = at + 1; i < node->data_count; i++, input = term_at(plan, input)->end) {
        inputs[i] = &plan->terms[input].fact;
        types[i] = term_at(plan, input)->literal.type;
        if (is_new_constant(term_at(plan, input))) continue;
        TRY(plan_term(plan, input, is_folded));
        types[i] = inputs[i]->dtype;
    }
    AttrList known = infer_attrs(plan->ctx->scratch, signature, node->attrs, types, count);
    for (int i = 0, input = at + 1; i < node->data_count; i++, input = term_at(plan, input)->end) {
        const ArgSignature *arg = argument_at(signature, node->data_count, i);
        if (is_new_constant(term_at(plan, input)))
            TRY(plan_constant(plan, input, wanted_type(plan, signature, known, arg)));
        types[i] = inputs[i]->dtype;
    }
    node->attrs = infer_attrs(plan->ctx->arena, signature, node->attrs, types, count);
    return ST_OK;
}

static Status check_inputs(Plan *plan, const Node *node, const Fact *const *inputs)
{
    const Signature *signature = node->op->signature;
    if (node_count_args(node, signature->inputs, signature->input_count) != node->data_count)
        return fail(&plan->why, ST_INVALID, "it cannot take %d inputs", node->data_count);
    if (node->output_count < 1) return fail(&plan->why, ST_INVALID, "it gives no tensor");
    for (int32_t i = 0; i < node->data_count; i++) {
        if (inputs[i]->dtype == DT_INVALID)
            return fail(&plan->why, ST_DECLINED, "the type of input %d is not known", i);
        if (inputs[i]->dtype != node_input_type(node, i))
            return fail(&plan->why, ST_INVALID, "input %d is %s, but must be %s", i,
                        dtype_name(inputs[i]->dtype), dtype_name(node_input_type(node, i)));
    }
    return ST_OK;
}

static Status compute(Plan *plan, const Node *node, const Fact *const *inputs, Fact *fact)
{
    const Tensor *values[MAX_TERMS];
    for (int32_t i = 0; i < node->data_count; i++) {
        values[i] = inputs[i]->value;
        if (!values[i]) return fail(&plan->why, ST_DECLINED, "input %d is no constant", i);
    }
    Evaluation result;
    Budget budget = fold_budget;
    if (evaluate_node(node, values, &result, &budget, plan->ctx->scratch, &plan->why) != ST_OK)
        return ST_DECLINED;
    if (result.approximate && plan->ctx->options->level < 2)
        return fail(&plan->why, ST_DECLINED, "computing it may move rounding");
    *fact = fact_of_value(result.outputs[0]);
    return ST_OK;
}

static Status plan_node(Plan *plan, const Node *node, const Fact *const *inputs, bool is_folded, Fact *fact)
{
    TRY(check_inputs(plan, node, inputs));
    if (is_folded) return compute(plan, node, inputs, fact);
    *fact = FACT_UNKNOWN(dtype_base(output_type(node)));
    if (!plan->match->rule->is_users) return ST_OK;
    Fact *outputs = NEW_ARRAY(plan->ctx->scratch, Fact, node->output_count);
    Status status = evaluate_shapes(node, inputs, outputs, plan->ctx->scratch, &plan->why);
    *fact = outputs[0];
    return status == ST_INVALID ? ST_INVALID : ST_OK;
}

static Status plan_op(Plan *plan, int at, bool is_folded)
{
    const Term *term = term_at(plan, at);
    OpCode code = term->like == NO_TERM ? term->ops[0] : plan->match->ports[term->like].node->op->code;
    if (code == OP_UNKNOWN)
        return fail(&plan->why, ST_DECLINED, "a result can hold only TensorFlow's own ops");
    /* Shape functions and kernels look at a node's attributes alone, so it need not be in the graph. */
    Node node = {.op = model_builtin_op(plan->ctx->model, code),
                 .graph = plan->ctx->graph,
                 .data_count = term->input_count};
    const Signature *signature = node.op->signature;
    const Fact *inputs[MAX_TERMS];
    TRY(plan_attrs(plan, term, node.op, &node.attrs));
    TRY(plan_inputs(plan, at, is_folded, &node, inputs));
    node.output_count = node_count_args(&node, signature->outputs, signature->output_count);
    plan->terms[at] = (Planned){.op = code, .attrs = node.attrs};
    Status status = plan_node(plan, &node, inputs, is_folded, &plan->terms[at].fact);
    return status == ST_OK ? ST_OK : error_wrap(&plan->why, status, "%s", op_code_name(code));
}

static Status plan_term(Plan *plan, int at, bool is_folded)
{
    const Term *term = term_at(plan, at);
    if (term->kind == TERM_OP) return plan_op(plan, at, is_folded);
    if (is_new_constant(term)) return plan_constant(plan, at, result_type(plan));
    if (term->kind == TERM_LITERAL) {
        plan->terms[at] = (Planned){.fact = fact_of_term(plan, term->literal.index)};
        return ST_OK;
    }
    TRY(plan_term(plan, at + 1, true));
    const Tensor *value = plan->terms[at + 1].fact.value;
    if (!value) return fail(&plan->why, ST_DECLINED, "what Const holds is no constant");
    plan->terms[at] = (Planned){.fact = fact_of_value(tensor_copy(plan->ctx->arena, value)), .op = OP_Const};
    return ST_OK;
}

Status plan_result(Plan *plan)
{
    int root = term_at(plan, 0)->end;
    Port old = plan->match->ports[0];
    memset(&plan->terms[root], 0, (size_t)(plan->match->rule->term_count - root) * sizeof(Planned));
    TRY(plan_term(plan, root, false));
    const Fact *fact = &plan->terms[root].fact;
    if (fact->dtype == DT_INVALID) return fail(&plan->why, ST_DECLINED, "the result's type is not known");
    if (port_type(old) != DT_INVALID && port_type(old) != fact->dtype)
        return fail(&plan->why, ST_INVALID, "the result is %s, not %s", dtype_name(fact->dtype),
                    dtype_name(port_type(old)));
    Arena *scratch = plan->ctx->scratch;
    Shape unified;
    if (plan->match->rule->is_users && !shape_unify(scratch, fact->shape, port_fact(old)->shape, &unified))
        return fail(&plan->why, ST_INVALID, "the result has the shape %s, not %s",
                    shape_text(scratch, fact->shape), shape_text(scratch, port_fact(old)->shape));
    return ST_OK;
}
