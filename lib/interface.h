/* The tensors that a caller feeds and fetches, with the keys that signatures give them. */
#ifndef GRAPHOPT_LIB_INTERFACE_H
#define GRAPHOPT_LIB_INTERFACE_H

#include "formats/container.h"
#include "lib/roles.h"

typedef struct Terminal {
    Side side;
    Port port;
    Str key;       /* empty if it has none */
    Str signature; /* that gives the key */
    Str tensor;    /* as that signature spells it */
    Shape shape;   /* that the signature declares */
} Terminal;

typedef VEC(Terminal) TerminalList;

/* One terminal for each endpoint of each signature that the container is written with, `chosen` or the
 * default first, and then one for each other input and output. */
TerminalList interface_of_container(const Container *container, const char *chosen, const Roles *roles,
                                    const Graph *graph);

/* One for each input and output, or several if one signature has several keys for it. `container` may be
 * NULL. */
TerminalList interface_of_graph(const Container *container, const char *chosen, const Roles *roles,
                                const Graph *graph);

/* "name:port", as signatures spell a tensor. */
Str signature_tensor_name(Port port);

static inline const char *side_name(Side side)
{
    return side == SIDE_INPUTS ? "input" : "output";
}

#endif
