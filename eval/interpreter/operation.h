/* One execution of an ordinary node, and what the ops that need a session's state are written with. */
#ifndef GRAPHOPT_EVAL_INTERPRETER_OPERATION_H
#define GRAPHOPT_EVAL_INTERPRETER_OPERATION_H

#include "eval/interpreter.h"
#include "eval/interpreter/value.h"
#include "graph/ir/model.h"
#include "ops/shape_rules.h"
#include "ops/state/philox.h"

typedef struct WrittenVariable {
    Str name;
    const Value *variable;
} WrittenVariable;

struct Session {
    SessionOptions options;
    Philox shuffler;
    Heap heap;
    Arena arena;
    Map resources; /* variables and tables, by kind, container and name */
    Map draws;     /* by node: how far a random op has got */
    VEC(WrittenVariable) written;
    Arena scratch; /* emptied after each operation */
};

/* What the graphs that take part in one run share. */
typedef struct Run {
    Session *session;
    Arena *arena; /* lasts as long as the run */
    Map plans;    /* of functions */
    int64_t step_limit, steps;
    Budget budget;
    Interceptor interceptor;
    int call_depth;
    bool approximate, is_loading;
    const Node *culprit;
    Error *err;
} Run;

typedef struct Operation {
    Run *run;
    const Node *node;
    Value **in;  /* held for the operation, and of the types that the node asks for */
    Value **out; /* it fills these with values that it holds */
    int input_count, output_count;
    bool is_awaited; /* as a whole, and not only for its outputs */
    Heap *heap;
    Arena *arena; /* the session's scratch */
    Error *err;
} Operation;

typedef Status (*Operator)(Operation *op);

typedef struct OperatorRow {
    OpCode code;
    Operator run;
} OperatorRow;

#define BOTH_VERSIONS(name, run) \
    {OP_##name, run}, \
    { \
        OP_##name##V2, run \
    }

/* Each ends with a zeroed row. */
extern const OperatorRow variable_operators[], array_operators[], list_operators[], table_operators[],
    call_operators[], effect_operators[];

/* What runs the node. Never NULL: for an op that is not implemented, it declines. */
Operator operator_for(const Node *node);

/* Runs the operation, and then lets the run's interceptor revise it. */
Status run_intercepted(Operation *op, Operator run);

Status run_unsupported(Operation *op);
Status run_direct_call(Operation *op);
Status run_nothing(Operation *op);

static inline const Tensor *input_tensor(const Operation *op, int index)
{
    return &op->in[index]->tensor;
}

/* Applies a pure op that has one output. Attributes that follow from the inputs are filled in. The result
 * lasts as long as the operation. */
Status apply_op(Operation *op, OpCode code, AttrList attrs, const Tensor *const *inputs, int count,
                const Tensor **result);

#define TENSORS(...) \
    (const Tensor *const[]){__VA_ARGS__}, \
        (int)(sizeof((const Tensor *const[]){__VA_ARGS__}) / sizeof(Tensor *))

/* Declines unless `count` items of `size` bytes fit in the budget; charges for touching them. */
Status afford(Operation *op, int64_t count, size_t size);

Status dense_input(Operation *op, int index, const Tensor **dense);
Status scalar_input(Operation *op, int index, int64_t *value);
Status handle_input(Operation *op, int index, ValueKind kind, Value **handle);
Status resize_items(Operation *op, Value *container, int64_t count);
Status give_int(Operation *op, int port, DType type, int64_t value);

/* The variable or table that the node names. `*is_new` says that it was made now, with zeroed details. */
Value *shared_resource(Operation *op, ValueKind kind, DType handle_type, size_t details_size, bool *is_new);

#endif
