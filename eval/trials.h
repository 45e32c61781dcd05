/* Runs of a graph on given feeds, with made-up ones for its other inputs. */
#ifndef GRAPHOPT_EVAL_TRIALS_H
#define GRAPHOPT_EVAL_TRIALS_H

#include "eval/shape_search.h"

typedef struct Trials {
    Arena *arena;
    Subject subject;   /* its graph has the scenario's ports */
    Scenario scenario; /* with the feeds of the last trial */
    FeedList given;
    Vocabularies vocabularies;
    int64_t count; /* of ordinary trials that are wanted */

    bool stands_in;   /* for ops that cannot be evaluated */
    double tolerance; /* of the transcripts */

    /* If this has a graph, it is played in place of `subject`: the same model before it was edited. It is
     * given up, with the reason in `unedited_refusal`, if it has never run and fails where `subject` does
     * not. */
    Subject unedited;
    Error unedited_refusal;

    SourceList sources; /* the inputs that are generated, and then the stand-ins */
    size_t input_count;
    Map stand_ins;
    Draw draw; /* the last one */
    bool has_searched, has_run;
    bool stands_in_for_kernels; /* once no feeds were found that they take */
    int good_attempt;
    int64_t most_steps, most_work; /* of an ordinary trial */
    Error first_refusal;
} Trials;

/* The first two groups of fields are set. Inputs that are given, or no longer in the graph, are left out. */
void trials_add_inputs(Trials *trials, PortList inputs);

static inline const Subject *trials_reference(const Trials *trials)
{
    return trials->unedited.graph ? &trials->unedited : &trials->subject;
}

/* Empties `scratch`, and leaves the feeds and the outcome there. ST_INVALID if the model fails on each set of
 * feeds that is tried, so that this trial does not count. */
Status trials_play(Trials *trials, int trial, Outcome *outcome, Arena *scratch, Error *err);

/* The same on special values, once ordinary trials have shown what a run takes. It is false if the model
 * refuses them, cannot be evaluated on them or takes far longer, or if they would be no different. */
bool trials_play_special(Trials *trials, Flavor flavor, int round, Outcome *outcome, Arena *scratch);

#endif
