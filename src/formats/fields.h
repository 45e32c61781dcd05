/* The numbers of the fields that are read and written in place. proto/graph.proto has the whole schema. */
#ifndef GRAPHOPT_FORMATS_FIELDS_H
#define GRAPHOPT_FORMATS_FIELDS_H

enum { GRAPH_DEF_NODE = 1, GRAPH_DEF_LIBRARY = 2, GRAPH_DEF_VERSIONS = 4, GRAPH_DEF_DEBUG_INFO = 5 };
enum { VERSION_DEF_PRODUCER = 1 };
enum { NODE_DEF_NAME = 1, NODE_DEF_OP = 2, NODE_DEF_INPUT = 3, NODE_DEF_DEVICE = 4, NODE_DEF_ATTR = 5 };
enum { MAP_ENTRY_KEY = 1, MAP_ENTRY_VALUE = 2 };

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
