/* What tells the protobuf formats apart. The binary tests take whole fields, at least one. */
#ifndef GRAPHOPT_FORMATS_MARKS_H
#define GRAPHOPT_FORMATS_MARKS_H

#include "proto/wire.h"

enum { VERSION_TAG = 1 << 3 | WIRE_VARINT }; /* the first byte of a SavedModel, and of ONNX */

/* Whether the first node has an op, which no text can seem to have. */
bool opens_with_node(Str graph_def);

bool is_binary_graph_def(Str bytes);
bool is_binary_meta_graph(Str bytes);
bool is_binary_saved_model(Str bytes);
bool is_onnx(Str bytes);

bool is_listing(Str text);
bool is_text_meta_graph(Str text);
bool is_text_saved_model(Str text);

#endif
