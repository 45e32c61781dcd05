/* The driver for random programs; docs/random-programs.md describes it. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "patterns.h"

static const char usage[] =
    "Usage: random-programs check FIRST COUNT [GENRE]   check programs, each under every recipe\n"
    "       random-programs rules FIRST COUNT [GENRE]   the same, and count the firings of each rule\n"
    "       random-programs cover FIRST COUNT [GENRE]   the same as check in one process, for a profiler\n"
    "       random-programs export FIRST COUNT [GENRE]  write them as JSON, for TensorFlow\n"
    "       random-programs show SEED RECIPE [GENRE]    print one\n"
    "       random-programs reduce SEED RECIPE [GENRE]  shrink one that fails, and print it\n"
    "       random-programs ask SEED RECIPE [GENRE]     the same, as scripts/random_programs.py answers\n"
    "GENRE is flow, tensor, rule, golden, pattern or mixed. Run it in the project's root, or name that in "
    "ROOT.\n";

static const char *const verdict_names[VERDICT_COUNT] = {"agree", "vacuous",  "invalid", "refused",
                                                         "wrong", "unstable", "crashed"};
static const char *const genre_names[] = {"flow", "tensor", "rule", "golden", "pattern", "mixed"};

enum { MAX_RULES = 1024, MAX_RULE_NAME = 80 };

/* What a child process leaves behind, even if it crashes. */
static struct Progress {
    int recipe;
    bool is_past_the_end;
    char origin[256];
    struct Firings {
        char name[MAX_RULE_NAME];
        int64_t count;
    } rules[MAX_RULES];
} * progress;

typedef struct Batch {
    Genre genre;
    uint64_t seed, end;
} Batch;

static void count_rule(const char *pass, const char *rule)
{
    char name[MAX_RULE_NAME];
    snprintf(name, sizeof name, "%s %s", pass, rule);
    struct Firings *firings = progress->rules;
    while (firings->count && strcmp(firings->name, name) != 0 && firings < progress->rules + MAX_RULES - 2)
        firings++;
    memcpy(firings->name, name, sizeof name);
    firings->count++;
}

static Verdict check_seed(void *context, Error *why)
{
    const Batch *batch = context;
    Arena arena = {0};
    Program program;
    History history = {{.arena = &arena}, count_rule};
    progress->recipe = progress->origin[0] = 0;
    Status status = program_generate(batch->genre, batch->seed, &program, &arena, why);
    progress->is_past_the_end = status == ST_DECLINED;
    if (program.origin) snprintf(progress->origin, sizeof progress->origin, " (from %s)", program.origin);
    Verdict verdict = status == ST_OK ? VERDICT_AGREES : VERDICT_INVALID;
    for (int index = 0; index < RECIPE_COUNT && verdict <= VERDICT_VACUOUS; index++) {
        Recipe recipe = recipe_for(&program, batch->seed, progress->recipe = index, &arena);
        verdict = program_check(&program, &recipe, &history, why);
    }
    arena_free(&arena);
    return verdict;
}

/* Too many programs that never run would make the check an empty one. */
static int check_batch(Batch batch, bool is_isolated)
{
    uint64_t tally[VERDICT_COUNT] = {0}, count = 0;
    for (; batch.seed < batch.end; batch.seed++, count++) {
        Error why;
        Verdict verdict = is_isolated ? check_isolated(check_seed, &batch, &why) : check_seed(&batch, &why);
        if (progress->is_past_the_end) break;
        tally[verdict]++;
        if (verdict > VERDICT_VACUOUS)
            printf("%s %llu %d: %s%s\n", verdict_names[verdict], (unsigned long long)batch.seed,
                   progress->recipe, why.message, progress->origin);
        fflush(stdout);
    }
    for (int i = 0; i < VERDICT_COUNT; i++)
        printf("%s%llu %s", i ? ", " : "", (unsigned long long)tally[i], verdict_names[i]);
    printf("\n");
    return tally[VERDICT_AGREES] + tally[VERDICT_VACUOUS] != count || tally[VERDICT_VACUOUS] > 1 + count / 4;
}

static int count_firings(Batch batch)
{
    int status = check_batch(batch, true);
    for (const struct Firings *firings = progress->rules; firings->count; firings++)
        printf("fired %s %lld\n", firings->name, (long long)firings->count);
    return status;
}

static Status export_batch(Output *out, Batch batch, Error *err)
{
    Status status = ST_OK;
    for (; batch.seed < batch.end && status == ST_OK; batch.seed++) {
        Arena arena = {0};
        Program program;
        status = program_generate(batch.genre, batch.seed, &program, &arena, err);
        Recipe recipes[RECIPE_COUNT];
        for (int i = 0; i < RECIPE_COUNT && status == ST_OK; i++)
            recipes[i] = recipe_for(&program, batch.seed, i, &arena);
        if (status == ST_OK)
            status = program_export(out, batch.seed, &program, recipes, RECIPE_COUNT, &arena, err);
        if (status != ST_OK) error_prefix(err, "seed %llu", (unsigned long long)batch.seed);
        arena_free(&arena);
    }
    if (status != ST_OK && status != ST_DECLINED) return status;
    output_write(out, STR("end\n"));
    return ST_OK;
}

static bool has_verdict(const Program *program, const Recipe *recipe, void *verdict)
{
    Error ignored;
    return program_check_isolated(program, recipe, &ignored) == *(const Verdict *)verdict;
}

/* Writes the program, and reads whether TensorFlow still objects. It must stay valid and free of races. */
static bool is_refused_outside(const Program *program, const Recipe *recipe, void *out)
{
    Arena arena = {0};
    Error ignored;
    char answer[8] = "";
    if (has_verdict(program, recipe, &(Verdict){VERDICT_AGREES}) &&
        program_export(out, 0, program, recipe, 1, &arena, &ignored) == ST_OK) {
        output_flush(out);
        if (!fgets(answer, sizeof answer, stdin)) exit(ST_IO);
    }
    arena_free(&arena);
    return answer[0] == 'y';
}

static Status show_seed(Output *out, Batch batch, int index, Str command, Arena *arena, Error *err)
{
    Program program;
    TRY(program_generate(batch.genre, batch.seed, &program, arena, err));
    Recipe recipe = recipe_for(&program, batch.seed, index, arena);
    if (str_is(command, "ask")) program_reduce(&program, &recipe, is_refused_outside, out, arena);
    if (str_is(command, "reduce")) {
        Verdict verdict = program_check_isolated(&program, &recipe, err);
        if (verdict <= VERDICT_VACUOUS) return fail(err, ST_USAGE, "this program does not fail");
        program_reduce(&program, &recipe, has_verdict, &verdict, arena);
        (void)program_check_isolated(&program, &recipe, err);
        output_printf(out, "# %s: %s\n", verdict_names[verdict], err->message);
    }
    program_print(out, &program, &recipe, arena);
    return ST_OK;
}

static int run(Str command, Genre genre, uint64_t first, uint64_t second, Arena *arena)
{
    Batch batch = {genre, first, first + second};
    if (str_is(command, "check") || str_is(command, "cover"))
        return check_batch(batch, str_is(command, "check"));
    if (str_is(command, "rules")) return count_firings(batch);
    Output *out = NULL;
    Error err;
    Status status = output_open(&out, arena, "-", &err);
    if (status != ST_OK) return (int)status;
    if (str_is(command, "export"))
        status = export_batch(out, batch, &err);
    else if (str_is(command, "show") || str_is(command, "reduce") || str_is(command, "ask"))
        status = show_seed(out, batch, (int)(second % RECIPE_COUNT), command, arena, &err);
    else
        status = fail(&err, ST_USAGE, "%s", usage);
    Error unwritten;
    if (output_commit(out, status == ST_OK ? &err : &unwritten) != ST_OK && status == ST_OK) status = ST_IO;
    if (status != ST_OK) fprintf(stderr, "%s\n", err.message);
    return (int)status;
}

int main(int argc, char **argv)
{
    size_t genre = argc == 4 ? GENRE_MIXED : 0;
    while (argc == 5 && genre < COUNT(genre_names) && strcmp(argv[4], genre_names[genre]) != 0) genre++;
    progress = mmap(NULL, sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (argc < 4 || argc > 5 || genre == COUNT(genre_names) || progress == MAP_FAILED) {
        fputs(usage, stderr);
        return ST_USAGE;
    }
    Arena arena = {0};
    if (genre >= GENRE_RULE) patterns_load();
    int status =
        run(str_of(argv[1]), (Genre)genre, strtoull(argv[2], NULL, 10), strtoull(argv[3], NULL, 10), &arena);
    arena_free(&arena);
    return status;
}
