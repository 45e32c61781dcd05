/* What the files that read and print a listing's lines share. */
#ifndef GRAPHOPT_FORMATS_LISTING_LINES_H
#define GRAPHOPT_FORMATS_LISTING_LINES_H

#include "formats/listing/body.h"
#include "formats/listing/value.h"
#include "proto/schema.h"

typedef struct ListingParser {
    Scanner in;
    Arena *arena;
    ListedOps ops;
} ListingParser;

typedef struct ListedFunction ListedFunction;

/* Whether a name and an equals sign come next. */
bool sees_assignment(Scanner in);
Status parse_input(ListingParser *parser, ListedInput *input);
Status parse_node(ListingParser *parser, Body *body);

/* Reads NAME=VALUE. The attribute is NULL if the value is `none`. */
Status parse_attr(ListingParser *parser, const Op *op, Str *name, const Attr **attr);

/* Starts after the word `function`. A function can be encoded once all have been read. */
Status parse_function(ListingParser *parser, ListedFunction **function);
Status encode_function(ListingParser *parser, ListedFunction *function, Buffer *out);

typedef struct ListingPrinter {
    Output *out;
    Buffer line;
    Arena *arena;
    ListedOps ops;
    ListingStyle style;
} ListingPrinter;

void print_line_end(ListingPrinter *printer);
void print_input(Buffer *out, const Body *body, Str input);

/* Prints " NAME=VALUE". `op` may be NULL. */
void print_attr(Buffer *out, const Op *op, const Attr *attr, ListingStyle style);

/* Prints " { FIELDS }" if there are any. */
void print_more_fields(ListingPrinter *printer, const MessageType *type, Str fields);

/* One line for each field, and for each node. */
void print_field_lines(ListingPrinter *printer, const MessageType *type, Str fields, Str indent);
void print_body(ListingPrinter *printer, Body *body, Str indent);

/* Takes a FunctionDef apart and declares it, so that all can be printed afterwards. NULL if it can only be
 * printed as protobuf text. */
typedef struct SplitFunction SplitFunction;
SplitFunction *split_function(ListingPrinter *printer, Str encoded);
void print_function(ListingPrinter *printer, SplitFunction *function);

#endif
