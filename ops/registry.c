#include "ops/registry.h"

static const OpFamily *const *const folders[] = {state_families, math_families, array_families, nn_families,
                                                 data_families};

const OpFamily *op_family_at(size_t index)
{
    for (size_t i = 0; i < COUNT(folders); i++)
        for (const OpFamily *const *family = folders[i]; *family; family++)
            if (index-- == 0) return *family;
    return NULL;
}

/* A model looks each of its ops up once, so a scan is quick enough. */
const OpDef *op_def_find(OpCode code)
{
    const OpFamily *family = NULL;
    for (size_t i = 0; (family = op_family_at(i)); i++)
        for (size_t row = 0; row < family->count; row++)
            if (family->rows[row].code == code) return &family->rows[row];
    return NULL;
}
