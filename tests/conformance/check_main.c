/* check-conformance [--complete] [--verbose] [--trace] FILE...
 *
 * Checks files of cases, and prints a line for each op that has a mismatch or a declined case. */
#include <getopt.h>

#include "check.h"

/* What a run over every family must reach. */
enum { REQUIRED_CASES = 20000, REQUIRED_KERNELS = 220 };

static void print_row(const char *name, const CaseTally *tally)
{
    printf("%-42s", name);
    for (int outcome = 0; outcome < OUTCOME_COUNT; outcome++) printf(" %8d", tally->outcomes[outcome]);
    printf("  %s\n", tally->first_decline);
}

static bool report(const Checker *checker, bool is_complete, bool is_verbose)
{
    printf("%-42s %8s %8s %8s %8s %8s %8s %8s\n", "op", "exact", "close", "shape", "refused", "declined",
           "TF crash", "MISMATCH");
    CaseTally total = {0};
    int ops = 0, kernels = 0, unproven = 0;
    for (OpCode code = OP_UNKNOWN; code < OP_CODE_COUNT; code++) {
        const CaseTally *tally = &checker->ops[code];
        const int *outcomes = tally->outcomes;
        bool has_cases = tally_cases(tally) > 0;
        bool lacks_proof =
            ((has_cases && !tally->has_imports) || is_complete) && checker_lacks_proof(checker, code);
        if (lacks_proof || outcomes[OUTCOME_MISMATCH] || outcomes[OUTCOME_DECLINED] ||
            (is_verbose && has_cases))
            print_row(code == OP_UNKNOWN ? "(unknown)" : op_code_name(code), tally);
        for (int outcome = 0; outcome < OUTCOME_COUNT; outcome++)
            total.outcomes[outcome] += outcomes[outcome];
        ops += has_cases;
        kernels += outcomes[OUTCOME_EXACT] + outcomes[OUTCOME_CLOSE] > 0;
        unproven += lacks_proof;
    }
    print_row("all", &total);
    int cases = tally_cases(&total), mismatches = total.outcomes[OUTCOME_MISMATCH];
    printf("%d mismatches in %d cases of %d ops; %d kernels compared, %d never\n", mismatches, cases, ops,
           kernels, unproven);
    bool is_enough = !is_complete || (cases >= REQUIRED_CASES && kernels >= REQUIRED_KERNELS);
    if (!is_enough)
        printf("a complete run needs %d cases and %d kernels\n", REQUIRED_CASES, REQUIRED_KERNELS);
    return is_enough && mismatches == 0 && unproven == 0;
}

int main(int argc, char **argv)
{
    int complete = 0, verbose = 0, trace = 0, option;
    const struct option options[] = {{"complete", no_argument, &complete, 1},
                                     {"verbose", no_argument, &verbose, 1},
                                     {"trace", no_argument, &trace, 1},
                                     {0}};
    while ((option = getopt_long(argc, argv, "", options, NULL)) == 0) continue;
    if (option != -1 || optind == argc) {
        fprintf(stderr, "usage: %s [--complete] [--verbose] [--trace] FILE...\n", argv[0]);
        return ST_USAGE;
    }
    Checker checker = {.log = stdout, .is_tracing = trace};
    for (int i = optind; i < argc; i++) {
        Error err;
        Status status = check_file(&checker, argv[i], &err);
        if (status != ST_OK) {
            fprintf(stderr, "%s\n", err.message);
            return (int)status;
        }
    }
    return report(&checker, complete, verbose) ? ST_OK : ST_DIFFERENT;
}
