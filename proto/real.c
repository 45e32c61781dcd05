/* Decimal conversion. The C library only ever sees digits and an exponent, never a locale's point. */
#include "proto/real.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/checked.h"

enum {
    EXACT_DIGITS = 15,     /* a double holds any integer this long */
    ENOUGH_DIGITS = 17,    /* these tell any two doubles apart */
    DECISIVE_DIGITS = 800, /* later ones matter only in whether any is not zero */
    EXPONENT_ROOM = 24,
};

static const double exact_powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
                                      1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

static uint64_t narrow_float(double value)
{
    return (union {
               float real;
               uint32_t bits;
           }){.real = (float)value}
        .bits;
}

static double widen_float(uint64_t bits)
{
    return (union {
               uint32_t bits;
               float real;
           }){.bits = (uint32_t)bits}
        .real;
}

static uint64_t narrow_double(double value)
{
    return (union {
               double real;
               uint64_t bits;
           }){.real = value}
        .bits;
}

static double widen_double(uint64_t bits)
{
    return (union {
               uint64_t bits;
               double real;
           }){.bits = bits}
        .real;
}

const RealType real_float = {32, FLT_DIG, narrow_float, widen_float};
const RealType real_double = {64, DBL_DIG, narrow_double, widen_double};

/* digits * 10^exponent */
typedef struct Decimal {
    int count;
    int64_t exponent;
    char digits[DECISIVE_DIGITS + EXPONENT_ROOM];
} Decimal;

static bool has_exact_power(int64_t exponent)
{
    return llabs(exponent) < (int64_t)COUNT(exact_powers);
}

static double scale(double value, int64_t exponent)
{
    return exponent < 0 ? value / exact_powers[-exponent] : value * exact_powers[exponent];
}

static double decimal_value(Decimal *decimal)
{
    if (decimal->count <= EXACT_DIGITS && has_exact_power(decimal->exponent)) { /* just one rounding */
        int64_t whole = 0;
        for (int i = 0; i < decimal->count; i++) whole = whole * 10 + (decimal->digits[i] - '0');
        return scale((double)whole, decimal->exponent);
    }
    snprintf(decimal->digits + decimal->count, EXPONENT_ROOM, "e%" PRId64, decimal->exponent);
    return strtod(decimal->digits, NULL);
}

/* Returns whether there were any. */
static bool take_significand_digits(Scanner *in, Decimal *decimal, bool is_fraction)
{
    const char *start = in->at;
    for (; char_is_digit(scan_current(in)); in->at++) {
        decimal->exponent -= is_fraction;
        if (decimal->count == DECISIVE_DIGITS) {
            decimal->exponent++;
            if (*in->at != '0') decimal->digits[DECISIVE_DIGITS - 1] = '1';
        } else if (decimal->count || *in->at != '0') {
            decimal->digits[decimal->count++] = *in->at;
        }
    }
    return in->at > start;
}

static bool take_either(Scanner *in, char one, char other)
{
    bool found = scan_current(in) == one || scan_current(in) == other;
    in->at += found;
    return found;
}

static bool take_decimal(Scanner *in, double *value)
{
    Decimal decimal;
    decimal.count = 0;
    decimal.exponent = 0;
    bool has_digits = take_significand_digits(in, &decimal, false);
    if (take_either(in, '.', '.')) has_digits |= take_significand_digits(in, &decimal, true);
    if (take_either(in, 'e', 'E')) {
        bool negative = scan_current(in) == '-';
        take_either(in, '+', '-');
        if (!char_is_digit(scan_current(in))) return false;
        int64_t exponent = 0;
        while (char_is_digit(scan_current(in)))
            exponent = min_i64(exponent * 10 + (*in->at++ - '0'), INT32_MAX);
        decimal.exponent += negative ? -exponent : exponent;
    }
    take_either(in, 'f', 'F');
    *value = decimal_value(&decimal);
    return has_digits && !char_is_word(scan_current(in)) && scan_current(in) != '.';
}

static bool word_is(Str word, const char *lowercase)
{
    return word.size == strlen(lowercase) && strncasecmp(word.data, lowercase, word.size) == 0;
}

static bool take_named_value(Scanner *in, double *value)
{
    Str word = scan_word(in);
    bool is_nan = word_is(word, "nan") || word_is(word, "nanf");
    *value = is_nan ? NAN : INFINITY;
    return is_nan || word_is(word, "inf") || word_is(word, "inff") || word_is(word, "infinity");
}

static uint64_t sign_bit(const RealType *type)
{
    return (uint64_t)1 << (type->bits - 1);
}

Status scan_real(Scanner *in, const RealType *type, uint64_t *bits)
{
    uint64_t sign = scan_accept(in, '-') ? sign_bit(type) : 0;
    int first = scan_peek(in);
    const char *start = in->at;
    double value = 0;
    if (!(char_is_digit(first) || first == '.' ? take_decimal(in, &value) : take_named_value(in, &value))) {
        if (in->at < in->end || first > '9') in->at = start;
        return scan_expected(in, "a number");
    }
    *bits = type->narrow(value);
    if (isnan(value) && take_either(in, '(', '(')) {
        TRY(scan_integer(in, 0, sign_bit(type) - 1, bits));
        TRY(scan_expect(in, ')'));
        if (!isnan(type->widen(*bits))) return scan_fail(in, start, "these are not the bits of a NaN");
    }
    *bits |= sign;
    return ST_OK;
}

/* The quick way may miss the nearest decimal by a hair, which the caller's check then rejects. */
static void round_to_digits(double value, int magnitude, int count, Decimal *decimal)
{
    decimal->exponent = magnitude + 1 - count;
    if (count < EXACT_DIGITS - 4 && has_exact_power(decimal->exponent)) {
        Buffer digits = {.data = decimal->digits, .capacity = DECISIVE_DIGITS};
        buffer_add_int(&digits, llrint(scale(value, -decimal->exponent)));
        decimal->count = (int)digits.size;
        return;
    }
    char text[64];
    snprintf(text, sizeof text, "%.*e", count - 1, value);
    const char *at = text;
    for (decimal->count = 0; *at != 'e'; at++)
        if (char_is_digit(*at)) decimal->digits[decimal->count++] = *at;
    decimal->exponent = strtol(at + 1, NULL, 10) + 1 - count;
}

static void find_shortest(const RealType *type, uint64_t bits, Decimal *decimal)
{
    double value = type->widen(bits);
    int magnitude = (int)floor(log10(value));
    /* The least numbers have fewer digits than the type's usual share. */
    int count = value < type->widen(1) * exact_powers[type->safe_digits + 1] ? 1 : type->safe_digits;
    do round_to_digits(value, magnitude, count, decimal);
    while (type->narrow(decimal_value(decimal)) != bits && count++ < ENOUGH_DIGITS);
    while (decimal->count > 1 && decimal->digits[decimal->count - 1] == '0') {
        decimal->count--;
        decimal->exponent++;
    }
}

static void print_zeros(Buffer *out, int64_t count)
{
    while (count-- > 0) buffer_add_char(out, '0');
}

static void print_decimal(Buffer *out, const Decimal *decimal)
{
    Str digits = {decimal->digits, (size_t)decimal->count};
    int64_t point = decimal->count + decimal->exponent; /* digits before it */
    bool is_scientific = point < -3 || point > 9;
    int64_t leading = is_scientific ? 1 : min_i64(max_i64(point, 0), decimal->count);
    buffer_add(out, leading ? (Str){digits.data, (size_t)leading} : STR("0"));
    if (leading < decimal->count) buffer_add_char(out, '.');
    if (!is_scientific) print_zeros(out, point < 0 ? -point : decimal->exponent);
    buffer_add(out, str_drop(digits, (size_t)leading));
    if (is_scientific) {
        buffer_add_char(out, 'e');
        buffer_add_int(out, point - 1);
    }
}

void print_real(Buffer *out, const RealType *type, uint64_t bits, bool spells_payload)
{
    if (bits & sign_bit(type)) buffer_add_char(out, '-');
    bits &= sign_bit(type) - 1;
    double value = type->widen(bits);
    if (isnan(value)) {
        buffer_add(out, STR("nan"));
        if (spells_payload && bits != type->narrow(NAN)) buffer_printf(out, "(0x%" PRIx64 ")", bits);
    } else if (isinf(value) || bits == 0) {
        buffer_add(out, bits ? STR("inf") : STR("0"));
    } else {
        Decimal decimal;
        find_shortest(type, bits, &decimal);
        print_decimal(out, &decimal);
    }
}
