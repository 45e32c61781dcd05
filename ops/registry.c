#include "ops/registry.h"

static const OpGroup *const *const folders[] = {state_groups, math_groups, array_groups, nn_groups,
                                                data_groups};

const OpGroup *op_group_at(size_t index)
{
    for (size_t i = 0; i < COUNT(folders); i++)
        for (const OpGroup *const *group = folders[i]; *group; group++)
            if (index-- == 0) return *group;
    return NULL;
}

/* A model looks each of its ops up once, so a scan is quick enough. */
const OpDef *op_def_find(OpCode code)
{
    const OpGroup *group = NULL;
    for (size_t i = 0; (group = op_group_at(i)); i++)
        for (size_t row = 0; row < group->count; row++)
            if (group->rows[row].code == code) return &group->rows[row];
    return NULL;
}
