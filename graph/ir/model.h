/* A GraphDef in memory: the top-level graph, the function library, and what is only carried through. */
#ifndef GRAPHOPT_GRAPH_IR_MODEL_H
#define GRAPHOPT_GRAPH_IR_MODEL_H

#include "graph/ir/graph.h"

typedef VEC(Function *) FunctionList;
typedef VEC(Graph *) GraphList;

enum { RECENT_OPS = 128 };

struct Model {
    Arena arena; /* owns everything that the model does not borrow from its file */
    const OpTable *op_table;
    Graph *graph;
    int32_t producer; /* 0 if the file does not say */
    Str other_fields; /* encoded GraphDef fields other than the nodes and the library */

    bool has_library;       /* the field was present, even if empty */
    FunctionList functions; /* in the file's order; see function.h */
    Str library_other_fields;

    bool came_misnamed;         /* the input had a name that TensorFlow refuses; see verify.h */
    bool allows_approximation;  /* whether facts may come from kernels that are not bit-exact */
    uint64_t arguments_version; /* the model_version of the last infer_arguments, or 0 */
    Arena kernel_arena;         /* working memory for inference, empty between nodes */
    Map aliases; /* other names that a user may give tensors, each to the Str of the real one */
    Map ops;
    Op *recent_ops[RECENT_OPS]; /* by a cheap hash of the name, since every node that is read asks */
    uint32_t builtin_op_count;
    const Attr *dtype_attrs[DT_COUNT];
    GraphList graphs; /* every graph ever made, for model_free */
};

Model *model_new(const OpTable *op_table);
void model_free(Model *model);

Graph *graph_new(Model *model, Function *function);

/* Changes whenever any graph, or the list of functions, does. */
uint64_t model_version(const Model *model);

/* The one Op of that name. Borrows the name. */
Op *model_op(Model *model, Str name);
const Op *model_builtin_op(Model *model, OpCode code);

/* The `dtype` attribute that all new constants of this type share. */
const Attr *model_dtype_attr(Model *model, DType type);

#endif
