/* A test for each rewrite of the .rules and .target files. It builds the pattern in many forms, sees the rule
 * fire, and compares the values before and after on ordinary, special and empty tensors. */
#include <math.h>
#include <stdlib.h>

#include "eval/difference.h"
#include "eval/infer.h"
#include "eval/interpreter.h"
#include "formats/graphdef.h"
#include "formats/listing.h"
#include "graph/flow/verify.h"
#include "model_fixture.h"
#include "passes/tree_rules.h"
#include "rule_instance.h"

enum { MAX_ATTEMPTS = 20000, WANTED_INSTANCES = 24, WANTED_EMPTY_INSTANCES = 3 };
enum { ORDINARY, SPECIAL, SPECIAL_AGAIN, RUN_COUNT };

#define complain(...) (print_error(__VA_ARGS__), print_error("\n"), _fail(__FILE__, __LINE__))

typedef struct Trial {
    const TreeRule *rule;
    Model *model;
    Str listing;
    unsigned seed;
    VEC(Feed) feeds[RUN_COUNT];
} Trial;

/* A rule that may move rounding is held to its values only where they are finite. */
static double draw(Trial *trial, DType type, int run)
{
    static const double floats[] = {0, -0.0, 1, -1, 6, 1e-40, -1e-40, 1e-310, 3e38, INFINITY, -INFINITY, NAN};
    static const double integers[] = {0, 1, -1, INT32_MAX, INT32_MIN};
    int number = rand_r(&trial->seed) / 7;
    if (type == DT_BOOL) return number % 2;
    if (run == ORDINARY) return dtype_is_float(type) ? (number % 2001 - 1000) / 317.0 : number % 9 - 4;
    if (!dtype_is_float(type)) return integers[number % (int)COUNT(integers)];
    return floats[number % (trial->rule->level == 1 ? (int)COUNT(floats) : 5)];
}

static void feed_placeholder(Trial *trial, Node *node)
{
    Arena *arena = &trial->model->arena;
    Shape shape = node_declared_shape(node);
    DType type = node_output_type(node, 0);
    node_mark_fed(node, 0);
    for (int run = 0; run < RUN_COUNT; run++) {
        double *values = NEW_ARRAY(arena, double, shape_count(shape));
        for (int64_t i = 0; i < shape_count(shape); i++) values[i] = draw(trial, type, run);
        VEC_PUSH(arena, &trial->feeds[run],
                 (Feed){port_of(node, 0), tensor_of_doubles(arena, type, shape, values)});
    }
}

static const Tensor *run_graph(Trial *trial, int run, Error *err)
{
    Port output = port_named(trial->model->graph, "y");
    RunRequest request = {.feeds = trial->feeds[run].items,
                          .feed_count = trial->feeds[run].count,
                          .fetches = &output,
                          .fetch_count = 1,
                          .step_limit = 1000,
                          .budget = {.bytes = 1 << 24, .work = 1 << 24}};
    RunResult result;
    Status status = interpret(trial->model->graph, &request, &result, &trial->model->arena, err);
    return status == ST_OK ? result.values[0] : NULL;
}

static bool load(Trial *trial)
{
    Model *model = trial->model;
    Error err;
    Str encoded;
    if (listing_parse(&model->arena, trial->listing, &encoded, &err) != ST_OK) return false;
    if (graphdef_read(model, encoded, &err) != ST_OK || verify_model(model, &model->arena).count)
        return false;
    node_mark_fetched(node_named(model->graph, "y"), 0);
    FOR_EACH_NODE(node, model->graph)
        if (node_is(node, OP_Placeholder)) feed_placeholder(trial, node);
    infer_facts(model->graph);
    return true;
}

static bool fire(Trial *trial)
{
    Model *model = trial->model;
    Error err = {""};
    Journal journal = {.arena = &model->arena, .rewrite_limit = -1};
    PassOptions options = DEFAULT_PASS_OPTIONS;
    options.level = 3;
    PassCtx outer = {.model = model,
                     .options = &options,
                     .arena = &model->arena,
                     .scratch = &model->arena,
                     .journal = &journal,
                     .err = &err};
    journal_begin(&journal, "test", model->graph);
    PassCtx ctx = pass_ctx_for(&outer, model->graph);
    Node *root = node_named(model->graph, "t0");
    if (!apply_tree_rule(&ctx, root, trial->rule)) return false;
    rewrite_commit(ctx.rw, trial->rule->name, root);
    assert_string_equal(err.message, "");
    graph_compact(model->graph);
    FaultList faults = verify_model(model, &model->arena);
    if (faults.count)
        complain("%s, from\n%.*s", faults.items[0].message, (int)trial->listing.size, trial->listing.data);
    return true;
}

/* Whether the rule fired on a graph that runs on all its feeds. */
static bool check_instance(Trial *trial)
{
    Error err;
    const Tensor *expected[RUN_COUNT];
    if (!load(trial)) return false;
    for (int run = 0; run < RUN_COUNT; run++)
        if (!(expected[run] = run_graph(trial, run, &err))) return false;
    if (!fire(trial)) return false;
    double tolerance = trial->rule->level == 1 ? TOLERANCE_EXACT : TOLERANCE_BY_TYPE;
    for (int run = 0; run < RUN_COUNT; run++) {
        const Tensor *found = run_graph(trial, run, &err);
        const char *complaint =
            found ? tensor_difference(expected[run], found, tolerance, &trial->model->arena).complaint
                  : err.message;
        if (complaint)
            complain("%s, with %s feeds for\n%.*s", complaint, run == ORDINARY ? "ordinary" : "special",
                     (int)trial->listing.size, trial->listing.data);
    }
    return true;
}

static int count_firings(const TreeRule *rule, bool is_empty, int wanted)
{
    int fired = 0;
    for (unsigned seed = 0; seed < MAX_ATTEMPTS && fired < wanted; seed++) {
        Trial trial = {.rule = rule, .model = model_new(&op_table), .seed = seed};
        trial.listing = rule_instance(&trial.model->arena, rule, seed * 2654435761U, is_empty);
        /* A rule whose examples are all constants has no tensor that could be empty. */
        bool is_wanted =
            !is_empty || rule->example_count || memmem(trial.listing.data, trial.listing.size, "[0", 2);
        fired += is_wanted && check_instance(&trial);
        model_free(trial.model);
    }
    return fired;
}

/* Conditions that an empty tensor may be unable to meet. */
static bool asks_for_elements(const TreeRule *rule)
{
    for (int i = 0; i < rule->test_count; i++) {
        ConditionCode condition = rule->tests[i].condition;
        if (condition == CONDITION_all || condition == CONDITION_uniform || condition == CONDITION_size)
            return true;
    }
    return false;
}

static void test_rule(void **state)
{
    const TreeRule *rule = *state;
    if (!count_firings(rule, false, WANTED_INSTANCES))
        complain("it never fires; give it an example, as in `for x=f32[2,3], axis=i32[]{1}`");
    if (!count_firings(rule, true, WANTED_EMPTY_INSTANCES) && !asks_for_elements(rule))
        complain("it never fires on empty tensors");
}

int main(void)
{
    Arena arena = {0};
    VEC(struct CMUnitTest) tests = {0};
    for (const RuleSet *const *set = compiled_rule_sets; *set; set++) {
        for (const TreeRule *rule = (*set)->rules; rule < (*set)->rules + (*set)->count; rule++) {
            if (rule->kind != RULE_REWRITE) continue;
            const char *name = str_format(&arena, "%s:%d %s", (*set)->path, rule->line, rule->name).data;
            VEC_PUSH(&arena, &tests, (struct CMUnitTest){name, test_rule, .initial_state = (void *)rule});
        }
    }
    int failed = _cmocka_run_group_tests("rules", tests.items, tests.count, NULL, NULL);
    arena_free(&arena);
    return failed;
}
