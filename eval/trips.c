#include "eval/trips.h"

#include "eval/infer.h"
#include "graph/edit/loop.h"

/* Of the nodes looked at in one iteration; also bounds the recursion. */
enum { MAX_NODES = 128, MAX_INPUTS = 8 };

typedef struct Known {
    const Node *node;
    const Fact *facts;
} Known;

typedef struct Iteration {
    const Frame *frame;
    Arena *arena;
    bool is_first;
    Known known[MAX_NODES]; /* starts with the Merges that the iteration before was asked for */
    size_t count;
    NodeList *merges; /* all that were met so far */
} Iteration;

static const Fact *fact_in(Iteration *iteration, Port port);

static const Fact *merge_fact(Iteration *iteration, Node *merge)
{
    bool is_listed = false;
    for (size_t i = 0; i < iteration->merges->count; i++) is_listed |= iteration->merges->items[i] == merge;
    if (!is_listed && iteration->merges->count < MAX_NODES / 2)
        VEC_PUSH(iteration->arena, iteration->merges, merge);
    return iteration->is_first ? port_fact(port_of(loop_variable(merge).enter, 0))
                               : port_fact(port_of(merge, 0));
}

/* NULL where nothing more is known than holds in every iteration. */
static const Fact *compute(Iteration *iteration, Node *node)
{
    if (node_is_loop_merge(node)) return merge_fact(iteration, node);
    if (!node_is_well_typed(node) || (node->flags & (NODE_PINNED | NODE_DEAD))) return NULL;
    if (node_is_loop_switch(node) || node_is(node, OP_LoopCond) || node_is_next_iteration(node))
        return fact_in(iteration, node_input(node, 0));
    if (!node_is_computation(node) || node->data_count > MAX_INPUTS) return NULL;

    const Fact *inputs[MAX_INPUTS];
    for (int32_t i = 0; i < node->data_count; i++) inputs[i] = fact_in(iteration, node_input(node, i));
    Fact *outputs = NEW_ARRAY(iteration->arena, Fact, node->output_count);
    Error ignored;
    infer_outputs(node, inputs, outputs, SMALL_BUDGET, iteration->arena, &ignored);
    return outputs;
}

static const Fact *fact_in(Iteration *iteration, Port port)
{
    Node *node = port.node;
    const Fact *general = port_fact(port);
    if (general->value || node->frame != iteration->frame || (node_is_merge(node) && port.index > 0))
        return general;
    size_t at = 0;
    while (at < iteration->count && iteration->known[at].node != node) at++;
    if (at == MAX_NODES) return general;
    if (at == iteration->count) {
        iteration->known[iteration->count++] = (Known){node, NULL};
        iteration->known[at].facts = compute(iteration, node);
    }
    const Fact *facts = iteration->known[at].facts;
    return !facts ? general : node_is_switch(node) ? facts : &facts[port.index];
}

/* Sizes and their symbols belong to one iteration, so only values are carried to the next. */
static void advance(Iteration *from, Iteration *to)
{
    to->frame = from->frame;
    to->arena = from->arena;
    to->merges = from->merges;
    to->is_first = false;
    to->count = 0;
    for (size_t i = 0; i < from->merges->count; i++) {
        Node *merge = from->merges->items[i];
        const Fact *next = fact_in(from, port_of(loop_variable(merge).next, 0));
        to->known[to->count++] = (Known){merge, next->value ? next : NULL};
    }
}

/* `watched`, if any, is a Merge whose last fact goes to `last`. */
static Trips follow(const Frame *frame, int64_t limit, Node *watched, const Fact **last, Arena *arena)
{
    NodeList merges = {0};
    Iteration iterations[2] = {{.frame = frame, .arena = arena, .is_first = true, .merges = &merges}};
    Trips trips = {0, false};
    for (int64_t i = 0; i <= limit; i++) {
        Iteration *now = &iterations[i % 2];
        if (watched) *last = fact_in(now, port_of(watched, 0));
        const Tensor *test = fact_in(now, port_of(frame->loop_cond, 0))->value;
        if (!test || test->dtype != DT_BOOL || test->shape.rank != 0 || (watched && !(*last)->value)) break;
        trips.is_exact = !tensor_int(test, 0);
        if (trips.is_exact) break;
        trips.at_least++;
        if (i < limit) advance(now, &iterations[(i + 1) % 2]);
    }
    return trips;
}

Trips count_trips(const Frame *frame, int64_t limit)
{
    Arena arena = {0};
    Trips trips = follow(frame, limit, NULL, NULL, &arena);
    arena_free(&arena);
    return trips;
}

const Tensor *final_value(const Frame *frame, Node *merge, int64_t limit, Arena *arena)
{
    Arena working = {0};
    const Fact *last = NULL;
    bool is_known = follow(frame, limit, merge, &last, &working).is_exact && last && !last->approximate;
    const Tensor *value = is_known ? tensor_copy(arena, last->value) : NULL;
    arena_free(&working);
    return value;
}
