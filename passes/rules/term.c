/* Parses a pattern or a result: a tree of ops, with variables and constants for leaves. */
#include "passes/rules/parser.h"

static int peek_past_word(const Parser *p)
{
    Scanner ahead = p->in;
    scan_word(&ahead);
    return scan_peek(&ahead);
}

static bool is_bound(const Parser *p, Str name)
{
    for (int i = 0; i < p->attr_count; i++)
        if (str_equal(name, p->attr_names[i])) return true;
    return find_term(p, name) != NO_TERM;
}

static Status parse_label(Parser *p, Term *term)
{
    const char *place = next_place(p);
    Str name = scan_word(&p->in);
    if (is_bound(p, name)) return scan_fail(&p->in, place, "'%.*s' is in use already", STR_ARG(name));
    term->label = str_copy(p->arena, name).data;
    return ST_OK;
}

static Status parse_op_names(Parser *p, Term *term)
{
    Str first = peek_word(p);
    if (p->allows_custom_ops && !p->is_in_result && op_code_find(first) == OP_UNKNOWN) {
        term->custom_op = str_copy(p->arena, scan_word(&p->in)).data;
        return ST_OK;
    }
    VEC(OpCode) ops = {0};
    do {
        OpCode op = OP_UNKNOWN;
        if (ops.count == MAX_LISTED) return scan_fail(&p->in, p->in.at, "too many ops are listed");
        TRY(parse_known_op(p, &op));
        VEC_PUSH(p->arena, &ops, op);
    } while (!p->is_in_result && scan_accept(&p->in, '|'));
    term->ops = ops.items;
    term->op_count = (int)ops.count;
    return ST_OK;
}

/* f(...) has any op where it first appears, and the same op from then on. */
static Status parse_op_variable(Parser *p, Term *term)
{
    const char *place = next_place(p);
    if (!p->is_in_result && !term->label && !is_bound(p, peek_word(p))) return parse_label(p, term);
    Str name = scan_word(&p->in);
    term->like = find_term(p, name);
    bool is_op = term->like != NO_TERM && p->terms[term->like].kind == TERM_OP;
    if (!is_op || &p->terms[term->like] == term || (p->is_in_result && term->like >= p->terms[0].end))
        return scan_fail(&p->in, place, "the pattern has no op called '%.*s'; an op's own name has a capital",
                         STR_ARG(name));
    if (p->is_in_result && p->terms[term->like].custom_op)
        return scan_fail(&p->in, place, "a result can hold only TensorFlow's own ops");
    return ST_OK;
}

static bool sees_setting(const Parser *p)
{
    Scanner ahead = p->in;
    if (scan_word(&ahead).size == 0) return false;
    scan_accept(&ahead, '!');
    return scan_accept(&ahead, '=') && scan_current(&ahead) != '>';
}

static Status parse_setting(Parser *p, AttrSetting *setting)
{
    setting->name = str_copy(p->arena, scan_word(&p->in)).data;
    setting->is_negated = !p->is_in_result && scan_accept(&p->in, '!');
    TRY(scan_expect(&p->in, '='));
    return parse_attr_value(p, &setting->value);
}

static bool accept_ellipsis(Parser *p)
{
    const char *place = next_place(p);
    if (p->is_in_result || !str_starts_with((Str){place, (size_t)(p->in.end - place)}, STR("...")))
        return false;
    p->in.at += 3;
    return true;
}

static Status parse_arguments(Parser *p, Term *term)
{
    VEC(AttrSetting) settings = {0};
    TRY(scan_expect(&p->in, '('));
    for (bool is_first = true; !scan_accept(&p->in, ')'); is_first = false) {
        if (!is_first && !scan_accept(&p->in, ',')) return scan_expected(&p->in, "',' or ')'");
        if (sees_setting(p) && settings.count < MAX_LISTED) {
            VEC_PUSH(p->arena, &settings, (AttrSetting){0});
            TRY(parse_setting(p, &VEC_LAST(&settings)));
        } else if (settings.count || term->has_more_inputs) {
            return scan_expected(&p->in, "an attribute, since inputs come first");
        } else if (accept_ellipsis(p)) {
            term->has_more_inputs = true;
        } else {
            TRY(parse_term(p, (int)(term - p->terms)));
            term->input_count++;
        }
    }
    term->settings = settings.items;
    term->setting_count = (int)settings.count;
    return ST_OK;
}

static Status parse_op(Parser *p, Term *term)
{
    const char *place = next_place(p);
    term->kind = TERM_OP;
    TRY(is_name(peek_word(p)) ? parse_op_variable(p, term) : parse_op_names(p, term));
    TRY(parse_arguments(p, term));
    if (p->is_in_result && term_lists_op(term, OP_Const) && term->input_count == 1 && !term->setting_count) {
        term->kind = TERM_FOLDED;
        return ST_OK;
    }
    return check_signatures(p, term, place);
}

static Status parse_variable(Parser *p, Term *term)
{
    const char *place = next_place(p);
    if (!p->is_in_result && !term->label && !is_bound(p, peek_word(p))) return parse_label(p, term);
    term->kind = TERM_LITERAL;
    TRY(parse_reference(p, &term->literal));
    if (term->literal.kind == LITERAL_ATTR && !p->is_in_result)
        return scan_fail(&p->in, place, "this names an attribute already");
    return ST_OK;
}

static Status parse_unlabelled(Parser *p, Term *term)
{
    Str word = peek_word(p);
    if (sees_numbers(p)) {
        term->kind = TERM_LITERAL;
        return parse_numbers(p, false, &term->literal);
    }
    if (!p->is_in_result && scan_accept_word(&p->in, "_")) return ST_OK;
    if (word.size == 0 || str_is(word, "if")) {
        scan_peek(&p->in);
        return scan_expected(&p->in, "an op, a name or a number");
    }
    return is_name(word) && peek_past_word(p) != '(' ? parse_variable(p, term) : parse_op(p, term);
}

Status parse_term(Parser *p, int parent)
{
    if (p->term_count == MAX_TERMS)
        return scan_fail(&p->in, next_place(p), "a rule may have at most %d terms", MAX_TERMS);
    Term *term = &p->terms[p->term_count++];
    *term = (Term){.parent = parent, .like = NO_TERM};
    if (is_name(peek_word(p)) && peek_past_word(p) == ':') {
        TRY(parse_label(p, term));
        TRY(scan_expect(&p->in, ':'));
    }
    TRY(parse_unlabelled(p, term));
    term->end = p->term_count;
    return ST_OK;
}
