/* What the caller says about a graph: which tensors it feeds and fetches, and which it pins or narrows. */
#ifndef GRAPHOPT_LIB_ROLES_H
#define GRAPHOPT_LIB_ROLES_H

#include "graph/edit/journal.h"
#include "graph/ir/model.h"
#include "lib/options.h"

typedef struct RoleOptions {
    StrList outputs, inputs, keep;
    StrList set, shape; /* each item is NAME=VALUE */
    bool cut;
} RoleOptions;

extern const OptionGroup role_options;

typedef struct Pin {
    Str name;
    const Tensor *value;
} Pin;

/* The roles as they were marked, after the edits. A control port among the outputs is a target. */
typedef struct Roles {
    PortList inputs, outputs;
    NodeList kept;
    NodeList bound; /* the placeholders that --set pinned or --shape narrowed */
    VEC(Pin) pins;
    StrList input_names, output_names; /* in the model as it was read, in the order of the ports */
    StrList warnings;
    bool outputs_are_guessed; /* they are the nodes that nothing consumed */
} Roles;

/* Looks up "name", "name:port", "^name" or a signature's key. A node without outputs gives its control port.
 * ST_USAGE, with the nearest name, if there is no such tensor. */
Status find_port(const Graph *graph, Str name, Port *port, Error *err);

/* "name" for port 0 and for a control port, else "name:port". */
Str port_text(Arena *arena, Port port);

/* Splits an option's "NAME=VALUE". */
Status split_assignment(Str text, Str *name, Str *value, Error *err);

/* Reads a literal of type `dtype`, or "@file.npy", whose numbers are narrowed to it. */
Status tensor_from_argument(Arena *arena, Str text, DType dtype, const Tensor **tensor, Error *err);

/* Applies --set, --cut and --shape to a model that passed verify_structure, and marks the roles. The lists
 * live in the model's arena. */
Status roles_apply(Model *model, const RoleOptions *options, Journal *journal, Roles *roles, Error *err);

#endif
