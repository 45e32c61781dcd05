/* One view of a loop, be it a While or a frame, for the passes that work on the sequences that it reads and
 * writes. A port is "inside" if a trip computes it, and "outside" if it is in the graph around the loop. */
#ifndef GRAPHOPT_PASSES_SEQUENCE_LOOP_H
#define GRAPHOPT_PASSES_SEQUENCE_LOOP_H

#include "graph/calls/call.h"
#include "passes/pass.h"
#include "passes/sequence/emit.h"

/* Some questions are asked for each variable and take a walk through the body. */
enum { MAX_LOOP_VARIABLES = 256, MAX_BOUNDS = 4, MAX_SEQUENCES = 16 };

typedef struct Loop Loop;
typedef struct LoopForm LoopForm;
typedef struct Output Output;

typedef struct Variable {
    Port start;         /* outside */
    Port current, next; /* inside, resolved */
    Port given_next;    /* as the graph has it */
    Port in_body;       /* where new nodes can take the current value; a frame's variable may have none */
    PortList ends;      /* outside */
    NodeList end_users; /* over data edges */
    bool is_fetched;    /* the caller names an end */
    bool is_awaited;    /* a control edge leaves an end */
    bool is_unchanged;
    bool keeps_shape;
    int64_t step;   /* what each trip adds to a counter; else 0 */
    Output *output; /* if it only collects one item in each trip */
} Variable;

typedef enum Place {
    PLACE_ELSEWHERE, /* runs in some trips only, or is part of the loop's machinery */
    PLACE_HEADER,    /* runs in each trip, and once more */
    PLACE_BODY,
} Place;

typedef enum Timing {
    TIMING_CARRIED,   /* has to be computed trip by trip */
    TIMING_STACKED,   /* can be computed outside for all trips at once, along a new first axis */
    TIMING_INVARIANT, /* can be computed outside, and is the same in each trip */
} Timing;

/* Entries of an invariant tensor, chosen along one axis. */
typedef struct Read {
    Port source, index; /* inside; `source` may be a list of a tensor's rows */
    int axis;
    bool wraps; /* a negative index counts from the end */
} Read;

/* A node inside. */
typedef struct Member {
    Node *node;
    size_t position; /* in Loop.members */
    Place place;
    Port alias;         /* if it only passes a tensor on: that one, resolved */
    Variable *variable; /* if it holds one */
    Port outer;         /* if it brings in an invariant */
    Node *entry;        /* the Enter that it comes through, if any */
    Fact *facts;        /* in every trip, with the symbols of the outside; NULL for an unknown op */
    int32_t *readers;   /* for each output, the data edges and variables that take it */
    int32_t reader_count;
    bool is_sound; /* a well-typed computation that the facts do not show to fail */

    /* Set by classify_members. */
    Timing timing;
    Read read;            /* if it is one */
    bool is_spelt_out;    /* it is invariant because its entries are numbers, or sizes of tensors outside */
    bool follows_read;    /* its inputs are not carried, and it or an ancestor is a read */
    bool is_held_back;    /* it is not stacked only because the loop may have no trips */
    const char *obstacle; /* why it is not stacked, were its inputs so */

    /* Set by batch_outside. */
    Port *outside;
    Port folded; /* output 0 with its first two axes merged, if it was computed that way */
    Size rows;   /* then the second of them */
} Member;

typedef VEC(Member *) MemberList;

/* The loop goes on while the counter has not passed the limit. */
typedef struct Bound {
    const Variable *counter;
    Port limit; /* inside */
    bool includes_limit;
} Bound;

struct Loop {
    const LoopForm *form;
    PassCtx *ctx;  /* of the graph around it */
    Arena *arena;  /* lasts for one visit */
    Node *subject; /* for reports: the While or the LoopCond */
    Emitter out;
    Call call;    /* of a While */
    Frame *frame; /* otherwise */

    VEC(Variable *) variables;
    MemberList members; /* each after its inputs */
    Map by_node;
    Port test;        /* inside, as the graph has it */
    Map size_holders; /* for each symbol of the outside, where to find that size */
    bool is_pure;     /* it does nothing but compute its ends */
    bool is_awaited;  /* something needs it to run, other than for a variable's end */
    Bound bounds[MAX_BOUNDS];
    int bound_count;                /* 0 unless they alone end the loop */
    Dim trips;                      /* what the facts say of their number */
    bool may_be_empty;              /* a run in which it has no trips may succeed */
    Shape sequences[MAX_SEQUENCES]; /* a row of each that it reads or writes; set by classify_members */
    int sequence_count;

    /* Made on demand by the edits. */
    Rewriter *inside;
    Node *gate;

    bool must_reopen, is_edited;
    Port trip_count, trip_index;
};

/* Offers `visit` each loop of each graph that has an op which is `wanted`, or of every graph. A visit makes
 * at most one rewrite. The pass must be one for the whole model. */
Status visit_loops(PassCtx *ctx, bool (*wanted)(const Node *node), void (*visit)(Loop *loop));

/* Questions. Their ports are inside and resolved. */

Member *loop_member(const Loop *loop, const Node *node);

/* Past what only passes a tensor on. All the ways to take a variable resolve to one port. */
Port loop_resolve(const Loop *loop, Port given);
Port loop_input(const Loop *loop, const Node *node, int32_t index);
const Fact *loop_fact(const Loop *loop, Port port);
Shape loop_shape(const Loop *loop, Port port);
Timing loop_timing(const Loop *loop, Port port);
int32_t loop_readers(const Loop *loop, Port port);
Port loop_in_body(const Loop *loop, Port port); /* where a new node of the body takes it from */
Variable *loop_variable_at(const Loop *loop, Port port);

/* The node that gives the port, if it is a sound computation in the body and has that op; else NULL. Add
 * stands for AddV2 too. */
Node *loop_producer(const Loop *loop, Port port, OpCode op);

static inline bool variable_end_is_used(const Variable *variable)
{
    return variable->end_users.count || variable->is_fetched || variable->is_awaited;
}

/* Edits. Each rewrite ends with loop_commit. */

typedef struct OpCodes {
    const OpCode *items;
    size_t count;
} OpCodes;

#define OPS(...) ((OpCodes){(const OpCode[]){__VA_ARGS__}, COUNT(((const OpCode[]){__VA_ARGS__}))})

/* Whether the target has all these ops. If not, leaves a remark. */
bool loop_may_write(const Loop *loop, OpCodes ops);

/* Ask before the first edit inside. If false, the visit must end; it is repeated if that can help. */
bool loop_claim(Loop *loop);
Emitter loop_emitter(const Loop *loop, Node *beside);

/* An outside tensor that is dead when the loop is, so that work on it runs only when the loop would. */
Port loop_import(Loop *loop, Port outer);

/* Makes an outside tensor available inside. */
Port loop_pass_in(Loop *loop, Port outer);

/* A new variable, in two steps: the first gives its current value, and the second its end. */
Port loop_begin_variable(Loop *loop, Port start);
Port loop_end_variable(Loop *loop, Port start, Port current, Port next);

/* Gives the users of an inside tensor another that has the same value. */
void loop_replace(Loop *loop, Port original, Port replacement);

/* Whether what follows the loop can be cut loose from this variable. */
bool loop_can_replace_end(const Loop *loop, const Variable *variable);
void loop_replace_end(Loop *loop, const Variable *variable, Port value);

/* Computes an outside node that followed from the variable in another way. It goes on following the effects
 * and the deadness that reached the variable. */
void loop_replace_reader(Loop *loop, const Variable *variable, Node *reader, NodeSpec spec);

void loop_commit(Loop *loop, const char *rule);

#endif
