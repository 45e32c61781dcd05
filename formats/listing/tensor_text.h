/* Shapes, tensors and their elements as the listing spells them. */
#ifndef GRAPHOPT_FORMATS_LISTING_TENSOR_TEXT_H
#define GRAPHOPT_FORMATS_LISTING_TENSOR_TEXT_H

#include "graph/value/tensor.h"
#include "proto/scanner.h"

/* Where a TensorProto keeps its elements. */
typedef enum TensorLayout {
    LAYOUT_USUAL, /* where graphopt would put them */
    LAYOUT_RAW,   /* in tensor_content */
    LAYOUT_LIST,  /* in the list for their type */
} TensorLayout;

bool dtype_has_literals(DType dtype);

/* Appends one element as it lies in memory. The bytes of a string go into the buffer's arena. */
Status scan_element(Scanner *in, DType dtype, Buffer *elements);
Status scan_shape(Scanner *in, Arena *arena, Shape *shape);

/* Whether a type and a bracket come next. */
bool scan_sees_tensor(Scanner in);
Status scan_tensor(Scanner *in, Arena *arena, const Tensor **tensor, TensorLayout *layout);

/* Appends a TensorProto, and may leave garbage in `scratch`. */
void encode_tensor_as(Buffer *out, Arena *scratch, const Tensor *tensor, TensorLayout layout);

void print_shape(Buffer *out, Shape shape);
void print_tensor(Buffer *out, const Tensor *tensor, TensorLayout layout);
void print_tensor_briefly(Buffer *out, const Tensor *tensor);
void print_string_briefly(Buffer *out, Str string);

/* Prints the tensor so that it reads back as the TensorProto `encoded`. False if it cannot. */
bool print_tensor_exactly(Buffer *out, Arena *scratch, const Tensor *tensor, Str encoded);

#endif
