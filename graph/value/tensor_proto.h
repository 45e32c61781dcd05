/* TensorProto and TensorShapeProto, to and from tensors and shapes. */
#ifndef GRAPHOPT_GRAPH_VALUE_TENSOR_PROTO_H
#define GRAPHOPT_GRAPH_VALUE_TENSOR_PROTO_H

#include "base/file.h"
#include "graph/value/tensor.h"

/* False for a shape that is malformed or past MAX_RANK. */
bool shape_decode(Arena *arena, Str encoded, Shape *shape);
void shape_encode(Buffer *out, Shape shape);

/* Borrows the payload where it can. NULL if the data, shape and type disagree, or if graphopt does not
 * compute with the type. */
const Tensor *tensor_decode(Arena *arena, Str encoded);

/* The number of the typed list in which a TensorProto may hold elements of this type. */
uint32_t tensor_value_list_field(DType dtype);

/* An encoded TensorProto is `head` followed by the raw elements of `payload`, if there is one. */
typedef struct TensorEncoding {
    Str head;
    const Tensor *payload;
    size_t size; /* of both */
} TensorEncoding;

TensorEncoding tensor_encode(Arena *arena, const Tensor *tensor);

/* Writes the raw elements of a tensor of fixed-size elements, without ever holding them all. */
void tensor_write_elements(Output *out, const Tensor *tensor);

/* Whether that encoding holds one element, which stands for all. */
bool tensor_is_written_once(const Tensor *tensor);

#endif
