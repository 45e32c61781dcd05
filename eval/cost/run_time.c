/* A run's time: that of each node that it needs, as often as the loops and calls around the node repeat it. A
 * function is estimated once, with the sizes of its first call. Each branch counts for an equal share. */
#include "eval/cost/constants.h"
#include "eval/cost/sizes.h"
#include "eval/infer.h"
#include "eval/trips.h"
#include "graph/calls/call.h"
#include "graph/flow/order.h"
#include "graph/ir/node_traits.h"

enum { MAX_CALL_DEPTH = 32, MAX_COUNTED_TRIPS = 1024, MAX_COUNTED_LOOPS = 64 };

/* Keeps a deep nest of loops finite. */
static const double max_repeats = 1e12;

/* A lowered While passes each variable through a Merge, a Switch and a NextIteration. */
enum { NODES_PER_VARIABLE = 3 };

typedef struct Tally {
    Estimator *estimator;
    Arena *arena;
    Map function_costs; /* by name */
    int counted_loops;
} Tally;

static void rank_node(ModelCost *cost, NodeCost node)
{
    for (size_t i = 0; i < cost->costliest_count; i++) {
        if (node.seconds <= cost->costliest[i].seconds) continue;
        NodeCost displaced = cost->costliest[i];
        cost->costliest[i] = node;
        node = displaced;
    }
    if (cost->costliest_count < COSTLIEST_NODES && node.seconds > 0)
        cost->costliest[cost->costliest_count++] = node;
}

static void add_repeated(ModelCost *cost, const ModelCost *part, double repeats)
{
    if (part->seconds * repeats > max_repeats) repeats = 1;
    cost->seconds += part->seconds * repeats;
    for (size_t i = 0; i < part->costliest_count; i++) {
        NodeCost node = part->costliest[i];
        node.seconds *= repeats;
        rank_node(cost, node);
    }
}

/* How often the nodes of each frame run, by the frame's number. */
static double *frame_repeats(Tally *tally, const Graph *graph)
{
    FrameList frames = flow_frames(graph);
    double *repeats = NEW_ARRAY(tally->arena, double, frames.count + 1);
    repeats[0] = 1;
    for (size_t i = 0; i < frames.count; i++) {
        const Frame *frame = frames.items[i];
        bool is_counted = frame->is_regular && tally->counted_loops++ < MAX_COUNTED_LOOPS;
        Trips trips = is_counted ? count_trips(frame, MAX_COUNTED_TRIPS) : (Trips){0};
        double outer = repeats[frame->parent->number];
        repeats[i + 1] =
            outer > max_repeats ? outer : outer * (trips.is_exact ? (double)trips.at_least : ASSUMED_TRIPS);
    }
    return repeats;
}

/* Most loops take or give one item of a list in each trip. */
static double while_trips(Tally *tally, const Call *call)
{
    Dim longest = 0;
    for (int32_t i = 0; i < call->argument_count; i++) {
        const Fact *fact = assumed_fact(tally->estimator, call_argument(call, i));
        if (fact->dtype == DT_VARIANT && fact->contents && fact->contents->length > longest)
            longest = fact->contents->length;
    }
    return longest > 0 ? (double)longest : ASSUMED_TRIPS;
}

static ModelCost graph_cost(Tally *tally, Graph *graph, NodeList roots, int depth);

/* NOLINTNEXTLINE(misc-no-recursion): at most MAX_CALL_DEPTH deep */
static const ModelCost *callee_cost(Tally *tally, const Call *call, const Function *callee, int depth)
{
    ModelCost *cost = map_get(&tally->function_costs, callee->name);
    if (cost) return cost;
    *map_slot(&tally->function_costs, callee->name) = cost = NEW(tally->arena, ModelCost);
    NodeList roots = {0};
    FOR_EACH_NODE(node, callee->body) {
        if (node_is(node, OP__Arg)) {
            Fact *fact = NEW(tally->arena, Fact);
            *fact = *assumed_fact(tally->estimator, call_argument(call, parameter_index(node)));
            assume_facts(tally->estimator, node, fact);
        }
        if (node_is_named(node)) VEC_PUSH(tally->arena, &roots, node);
    }
    *cost = graph_cost(tally, callee->body, roots, depth + 1);
    return cost;
}

static void assume_results(Tally *tally, const Call *call)
{
    Fact *facts = NEW_ARRAY(tally->arena, Fact, 1 + (size_t)call->node->output_count);
    for (int32_t i = 0; i < call->node->output_count; i++)
        facts[i] = *assumed_fact(tally->estimator, node_input(call->callees[0]->results.items[i], 0));
    assume_facts(tally->estimator, call->node, facts);
}

/* NOLINTNEXTLINE(misc-no-recursion): likewise */
static ModelCost call_cost(Tally *tally, const Call *call, int depth)
{
    ModelCost cost = {0};
    double repeats = call->kind == CALL_WHILE ? while_trips(tally, call) : 1 / (double)call->callee_count;
    for (size_t i = 0; i < call->callee_count; i++)
        add_repeated(&cost, callee_cost(tally, call, call->callees[i], depth), repeats);
    if (call->kind == CALL_WHILE)
        cost.seconds += repeats * call->argument_count * NODES_PER_VARIABLE * NS_NODE * 1e-9;
    else
        assume_results(tally, call);
    return cost;
}

/* TensorFlow's own optimizers fold constants and drop what only passes a tensor on. Inputs are asked first.
 */
static bool is_gone_at_load(const Node *node, bool *is_constant)
{
    bool folds =
        node_is_computation(node) && !node_is_fed(node) && (node->data_count || node_is(node, OP_Const));
    FOR_EACH_DATA_INPUT(edge, node) folds &= is_constant[edge->source->id];
    is_constant[node->id] = folds;
    return folds || node_family(node) == FAMILY_IDENTITY || node_is(node, OP_NoOp);
}

static bool *needed_nodes(const Graph *graph, NodeList roots, Arena *arena)
{
    bool *is_needed = NEW_ARRAY(arena, bool, graph->id_limit);
    NodeList pending = {0};
    for (size_t i = 0; i < roots.count; i++) VEC_PUSH(arena, &pending, roots.items[i]);
    while (pending.count) {
        Node *node = VEC_POP(&pending);
        if (is_needed[node->id]) continue;
        is_needed[node->id] = true;
        FOR_EACH_INPUT(edge, node)
            if (!port_is_fed(edge_source(edge))) VEC_PUSH(arena, &pending, edge->source);
    }
    return is_needed;
}

/* NOLINTNEXTLINE(misc-no-recursion): likewise */
static ModelCost graph_cost(Tally *tally, Graph *graph, NodeList roots, int depth)
{
    infer_facts(graph);
    const bool *is_needed = needed_nodes(graph, roots, tally->arena);
    const double *repeats = frame_repeats(tally, graph);
    NodeList order = graph_order(graph);
    bool *is_constant = NEW_ARRAY(tally->arena, bool, graph->id_limit);
    ModelCost cost = {0};
    for (size_t i = 0; i < order.count; i++) {
        Node *node = sweep_up(order, i);
        if (!is_needed[node->id] || (node->flags & NODE_DEAD)) continue;
        if (node_is(node, OP__Arg) || node_is(node, OP__Retval) || is_gone_at_load(node, is_constant))
            continue;
        Call call;
        ModelCost own = {0};
        if (depth < MAX_CALL_DEPTH && call_resolve(node, tally->arena, &call) && call.callee_count) {
            own = call_cost(tally, &call, depth);
        } else {
            own.seconds = node_seconds(tally->estimator, node);
            rank_node(&own, (NodeCost){node->name, node->op->name, own.seconds});
        }
        add_repeated(&cost, &own, node->frame ? repeats[node->frame->number] : 1);
    }
    return cost;
}

ModelCost estimate_run(Model *model, NodeList fetched, Arena *arena)
{
    Arena scratch = {0};
    Tally tally = {estimator_new(&scratch), &scratch, {.arena = &scratch}, 0};
    ModelCost cost = graph_cost(&tally, model->graph, fetched, 0);
    arena_free(&scratch);
    for (size_t i = 0; i < cost.costliest_count; i++) {
        cost.costliest[i].name = str_copy(arena, cost.costliest[i].name);
        cost.costliest[i].op = str_copy(arena, cost.costliest[i].op);
    }
    return cost;
}
