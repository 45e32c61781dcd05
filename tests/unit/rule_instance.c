#include "rule_instance.h"

#include <stdlib.h>

#include "base/buffer.h"
#include "base/checked.h"
#include "eval/infer.h"

typedef struct Instance {
    const TreeRule *rule;
    unsigned seed;
    bool is_empty;
    DType type; /* of the data */
    Shape shape;
    OpCode ops[MAX_TERMS];
    Buffer text;
} Instance;

#define PICK(instance, items) ((items)[(size_t)rand_r(&(instance)->seed) / 7 % COUNT(items)])

static bool chance(Instance *instance, int percent)
{
    return rand_r(&instance->seed) % 100 < percent;
}

static DType any_type(Instance *instance)
{
    static const DType types[] = {DT_F32, DT_F32, DT_F32, DT_F64, DT_F16, DT_I32, DT_I64, DT_BOOL};
    return PICK(instance, types);
}

static void add_number(Buffer *text, DType type, double number)
{
    if (type == DT_BOOL)
        buffer_printf(text, "%s", number != 0 ? "true" : "false");
    else if (dtype_is_float(type))
        buffer_printf(text, "%.17g", number);
    else
        buffer_add_int(text, (int64_t)number);
}

static void add_numbers(Buffer *text, DType type, const Literal *literal)
{
    for (int i = 0; i < literal->count; i++) {
        if (i) buffer_add_char(text, ',');
        add_number(text, type, literal->numbers[i]);
    }
}

/* The example for a term, or else the number that a condition wants it to be full of. */
static const Literal *hint_for(const TreeRule *rule, int at)
{
    for (int i = 0; i < rule->example_count; i++)
        if (rule->examples[i].term == at) return &rule->examples[i].tensor;
    for (int i = 0; i < rule->test_count; i++)
        if (rule->tests[i].subject == at && rule->tests[i].condition == CONDITION_all)
            return &rule->tests[i].arguments[0];
    return NULL;
}

static Shape emptied(Instance *instance, Shape shape)
{
    if (!instance->is_empty || shape.rank == 0) return shape;
    Dim *dims = arena_copy(instance->text.arena, shape.dims, (size_t)shape.rank, sizeof(Dim));
    dims[0] = 0;
    return (Shape){shape.rank, dims};
}

static void add_leaf(Instance *instance, int at, DType type)
{
    static const double usual[] = {-2, -0.5, 0.25, 0.5, 1, 2, 3, 6};
    const Term *term = &instance->rule->terms[at];
    const Literal *hint = hint_for(instance->rule, at);
    const Literal *given = term->kind == TERM_LITERAL ? &term->literal : hint && hint->count ? hint : NULL;
    Shape shape = chance(instance, given ? 30 : 75) ? emptied(instance, instance->shape) : SHAPE_SCALAR;
    const Literal *shaped = hint && (hint->type || hint->shape.rank) ? hint : given;
    if (shaped && (shaped->type || shaped->shape.rank)) {
        shape = given || chance(instance, 50) ? shaped->shape : emptied(instance, shaped->shape);
        type = shaped->type ? shaped->type : type;
    }
    Buffer *text = &instance->text;
    const char *dims = shape_text(text->arena, shape);
    if (!given && chance(instance, shape.rank ? 70 : 30)) {
        buffer_printf(text, "t%d = Placeholder() dtype=%s shape=%s\n", at, dtype_name(type), dims);
        return;
    }
    buffer_printf(text, "t%d = Const() value=%s%s{", at, dtype_name(type), dims);
    for (int64_t i = 0; !given && i < shape_count(shape); i++) {
        if (i) buffer_add_char(text, ',');
        add_number(text, type, PICK(instance, usual));
    }
    if (given && shape_count(shape) > 0) add_numbers(text, type, given);
    buffer_printf(text, "}\n");
}

static const AttrSetting *setting_of(const Term *term, Str name)
{
    for (int i = 0; i < term->setting_count; i++)
        if (str_is(name, term->settings[i].name) && !term->settings[i].is_negated) return &term->settings[i];
    return NULL;
}

/* `wanted` is the type of the result, if the user has one in mind. */
static DType type_of_argument(Instance *instance, const Term *term, const Signature *signature,
                              const ArgSignature *arg, DType wanted)
{
    if (!arg->type_attr.size) return arg->type;
    const AttrSetting *setting = setting_of(term, arg->type_attr);
    if (setting && setting->value.kind == LITERAL_TYPE) return setting->value.type;
    if (wanted && str_equal(arg->type_attr, signature->outputs[0].type_attr)) return wanted;
    if (str_is(arg->type_attr, "T")) return instance->type;
    const Attr *usual = signature_find_attr(signature, arg->type_attr)->default_value;
    return usual ? usual->types[0] : any_type(instance);
}

static void add_attr(Instance *instance, const Term *term, const AttrSignature *declared)
{
    Buffer *text = &instance->text;
    const AttrSetting *setting = setting_of(term, declared->name);
    const Literal *value = setting ? &setting->value : NULL;
    if (value && value->kind == LITERAL_STRING) {
        buffer_printf(text, " %.*s=\"%.*s\"", STR_ARG(declared->name), STR_ARG(value->string));
    } else if (value && value->kind == LITERAL_NUMBERS) {
        buffer_printf(text, " %.*s=%s", STR_ARG(declared->name), declared->is_list ? "[" : "");
        add_numbers(text, declared->kind == ATTR_BOOL ? DT_BOOL : DT_F32, value);
        buffer_printf(text, "%s", declared->is_list ? "]" : "");
    } else if (declared->kind == ATTR_BOOL && !declared->is_list && chance(instance, 25)) {
        buffer_printf(text, " %.*s=%s", STR_ARG(declared->name), chance(instance, 50) ? "true" : "false");
    } else if (declared->default_value) {
        return;
    } else if (str_is(declared->name, "mode")) {
        buffer_printf(text, " mode=\"SYMMETRIC\"");
    } else if (str_is(declared->name, "padding")) {
        buffer_printf(text, " padding=\"%s\"", chance(instance, 50) ? "SAME" : "VALID");
    } else if (str_is(declared->name, "strides") || str_is(declared->name, "ksize")) {
        buffer_printf(text, " %.*s=[1,1,1,1]", STR_ARG(declared->name));
    }
}

static int node_of(const Instance *instance, int at)
{
    const Term *term = &instance->rule->terms[at];
    return term->kind == TERM_LITERAL && term->literal.kind == LITERAL_TERM ? term->literal.index : at;
}

static OpCode any_elementwise_op(Instance *instance)
{
    for (;;) {
        OpCode op = (OpCode)(1 + (rand_r(&instance->seed) % (OP_CODE_COUNT - 1)));
        if (op_table.find(op) && (op_table.find(op)->traits & TRAIT_ELEMENTWISE)) return op;
    }
}

static void add_term(Instance *instance, int at, DType wanted);

static void add_op(Instance *instance, int at, DType wanted)
{
    const Term *terms = instance->rule->terms, *term = &terms[at];
    int draw = rand_r(&instance->seed) / 7;
    OpCode op = term->like != NO_TERM ? instance->ops[term->like]
                : term->op_count      ? term->ops[draw % term->op_count]
                                      : any_elementwise_op(instance);
    instance->ops[at] = op;
    const Signature *signature = signature_builtin(instance->text.arena, op);
    if (signature->output_count == 0) return;
    DType result = type_of_argument(instance, term, signature, &signature->outputs[0], wanted);
    for (int i = 0, input = at + 1; i < term->input_count; i++, input = terms[input].end) {
        const ArgSignature *arg = argument_at(signature, term->input_count, i);
        add_term(instance, input, arg ? type_of_argument(instance, term, signature, arg, result) : result);
    }
    Buffer *text = &instance->text;
    buffer_printf(text, "t%d = %s(", at, op_code_name(op));
    for (int i = 0, input = at + 1; i < term->input_count; i++, input = terms[input].end)
        buffer_printf(text, "%st%d", i ? ", " : "", node_of(instance, input));
    buffer_printf(text, ")");
    Str type_attr = signature->outputs[0].type_attr;
    if (type_attr.size && !str_is(type_attr, "T") && !signature->outputs[0].is_type_list)
        buffer_printf(text, " %.*s=%s", STR_ARG(type_attr), dtype_name(result));
    for (size_t i = 0; i < signature->attr_count; i++) add_attr(instance, term, &signature->attrs[i]);
    buffer_printf(text, "\n");
}

static void add_term(Instance *instance, int at, DType wanted)
{
    if (instance->rule->terms[at].kind == TERM_OP)
        add_op(instance, at, wanted);
    else if (node_of(instance, at) == at)
        add_leaf(instance, at, wanted);
}

/* Adding 1 hides denormals and the sign of a zero, as some conditions ask. */
static void add_users(Instance *instance)
{
    Buffer *text = &instance->text;
    if (dtype_is_float(instance->type) && chance(instance, 40))
        buffer_printf(text, "one = Const() value=%s[]{1}\ny = AddV2(t0, one)\n", dtype_name(instance->type));
    else
        buffer_printf(text, "y = Identity(t0)\n");
    for (int i = 0; i < instance->rule->test_count; i++) {
        const Test *test = &instance->rule->tests[i];
        if (test->condition == CONDITION_beside)
            buffer_printf(text, "beside%d = %s(y, y)\n", i, op_code_name((OpCode)test->arguments[0].index));
    }
}

Str rule_instance(Arena *arena, const TreeRule *rule, unsigned seed, bool is_empty)
{
    const Shape shapes[] = {{1, (const Dim[]){19}},
                            {2, (const Dim[]){4, 4}},
                            {3, (const Dim[]){2, 3, 3}},
                            {4, (const Dim[]){2, 2, 2, 2}}};
    Instance instance = {.rule = rule, .seed = seed, .is_empty = is_empty, .text = {.arena = arena}};
    instance.type = any_type(&instance);
    instance.shape = PICK(&instance, shapes);
    buffer_printf(&instance.text, "versions { producer: 27 }\n");
    add_term(&instance, 0, DT_INVALID);
    add_users(&instance);
    return buffer_str(&instance.text);
}
