/* Edits of a call that go with edits of its callees' signatures. Use counts must be current: see
 * library_survey. None of these commits. */
#ifndef GRAPHOPT_GRAPH_EDIT_CALL_EDIT_H
#define GRAPHOPT_GRAPH_EDIT_CALL_EDIT_H

#include "graph/calls/call.h"
#include "graph/edit/rewriter.h"

void call_set_callee(Rewriter *rw, Call *call, size_t index, Function *callee);

/* Whether a callee can be edited in place, since nothing but this one reference uses it. */
static inline bool function_is_private(const Function *function)
{
    return function->use_count == 1 && !function->is_exposed;
}

/* Replaces each callee that is not private by a copy. A copy does not share `keeps_state`'s state. */
void call_own_callees(Rewriter *rw, Call *call);

const Attr *attr_of_parameter_types(Arena *arena, Str name, const ArgSignature *args, size_t count);

/* Makes the node's type attributes follow the callees' signatures, and forgets the hints on what changed. */
void call_update_types(Rewriter *rw, Call *call);

/* Follows callees that have lost the marked arguments and results. The outputs that go must be unused, and
 * no later one may be named. The call still waits for what the dropped arguments carried. */
void call_drop(Rewriter *rw, Call *call, const bool *arguments, const bool *outputs);

/* Follows callees that have gained arguments at the end, and for a loop as many results. */
void call_append(Rewriter *rw, Call *call, Ports arguments);

#endif
