/* What the parts of the parser share. */
#ifndef GRAPHOPT_PASSES_RULES_PARSER_H
#define GRAPHOPT_PASSES_RULES_PARSER_H

#include "passes/rules/notation.h"
#include "proto/scanner.h"

/* The state for one rule. The scanner ends where the rule does. */
typedef struct Parser {
    Arena *arena;
    Arena *scratch;
    Scanner in;
    bool allows_custom_ops, is_in_result;
    Term terms[MAX_TERMS];
    int term_count;
    Str attr_names[MAX_NAMED_ATTRS];
    int attr_count;
} Parser;

static inline const char *next_place(Parser *p)
{
    scan_peek(&p->in);
    return p->in.at;
}

static inline Str peek_word(const Parser *p)
{
    Scanner ahead = p->in;
    return scan_word(&ahead);
}

/* Ops start with a capital or an underscore, and names with a small letter. */
static inline bool is_name(Str word)
{
    return word.size && word.data[0] >= 'a' && word.data[0] <= 'z';
}

/* literal.c */

/* The term that has this label, or NO_TERM. */
int find_term(const Parser *p, Str name);
bool sees_numbers(const Parser *p);

/* 0.5, ~0.7071, true, [1,2] or f32[2]{1,2}. A type and a shape need no numbers if `may_be_blank`. */
Status parse_numbers(Parser *p, bool may_be_blank, Literal *literal);

/* A name that is bound already. */
Status parse_reference(Parser *p, Literal *literal);
Status parse_type(Parser *p, Literal *literal);
Status parse_known_op(Parser *p, OpCode *op);
Status parse_attr_value(Parser *p, Literal *literal);

/* term.c */

/* Appends a term, and after it its inputs. */
Status parse_term(Parser *p, int parent);

/* signature_check.c */

/* Whether the inputs and attributes fit each op that the term may have. A fault is reported at `place`. */
Status check_signatures(Parser *p, const Term *term, const char *place);

#endif
