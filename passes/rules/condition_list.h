/* The conditions that a rule can name: `x.covers(y)`. Each has a function in conditions.c. */
#ifndef GRAPHOPT_PASSES_RULES_CONDITION_LIST_H
#define GRAPHOPT_PASSES_RULES_CONDITION_LIST_H

/* The name, the arguments and the meaning. An argument is a tensor `y`, a number `n`, a type `t` or an op
 * `o`; after `+` the last may repeat. */
#define ALL_CONDITIONS(X) \
    X(once, "", "Its node has one use, and you do not name it.") \
    X(constant, "", "Its value is known.") \
    X(uniform, "", "All its elements are one known number.") \
    X(all, "n", "All its elements are n. A zero's sign counts.") \
    X(above, "n", "It is a constant whose elements all exceed n.") \
    X(below, "n", "It is a constant whose elements are all less than n.") \
    X(equals, "y", "It is a constant, and y is an equal one.") \
    X(type, "t+", "It has one of these types.") \
    X(same_type, "y", "It has the type of y.") \
    X(float, "", "Its type is a real float.") \
    X(integer, "", "Its type is an integer.") \
    X(signed, "", "Its type is a real float or a signed integer.") \
    X(scalar, "", "Its rank is 0.") \
    X(single, "", "It has one element.") \
    X(rank, "n+", "It has one of these ranks.") \
    X(rank_below, "n", "Its rank is known, and less than n.") \
    X(rank_above, "n", "Its rank is known, and more than n.") \
    X(size, "nn", "The axis, which may be negative, has this size.") \
    X(sized, "", "Its whole shape is known.") \
    X(same_shape, "y", "It has the shape of y in every run.") \
    X(same_size, "nyn", "Its axis has the size of that axis of y in every run.") \
    X(other_size, "nyn", "Its axis and that axis of y have known sizes, which differ.") \
    X(covers, "y", "Broadcasting it with y keeps its shape.") \
    X(flushing_unseen, "", "Nothing could tell if the rewritten node stopped flushing its denormals.") \
    X(zero_sign_unseen, "", "Nothing could tell if the rewritten node stopped turning its -0 into +0.") \
    X(idempotent, "", "Its op does nothing the second time.") \
    X(involution, "", "Its op undoes itself.") \
    X(op, "o+", "Its node has one of these ops.") \
    X(controlled, "", "Its node has a control input.") \
    X(uses_output, "n", "This output of its node is in use.") \
    X(may_skip, "", "Its node is a convolution or pooling whose window may be smaller than a stride.") \
    X(plain_equation, "", \
      "Its node is an Einsum without an ellipsis, a diagonal or a sum within one operand.") \
    X(first_only, "", "Only the first output of its node is in use.") \
    X(last, "", "You name its node, and nothing uses that.") \
    X(declares_rank, "", "Its node has a shape or an element_shape with a rank.") \
    X(beside, "o", "Its graph has this op already.")

#define CONDITION_CODE(name, arguments, meaning) CONDITION_##name,
typedef enum ConditionCode { ALL_CONDITIONS(CONDITION_CODE) CONDITION_COUNT } ConditionCode;
#undef CONDITION_CODE

#endif
