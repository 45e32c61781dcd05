/* The listing: a GraphDef with one node a line. docs/listing.md has the syntax. */
#ifndef GRAPHOPT_FORMATS_LISTING_H
#define GRAPHOPT_FORMATS_LISTING_H

#include "base/file.h"
#include "graph/ir/model.h"

typedef enum ListingStyle {
    LISTING_EXACT, /* reads back as the same message */
    LISTING_BRIEF, /* for people: cuts long constants short, and omits their encoding and debug information */
} ListingStyle;

/* Translates a listing into a binary GraphDef in `arena`. Errors give the line and column. */
Status listing_parse(Arena *arena, Str text, Str *graph_def, Error *err);

/* Whether `text` opens with a node or a function, as no protobuf text does. */
bool listing_starts_line(Str text);

/* `graph_def` must be well formed. */
void listing_print(Output *out, Str graph_def, ListingStyle style);
void listing_print_model(Output *out, const Model *model, ListingStyle style);

/* Each appends brief text without a newline. A node shows all its attributes; an attribute only its value. */
void listing_describe_node(Buffer *text, const Node *node);
void listing_describe_attr(Buffer *text, const Attr *attr);
void listing_describe_tensor(Buffer *text, const Tensor *tensor);

#endif
