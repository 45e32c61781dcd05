/* Floating-point numbers in text, whatever the locale. They travel as bits, so that a NaN keeps its own. */
#ifndef GRAPHOPT_PROTO_REAL_H
#define GRAPHOPT_PROTO_REAL_H

#include "proto/scanner.h"

typedef struct RealType {
    int bits;
    int safe_digits; /* every decimal of this many digits survives a trip through the type */
    uint64_t (*narrow)(double value);
    double (*widen)(uint64_t bits);
} RealType;

extern const RealType real_float, real_double;

/* Rounds to a double first, as protobuf does. Beyond protobuf's syntax it reads `nan(0x7fc00001)`. */
Status scan_real(Scanner *in, const RealType *type, uint64_t *bits);

/* The fewest digits that read back as the same number. A NaN's payload needs `spells_payload`. */
void print_real(Buffer *out, const RealType *type, uint64_t bits, bool spells_payload);

#endif
