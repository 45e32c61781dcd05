/* One NodeDef, read and written. Inputs are spelt differently in a function, so the caller handles those. */
#ifndef GRAPHOPT_FORMATS_NODE_DEF_H
#define GRAPHOPT_FORMATS_NODE_DEF_H

#include "base/file.h"
#include "graph/ir/model.h"

/* Shares what repeats among the nodes that it reads, for any graphs of one model. */
typedef struct NodeReader NodeReader;

/* The reader lives in `scratch`; the nodes do not. */
NodeReader *node_reader_new(Model *model, Arena *scratch);

/* Adds a node that borrows `encoded` and has no inputs yet. NULL for malformed protobuf. */
Node *node_def_read(NodeReader *reader, Graph *graph, Str encoded);

/* Sets the `source`, `port` and `spells_port` that an input's text stands for. False if it cannot. */
typedef bool (*InputResolver)(void *context, Graph *graph, Str text, Edge *input);

/* Gives a node the inputs that it still lacks, up to one that does not resolve. It keeps `encoded`. */
bool node_def_connect(Node *node, InputResolver resolve, void *context);

/* Appends the text of an input, a control input's ^ included. */
typedef void (*InputSpeller)(void *context, Buffer *text, const Edge *input);

/* The spelling of the top level: "name", "name:2", "^name". Both ignore `context`. */
bool resolve_graph_input(void *context, Graph *graph, Str text, Edge *input);
void spell_graph_input(void *context, Buffer *text, const Edge *input);

typedef struct NodeWriter {
    InputSpeller spell;
    void *context;
    bool respells; /* spells the inputs of untouched nodes too, rather than writing them as they were read */
    Arena scratch; /* starts zeroed; the caller frees it */
} NodeWriter;

/* Writes the node as field `number` of a message, and returns the bytes that this takes, tag and length
 * included. With a NULL `out` it only measures. */
size_t node_def_write(NodeWriter *writer, Output *out, uint32_t number, const Node *node);

/* The tag and length of a field whose payload the caller writes next. */
void write_field_header(Output *out, uint32_t number, size_t payload_size);

#endif
