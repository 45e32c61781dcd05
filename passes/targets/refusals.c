#include "passes/targets/refusals.h"

#include "eval/infer.h"
#include "passes/pipeline.h"
#include "passes/registry.h"

typedef struct Survey {
    const Target *target;
    Arena *arena;
    Map seen;    /* nodes and functions */
    Map entries; /* from an op and a reason to a Refusal */
    NodeList pending;
    VEC(Refusal *) found;
} Survey;

static void **slot_for(Map *map, const void *first, const void *second)
{
    const void *key[] = {first, second};
    return map_slot_copying(map, (Str){(const char *)key, sizeof key});
}

static bool is_new(Survey *survey, void *item)
{
    void **slot = slot_for(&survey->seen, item, NULL);
    bool was_empty = !*slot;
    *slot = item;
    return was_empty;
}

static void reach(Survey *survey, Node *node)
{
    if (is_new(survey, node)) VEC_PUSH(survey->arena, &survey->pending, node);
}

static void reach_function(void *context, Function *function)
{
    if (!function->body || !is_new(context, function)) return;
    FOR_EACH_NODE(node, function->body)
        if (node_is_named(node)) reach(context, node);
}

static void reach_ancestors(Survey *survey, NodeList outputs)
{
    for (size_t i = 0; i < outputs.count; i++) reach(survey, outputs.items[i]);
    while (survey->pending.count) {
        Node *node = VEC_POP(&survey->pending);
        FOR_EACH_INPUT(edge, node) reach(survey, edge->source);
        node_visit_functions(node, reach_function, survey);
    }
}

static void note_refusal(Survey *survey, Node *node, const char *reason, const char *remedy)
{
    void **slot = slot_for(&survey->entries, node->op, reason);
    if (!*slot) {
        Refusal *refusal = *slot = NEW(survey->arena, Refusal);
        const Function *function = node->graph->function;
        *refusal = (Refusal){.op = node->op->name,
                             .reason = reason,
                             .remedy = remedy,
                             .example = node->name,
                             .function = function ? function->name : STR("")};
        VEC_PUSH(survey->arena, &survey->found, refusal);
    }
    ((Refusal *)*slot)->count++;
}

static const char **objections_of_passes(const Target *target, Graph *graph, Arena *arena)
{
    flow_update(graph);
    for (size_t i = 0; pass_at(i); i++)
        if (pass_at(i)->objections && target_adds_pass(target, pass_at(i)))
            return pass_at(i)->objections(graph, arena);
    return NULL;
}

/* What only computes sizes or weights for a pattern is never run. */
static bool is_part_of_larger_layer(const Target *target, Node *node)
{
    bool is_data = node_output_type(node, 0) == DT_F32 && !port_fact(port_of(node, 0))->value;
    return (!is_data || node_has_trait(node, TRAIT_BROADCASTS)) && target_fuses(target, node);
}

RefusalList list_refusals(Model *model, const Target *target, NodeList outputs, Arena *arena)
{
    RefusalList refusals = {0};
    if (!target) return refusals;
    Survey survey = {.target = target, .arena = arena, .seen.arena = arena, .entries.arena = arena};
    bool sees_all = outputs.count == 0 || !target_does_itself(target, "prune");
    if (!sees_all) reach_ancestors(&survey, outputs);
    GraphList graphs = graphs_of(model, arena);
    for (size_t i = 0; i < graphs.count; i++) {
        infer_facts(graphs.items[i]);
        const char **objections = objections_of_passes(target, graphs.items[i], arena);
        FOR_EACH_NODE(node, graphs.items[i]) {
            const TreeRule *rule = NULL;
            if (!sees_all && is_new(&survey, node)) continue;
            if (target_refuses(target, node, &rule))
                note_refusal(&survey, node, rule ? rule->reason : "The reader lacks this op.",
                             rule ? rule->remedy : NULL);
            else if (objections && objections[node->id] && !is_part_of_larger_layer(target, node))
                note_refusal(&survey, node, objections[node->id], NULL);
        }
    }
    for (size_t i = 0; i < survey.found.count; i++) VEC_PUSH(arena, &refusals, *survey.found.items[i]);
    return refusals;
}

static Status run_passes(Model *model, PassList passes, const Target *target, Arena *arena, Error *err)
{
    Journal journal = {.arena = arena, .rewrite_limit = -1};
    Pipeline pipeline = {.passes = passes, .options = DEFAULT_PASS_OPTIONS};
    pipeline.options.target = target;
    return pipeline_run(&pipeline, model, &journal, err);
}

static bool is_listed(RefusalList refusals, const Refusal *refusal)
{
    for (size_t i = 0; i < refusals.count; i++)
        if (str_equal(refusals.items[i].op, refusal->op) &&
            strcmp(refusals.items[i].reason, refusal->reason) == 0)
            return true;
    return false;
}

/* Whether --target helps is found by trying it. */
static Status find_remedies(Model *model, const Target *target, NodeList outputs, Arena *arena,
                            RefusalList refusals, Error *err)
{
    PassOptions options = DEFAULT_PASS_OPTIONS;
    options.target = target;
    TRY(run_passes(model, default_passes(arena, &options), target, arena, err));
    RefusalList left = list_refusals(model, target, outputs, arena);
    const char *option = str_format(arena, "--target=%s", target->name).data;
    for (size_t i = 0; i < refusals.count; i++)
        if (!is_listed(left, &refusals.items[i])) refusals.items[i].remedy = option;
    return ST_OK;
}

Status check_for_target(Model *model, const Target *target, NodeList outputs, Arena *arena,
                        RefusalList *refusals, Error *err)
{
    PassList own = {0};
    for (size_t i = 0; pass_at(i); i++)
        if (target_does_itself(target, pass_at(i)->name)) VEC_PUSH(arena, &own, pass_at(i));
    TRY(run_passes(model, own, NULL, arena, err));
    *refusals = list_refusals(model, target, outputs, arena);
    return refusals->count ? find_remedies(model, target, outputs, arena, *refusals, err) : ST_OK;
}

StrList contract_changes(const Journal *journal, Arena *arena)
{
    static const struct {
        const char *pass, *change;
    } changes[] = {
        {"strip-debug", "Assert, CheckNumerics and Print are gone, so the model checks and prints nothing."},
        {"strip-devices", "Device assignments are gone."},
        {"float32", "What was computed in 16-bit floats is computed in float32, and rounds differently."},
    };
    StrList found = {0};
    for (size_t i = 0; i < journal->passes.count; i++)
        for (size_t j = 0; j < COUNT(changes) && journal->passes.items[i]->rewrites; j++)
            if (strcmp(journal->passes.items[i]->name, changes[j].pass) == 0)
                VEC_PUSH(arena, &found, str_of(changes[j].change));
    return found;
}
