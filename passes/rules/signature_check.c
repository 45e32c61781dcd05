/* Holds a term against its op's signature, so that a slip in a rule shows where the rule is read. */
#include "passes/rules/parser.h"

static bool is_list(const ArgSignature *arg)
{
    return arg->is_type_list || arg->count_attr.size;
}

static bool count_fits(const Signature *signature, const Term *term)
{
    int fixed = 0;
    for (size_t i = 0; i < signature->input_count; i++) fixed += !is_list(&signature->inputs[i]);
    bool has_list = (size_t)fixed < signature->input_count;
    return (has_list || term->input_count <= fixed) && (term->has_more_inputs || term->input_count >= fixed);
}

static bool value_fits(const AttrSignature *declared, const Literal *value)
{
    AttrKind kind = declared->kind;
    bool is_number = kind == ATTR_INT || kind == ATTR_FLOAT || kind == ATTR_BOOL;
    switch (value->kind) {
    case LITERAL_NUMBERS: return is_number && value->shape.rank == declared->is_list;
    case LITERAL_STRING: return kind == ATTR_STRING && !declared->is_list;
    case LITERAL_TYPE: return kind == ATTR_TYPE && !declared->is_list;
    case LITERAL_TERM: return is_number || (kind == ATTR_TYPE && !declared->is_list);
    default: return true;
    }
}

static bool is_given(const Signature *signature, const Term *term, const AttrSignature *declared)
{
    for (int i = 0; i < term->setting_count; i++)
        if (str_is(declared->name, term->settings[i].name)) return true;
    for (size_t i = 0; i < signature->input_count; i++) {
        const ArgSignature *arg = &signature->inputs[i];
        if (str_equal(arg->type_attr, declared->name) || str_equal(arg->count_attr, declared->name))
            return true;
    }
    return declared->default_value != NULL;
}

static Status check_signature(Parser *p, const Term *term, OpCode op, const char *place)
{
    const Signature *signature = signature_builtin(p->scratch, op);
    const char *name = op_code_name(op);
    if (!count_fits(signature, term))
        return scan_fail(&p->in, place, "%s takes %zu input%s, not %d", name, signature->input_count,
                         signature->input_count == 1 ? "" : "s", term->input_count);
    for (int i = 0; i < term->setting_count; i++) {
        const AttrSetting *setting = &term->settings[i];
        const AttrSignature *declared = signature_find_attr(signature, str_of(setting->name));
        if (!declared && setting->name[0] == '_' && !p->is_in_result) continue;
        if (!declared) return scan_fail(&p->in, place, "%s has no attribute '%s'", name, setting->name);
        if (!value_fits(declared, &setting->value))
            return scan_fail(&p->in, place, "%s's '%s' cannot have such a value", name, setting->name);
    }
    for (size_t i = 0; i < signature->attr_count && p->is_in_result && term->like == NO_TERM; i++)
        if (!is_given(signature, term, &signature->attrs[i]))
            return scan_fail(&p->in, place, "%s needs its attribute '%.*s'", name,
                             STR_ARG(signature->attrs[i].name));
    return ST_OK;
}

Status check_signatures(Parser *p, const Term *term, const char *place)
{
    const Term *listing = term->like == NO_TERM ? term : &p->terms[term->like];
    for (int i = 0; i < listing->op_count; i++) TRY(check_signature(p, term, listing->ops[i], place));
    return ST_OK;
}
