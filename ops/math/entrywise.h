/* Shape functions of broadcasting ops that also work out entries from partly known operands. */
#ifndef GRAPHOPT_OPS_MATH_ENTRYWISE_H
#define GRAPHOPT_OPS_MATH_ENTRYWISE_H

#include "ops/shape_rules.h"

Status shape_of_arithmetic(ShapeCtx *c); /* Add, Sub, Mul, Maximum, Minimum, divisions and remainders */
Status shape_of_comparison(ShapeCtx *c);
Status shape_of_connective(ShapeCtx *c); /* LogicalAnd, LogicalOr */

/* The entry of `operand` behind entry `index` of a result that has `count` of them. */
Element operand_entry(const Fact *operand, int64_t index, int64_t count);

/* What binary op `code` gives for two entries of `type`. */
Element combine_entries(OpCode code, DType type, Element a, Element b);

#endif
