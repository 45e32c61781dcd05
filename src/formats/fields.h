/* The numbers of the fields that are read and written in place. proto/graph.proto has the whole schema. */
#ifndef GRAPHOPT_FORMATS_FIELDS_H
#define GRAPHOPT_FORMATS_FIELDS_H

#include "formats/library_fields.h"

enum { GRAPH_DEF_NODE = 1, GRAPH_DEF_LIBRARY = 2, GRAPH_DEF_VERSIONS = 4, GRAPH_DEF_DEBUG_INFO = 5 };
enum { VERSION_DEF_PRODUCER = 1 };
enum { NODE_DEF_NAME = 1, NODE_DEF_OP = 2, NODE_DEF_INPUT = 3, NODE_DEF_DEVICE = 4, NODE_DEF_ATTR = 5 };
enum { NAME_ATTR_LIST_NAME = 1, NAME_ATTR_LIST_ATTR = 2 };
enum { TENSOR_PROTO_DTYPE = 1, TENSOR_PROTO_SHAPE = 2, TENSOR_PROTO_CONTENT = 4 };
enum { SIGNATURE_IS_STATEFUL = 17, PARAMETER_TYPE_ATTR = 4 };

/* A ListValue numbers its fields the same way, but for functions. */
enum {
    ATTR_VALUE_LIST = 1,
    ATTR_VALUE_STRING = 2,
    ATTR_VALUE_INT = 3,
    ATTR_VALUE_FLOAT = 4,
    ATTR_VALUE_BOOL = 5,
    ATTR_VALUE_TYPE = 6,
    ATTR_VALUE_SHAPE = 7,
    ATTR_VALUE_TENSOR = 8,
    ATTR_VALUE_PLACEHOLDER = 9,
    ATTR_VALUE_FUNC = 10,
    LIST_VALUE_FUNC = 9,
};

#endif
