/* The driver for random programs; docs/random-programs.md describes it. */
#include <stdio.h>
#include <stdlib.h>

#include "program.h"

static const char usage[] =
    "Usage: random-programs check FIRST COUNT   check programs, each under every recipe\n"
    "       random-programs cover FIRST COUNT   the same in one process, for a profiler\n"
    "       random-programs export FIRST COUNT  write them as JSON, for TensorFlow\n"
    "       random-programs show SEED RECIPE    print one\n"
    "       random-programs reduce SEED RECIPE  shrink one that fails, and print it\n";

static const char *const verdict_names[VERDICT_COUNT] = {"agree", "vacuous",  "invalid", "refused",
                                                         "wrong", "unstable", "crashed"};

typedef Verdict (*Checker)(const Program *program, const Recipe *recipe, Error *why);

/* The worst verdict, after printing the first failure. */
static Verdict check_seed(uint64_t seed, Checker checker, Arena *arena)
{
    Program program;
    Error why;
    Verdict verdict =
        program_generate(seed, &program, arena, &why) == ST_OK ? VERDICT_AGREES : VERDICT_INVALID;
    int index = 0;
    for (; index < RECIPE_COUNT && verdict <= VERDICT_VACUOUS; index++) {
        Recipe recipe = recipe_for(seed, index, arena);
        verdict = checker(&program, &recipe, &why);
    }
    if (verdict > VERDICT_VACUOUS)
        printf("%s %llu %d: %s\n", verdict_names[verdict], (unsigned long long)seed, index - 1, why.message);
    fflush(stdout);
    return verdict;
}

/* Too many programs that never run would make the check an empty one. */
static int check_seeds(uint64_t first, uint64_t count, Checker checker, Arena *arena)
{
    uint64_t tally[VERDICT_COUNT] = {0};
    for (uint64_t seed = first; seed < first + count; seed++) {
        tally[check_seed(seed, checker, arena)]++;
        arena_reset(arena);
    }
    for (int i = 0; i < VERDICT_COUNT; i++)
        printf("%s%llu %s", i ? ", " : "", (unsigned long long)tally[i], verdict_names[i]);
    printf("\n");
    return tally[VERDICT_AGREES] + tally[VERDICT_VACUOUS] != count || tally[VERDICT_VACUOUS] > 1 + count / 10;
}

static Status export_seeds(Output *out, uint64_t first, uint64_t count, Error *err)
{
    Status status = ST_OK;
    for (uint64_t seed = first; seed < first + count && status == ST_OK; seed++) {
        Arena arena = {0};
        Program program;
        status = program_generate(seed, &program, &arena, err);
        if (status == ST_OK) status = program_export(out, seed, &program, &arena, err);
        if (status != ST_OK) error_prefix(err, "seed %llu", (unsigned long long)seed);
        arena_free(&arena);
    }
    return status;
}

static Status show_seed(Output *out, uint64_t seed, int index, bool reduces, Arena *arena, Error *err)
{
    Program program;
    TRY(program_generate(seed, &program, arena, err));
    Recipe recipe = recipe_for(seed, index, arena);
    if (reduces) {
        Verdict verdict = program_check_isolated(&program, &recipe, err);
        if (verdict <= VERDICT_VACUOUS) return fail(err, ST_USAGE, "this program does not fail");
        program_reduce(&program, &recipe, verdict, arena);
        (void)program_check_isolated(&program, &recipe, err);
        output_printf(out, "# %s: %s\n", verdict_names[verdict], err->message);
    }
    program_print(out, &program, &recipe, arena);
    return ST_OK;
}

static int run(Str command, uint64_t first, uint64_t second, Arena *arena)
{
    if (str_is(command, "check")) return check_seeds(first, second, program_check_isolated, arena);
    if (str_is(command, "cover")) return check_seeds(first, second, program_check, arena);
    Output *out = NULL;
    Error err;
    Status status = output_open(&out, arena, "-", &err);
    if (status != ST_OK) return (int)status;
    if (str_is(command, "export"))
        status = export_seeds(out, first, second, &err);
    else if (str_is(command, "show") || str_is(command, "reduce"))
        status = show_seed(out, first, (int)(second % RECIPE_COUNT), str_is(command, "reduce"), arena, &err);
    else
        status = fail(&err, ST_USAGE, "%s", usage);
    Error unwritten;
    if (output_commit(out, status == ST_OK ? &err : &unwritten) != ST_OK && status == ST_OK) status = ST_IO;
    if (status != ST_OK) fprintf(stderr, "%s\n", err.message);
    return (int)status;
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        fputs(usage, stderr);
        return ST_USAGE;
    }
    Arena arena = {0};
    int status = run(str_of(argv[1]), strtoull(argv[2], NULL, 10), strtoull(argv[3], NULL, 10), &arena);
    arena_free(&arena);
    return status;
}
