/* The tokens of protobuf text, which the listing shares. */
#ifndef GRAPHOPT_PROTO_SCANNER_H
#define GRAPHOPT_PROTO_SCANNER_H

#include "base/buffer.h"

typedef struct Scanner {
    const char *start, *at, *end;
    Error *err;
} Scanner;

#endif
