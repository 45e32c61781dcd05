/* Parses the constants, types and names of the rule notation. */
#include "passes/rules/parser.h"
#include "proto/real.h"

int find_term(const Parser *p, Str name)
{
    for (int i = 0; i < p->term_count; i++)
        if (p->terms[i].label && str_is(name, p->terms[i].label)) return i;
    return NO_TERM;
}

static int find_attr(const Parser *p, Str name)
{
    for (int i = 0; i < p->attr_count; i++)
        if (str_equal(name, p->attr_names[i])) return i;
    return -1;
}

bool sees_numbers(const Parser *p)
{
    Scanner ahead = p->in;
    int c = scan_peek(&ahead);
    if (char_is_digit(c) || c == '-' || c == '~' || c == '[') return true;
    if (c == '.') return ahead.at + 1 < ahead.end && char_is_digit(ahead.at[1]);
    Str word = scan_word(&ahead);
    if (dtype_from_name(word) != DT_INVALID) return scan_peek(&ahead) == '[';
    return str_is(word, "true") || str_is(word, "false") || str_is(word, "inf") || str_is(word, "nan");
}

static Status parse_number(Parser *p, double *number)
{
    *number = scan_accept_word(&p->in, "true");
    if (*number == 1 || scan_accept_word(&p->in, "false")) return ST_OK;
    uint64_t bits = 0;
    TRY(scan_real(&p->in, &real_double, &bits));
    *number = real_double.widen(bits);
    return ST_OK;
}

static Status parse_list(Parser *p, char closer, Literal *literal)
{
    VEC(double) numbers = {0};
    while (!scan_accept(&p->in, closer)) {
        if (numbers.count) TRY(scan_expect(&p->in, ','));
        if (numbers.count == MAX_LISTED)
            return scan_fail(&p->in, p->in.at, "a list may have at most %d numbers", MAX_LISTED);
        double number = 0;
        TRY(parse_number(p, &number));
        VEC_PUSH(p->arena, &numbers, number);
    }
    literal->numbers = numbers.items;
    literal->count = (int)numbers.count;
    return ST_OK;
}

static Status parse_shape(Parser *p, Shape *shape)
{
    const char *place = next_place(p);
    Dim dims[MAX_RANK];
    int rank = 0;
    TRY(scan_expect(&p->in, '['));
    for (uint64_t size = 0; !scan_accept(&p->in, ']'); dims[rank++] = (Dim)size) {
        if (rank) TRY(scan_expect(&p->in, ','));
        if (rank == MAX_RANK) return scan_fail(&p->in, place, "a shape may have at most %d axes", MAX_RANK);
        TRY(scan_integer(&p->in, 0, MAX_LISTED, &size));
    }
    *shape = shape_make(p->arena, rank, dims);
    if (shape_count(*shape) < 0 || shape_count(*shape) > MAX_LISTED)
        return scan_fail(&p->in, place, "a constant may have at most %d elements", MAX_LISTED);
    return ST_OK;
}

static Status parse_tensor(Parser *p, bool may_be_blank, Literal *literal)
{
    const char *place = next_place(p);
    DType type = literal->type = dtype_from_name(scan_word(&p->in));
    if (!dtype_is_float(type) && !dtype_is_integer(type) && type != DT_BOOL)
        return scan_fail(&p->in, place, "a constant must be a float, an integer or a bool");
    TRY(parse_shape(p, &literal->shape));
    if (may_be_blank && scan_peek(&p->in) != '{') return ST_OK;
    TRY(scan_expect(&p->in, '{'));
    TRY(parse_list(p, '}', literal));
    int64_t count = shape_count(literal->shape);
    if (literal->count > count || (literal->count == 0 && count > 0))
        return scan_fail(&p->in, place, "this shape holds %d numbers, not %d", (int)count, literal->count);
    return ST_OK;
}

Status parse_numbers(Parser *p, bool may_be_blank, Literal *literal)
{
    *literal = (Literal){.kind = LITERAL_NUMBERS, .is_near = scan_accept(&p->in, '~')};
    if (dtype_from_name(peek_word(p)) != DT_INVALID) return parse_tensor(p, may_be_blank, literal);
    if (scan_accept(&p->in, '[')) {
        TRY(parse_list(p, ']', literal));
        literal->shape = shape_vector(p->arena, literal->count);
        return ST_OK;
    }
    double *number = NEW(p->arena, double);
    literal->numbers = number;
    literal->count = 1;
    return parse_number(p, number);
}

Status parse_reference(Parser *p, Literal *literal)
{
    const char *place = next_place(p);
    if (!is_name(peek_word(p))) return scan_expected(&p->in, "a name from the pattern");
    Str name = scan_word(&p->in);
    int term = find_term(p, name), attr = find_attr(p, name);
    if (term == NO_TERM && attr < 0)
        return scan_fail(&p->in, place, "the pattern has no '%.*s'", STR_ARG(name));
    if (term != NO_TERM && p->terms[term].end == 0)
        return scan_fail(&p->in, place, "'%.*s' cannot be its own input", STR_ARG(name));
    *literal = (Literal){.kind = attr < 0 ? LITERAL_TERM : LITERAL_ATTR, .index = attr < 0 ? term : attr};
    return ST_OK;
}

Status parse_type(Parser *p, Literal *literal)
{
    *literal = (Literal){.kind = LITERAL_TYPE, .type = dtype_from_name(peek_word(p))};
    scan_peek(&p->in);
    if (literal->type == DT_INVALID) return scan_expected(&p->in, "a type, such as f32");
    scan_word(&p->in);
    return ST_OK;
}

Status parse_known_op(Parser *p, OpCode *op)
{
    const char *place = next_place(p);
    Str name = scan_word(&p->in);
    if (name.size == 0) return scan_expected(&p->in, "an op");
    *op = op_code_find(name);
    return *op != OP_UNKNOWN ? ST_OK : scan_fail(&p->in, place, "TensorFlow has no op '%.*s'", STR_ARG(name));
}

Status parse_attr_value(Parser *p, Literal *literal)
{
    const char *place = next_place(p);
    if (sees_numbers(p)) return parse_numbers(p, false, literal);
    if (char_is_quote(scan_current(&p->in))) {
        Buffer bytes = {.arena = p->arena};
        TRY(scan_string(&p->in, &bytes));
        *literal = (Literal){.kind = LITERAL_STRING, .string = buffer_str(&bytes)};
        return ST_OK;
    }
    Str word = peek_word(p);
    if (dtype_from_name(word) != DT_INVALID) return parse_type(p, literal);
    if (!is_name(word))
        return scan_expected(&p->in, "a number, a list, a type, a name or a string in quotes");
    if (p->is_in_result || find_attr(p, word) >= 0) return parse_reference(p, literal);
    if (find_term(p, word) != NO_TERM)
        return scan_fail(&p->in, place, "'%.*s' names a tensor already", STR_ARG(word));
    if (p->attr_count == MAX_NAMED_ATTRS)
        return scan_fail(&p->in, place, "a rule may name at most %d attributes", MAX_NAMED_ATTRS);
    *literal = (Literal){.kind = LITERAL_NEW_ATTR, .index = p->attr_count};
    p->attr_names[p->attr_count++] = scan_word(&p->in);
    return ST_OK;
}
