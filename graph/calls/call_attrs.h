/* What the attributes of a call and of its functions tell TensorFlow to do, besides running the body. */
#ifndef GRAPHOPT_GRAPH_CALLS_CALL_ATTRS_H
#define GRAPHOPT_GRAPH_CALLS_CALL_ATTRS_H

#include "graph/calls/call.h"

/* An attribute that is not known to be about the body alone; or NULL. Whoever reads it may put something else
 * in the function's place, as with `api_implements`, or count on its positions. So such a call stays a call,
 * and keeps its signature. Of several, it is `api_implements` only if all are. */
const Attr *function_sealing_attr(const Function *function);
const Attr *node_sealing_attr(const Node *call);
const Attr *call_sealing_attr(const Call *call); /* of either */
bool attr_names_interface(const Attr *attr);

/* Whether XLA compiles the function wherever it is called, or the functions that the node names. */
bool function_asks_for_compiler(const Function *function);
bool node_asks_for_compiler(const Node *node);
bool call_asks_for_compiler(const Call *call); /* either */

bool call_is_marked_noinline(const Call *call, size_t callee);

/* Whether a node that cannot run where it is placed is moved, for this call alone. */
bool call_has_soft_placement(const Node *call);

/* Whether all of the function runs on the call's device, whatever its nodes ask for. */
bool call_overrides_devices(const Call *call);

/* Whether every runtime has the device: it is the first CPU of this process, or is left open. */
bool device_is_always_there(Str device);

#endif
