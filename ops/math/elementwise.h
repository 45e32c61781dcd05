/* Elementwise kernels: an op gives its formula for each kind of number, and one routine broadcasts, loads and
 * stores. In a formula, x, y and z are the operands and p is the Piece:
 *
 *     ELEMENTWISE(subtract, ON_FLOATS(x - y); ON_INTEGERS(x - y))
 */
#ifndef GRAPHOPT_OPS_MATH_ELEMENTWISE_H
#define GRAPHOPT_OPS_MATH_ELEMENTWISE_H

#include "ops/convert.h"
#include "ops/shape_rules.h"

enum { MAX_OPERANDS = 3 };

/* A stretch of the operands, side by side in a working type. */
typedef struct Piece {
    EvalCtx *c;
    DType stored; /* the type of the first input */
    DType type;   /* the working type */
    int64_t count;
    const void *in[MAX_OPERANDS];
    void *out;     /* in the working type, or bools */
    bool is_test;  /* the formula gives bools */
    Status status; /* a formula that fails sets this, and gives any value */
} Piece;

/* False if it has no case for p->type. It is first called without elements, to find the working type. */
typedef bool (*Formula)(Piece *p);

Status eval_elementwise(EvalCtx *c, Formula formula);

/* Defines the kernel eval_NAME. */
#define ELEMENTWISE(name, cases) \
    static bool name##_formula(Piece *p) \
    { \
        cases; \
        return false; \
    } \
    static Status eval_##name(EvalCtx *c) \
    { \
        return eval_elementwise(c, name##_formula); \
    }

#define ON(tag, T, Result, formula) \
    if (p->type == (tag)) { \
        const T *restrict xs = p->in[0], *restrict ys = p->in[1], *restrict zs = p->in[2]; \
        Result *restrict results = p->out; \
        p->is_test = sizeof *results == 1; \
        for (int64_t i = 0, count = p->count; i < count; i++) { \
            __attribute__((unused)) T x = xs[i], y = ys[i], z = zs[i]; \
            results[i] = (Result)(formula); \
        } \
        return true; \
    } \
    (void)0

/* Narrower floats are computed in double, and rounded once, unless there is a case for float. */
#define ON_DOUBLES(formula) ON(DT_F64, double, double, formula)
#define ON_SINGLES(formula) ON(DT_F32, float, float, formula)
#define ON_FLOATS(formula) \
    ON_SINGLES(formula); \
    ON_DOUBLES(formula)
#define ON_SIGNED(formula) ON(DT_I64, int64_t, int64_t, formula)
#define ON_UNSIGNED(formula) ON(DT_U64, uint64_t, uint64_t, formula)
#define ON_COMPLEX(formula) ON(DT_C128, Complex, Complex, formula)

/* Where the sign does not matter, all integers work unsigned, so that overflow wraps. */
#define ON_INTEGERS(formula) \
    ON(DT_I64, uint64_t, uint64_t, formula); \
    ON_UNSIGNED(formula)
#define ON_ORDERED(formula) \
    ON_FLOATS(formula); \
    ON_SIGNED(formula); \
    ON_UNSIGNED(formula)

/* Formulas with a bool result. */
#define TEST_FLOATS(formula) \
    ON(DT_F32, float, uint8_t, formula); \
    ON(DT_F64, double, uint8_t, formula)
#define TEST_ORDERED(formula) \
    TEST_FLOATS(formula); \
    ON(DT_I64, int64_t, uint8_t, formula); \
    ON(DT_U64, uint64_t, uint8_t, formula)

/* What a formula may say of its exactness before its cases. */
void inexact_for_complex(Piece *p);
void inexact_for_odd_zeros(Piece *p);
void decline_denormals(Piece *p); /* where it matters much whether the C library takes them for zero */

/* Rounds an intermediate result to the stored type, as TensorFlow's 16-bit arithmetic does at each step. */
float rounded(const Piece *p, float value);

/* The traits of a cheap elementwise op with one operand, and with several that broadcast. */
enum {
    UNARY = TRAIT_ELEMENTWISE | TRAIT_TOTAL | TRAIT_COPIES,
    BROADCASTING = UNARY | TRAIT_BROADCASTS,
    EXACT_UNARY = UNARY | TRAIT_EXACT,
    EXACT_BINARY = BROADCASTING | TRAIT_EXACT,
    SYMMETRIC = EXACT_BINARY | TRAIT_COMMUTATIVE,
};

Status shape_broadcast_inputs(ShapeCtx *c);
Status shape_equal_inputs(ShapeCtx *c);

#endif
