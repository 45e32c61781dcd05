/* What one run did at the nodes where a run of another form of the model cannot be left to itself.
 *
 * A discrete choice, such as an ArgMax or a threshold, can turn on the last bit of its input. Where the
 * inputs agree within the tolerance, the later run goes on from the first one's choice. An op that cannot be
 * evaluated gets made-up outputs, and the later run gets the same ones if it has that op and gives it the
 * same inputs. */
#ifndef GRAPHOPT_EVAL_TRANSCRIPT_H
#define GRAPHOPT_EVAL_TRANSCRIPT_H

#include "eval/interpreter.h"
#include "ops/state/philox.h"

/* Makes up an output of which `known` holds. `serial` differs from one execution to the next. */
typedef struct StandInMaker {
    Status (*make)(void *context, Port port, Fact known, uint64_t serial, const Tensor **value, Arena *arena,
                   Error *err);
    void *context;
    bool covers_kernels; /* also for an op that has a kernel, which declines the case at hand */
} StandInMaker;

enum { MAX_CLUES = 12 };

typedef struct Transcript {
    Arena *arena;
    double tolerance;   /* as for tensor_difference. With TOLERANCE_EXACT, no choice is noted. */
    StandInMaker maker; /* optional */

    VEC(const Node *) stood_in; /* once for each set of inputs */
    int64_t clues[MAX_CLUES];   /* sizes that a node which failed was given, or asked for */
    int clue_count;
    bool has_declined; /* a kernel ended the run so, although it was within the limits */

    Map groups;
    VEC(struct Entry *) entries;
    int64_t bytes;
} Transcript;

/* Set the first group of fields; the rest starts zeroed. */
Interceptor transcript_writer(Transcript *transcript);

/* A run that follows a transcript. Set the first three fields. */
typedef struct Follower {
    const Transcript *transcript; /* may be NULL */
    Philox *jitter;               /* if set, it moves each float that is computed by about its last bit */

    bool spreads_nan; /* a kernel that declines a NaN gives nothing but NaNs, and the run goes on */
    size_t near_ties;
    const Node *first_tie;
    bool saw_rounding; /* the inputs of some choice or stand-in agreed, but not in every bit */
    bool *is_used;     /* by entry */
    size_t *cursors;   /* by group */
} Follower;

/* ST_DIFFERENT comes out of the run if an op that was stood in for gets other inputs. */
Interceptor transcript_reader(Follower *follower, Arena *arena);

/* A node that was stood in for, and whose like the follower never ran; with `only_effects`, one that may have
 * an effect. NULL if there is none. */
const Node *follower_missed(const Follower *follower, bool only_effects);

#endif
