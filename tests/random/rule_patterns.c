#include "rule_patterns.h"

#include "../unit/rule_instance.h"
#include "formats/listing.h"
#include "passes/targets/target.h"

enum { MAX_INSTANCES = 20000 };

/* NULL past the last. */
static const TreeRule *rewrite_at(size_t index, const RuleSet **found)
{
    for (const RuleSet *const *set = compiled_rule_sets; (*found = *set); set++)
        for (const TreeRule *rule = (*set)->rules; rule < (*set)->rules + (*set)->count; rule++)
            if (rule->kind == RULE_REWRITE && index-- == 0) return rule;
    return NULL;
}

size_t count_data_rules(void)
{
    const RuleSet *set = NULL;
    size_t count = 0;
    while (rewrite_at(count, &set)) count++;
    return count;
}

static bool fires(const Program *program, const TreeRule *rule, Arena *arena)
{
    Recipe recipe =
        recipe_for(&(Program){GENRE_PATTERN, .options = program->options}, 0, RECIPE_COUNT - 1, arena);
    Optimized result;
    Error ignored;
    if (program_optimize(program, program->graph_def, &recipe, &result, arena, &ignored) != ST_OK)
        return false;
    for (size_t i = 0; i < result.journal.passes.count; i++)
        for (size_t k = 0; k < result.journal.passes.items[i]->rules.count; k++)
            if (strcmp(result.journal.passes.items[i]->rules.items[k].rule, rule->name) == 0) return true;
    return false;
}

/* A lowering fires only for a reader that refuses its op. */
static StrList options_for_rule(const char *path, int level, Philox *random, Arena *arena)
{
    StrList options = {0};
    size_t targets = 1;
    while (target_name_at(targets)) targets++;
    bool is_lowering = targets > 1 && (strstr(path, "/lower/") || strstr(path, ".target"));
    VEC_PUSH(arena, &options, str_format(arena, "level=%d", level));
    if (is_lowering)
        VEC_PUSH(arena, &options,
                 str_format(arena, "target=%s", target_name_at(1 + philox_next(random) % (targets - 1))));
    if (is_lowering) VEC_PUSH(arena, &options, STR("passes=lower"));
    return options;
}

/* A mutant may as well start from a near miss, so it does not search for long. */
Status instantiate_rule(size_t index, Philox *random, Program *program, Arena *arena, Error *err)
{
    const RuleSet *set = NULL;
    const TreeRule *rule = rewrite_at(index, &set);
    program->origin = str_format(arena, "%s:%d", set->path, rule->line).data;
    Arena scratch = {0};
    Program tried = *program;
    bool has_fired = false;
    VEC_PUSH(arena, &tried.outputs, STR("y"));
    for (int i = 0; i < MAX_INSTANCES && !has_fired &&
                    (i < 100 || program->genre == GENRE_PATTERN || !program->graph_def.size);
         i++) {
        arena_reset(&scratch);
        Str listing = rule_instance(&scratch, rule, philox_next(random),
                                    program->genre != GENRE_PATTERN && philox_next(random) % 20 == 0);
        if (listing_parse(&scratch, listing, &tried.graph_def, err) != ST_OK ||
            !is_well_formed(tried.graph_def, &scratch))
            continue;
        tried.options = options_for_rule(set->path, rule->level, random, arena);
        has_fired = fires(&tried, rule, &scratch);
        *program = tried;
        program->graph_def = str_copy(arena, tried.graph_def);
    }
    arena_free(&scratch);
    return program->graph_def.size ? ST_OK : fail(err, ST_BUG, "no instance of the rule is well formed");
}
