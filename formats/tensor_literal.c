/* Nested lists of the listing's elements. */
#include "formats/tensor_literal.h"

#include "formats/listing/tensor_text.h"

typedef struct Literal {
    Scanner in;
    DType dtype;
    int rank;
    Dim dims[MAX_RANK]; /* DIM_UNKNOWN until the first list of that depth has ended */
    Buffer elements;
} Literal;

static Status parse_nested(Literal *literal, int depth)
{
    Scanner *in = &literal->in;
    if (depth == literal->rank) return scan_element(in, literal->dtype, &literal->elements);
    TRY(scan_expect(in, '['));
    Dim count = 0;
    for (; !scan_accept(in, ']'); count++) {
        if (count && !scan_accept(in, ',')) return scan_expected(in, "',' or ']'");
        if (count && scan_accept(in, ']')) break;
        TRY(parse_nested(literal, depth + 1));
    }
    if (dim_is_known(literal->dims[depth]) && literal->dims[depth] != count)
        return scan_fail(in, in->at - 1, "the lists differ in length");
    literal->dims[depth] = count;
    return ST_OK;
}

static bool is_element(Scanner in, DType dtype, Arena *arena)
{
    in.err = NULL;
    return scan_element(&in, dtype, &(Buffer){.arena = arena}) == ST_OK;
}

/* `in` is at the first element. One fraction among integers makes them all floats. */
static DType guess_dtype(Scanner in, Arena *arena)
{
    if (!char_is_digit(scan_peek(&in)) && is_element(in, DT_BOOL, arena)) return DT_BOOL;
    if (scan_current(&in) != ']' && !is_element(in, DT_F64, arena)) return DT_STRING;
    for (const char *at = in.at; at < in.end; at++)
        if (!char_is_digit(*at) && !strchr("[], -", *at)) return DT_F32;
    return DT_I32;
}

static Status parse_typed(Scanner *in, Arena *arena, DType dtype, const Tensor **tensor)
{
    TensorLayout layout = LAYOUT_USUAL;
    TRY(scan_tensor(in, arena, tensor, &layout));
    if (dtype == DT_INVALID || (*tensor)->dtype == dtype) return ST_OK;
    return scan_fail(in, in->start, "expected %s, found %s", dtype_name(dtype), dtype_name((*tensor)->dtype));
}

/* Outside protobuf text, people write +1 and TRUE, and 010 is ten. */
static Scanner respelled(Arena *arena, Scanner in)
{
    size_t size = (size_t)(in.end - in.start);
    char *text = arena_copy(arena, in.start, size, 1);
    for (size_t i = 0; i < size; i++) {
        bool opens_token =
            !i || strchr("[, ", text[i - 1]) || (text[i - 1] == '-' && (i == 1 || text[i - 2] != 'e'));
        bool is_idle = text[i] == '+' || (text[i] == '0' && i + 1 < size && char_is_digit(text[i + 1]));
        if (opens_token && is_idle) text[i] = ' ';
        if (text[i] >= 'A' && text[i] <= 'Z') text[i] += 'a' - 'A';
    }
    return scanner_of((Str){text, size}, in.err);
}

static Status parse_untyped(Literal *literal, Arena *arena, const Tensor **tensor)
{
    Scanner *in = &literal->in;
    Scanner first = *in;
    while (scan_accept(&first, '[')) {
        if (literal->rank == MAX_RANK)
            return scan_fail(in, first.at, "a tensor has at most %d dimensions", MAX_RANK);
        literal->dims[literal->rank++] = DIM_UNKNOWN;
    }
    if (literal->dtype == DT_INVALID) literal->dtype = guess_dtype(first, arena);
    if (literal->dtype == DT_STRING && !literal->rank && !char_is_quote(scan_peek(&first))) {
        Str whole = str_copy(arena, (Str){in->start, (size_t)(in->end - in->start)});
        buffer_add(&literal->elements, (Str){(const char *)&whole, sizeof whole});
        in->at = in->end;
    } else {
        if (literal->dtype != DT_STRING && dtype_kind(literal->dtype) != KIND_COMPLEX)
            *in = respelled(arena, *in);
        TRY(parse_nested(literal, 0));
    }
    *tensor =
        tensor_wrap(arena, literal->dtype, (Shape){literal->rank, literal->dims}, literal->elements.data);
    return ST_OK;
}

Status tensor_literal_parse(Arena *arena, Str text, DType dtype, const Tensor **tensor, Error *err)
{
    if (dtype != DT_INVALID && !dtype_has_literals(dtype))
        return fail(err, ST_USAGE, "a value of type %s cannot be written down", dtype_name(dtype));
    Literal literal = {.in = scanner_of(text, err), .dtype = dtype, .elements.arena = arena};
    Scanner *in = &literal.in;
    Status status = scan_sees_tensor(*in) ? parse_typed(in, arena, dtype, tensor)
                                          : parse_untyped(&literal, arena, tensor);
    if (status == ST_OK && scan_peek(in) != END_OF_TEXT) status = scan_expected(in, "nothing more");
    if (status == ST_OK) return ST_OK;

    /* A literal is short enough to quote, so its line and column say nothing. */
    Error cause = *err;
    const char *colon = strstr(cause.message, ": ");
    return fail(err, ST_USAGE, "'%.*s' is not a value of type %s%s", STR_ARG(text), dtype_name(literal.dtype),
                colon ? colon : "");
}
