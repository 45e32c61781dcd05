/* Space, words, integers and strings, as the specification of protobuf text has them. */
#include "proto/scanner.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/encoding.h"

Str scan_unify_line_ends(Arena *arena, Str text)
{
    if (!text.size || !memchr(text.data, '\r', text.size)) return text;
    char *copy = arena_copy(arena, text.data, text.size, 1);
    char opener = 0; /* of the string or comment that this is in */
    for (char *at = copy, *end = copy + text.size; at < end; at++) {
        bool is_in_string = char_is_quote(opener);
        if (*at == '\r' && !is_in_string && (at + 1 == end || (at[1] != '\n' && at[1] != '\r'))) *at = '\n';
        if (*at == '\n' || (is_in_string && *at == opener))
            opener = 0;
        else if (is_in_string && *at == '\\' && at + 1 < end)
            at++;
        else if (!opener && (*at == '#' || char_is_quote(*at)))
            opener = *at;
    }
    return (Str){copy, text.size};
}

static inline int skip_space(Scanner *in, bool crosses_lines)
{
    for (const char *at = in->at; at < in->end; at++) {
        if (*at == ' ') continue;
        if (*at == '#' && !(at = memchr(at, '\n', (size_t)(in->end - at)))) break;
        if (*at == '\n' ? crosses_lines : *at >= '\t' && *at <= '\r') continue;
        in->at = at;
        return (unsigned char)*at;
    }
    in->at = in->end;
    return crosses_lines ? END_OF_TEXT : '\n';
}

int scan_peek(Scanner *in)
{
    return skip_space(in, true);
}

int scan_peek_in_line(Scanner *in)
{
    return skip_space(in, false);
}

void scan_report(const Scanner *in, const char *place, const char *format, ...)
{
    if (!in->err) return;
    size_t line = 1;
    size_t column = 1;
    for (const char *at = in->start; at < place; at++) {
        line += *at == '\n';
        column = *at == '\n' ? 1 : column + ((*at & 0xc0) != 0x80);
    }
    char cause[ERROR_CAPACITY];
    va_list args;
    va_start(args, format);
    vsnprintf(cause, sizeof cause, format, args);
    va_end(args);
    error_set(in->err, "line %zu, column %zu: %s", line, column, cause);
}

void scan_report_expected(const Scanner *in, const char *wanted)
{
    Scanner ahead = *in;
    int c = scan_current(in);
    Str found = char_is_word(c) ? scan_word(&ahead) : (Str){in->at, 1};
    uint32_t code_point = 0;
    if (c == END_OF_TEXT) {
        scan_report(in, in->at, "expected %s, but the text ends; is it cut off?", wanted);
    } else if (c == '\n') {
        scan_report(in, in->at, "expected %s, but the line ends", wanted);
    } else if (c > 0x7f && utf8_decode((Str){in->at, (size_t)(in->end - in->at)}, &code_point)) {
        scan_report(in, in->at, "expected %s, found the character U+%04" PRIX32, wanted, code_point);
    } else if (c < ' ' || c >= 0x7f) {
        scan_report(in, in->at, "expected %s, found the byte 0x%02x", wanted, (unsigned)c);
    } else {
        scan_report(in, in->at, "expected %s, found '%.*s'", wanted, STR_ARG(found));
    }
}

Status scan_expect(Scanner *in, char c)
{
    const char wanted[] = {'\'', c, '\'', 0};
    return scan_accept(in, c) ? ST_OK : scan_expected(in, wanted);
}

Str scan_word(Scanner *in)
{
    scan_peek(in);
    const char *start = in->at;
    const char *at = start;
    while (at < in->end && char_is_word(*at)) at++;
    in->at = at;
    return (Str){start, (size_t)(at - start)};
}

bool scan_accept_word(Scanner *in, const char *word)
{
    Scanner ahead = *in;
    if (!str_is(scan_word(&ahead), word)) return false;
    *in = ahead;
    return true;
}

/* At least 16 for what is no digit. */
static inline unsigned digit_value(int c)
{
    if (char_is_digit(c)) return (unsigned)(c - '0');
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'f' ? (unsigned)((c | 0x20) - 'a' + 10) : 16;
}

static inline int take_digits(Scanner *in, unsigned base, int most, uint32_t *value)
{
    int count = 0;
    for (*value = 0; count < most && digit_value(scan_current(in)) < base; count++)
        *value = *value * base + digit_value(*in->at++);
    return count;
}

static bool take_unicode_escape(Scanner *in, int digits, Buffer *out)
{
    uint32_t code = 0;
    if (take_digits(in, 16, digits, &code) != digits || code > 0x10ffff) return false;
    Scanner ahead = *in;
    if (code >> 10 == 0xd800 >> 10 && in->end - in->at > 2 && memcmp(in->at, "\\u", 2) == 0) {
        uint32_t low = 0;
        ahead.at += 2;
        if (take_digits(&ahead, 16, 4, &low) == 4 && low >> 10 == 0xdc00 >> 10) {
            code = 0x10000 + ((code & 0x3ff) << 10) + (low & 0x3ff);
            *in = ahead;
        }
    }
    buffer_add_utf8(out, code);
    return true;
}

/* Takes what follows a backslash. */
static inline bool take_escape(Scanner *in, Buffer *out)
{
    static const char simple[128] = {
        ['a'] = '\a', ['b'] = '\b', ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t',
        ['v'] = '\v', ['?'] = '?',  ['"'] = '"',  ['\''] = '\'', ['\\'] = '\\'};
    uint32_t value = 0;
    if (!take_digits(in, 8, 3, &value)) {
        int c = scan_current(in);
        if (c == END_OF_TEXT || c > 0x7f) return false;
        in->at++;
        if (c == 'u' || c == 'U') return take_unicode_escape(in, c == 'u' ? 4 : 8, out);
        value = (uint32_t)simple[c];
        if (c == 'x' || c == 'X' ? !take_digits(in, 16, 2, &value) : !value) return false;
    }
    buffer_add_char(out, (char)value);
    return true;
}

Status scan_string(Scanner *in, Buffer *out)
{
    int quote = scan_peek(in);
    if (!char_is_quote(quote)) return scan_expected(in, "a quoted string");
    Scanner local = *in; /* so that the compiler need not fear that a stored byte changes it */
    for (local.at++;;) {
        int c = scan_current(&local);
        if (c == '\n' || c == END_OF_TEXT) break;
        const char *place = local.at++;
        if (c == quote) {
            in->at = local.at;
            return ST_OK;
        }
        if (c != '\\') {
            buffer_add_char(out, (char)c);
        } else if (!take_escape(&local, out) && local.at < local.end) {
            return scan_fail(in, place, "invalid escape in a string");
        }
    }
    in->at = local.at;
    return scan_expected(in, "a closing quote");
}

Status scan_integer(Scanner *in, int64_t least, uint64_t greatest, uint64_t *value)
{
    bool negative = scan_accept(in, '-');
    if (!char_is_digit(scan_peek(in))) return scan_expected(in, "an integer");
    Str word = scan_word(in);
    unsigned base = word.data[0] != '0' ? 10 : word.size > 2 && (word.data[1] | 0x20) == 'x' ? 16 : 8;
    uint64_t magnitude = 0;
    bool overflows = false;
    for (size_t i = base == 16 ? 2 : 0; i < word.size; i++) {
        unsigned digit = digit_value(word.data[i]);
        if (digit >= base) return scan_fail(in, word.data, "'%.*s' is not an integer", STR_ARG(word));
        overflows |= __builtin_mul_overflow(magnitude, base, &magnitude);
        overflows |= __builtin_add_overflow(magnitude, digit, &magnitude);
    }
    if (scan_current(in) == '.') return scan_fail(in, word.data, "expected an integer, found a fraction");
    if (overflows || magnitude > (negative ? 0 - (uint64_t)least : greatest))
        return scan_fail(in, word.data, "%s%.*s is not between %" PRId64 " and %" PRIu64, negative ? "-" : "",
                         STR_ARG(word), least, greatest);
    *value = negative ? 0 - magnitude : magnitude;
    return ST_OK;
}

Status scan_bool(Scanner *in, bool *value)
{
    uint64_t number = 0;
    if (char_is_digit(scan_peek(in))) {
        TRY(scan_integer(in, 0, 1, &number));
        *value = number;
        return ST_OK;
    }
    Str word = scan_word(in);
    *value = str_is(word, "true") || str_is(word, "True") || str_is(word, "t");
    if (*value || str_is(word, "false") || str_is(word, "False") || str_is(word, "f")) return ST_OK;
    in->at = word.data;
    return scan_expected(in, "true or false");
}

void print_escaped(Buffer *out, Str bytes)
{
    static const char named[128] = {['\n'] = 'n', ['\r'] = 'r', ['\t'] = 't', ['"'] = '"', ['\\'] = '\\'};
    char *to = buffer_extend(out, 4 * bytes.size);
    for (size_t i = 0; i < bytes.size; i++) {
        unsigned char c = (unsigned char)bytes.data[i];
        if (c < 0x80 && named[c]) {
            *to++ = '\\';
            *to++ = named[c];
        } else if (c >= ' ' && c < 0x7f) {
            *to++ = (char)c;
        } else {
            const char octal[] = {'\\', (char)('0' + (c >> 6)), (char)('0' + (c >> 3 & 7)),
                                  (char)('0' + (c & 7))};
            to = mempcpy(to, octal, sizeof octal);
        }
    }
    out->size = (size_t)(to - out->data);
}

void print_quoted(Buffer *out, Str bytes)
{
    buffer_add_char(out, '"');
    print_escaped(out, bytes);
    buffer_add_char(out, '"');
}

void print_unsigned(Buffer *out, uint64_t value)
{
    if (value >= 10) buffer_add_int(out, (int64_t)(value / 10));
    buffer_add_char(out, (char)('0' + value % 10));
}
