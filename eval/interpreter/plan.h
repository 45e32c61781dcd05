/* The ancestors of some fetches, linked for execution and sorted into frames. A plan also holds the state of
 * its one execution in progress, and can be used again once that has succeeded. */
#ifndef GRAPHOPT_EVAL_INTERPRETER_PLAN_H
#define GRAPHOPT_EVAL_INTERPRETER_PLAN_H

#include "eval/interpreter/operation.h"

typedef struct Step Step;
typedef struct Loop Loop;
typedef VEC(Step *) StepList;

typedef enum StepKind {
    STEP_ORDINARY,
    STEP_SWITCH,
    STEP_MERGE,
    STEP_ENTER,
    STEP_EXIT,
    STEP_NEXT_ITERATION,
    STEP_FEED,  /* has no node */
    STEP_FETCH, /* its node is the one that is fetched */
} StepKind;

/* From output `port` of the step that lists it to input `input` of `user`. */
typedef struct Link {
    Step *user;
    int32_t port, input;
    struct Link *next;
} Link;

/* What has reached a step in the current iteration. */
typedef struct Arrivals {
    int32_t data, controls, dead;
    int32_t chosen; /* for a Merge: 1 + the position of the live input */
    bool dead_enter, is_queued;
} Arrivals;

struct Step {
    StepKind kind;
    Node *node;
    Link *links;
    Loop *loop;    /* the frame of its inputs */
    Loop *entered; /* for an Enter */
    int32_t data_count, control_count;
    bool is_constant_enter;
    bool is_awaited; /* as a whole: by a control edge, or by the caller */

    Operator run; /* these four are set when it is first live */
    int32_t output_count;
    DType *input_types;
    Value **outputs;

    Arrivals arrivals;
    Value **inputs;
    Value *held; /* by an Enter or NextIteration until its iteration starts, and by a fetch; NULL if dead */
    bool has_exited; /* for an Exit: it was live in this execution of its frame */
};

/* A frame. The root frame is a loop that has one iteration. */
struct Loop {
    Str name;
    Loop *parent;
    StepList enters, exits;

    size_t enters_arrived;
    StepList touched; /* steps that something has reached in this iteration */
    StepList ready, ready_effects, advancing;
    size_t effects_done;
    VEC(Loop *) ready_children;
    size_t children_waiting; /* of which some Enters have arrived, but not all */
    StepList dead_exits;
};

typedef struct Plan {
    Arena *arena;
    Loop root;
    StepList sources; /* steps without inputs */
    Step **feeds;
    Step **fetches; /* NULL for a target */
    size_t feed_count, fetch_count;
    Observer observer;
    bool allows_dead_fetches;
    struct Plan *next_idle; /* among the plans of one function */
} Plan;

/* ST_INVALID if an edge joins two frames, or a fetched tensor is inside one. */
Status plan_make(Plan **made, PortList feeds, PortList fetches, Arena *arena, Error *err);

/* Takes over `feeds`, with NULL for a control port. The caller holds `results`; a target sets none. */
Status plan_execute(Plan *plan, Run *run, Value **feeds, Value **results);

#endif
