/* Prints parsed rules as initialized constants, so that the product parses nothing at start-up. */
#include <math.h>
#include <stdio.h>

#include "scripts/rule_compiler/compiler.h"

static void print_bytes(Str bytes)
{
    putchar('"');
    for (size_t i = 0; i < bytes.size; i++) {
        unsigned char c = (unsigned char)bytes.data[i];
        printf(c < ' ' || c > '~' || strchr("\"\\?", c) ? "\\%03o" : "%c", c);
    }
    putchar('"');
}

static void print_text(const char *field, const char *text)
{
    if (!text) return;
    printf(".%s = ", field);
    print_bytes(str_of(text));
    printf(", ");
}

static void print_str(const void *item)
{
    const Str *s = item;
    putchar('{');
    print_bytes(*s);
    printf(", %zu}", s->size);
}

#define PRINT_INT(object, field) printf("." #field " = %d, ", (int)(object)->field)
#define PRINT_ARRAY(object, field, type, count, print) \
    print_array(#field, #type, (object)->field, (size_t)(count), sizeof(type), print)

static void print_array(const char *field, const char *type, const void *items, size_t count, size_t size,
                        void (*print)(const void *item))
{
    if (count == 0) return;
    printf(".%s = (const %s[]){", field, type);
    for (size_t i = 0; i < count; i++) {
        print((const char *)items + (i * size));
        printf(", ");
    }
    printf("}, ");
}

static void print_number(const void *item)
{
    double number = *(const double *)item;
    if (isfinite(number))
        printf("%a", number);
    else
        printf("%s", isnan(number) ? "NAN" : number < 0 ? "-INFINITY" : "INFINITY");
}

static void print_dim(const void *item)
{
    printf("%d", (int)*(const Dim *)item);
}

static void print_op(const void *item)
{
    printf("OP_%s", op_code_name(*(const OpCode *)item));
}

static void print_literal(const void *item)
{
    const Literal *literal = item;
    printf("{");
    PRINT_INT(literal, kind);
    PRINT_INT(literal, index);
    PRINT_INT(literal, type);
    PRINT_INT(literal, is_near);
    PRINT_INT(literal, shape.rank);
    PRINT_ARRAY(literal, shape.dims, Dim, literal->shape.rank, print_dim);
    PRINT_INT(literal, count);
    PRINT_ARRAY(literal, numbers, double, literal->count, print_number);
    if (literal->kind == LITERAL_STRING) {
        printf(".string = ");
        print_str(&literal->string);
    }
    printf("}");
}

static void print_setting(const void *item)
{
    const AttrSetting *setting = item;
    printf("{");
    print_text("name", setting->name);
    PRINT_INT(setting, is_negated);
    printf(".value = ");
    print_literal(&setting->value);
    printf("}");
}

static void print_term(const void *item)
{
    const Term *term = item;
    printf("\n    {");
    PRINT_INT(term, kind);
    print_text("label", term->label);
    PRINT_INT(term, parent);
    PRINT_INT(term, end);
    PRINT_INT(term, input_count);
    PRINT_INT(term, has_more_inputs);
    PRINT_INT(term, like);
    PRINT_INT(term, op_count);
    PRINT_ARRAY(term, ops, OpCode, term->op_count, print_op);
    PRINT_INT(term, setting_count);
    PRINT_ARRAY(term, settings, AttrSetting, term->setting_count, print_setting);
    printf(".literal = ");
    print_literal(&term->literal);
    printf("}");
}

static void print_test(const void *item)
{
    const Test *test = item;
    printf("\n    {");
    PRINT_INT(test, condition);
    PRINT_INT(test, subject);
    PRINT_INT(test, is_negated);
    PRINT_INT(test, has_alternative);
    PRINT_INT(test, argument_count);
    PRINT_ARRAY(test, arguments, Literal, test->argument_count, print_literal);
    printf("}");
}

static void print_example(const void *item)
{
    const Example *example = item;
    printf("{%d, ", example->term);
    print_literal(&example->tensor);
    printf("}");
}

static void print_rule(const TreeRule *rule)
{
    printf("  {");
    PRINT_INT(rule, kind);
    print_text("name", rule->name);
    if (rule->kind == RULE_REFUSE) print_text("reason", rule->reason);
    print_text("remedy", rule->remedy);
    PRINT_INT(rule, line);
    PRINT_INT(rule, level);
    PRINT_INT(rule, term_count);
    PRINT_INT(rule, test_count);
    PRINT_INT(rule, example_count);
    PRINT_ARRAY(rule, terms, Term, rule->term_count, print_term);
    PRINT_ARRAY(rule, tests, Test, rule->test_count, print_test);
    PRINT_ARRAY(rule, examples, Example, rule->example_count, print_example);
    printf("},\n");
}

/* A function for each rewrite, and a line of the table for each op that it can start at. */
static void print_table(const char *name, const RuleSet *set)
{
    for (size_t i = 0; i < set->count; i++)
        if (set->rules[i].kind == RULE_REWRITE)
            printf("static bool %s_%zu(PassCtx *ctx, Node *node) { return apply_tree_rule(ctx, node, "
                   "&%s_trees[%zu]); }\n",
                   name, i, name, i);
    printf("static const Rule %s_table[] = {\n", name);
    for (size_t i = 0; i < set->count; i++) {
        const TreeRule *rule = &set->rules[i];
        const Term *root = &rule->terms[0];
        for (int j = 0; rule->kind == RULE_REWRITE && (j == 0 || j < root->op_count); j++)
            printf("  {OP_%s, \"%s\", %s_%zu},\n", root->op_count ? op_code_name(root->ops[j]) : "UNKNOWN",
                   rule->name, name, i);
    }
    printf("  {0}};\n");
}

static void print_set(const char *name, const RuleSet *set)
{
    printf("{\"%s\", %s_trees, %zu, %s_table, COUNT(%s_table) - 1}", set->path, name, set->count, name, name);
}

static void print_target(const Target *target)
{
    printf("static const Target %s_target = {", target->name);
    print_text("name", target->name);
    print_text("reader", target->reader);
    PRINT_INT(target, pass_count);
    PRINT_ARRAY(target, passes, Str, target->pass_count, print_str);
    PRINT_INT(target, own_pass_count);
    PRINT_ARRAY(target, own_passes, Str, target->own_pass_count, print_str);
    PRINT_INT(target, format_count);
    PRINT_ARRAY(target, formats, Str, target->format_count, print_str);
    if (target->support) {
        printf("\n  .support = (const uint8_t[OP_CODE_COUNT]){");
        for (OpCode op = 0; op < OP_CODE_COUNT; op++)
            if (target->support[op]) printf("[OP_%s] = %d, ", op_code_name(op), target->support[op]);
        printf("},");
    }
    printf("\n  .rules = ");
}

static void print_source(const Source *source)
{
    const char *name = source->content.name;
    const RuleSet *set = &source->content.rules;
    printf("\nstatic const TreeRule %s_trees[] = {\n", name);
    for (size_t i = 0; i < set->count; i++) print_rule(&set->rules[i]);
    printf("  {0}};\n");
    print_table(name, set);
    if (source->is_target)
        print_target(&source->content);
    else
        printf("const RuleSet %s_rules = ", name);
    print_set(name, set);
    printf("%s;\n", source->is_target ? "}" : "");
}

void print_as_c(const Source *sources, int count)
{
    printf("/* Made by compile-rules. */\n#include <math.h>\n\n#include \"passes/tree_rules.h\"\n");
    for (int i = 0; i < count; i++) print_source(&sources[i]);
    printf("\nconst RuleSet *const compiled_rule_sets[] = {");
    for (int i = 0; i < count; i++)
        printf("&%s_%s, ", sources[i].content.name, sources[i].is_target ? "target.rules" : "rules");
    printf("NULL};\nconst Target *const compiled_targets[] = {");
    for (int i = 0; i < count; i++)
        if (sources[i].is_target) printf("&%s_target, ", sources[i].content.name);
    printf("NULL};\n");
}
