/* Rules as data. The build compiles the project's own into these structures, and --rules parses a user's into
 * the same. docs/notation.md has the syntax. */
#ifndef GRAPHOPT_PASSES_RULES_NOTATION_H
#define GRAPHOPT_PASSES_RULES_NOTATION_H

#include "graph/ir/signature.h"
#include "passes/rules/condition_list.h"

/* Limits on one rule, which bound both the recursion over it and the work of a match. */
enum { MAX_TERMS = 64, MAX_NAMED_ATTRS = 16, MAX_LISTED = 256 };

enum { NO_TERM = -1 };

typedef enum LiteralKind {
    LITERAL_NUMBERS,
    LITERAL_STRING,
    LITERAL_TYPE,
    LITERAL_OP,
    LITERAL_TERM,     /* the tensor of term `index` */
    LITERAL_NEW_ATTR, /* gives an attribute's value the number `index` */
    LITERAL_ATTR,     /* the value that has that number */
} LiteralKind;

typedef struct Literal {
    LiteralKind kind;
    int index;  /* or an OpCode */
    DType type; /* of numbers, DT_INVALID unless it was written */
    bool is_near;
    Shape shape;
    int count; /* fewer than the shape holds if the last number repeats */
    const double *numbers;
    Str string;
} Literal;

typedef struct AttrSetting {
    const char *name;
    bool is_negated;
    Literal value;
} AttrSetting;

typedef enum TermKind {
    TERM_ANY,     /* a variable where it first appears */
    TERM_LITERAL, /* a constant, or a name that is bound already */
    TERM_OP,
    TERM_FOLDED, /* in a result: the value of its one input, computed at once */
} TermKind;

/* Terms lie in prefix order: the first input of term i is term i + 1, and its next starts at that one's end.
 */
typedef struct Term {
    TermKind kind;
    const char *label; /* or NULL */
    int parent, end;
    int input_count;
    bool has_more_inputs;
    int like;     /* a term of the pattern whose op this one has, or NO_TERM */
    int op_count; /* with neither these nor `like` nor `custom_op`, any op will do */
    const OpCode *ops;
    const char *custom_op;
    int setting_count;
    const AttrSetting *settings;
    Literal literal;
} Term;

typedef struct Test {
    ConditionCode condition;
    int subject; /* a term */
    bool is_negated;
    bool has_alternative; /* the next test may hold instead */
    int argument_count;
    const Literal *arguments;
} Test;

/* What the rule's generated test is to use for a variable. */
typedef struct Example {
    int term;
    Literal tensor; /* without numbers, only a type and a shape */
} Example;

typedef enum RuleKind {
    RULE_REWRITE,
    RULE_KEEP,   /* a reader needs the pattern as it is */
    RULE_FUSE,   /* a reader takes the pattern as a whole, although not each of its ops */
    RULE_REFUSE, /* a reader cannot run the pattern's outermost node */
} RuleKind;

typedef struct TreeRule {
    RuleKind kind;
    const char *name, *reason;
    const char *remedy; /* an option that helps against a refusal, or NULL */
    int line, level;
    bool is_users;
    const Term *terms; /* the pattern, and from terms[0].end on the result */
    int term_count, test_count, example_count;
    const Test *tests;
    const Example *examples;
    Str pattern_text, result_text, condition_text;
} TreeRule;

typedef struct RuleSet {
    const char *path;
    const TreeRule *rules;
    size_t count;
    /* For a compiled set: its rewrites as apply_rules takes them. */
    const struct Rule *table;
    size_t table_size;
} RuleSet;

typedef enum OpSupport { OP_IS_REFUSED, OP_IS_SLOW, OP_IS_FAST } OpSupport;

/* A reader of graphs. */
typedef struct Target {
    const char *name, *reader;
    const uint8_t *support; /* an OpSupport for each OpCode; NULL if it has every op */
    const Str *passes;      /* run besides those of the level */
    size_t pass_count;
    const Str *own_passes; /* what the reader itself does to a model before it looks at the ops */
    size_t own_pass_count;
    const Str *formats; /* that it opens, the usual one first; none if that does not matter */
    size_t format_count;
    RuleSet rules;
} Target;

static inline bool term_lists_op(const Term *term, OpCode op)
{
    for (int i = 0; i < term->op_count; i++)
        if (term->ops[i] == op) return true;
    return false;
}

static inline double literal_number(const Literal *literal, int64_t index)
{
    return literal->numbers[index < literal->count ? index : literal->count - 1];
}

/* The argument that input `position` belongs to in a node with `count` inputs, or NULL if it is not plain
 * which. */
static inline const ArgSignature *argument_at(const Signature *signature, int count, int position)
{
    int lists = 0, extra = count - (int)signature->input_count;
    const ArgSignature *found = NULL;
    for (size_t i = 0; i < signature->input_count; i++) {
        const ArgSignature *arg = &signature->inputs[i];
        bool is_list = arg->is_type_list || arg->count_attr.size;
        lists += is_list;
        position -= is_list ? 1 + extra : 1;
        if (position < 0 && !found) found = arg;
    }
    return lists <= 1 ? found : NULL;
}

/* Every set that the build compiled, those of the targets too; and every target. Both end with NULL. */
extern const RuleSet *const compiled_rule_sets[];
extern const Target *const compiled_targets[];

#endif
