/* What an op takes and gives: from the table of TensorFlow's ops, or from an OpDef in the model. */
#ifndef GRAPHOPT_GRAPH_IR_SIGNATURE_H
#define GRAPHOPT_GRAPH_IR_SIGNATURE_H

#include "graph/value/attr.h"

/* Spelt as TensorFlow spells the op: OP_Conv2D, OP__SwitchN. */
typedef enum OpCode {
    OP_UNKNOWN, /* a custom op, or a call of a function by its name */
#define OP(name, signature) OP_##name,
#include "graph/ir/op_signatures.inc"
#undef OP
    OP_CODE_COUNT
} OpCode;

typedef struct ArgSignature {
    Str name;
    DType type;     /* if it is fixed */
    Str type_attr;  /* else the attribute that holds it, or with is_type_list one type for each tensor */
    Str count_attr; /* set if the argument is several tensors of one type */
    bool is_type_list;
    bool is_ref;
} ArgSignature;

typedef struct AttrSignature {
    Str name;
    AttrKind kind;
    bool is_list;
    const Attr *default_value; /* or NULL */
    uint32_t lacks_kernel;     /* of a type: a bit for each DType that no CPU kernel of TensorFlow takes */
} AttrSignature;

typedef struct Signature {
    const ArgSignature *inputs, *outputs;
    const AttrSignature *attrs;
    size_t input_count, output_count, attr_count;
    bool is_stateful; /* as registered, which does not prove that the others are pure */
} Signature;

OpCode op_code_find(Str name);
const char *op_code_name(OpCode code);

const Signature *signature_builtin(Arena *arena, OpCode code);

/* From an encoded OpDef. NULL if it is malformed. */
const Signature *signature_decode(Arena *arena, Str op_def, Str *name);

const AttrSignature *signature_find_attr(const Signature *signature, Str name);

#endif
