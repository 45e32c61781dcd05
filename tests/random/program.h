/* A graph with everything needed to run it, and the checks that are made of it. */
#ifndef GRAPHOPT_TESTS_RANDOM_PROGRAM_H
#define GRAPHOPT_TESTS_RANDOM_PROGRAM_H

#include "base/file.h"
#include "eval/compare.h"
#include "passes/pipeline.h"

typedef VEC(NamedValues) RunList;

/* Outputs are held to every bit at both levels, but for those that is_rounded_output names. */
typedef struct Program {
    Str graph_def;
    StrList inputs, outputs, keep;
    RunList runs; /* the feeds of each */
} Program;

static inline bool is_rounded_output(Str name)
{
    return str_starts_with(name, STR("signal"));
}

typedef struct Recipe {
    int level;
    PassList passes;
    bool is_default;
} Recipe;

enum { RECIPE_COUNT = 4 };

/* -O1, -O2, and then random passes in random orders. */
Recipe recipe_for(uint64_t seed, int index, Arena *arena);

/* ST_BUG if the generator wrote something that does not parse. */
Status program_generate(uint64_t seed, Program *program, Arena *arena, Error *err);

/* Free the model whether or not this succeeds. */
Status model_from_bytes(Str graph_def, Model **model, Error *err);
Str model_bytes(const Model *model, Arena *arena);

Status program_optimize(const Program *program, Str graph_def, const Recipe *recipe, Str *result,
                        Arena *arena, Error *err);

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

Verdict program_check(const Program *program, const Recipe *recipe, Error *why);

/* The same in a child process, under a time limit. */
Verdict program_check_isolated(const Program *program, const Recipe *recipe, Error *why);

/* Shrinks both for as long as the verdict stays. */
void program_reduce(Program *program, Recipe *recipe, Verdict verdict, Arena *arena);

/* The listing, after comments that give the command line and the feeds. */
void program_print(Output *out, const Program *program, const Recipe *recipe, Arena *arena);

/* One line of JSON for scripts/random_programs.py: the program, its optimized forms and our own results. */
Status program_export(Output *out, uint64_t seed, const Program *program, Arena *arena, Error *err);

#endif
