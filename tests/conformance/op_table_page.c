/* Lists each group's ops, grouped by what graphopt can do with them. */
#include "op_table_page.h"

#include "base/buffer.h"
#include "ops/registry.h"

typedef enum Support {
    SUPPORT_EXACT,
    SUPPORT_APPROXIMATE,
    SUPPORT_SHAPE,
    SUPPORT_PURE,
    SUPPORT_UNIQUE,
    SUPPORT_READS,
    SUPPORT_OWNED,
    SUPPORT_OBSERVABLE,
    SUPPORT_COUNT,
} Support;

static const struct {
    const char *name, *meaning;
} supports[SUPPORT_COUNT] = {
    {"exact", "Pure, with a kernel that gives TensorFlow's bits, so `-O1` folds it. A kernel may still call "
              "one result approximate, such as a complex product."},
    {"approximate", "Pure, with a kernel whose floats may differ from TensorFlow's in the last bits. `-O2` "
                    "folds it; `-O1` does where the result is exact, as for integers."},
    {"shape", "Pure, with a shape function and no kernel"},
    {"pure", "Can be removed and merged; nothing is known of its results"},
    {"unique", "Removed if unused, but never merged or moved"},
    {"reads", "Like `unique`, and keeps its order against writes"},
    {"owned", "Acts on a stack or TensorArray, and goes with it if nothing reads that"},
    {"observable", "Always kept, like any op that is not listed"},
};

static Support support_of(const OpDef *row)
{
    switch (row->effect) {
    case EFFECT_UNIQUE: return SUPPORT_UNIQUE;
    case EFFECT_READS: return SUPPORT_READS;
    case EFFECT_OWNED: return SUPPORT_OWNED;
    case EFFECT_OBSERVABLE: return SUPPORT_OBSERVABLE;
    case EFFECT_PURE: break;
    }
    if (row->eval) return row->traits & TRAIT_EXACT ? SUPPORT_EXACT : SUPPORT_APPROXIMATE;
    return row->shape ? SUPPORT_SHAPE : SUPPORT_PURE;
}

/* Op codes are in the order of the names. */
static void add_group(Buffer *page, const OpGroup *group, int *totals)
{
    const OpDef **by_code = NEW_ARRAY(page->arena, const OpDef *, OP_CODE_COUNT);
    for (size_t i = 0; i < group->count; i++) by_code[group->rows[i].code] = &group->rows[i];
    for (Support support = 0; support < SUPPORT_COUNT; support++) {
        int listed = 0;
        for (OpCode code = 0; code < OP_CODE_COUNT; code++) {
            if (!by_code[code] || support_of(by_code[code]) != support) continue;
            if (listed++ == 0) buffer_printf(page, "| %s | %s | ", group->name, supports[support].name);
            buffer_printf(page, "%s`%s`", listed > 1 ? ", " : "", op_code_name(code));
        }
        if (listed) buffer_add(page, STR(" |\n"));
        totals[support] += listed;
    }
}

Str op_table_page(Arena *arena)
{
    Buffer groups = {.arena = arena}, page = {.arena = arena};
    int totals[SUPPORT_COUNT] = {0};
    for (size_t i = 0; op_group_at(i); i++) add_group(&groups, op_group_at(i), totals);

    buffer_add(&page, STR("# Ops\n\n"
                          "`make docs` generates this page from the op table in `ops/`. An op that is "
                          "not listed is carried through\n"
                          "as it is, and assumed to have side effects. A kernel declines the types and "
                          "attributes that it does not\n"
                          "implement. Every kernel is [compared with TensorFlow](conformance.md). Control "
                          "flow, state and random ops\n"
                          "need no kernel, since `graphopt run` interprets them itself.\n\n"
                          "| Support | Ops | Meaning |\n|---|---:|---|\n"));
    for (Support support = 0; support < SUPPORT_COUNT; support++)
        buffer_printf(&page, "| %s | %d | %s |\n", supports[support].name, totals[support],
                      supports[support].meaning);
    buffer_add(&page, STR("\n## By group\n\n| Group | Support | Ops |\n|---|---|---|\n"));
    buffer_add(&page, buffer_str(&groups));
    return buffer_str(&page);
}
