/* Lookup tables. Writes and initializers have no row, which leaves them observable. */
#include "ops/state/groups.h"

/* Only a table of scalars says so, which tells a lookup that its result is shaped like its keys. */
static Status shape_scalar_table(ShapeCtx *c)
{
    c->out[0].shape = SHAPE_SCALAR;
    c->out[0].contents = contents_make(c->arena, (Contents){.dtype = node_attr_type(c->node, "value_dtype"),
                                                            .shape = SHAPE_SCALAR,
                                                            .length = DIM_UNKNOWN});
    return ST_OK;
}

static Status shape_find(ShapeCtx *c)
{
    const Contents *table = c->in[0]->contents;
    if (table && table->shape.rank == 0) c->out[0].shape = c->in[1]->shape;
    return ST_OK;
}

static const OpDef rows[] = {
    ROW(OP_HashTable, EFFECT_UNIQUE, 0, NULL, NULL),
    ROW(OP_HashTableV2, EFFECT_UNIQUE, 0, shape_scalar_table, NULL),
    ROW(OP_MutableHashTable, EFFECT_UNIQUE, 0, NULL, NULL),
    ROW(OP_MutableHashTableV2, EFFECT_UNIQUE, 0, shape_scalar_table, NULL),
    ROW(OP_MutableHashTableOfTensorsV2, EFFECT_UNIQUE, 0, shape_all_scalars, NULL),
    ROW(OP_LookupTableFind, EFFECT_READS, 0, NULL, NULL),
    ROW(OP_LookupTableFindV2, EFFECT_READS, 0, shape_find, NULL),
    ROW(OP_LookupTableSize, EFFECT_READS, 0, shape_all_scalars, NULL),
    ROW(OP_LookupTableSizeV2, EFFECT_READS, 0, shape_all_scalars, NULL),
    ROW(OP_LookupTableExport, EFFECT_READS, 0, NULL, NULL),
    ROW(OP_LookupTableExportV2, EFFECT_READS, 0, NULL, NULL),
    ROW(OP_InitializeTable, EFFECT_OBSERVABLE, 0, NULL, NULL, .family = FAMILY_TABLE_LOAD),
    ROW(OP_InitializeTableV2, EFFECT_OBSERVABLE, 0, NULL, NULL, .family = FAMILY_TABLE_LOAD),
    ROW(OP_InitializeTableFromDataset, EFFECT_OBSERVABLE, 0, NULL, NULL, .family = FAMILY_TABLE_LOAD),
    ROW(OP_InitializeTableFromTextFile, EFFECT_OBSERVABLE, 0, NULL, NULL, .family = FAMILY_TABLE_LOAD),
    ROW(OP_InitializeTableFromTextFileV2, EFFECT_OBSERVABLE, 0, NULL, NULL, .family = FAMILY_TABLE_LOAD),
    ROW(OP_LookupTableImport, EFFECT_OBSERVABLE, 0, NULL, NULL, .family = FAMILY_TABLE_LOAD),
    ROW(OP_LookupTableImportV2, EFFECT_OBSERVABLE, 0, NULL, NULL, .family = FAMILY_TABLE_LOAD),
    ROW(OP_AnonymousHashTable, EFFECT_OBSERVABLE, 0, NULL, NULL, .family = FAMILY_ANONYMOUS_TABLE),
    ROW(OP_AnonymousMutableHashTable, EFFECT_OBSERVABLE, 0, NULL, NULL, .family = FAMILY_ANONYMOUS_TABLE),
    ROW(OP_AnonymousMutableHashTableOfTensors, EFFECT_OBSERVABLE, 0, NULL, NULL,
        .family = FAMILY_ANONYMOUS_TABLE),
    ROW(OP_AnonymousMutableDenseHashTable, EFFECT_OBSERVABLE, 0, NULL, NULL,
        .family = FAMILY_ANONYMOUS_TABLE),
    ROW(OP_Restore, EFFECT_OBSERVABLE, 0, NULL, NULL, .family = FAMILY_RESTORE),
    ROW(OP_RestoreSlice, EFFECT_OBSERVABLE, 0, NULL, NULL, .family = FAMILY_RESTORE),
    ROW(OP_RestoreV2, EFFECT_OBSERVABLE, 0, NULL, NULL, .family = FAMILY_RESTORE),
};

const OpGroup table_group = {"tables", rows, COUNT(rows)};
