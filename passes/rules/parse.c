/* Parses a file of rules, or a target: cuts it into statements, and reads all of each but its terms. */
#include "passes/rules/parse.h"

#include "passes/rules/parser.h"

/* Every node is tried against each rule for its op. */
enum { MAX_RULES = 2000 };

typedef struct ConditionSyntax {
    const char *name, *arguments;
} ConditionSyntax;

#define CONDITION_SYNTAX(name, arguments, meaning) {#name, arguments},
static const ConditionSyntax conditions[] = {ALL_CONDITIONS(CONDITION_SYNTAX)};

typedef struct File {
    Arena *arena;
    Arena scratch;
    bool is_users;
    Target *target;
    VEC(TreeRule) rules;
    StrList passes, own_passes, formats;
    uint8_t *support;
} File;

static Status parse_tensor_name(Parser *p, int *term)
{
    const char *place = next_place(p);
    Literal name;
    TRY(parse_reference(p, &name));
    *term = name.index;
    if (name.kind == LITERAL_TERM && name.index < p->terms[0].end) return ST_OK;
    return scan_fail(&p->in, place, "this must name a tensor of the pattern");
}

static Status parse_argument(Parser *p, char kind, Literal *argument)
{
    if (kind == 't') return parse_type(p, argument);
    if (kind == 'y') {
        argument->kind = LITERAL_TERM;
        return parse_tensor_name(p, &argument->index);
    }
    if (kind == 'o') {
        OpCode op = OP_UNKNOWN;
        TRY(parse_known_op(p, &op));
        *argument = (Literal){.kind = LITERAL_OP, .index = (int)op};
        return ST_OK;
    }
    const char *place = next_place(p);
    TRY(parse_numbers(p, false, argument));
    return argument->shape.rank == 0 ? ST_OK : scan_fail(&p->in, place, "this must be one number");
}

static Status parse_test_arguments(Parser *p, const char *kinds, Test *test)
{
    VEC(Literal) arguments = {0};
    for (const char *kind = kinds; *kind; kind++) {
        if (*kind == '+' && (scan_peek(&p->in) != ',' || arguments.count == MAX_LISTED)) break;
        kind -= *kind == '+';
        TRY(scan_expect(&p->in, arguments.count ? ',' : '('));
        VEC_PUSH(p->arena, &arguments, (Literal){0});
        TRY(parse_argument(p, *kind, &VEC_LAST(&arguments)));
    }
    test->arguments = arguments.items;
    test->argument_count = (int)arguments.count;
    return arguments.count ? scan_expect(&p->in, ')') : ST_OK;
}

static Status parse_test(Parser *p, Test *test)
{
    test->is_negated = scan_accept_word(&p->in, "not");
    TRY(parse_tensor_name(p, &test->subject));
    TRY(scan_expect(&p->in, '.'));
    const char *place = next_place(p);
    Str name = scan_word(&p->in);
    Buffer known = {.arena = p->scratch};
    for (test->condition = 0; test->condition < CONDITION_COUNT; test->condition++) {
        const ConditionSyntax *syntax = &conditions[test->condition];
        if (str_is(name, syntax->name)) return parse_test_arguments(p, syntax->arguments, test);
        buffer_printf(&known, "%s%s", known.size ? ", " : "", syntax->name);
    }
    return scan_fail(&p->in, place, "there is no condition '%.*s'; there are %.*s", STR_ARG(name),
                     (int)known.size, known.data);
}

static Status parse_tests(Parser *p, TreeRule *rule)
{
    VEC(Test) tests = {0};
    do {
        if (tests.count == MAX_LISTED) return scan_fail(&p->in, p->in.at, "the rule has too many conditions");
        VEC_PUSH(p->arena, &tests, (Test){0});
        TRY(parse_test(p, &VEC_LAST(&tests)));
        VEC_LAST(&tests).has_alternative = scan_accept_word(&p->in, "or");
    } while (VEC_LAST(&tests).has_alternative || scan_accept(&p->in, ','));
    rule->tests = tests.items;
    rule->test_count = (int)tests.count;
    return ST_OK;
}

static Status parse_examples(Parser *p, TreeRule *rule)
{
    VEC(Example) examples = {0};
    do {
        Example example;
        TRY(parse_tensor_name(p, &example.term));
        TRY(scan_expect(&p->in, '='));
        TRY(parse_numbers(p, true, &example.tensor));
        VEC_PUSH(p->arena, &examples, example);
    } while (scan_accept(&p->in, ','));
    rule->examples = examples.items;
    rule->example_count = (int)examples.count;
    return ST_OK;
}

static Status parse_quoted(Parser *p, const char **text)
{
    Buffer bytes = {.arena = p->scratch};
    if (!char_is_quote(scan_peek(&p->in))) return scan_expected(&p->in, "text in quotes");
    TRY(scan_string(&p->in, &bytes));
    *text = str_copy(p->arena, buffer_str(&bytes)).data;
    return ST_OK;
}

/* The name of a rule or of a pass. */
static Status parse_hyphenated(Parser *p, Str *name)
{
    const char *place = next_place(p);
    if (!is_name(peek_word(p))) return scan_expected(&p->in, "a name in small letters, such as my-rule");
    while (char_is_word(scan_current(&p->in)) || scan_current(&p->in) == '-') p->in.at++;
    *name = str_copy(p->arena, (Str){place, (size_t)(p->in.at - place)});
    return ST_OK;
}

static Status parse_level(Parser *p, int *level)
{
    const char *place = next_place(p);
    Str word = scan_accept(&p->in, '-') ? scan_word(&p->in) : STR("");
    *level = word.size == 2 && word.data[0] == 'O' ? word.data[1] - '0' : 0;
    return *level >= 1 && *level <= 3 ? ST_OK : scan_fail(&p->in, place, "expected a level: -O1, -O2 or -O3");
}

static Str text_since(const Parser *p, const char *start)
{
    return str_copy(p->arena, (Str){start, (size_t)(p->in.at - start)});
}

static Status parse_result(Parser *p, TreeRule *rule)
{
    const char *place = next_place(p);
    if (!str_starts_with((Str){place, (size_t)(p->in.end - place)}, STR("=>")))
        return scan_expected(&p->in, "'=>' and a result");
    p->in.at += 2;
    p->is_in_result = true;
    place = next_place(p);
    TRY(parse_term(p, NO_TERM));
    rule->result_text = text_since(p, place);
    for (const Term *term = &p->terms[p->terms[0].end]; term < p->terms + p->term_count; term++)
        if (term->kind == TERM_LITERAL && term->literal.kind == LITERAL_TERM && term->literal.index == 0)
            return scan_fail(&p->in, place, "a result cannot use the tensor that it replaces");
    return ST_OK;
}

static Status parse_rule(Parser *p, TreeRule *rule)
{
    Str name;
    TRY(parse_hyphenated(p, &name));
    rule->name = name.data;
    if (rule->kind == RULE_REWRITE) TRY(parse_level(p, &rule->level));
    const char *place = next_place(p);
    TRY(parse_term(p, NO_TERM));
    if (p->terms[0].kind != TERM_OP) return scan_fail(&p->in, place, "a pattern must start with an op");
    rule->pattern_text = text_since(p, place);
    if (rule->kind == RULE_REWRITE) TRY(parse_result(p, rule));
    if (scan_accept_word(&p->in, "if")) {
        place = next_place(p);
        TRY(parse_tests(p, rule));
        rule->condition_text = text_since(p, place);
    }
    if (rule->kind == RULE_REFUSE && scan_accept_word(&p->in, "try")) TRY(parse_quoted(p, &rule->remedy));
    if (scan_accept_word(&p->in, "for")) TRY(parse_examples(p, rule));
    rule->terms = arena_copy(p->arena, p->terms, (size_t)p->term_count, sizeof(Term));
    rule->term_count = p->term_count;
    return ST_OK;
}

static Status parse_support(Parser *p, File *file, OpSupport support)
{
    if (!file->support) file->support = NEW_ARRAY(file->arena, uint8_t, OP_CODE_COUNT);
    for (OpCode op = OP_UNKNOWN; scan_peek(&p->in) != END_OF_TEXT; file->support[op] = (uint8_t)support)
        TRY(parse_known_op(p, &op));
    return ST_OK;
}

static Status parse_names(Parser *p, StrList *names)
{
    while (scan_peek(&p->in) != END_OF_TEXT) {
        VEC_PUSH(p->arena, names, STR(""));
        TRY(parse_hyphenated(p, &VEC_LAST(names)));
    }
    return ST_OK;
}

/* A keyword of targets, and not the start of a rule's name such as keep-dims. */
static bool accept_keyword(Parser *p, const File *file, const char *keyword)
{
    Scanner ahead = p->in;
    if (file->is_users || !scan_accept_word(&ahead, keyword) || scan_current(&ahead) == '-') return false;
    p->in = ahead;
    return true;
}

static Status parse_statement(Parser *p, File *file, int line, Str comment)
{
    if (accept_keyword(p, file, "reader")) return parse_quoted(p, &file->target->reader);
    if (accept_keyword(p, file, "passes")) return parse_names(p, &file->passes);
    if (accept_keyword(p, file, "itself")) return parse_names(p, &file->own_passes);
    if (accept_keyword(p, file, "opens")) return parse_names(p, &file->formats);
    if (accept_keyword(p, file, "takes")) return parse_support(p, file, OP_IS_FAST);
    if (accept_keyword(p, file, "slow")) return parse_support(p, file, OP_IS_SLOW);
    if (file->rules.count == MAX_RULES)
        return scan_fail(&p->in, next_place(p), "a file may have at most %d rules", MAX_RULES);
    TreeRule rule = {.line = line, .is_users = file->is_users, .reason = str_copy(p->arena, comment).data};
    if (accept_keyword(p, file, "keep"))
        rule.kind = RULE_KEEP;
    else if (accept_keyword(p, file, "fuses"))
        rule.kind = RULE_FUSE;
    else if (accept_keyword(p, file, "refuse"))
        rule.kind = RULE_REFUSE;
    TRY(parse_rule(p, &rule));
    VEC_PUSH(file->arena, &file->rules, rule);
    return ST_OK;
}

static size_t indent_of(Str line)
{
    size_t indent = 0;
    while (indent < line.size && strchr(" \t\r", line.data[indent]) && line.data[indent]) indent++;
    return indent;
}

/* A statement goes on over the lines that are indented further than its first. */
static const char *take_continuations(Str *rest, Str first, int *line_number)
{
    Str last = first;
    for (Str ahead = *rest; ahead.size; *rest = ahead, ++*line_number) {
        Str line = str_split(&ahead, '\n');
        size_t indent = indent_of(line);
        if (indent == line.size || (indent <= indent_of(first) && line.data[indent] != ')')) break;
        last = line;
    }
    return last.data + last.size;
}

/* A comment is the reason for the rules below it, up to a blank line or another comment. */
static Status parse_statements(File *file, Str text, Error *err)
{
    Parser *p = NEW(file->arena, Parser);
    Buffer comment = {.arena = file->arena};
    bool is_in_comment = false;
    int number = 1;
    for (Str rest = text; rest.size; number++) {
        Str line = str_split(&rest, '\n'), content = str_drop(line, indent_of(line));
        bool is_comment = str_starts_with(content, STR("#"));
        if (content.size == 0 || (is_comment && !is_in_comment)) comment.size = 0;
        if (is_comment) buffer_add(&comment, str_drop(content, comment.size ? 1 : 2 - (content.size == 1)));
        is_in_comment = is_comment;
        if (is_comment || content.size == 0) continue;
        int first = number;
        Scanner in = {text.data, content.data, take_continuations(&rest, line, &number), err};
        *p = (Parser){.arena = file->arena, .scratch = &file->scratch, .in = in};
        p->allows_custom_ops = file->is_users;
        TRY(parse_statement(p, file, first, buffer_str(&comment)));
        if (scan_peek(&p->in) != END_OF_TEXT) return scan_expected(&p->in, "the end of the rule");
        arena_reset(&file->scratch);
    }
    return ST_OK;
}

static Status parse_file(File file, Str text, Error *err)
{
    Status status = parse_statements(&file, text, err);
    arena_free(&file.scratch);
    file.target->rules = (RuleSet){.rules = file.rules.items, .count = file.rules.count};
    file.target->support = file.support;
    file.target->passes = file.passes.items;
    file.target->pass_count = file.passes.count;
    file.target->own_passes = file.own_passes.items;
    file.target->own_pass_count = file.own_passes.count;
    file.target->formats = file.formats.items;
    file.target->format_count = file.formats.count;
    return status;
}

Status parse_user_rules(Arena *arena, Str text, RuleSet *rules, Error *err)
{
    Target target = {0};
    TRY(parse_file((File){.arena = arena, .is_users = true, .target = &target}, text, err));
    *rules = target.rules;
    return ST_OK;
}

Status parse_own_rules(Arena *arena, Str text, Target *target, Error *err)
{
    return parse_file((File){.arena = arena, .target = target}, text, err);
}
