/* The tokens of protobuf text, which the listing shares. Each function skips the space and comments before
 * its token and none after, so that a caller can mind the ends of lines. */
#ifndef GRAPHOPT_PROTO_SCANNER_H
#define GRAPHOPT_PROTO_SCANNER_H

#include "base/buffer.h"

typedef struct Scanner {
    const char *start, *at, *end;
    Error *err; /* NULL when only trying */
} Scanner;

enum { END_OF_TEXT = -1 };

static inline Scanner scanner_of(Str text, Error *err)
{
    const char *start = text.data ? text.data : "";
    return (Scanner){start, start, start + text.size, err};
}

/* Makes a newline of each carriage return that ends a line by itself. One inside a string is data, and stays.
 */
Str scan_unify_line_ends(Arena *arena, Str text);

static inline bool char_is_digit(int c)
{
    return c >= '0' && c <= '9';
}

static inline bool char_is_word(int c)
{
    return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || char_is_digit(c) || c == '_';
}

static inline bool char_is_quote(int c)
{
    return c == '"' || c == '\'';
}

/* The next byte, without skipping anything. */
static inline int scan_current(const Scanner *in)
{
    return in->at < in->end ? (unsigned char)*in->at : END_OF_TEXT;
}

/* The first byte of the next token. */
int scan_peek(Scanner *in);
int scan_peek_in_line(Scanner *in); /* a newline if the line has no more */

static inline bool scan_accept(Scanner *in, char c)
{
    if (scan_current(in) != c && scan_peek(in) != c) return false;
    in->at++;
    return true;
}

Status scan_expect(Scanner *in, char c);

/* Letters, digits and underscores; possibly none. */
Str scan_word(Scanner *in);
bool scan_accept_word(Scanner *in, const char *word);

/* Appends the bytes of one quoted string. */
Status scan_string(Scanner *in, Buffer *out);

/* Decimal, octal or hexadecimal. A negative value is stored in two's complement. */
Status scan_integer(Scanner *in, int64_t least, uint64_t greatest, uint64_t *value);
Status scan_bool(Scanner *in, bool *value);

/* Both set a message with the line and column. The second says what stands there instead. */
void scan_report(const Scanner *in, const char *place, const char *format, ...) PRINTF_LIKE(3, 4);
void scan_report_expected(const Scanner *in, const char *wanted);

#define scan_fail(in, place, ...) (scan_report(in, place, __VA_ARGS__), ST_INVALID)
#define scan_expected(in, wanted) (scan_report_expected(in, wanted), ST_INVALID)

/* The reverse of scan_string, in ASCII alone. */
void print_escaped(Buffer *out, Str bytes);
void print_quoted(Buffer *out, Str bytes);
void print_unsigned(Buffer *out, uint64_t value);

#endif
