/* Library functions. A body is an ordinary graph, so every pass works on it. */
#ifndef GRAPHOPT_GRAPH_IR_FUNCTION_H
#define GRAPHOPT_GRAPH_IR_FUNCTION_H

#include "graph/ir/model.h"

typedef struct ControlResult {
    Str name;
    Node *node; /* marked as a target */
} ControlResult;

/* What is known of an argument or a result besides its node. */
typedef struct Parameter {
    Str name;
    Str other_fields; /* encoded ArgDef fields past the name and the type */
    AttrList attrs;
    bool has_resource_id;
    uint32_t resource_id;
    Shape input_shape;     /* see owes_input_shapes */
    const Fact *guarantee; /* of an argument: what holds in every call; or NULL. It is never written. */
} Parameter;

typedef VEC(Parameter) ParameterList;

struct Function {
    Str name;
    const Signature *signature;
    AttrList attrs;
    bool owes_input_shapes; /* `_input_shapes` is in `inputs` until function_update_signature */
    Str encoded;            /* the FunctionDef as it was read; empty for a function that was made here */
    uint64_t read_version;  /* while the body has this version, `encoded` is written back */
    Str other_fields, signature_other_fields;

    Graph *body;                   /* NULL if the function can only be carried through, as a generic one is */
    NodeList carried;              /* then its nodes, of which only the ops and attributes mean anything */
    NodeList args;                 /* _Arg nodes, marked as targets */
    NodeList results;              /* _Retval nodes, marked as targets. They never have control inputs. */
    ParameterList inputs, outputs; /* one for each of `args` and of `results` */
    VEC(ControlResult) control_results;

    bool is_pinned;       /* named from outside the graph: it keeps its name and its signature */
    bool keeps_gradient;  /* the object graph exposes it, and a loader may differentiate it */
    const Fact *declared; /* of a pinned function: what its callers promise of each argument; or NULL */

    /* Set by library_survey. Edits keep them on the safe side. */
    Effect effect;     /* of a call */
    bool is_exposed;   /* pinned, or used other than by a call that graphopt can edit */
    bool is_recursive; /* may call itself */
    bool keeps_state;  /* a kernel in it has state, such as a seeded generator, that all its calls share */
    bool has_loose_effects; /* an effect in it is no ancestor of a control result */
    unsigned duties;        /* see duties.h */
    size_t use_count;       /* how often nodes name it */
    size_t index;           /* in the model's list */

    Function *origin; /* what it is a copy of, or NULL */
    size_t copy_count;
};

Function *model_find_function(const Model *model, Str name);

/* The top-level graph, then each function body. */
GraphList graphs_of(const Model *model, Arena *arena);

/* Adds an empty function to the library. It is called `base`, or that with a suffix. */
Function *function_new(Model *model, Str base);

/* Edits of the signature, for a function that is not exposed. Every call must be edited to match, and
 * function_update_signature must follow. Names are made unique. */
Node *function_add_argument(Function *function, Str name, DType type);
Node *function_add_result(Function *function, Str name, Port source);

/* Marks the node as a target, under its own name. */
void function_add_control_result(Function *function, Node *node);

/* Takes the marked _Arg or _Retval nodes out of the signature. They stay in the body as ordinary nodes. */
void function_detach_arguments(Function *function, const bool *dropped);
void function_detach_results(Function *function, const bool *dropped);

void function_mark_stateful(Function *function);

/* Parameter i becomes what parameter order[i] was. */
void function_reorder_arguments(Function *function, const size_t *order);
void function_reorder_results(Function *function, const size_t *order);

/* Changes only what the function declares to Python. */
void function_narrow_argument(Function *function, size_t index, Shape shape);

/* Both forget the hints that described the old tensor. */
void function_retype_argument(Function *function, size_t index, DType type);
void function_retype_result(Function *function, size_t index, DType type);

void function_update_signature(Function *function);

/* For loaders: adds the node of a parameter whose name is known to be free. */
Node *function_declare_argument(Function *function, Parameter parameter, DType type);
Node *function_declare_result(Function *function, Parameter parameter, DType type, Port source);

/* function_clone, but the functions that the copy names do not learn of their new uses. */
Function *function_clone_uncounted(Function *original);

/* Makes analyses and passes look at a graph again, after a change to what its callers or callees promise. */
void graph_invalidate(Graph *graph);

/* The shape function of _Arg. */
Status shape_of_argument(ShapeCtx *c);

#endif
