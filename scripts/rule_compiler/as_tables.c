/* Prints rules and conditions as Markdown tables. */
#include <ctype.h>
#include <stdio.h>

#include "scripts/rule_compiler/compiler.h"

/* On one line, and without a bar that would end the cell. */
static void print_in_cell(Str text)
{
    bool is_after_space = false;
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];
        if (!isspace(c)) printf("%s%s%c", is_after_space ? " " : "", c == '|' ? "\\" : "", c);
        is_after_space = isspace(c);
    }
}

static void print_code(const char *before, Str code)
{
    if (code.size == 0) return;
    printf("%s`", before);
    print_in_cell(code);
    putchar('`');
}

static bool share_row(const TreeRule *a, const TreeRule *b)
{
    return strcmp(a->name, b->name) == 0 && strcmp(a->reason, b->reason) == 0 && a->level == b->level;
}

static void print_rules(const RuleSet *set)
{
    printf("| Rule | Level | Rewrite | Why |\n|---|---|---|---|\n");
    for (size_t i = 0; i < set->count; i++) {
        const TreeRule *rule = &set->rules[i];
        if (rule->kind != RULE_REWRITE) continue;
        bool starts_row = i == 0 || !share_row(rule - 1, rule);
        if (starts_row) printf("| `%s` | %d | ", rule->name, rule->level);
        print_code(starts_row ? "" : "<br>", rule->pattern_text);
        print_code(" → ", rule->result_text);
        print_code(" if ", rule->condition_text);
        if (i + 1 < set->count && share_row(rule, rule + 1)) continue;
        printf(" | ");
        print_in_cell(str_of(rule->reason));
        printf(" |\n");
    }
}

static void print_condition(const char *name, const char *arguments, const char *meaning)
{
    printf("| `x.%s", name);
    for (const char *kind = arguments; *kind; kind++) {
        const char letter[] = {*kind, 0};
        printf("%s%s", kind == arguments ? "(" : ", ", *kind == '+' ? "..." : *kind == 'o' ? "Op" : letter);
    }
    printf("%s` | %s |\n", *arguments ? ")" : "", meaning);
}

static Status print_table(Str name, const Source *sources, int count, Error *err)
{
    if (str_is(name, "conditions")) {
        printf("| Condition | Holds if |\n|---|---|\n");
#define PRINT_CONDITION(name, arguments, meaning) print_condition(#name, arguments, meaning);
        ALL_CONDITIONS(PRINT_CONDITION)
        return ST_OK;
    }
    for (int i = 0; i < count; i++) {
        if (!str_is(name, sources[i].content.rules.path)) continue;
        print_rules(&sources[i].content.rules);
        return ST_OK;
    }
    return fail(err, ST_INVALID, "the page asks for a table of '%.*s', which is no file of rules",
                STR_ARG(name));
}

Status print_page(Str page, const Source *sources, int count, Error *err)
{
    const Str marker = STR("<!-- table: ");
    for (bool is_in_old_table = false; page.size;) {
        Str line = str_split(&page, '\n');
        if (is_in_old_table && str_starts_with(line, STR("|"))) continue;
        printf("%.*s\n", (int)line.size, line.data);
        is_in_old_table = str_starts_with(line, marker);
        if (!is_in_old_table) continue;
        Str rest = str_drop(line, marker.size);
        TRY(print_table(str_split(&rest, ' '), sources, count, err));
    }
    return ST_OK;
}
