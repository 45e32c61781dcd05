/* A graph with everything needed to run it, and the checks that are made of it. */
#ifndef GRAPHOPT_TESTS_RANDOM_PROGRAM_H
#define GRAPHOPT_TESTS_RANDOM_PROGRAM_H

#include "base/file.h"
#include "eval/compare.h"
#include "passes/pipeline.h"

typedef VEC(NamedValues) RunList;

typedef enum Genre {
    GENRE_FLOW,    /* branches, loops, calls and state */
    GENRE_TENSOR,  /* straight-line work on tensors of any rank and type */
    GENRE_RULE,    /* a rule's pattern, mutated */
    GENRE_GOLDEN,  /* a golden test's input, mutated */
    GENRE_PATTERN, /* each of those two kinds as it is; the seed is its number */
    GENRE_MIXED,   /* one of the first four, by the seed */
} Genre;

/* In a flow program, -O2 may change the bits only of the outputs that is_rounded_output names. */
typedef struct Program {
    Genre genre;
    const char *origin; /* of a pattern, or NULL */
    Str graph_def;
    StrList inputs, outputs, keep;
    StrList options; /* NAME=VALUE: under which its pattern is rewritten */
    bool is_reduced; /* so that even a flow program may have a race */
    RunList runs;    /* the feeds of each */
} Program;

static inline bool is_rounded_output(Str name)
{
    return str_starts_with(name, STR("signal"));
}

typedef struct Recipe {
    int level;
    StrList passes;  /* none for the level's own */
    StrList options; /* NAME=VALUE */
} Recipe;

enum { RECIPE_COUNT = 6 };

/* -O1 and -O2; random passes in a random order at each; -O3; and last the program's own options, or a target.
 */
Recipe recipe_for(const Program *program, uint64_t seed, int index, Arena *arena);

/* ST_BUG if a generator wrote something that does not parse. ST_DECLINED past the last pattern. */
Status program_generate(Genre genre, uint64_t seed, Program *program, Arena *arena, Error *err);

Status generate_flow(uint64_t seed, Program *program, Arena *arena, Error *err);
Status generate_tensors(uint64_t seed, Program *program, Arena *arena, Error *err);
Status generate_mutant(Genre genre, uint64_t seed, Program *program, Arena *arena, Error *err);

/* Names any inputs and outputs that are implied, and adds the runs of --verify's trials that succeed.
 * `shapes` has a Shape that works for some of the inputs, by name. */
Status program_add_runs(Program *program, uint64_t seed, const Map *shapes, Arena *arena, Error *err);

/* Free the model whether or not this succeeds. */
Status model_from_bytes(Str graph_def, Model **model, Error *err);
bool is_well_formed(Str graph_def, Arena *arena);
Str model_bytes(const Model *model, Arena *arena);

typedef struct Optimized {
    Str graph_def;
    Journal journal;
    bool is_regrouped; /* so that its floats may move, and it owes nothing on values that are not finite */
} Optimized;

Status program_optimize(const Program *program, Str graph_def, const Recipe *recipe, Optimized *result,
                        Arena *arena, Error *err);

/* Whether some other order of the ready nodes changes the outcome. */
bool scenario_has_race(Scenario scenario, Graph *graph, const Outcome *outcome, Arena *arena);

/* Whether every float that a run computes is finite, and neither huge nor denormal. */
bool scenario_is_tame(const Scenario *scenario, Graph *graph, Arena *arena);

/* Run number `run`, with the ports of `graph`. */
Status program_scenario(const Program *program, size_t run, const Graph *graph, Scenario *scenario,
                        Arena *arena, Error *err);

typedef enum Verdict {
    VERDICT_AGREES,
    VERDICT_VACUOUS, /* no run of the original succeeds, so only the optimizer's own checks were made */
    VERDICT_INVALID, /* the original is malformed, or its results depend on scheduling */
    VERDICT_REFUSED,
    VERDICT_WRONG,
    VERDICT_UNSTABLE, /* optimizing the result changes it */
    VERDICT_CRASHED,  /* or hung */
    VERDICT_COUNT,
} Verdict;

/* What the checks of one program share. Zeroed but for the arena at first. */
typedef struct History {
    Map verdicts;                                           /* by the optimized graph */
    void (*count_rule)(const char *pass, const char *rule); /* optional */
} History;

Verdict program_check(const Program *program, const Recipe *recipe, History *history, Error *why);

/* Does the work in a child process, under a time limit. */
Verdict check_isolated(Verdict (*work)(void *context, Error *why), void *context, Error *why);
Verdict program_check_isolated(const Program *program, const Recipe *recipe, Error *why);

/* Shrinks both for as long as they still fail. */
typedef bool (*StillFails)(const Program *program, const Recipe *recipe, void *context);
void program_reduce(Program *program, Recipe *recipe, StillFails still_fails, void *context, Arena *arena);

/* The listing, after comments that give the command line and the feeds. */
void program_print(Output *out, const Program *program, const Recipe *recipe, Arena *arena);

/* One line of JSON for scripts/random_programs.py: the program, its optimized forms and our own results. */
Status program_export(Output *out, uint64_t seed, const Program *program, const Recipe *recipes, int count,
                      Arena *arena, Error *err);

#endif
