/* The keys of a container's signatures, as names for its tensors. A node of the same name wins. */
#ifndef GRAPHOPT_LIB_SIGNATURE_KEYS_H
#define GRAPHOPT_LIB_SIGNATURE_KEYS_H

#include "formats/container.h"

/* Lets find_port understand the keys of the signature `chosen`, or without one of all, the default first. */
void keys_teach(const Container *container, const char *chosen, Model *model);

/* Several signatures may use one key. This replaces each key among `items`, which are NAME or NAME=VALUE, by
 * one item for each of its tensors on that side that is among `in_use`. Any other item stays as it is. */
StrList keys_expand(const Container *container, const Graph *graph, Side side, StrList in_use, StrList items);

#endif
