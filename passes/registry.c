#include "passes/registry.h"

#define LIST_PASS(name) &pass_##name,
static const Pass *const passes[] = {ALL_PASSES(LIST_PASS)};

const Pass *pass_at(size_t index)
{
    return index < COUNT(passes) ? passes[index] : NULL;
}

const Pass *pass_find(Str name)
{
    for (size_t i = 0; i < COUNT(passes); i++)
        if (str_is(name, passes[i]->name)) return passes[i];
    return NULL;
}
