/* docs/ops.md, made from the op table. */
#ifndef GRAPHOPT_TESTS_CONFORMANCE_OP_TABLE_PAGE_H
#define GRAPHOPT_TESTS_CONFORMANCE_OP_TABLE_PAGE_H

#include "base/str.h"

Str op_table_page(Arena *arena);

#endif
