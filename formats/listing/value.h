/* Names and attribute values as the listing spells them. */
#ifndef GRAPHOPT_FORMATS_LISTING_VALUE_H
#define GRAPHOPT_FORMATS_LISTING_VALUE_H

#include "formats/listing.h"
#include "graph/ir/op.h"
#include "proto/scanner.h"

/* `also` holds the characters that need no quotes here, besides those of any name. */
Str scan_bare_name(Scanner *in, const char *also);
bool name_is_bare(Str name, const char *also);

/* Bare or quoted. `wanted` is for the message if there is neither. */
Status scan_name(Scanner *in, Arena *arena, const char *wanted, Str *name);
void print_name(Buffer *out, Str name);

/* What tells a shape from a list, and 1 from 1.0. NULL if nothing does. `op` may be NULL. */
const AttrSignature *attr_hint(const Op *op, Str name);

static inline bool hint_is_shape(const AttrSignature *hint)
{
    return hint && hint->kind == ATTR_SHAPE && !hint->is_list;
}

/* Appends an AttrValue. */
Status scan_attr_value(Scanner *in, const AttrSignature *hint, Buffer *out);

/* LISTING_EXACT needs an attribute that was decoded. */
void print_attr_value(Buffer *out, const Attr *attr, const AttrSignature *hint, ListingStyle style);

#endif
