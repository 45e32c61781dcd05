/* Finds where two graphs part ways. A node may differ from its namesake for a good reason, as a convolution
 * does once a scale is folded into it; so only differences that reach the output count. */
#include "eval/rematch.h"

enum { MAX_RECORDED_BYTES = 1 << 30 };

/* The values of one port of the reference, in order of execution. */
typedef struct History {
    VEC(const Tensor *) values;
    size_t replayed;
} History;

typedef struct Verdict {
    bool was_compared, is_visited;
    int64_t diverged_at; /* 0 if it never did */
} Verdict;

typedef struct Tracer {
    Arena *arena;
    Map histories;
    double tolerance;
    int64_t recorded_bytes, clock;
    Verdict *verdicts; /* by the candidate's node ids */
} Tracer;

static History *history_of(Tracer *t, Port port)
{
    void **by_port = map_slot(&t->histories, port.node->name);
    if (!*by_port) *by_port = arena_copy(t->arena, &(Map){.arena = t->arena}, 1, sizeof(Map));
    void **slot = map_slot_copying(*by_port, (Str){(const char *)&port.index, sizeof port.index});
    if (!*slot) *slot = NEW(t->arena, History);
    return *slot;
}

static void record(void *context, Port port, const Tensor *value)
{
    Tracer *t = context;
    if (t->recorded_bytes > MAX_RECORDED_BYTES) return;
    t->recorded_bytes += (int64_t)sizeof *value + value->stored * (int64_t)dtype_size(value->dtype);
    History *history = history_of(t, port);
    VEC_PUSH(t->arena, &history->values,
             node_is(port.node, OP_Const) && node_const_value(port.node) ? node_const_value(port.node)
                                                                         : tensor_copy(t->arena, value));
}

static void replay(void *context, Port port, const Tensor *value)
{
    Tracer *t = context;
    History *history = history_of(t, port);
    Verdict *verdict = &t->verdicts[port.node->id];
    t->clock++;
    if (history->replayed == history->values.count || verdict->diverged_at) return;
    verdict->was_compared = true;
    if (tensor_difference(history->values.items[history->replayed++], value, t->tolerance, t->arena)
            .complaint)
        verdict->diverged_at = t->clock;
}

static const Node *earliest_upstream(const Tracer *t, Node *output)
{
    const Node *earliest = NULL;
    NodeList pending = {0};
    VEC_PUSH(t->arena, &pending, output);
    while (pending.count) {
        Node *node = VEC_POP(&pending);
        Verdict *verdict = &t->verdicts[node->id];
        if (verdict->is_visited || (verdict->was_compared && !verdict->diverged_at)) continue;
        verdict->is_visited = true;
        if (verdict->diverged_at &&
            (!earliest || verdict->diverged_at < t->verdicts[earliest->id].diverged_at))
            earliest = node;
        FOR_EACH_DATA_INPUT(edge, node) VEC_PUSH(t->arena, &pending, edge->source);
    }
    return earliest;
}

static Status trace(const Rematch *m, const Subject *subject, Observer observer)
{
    Follower follower = {.transcript = m->expected->transcript};
    Outcome outcome;
    Error ignored;
    return scenario_play(m->scenario, subject, (Hooks){observer, transcript_reader(&follower, m->arena)},
                         &outcome, m->arena, &ignored);
}

const Node *first_divergence(const Rematch *m)
{
    Arena *arena = m->arena;
    Tracer t = {arena,
                {.arena = arena},
                m->tolerance,
                .verdicts = NEW_ARRAY(arena, Verdict, m->candidate->graph->id_limit)};
    Port end;
    if (!m->differing.node || !subject_find(m->candidate, m->differing, &end) ||
        trace(m, m->reference, (Observer){record, &t}) != ST_OK)
        return NULL;
    (void)trace(m, m->candidate, (Observer){replay, &t}); /* what was seen before a failure still tells */
    return earliest_upstream(&t, end.node);
}
