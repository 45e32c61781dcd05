/* The skeleton of a loop: a frame as TensorFlow wires one, with unusual but legal variations, or a While. */
#include "loops.h"

static void add_header_variable(CountedLoop *loop, LoopVariable *variable)
{
    Generator *g = loop->outer->g;
    Block *header = loop->header;
    if (header->kind == BLOCK_FUNCTION) {
        VEC_PUSH(g->arena, header->captures, term_port(variable->start, variable->start->port));
        variable->merge = term_new(header, TEXT(g, "arg%zu", header->captures->count - 1), variable->start);
        return;
    }
    variable->enter = fresh_name(g, "enter");
    variable->back_edge = fresh_name(g, "next");
    Term *ends[] = {term_new(header, variable->enter, variable->start),
                    term_new(header, variable->back_edge, variable->start)};
    int first = chance(g, 10);
    variable->merge = EMIT(header, "Merge", TERMS(ends[first], ends[1 - first]), .placement = PLACE_RAW);
}

static Term *make_condition(CountedLoop *loop, Term *trips, bool may_stop_early)
{
    Block *header = loop->header;
    Generator *g = header->g;
    Term *counter = loop->variables[0].merge;
    const char *effect = chance(g, 12) ? add_to_counter(header) : NULL;
    if (chance(g, 20)) add_arithmetic(header);
    Term *more = chance(g, 80)
                     ? EMIT(header, "Less", TERMS(counter, trips), .type = DT_BOOL, .after = effect)
                     : EMIT(header, "Greater", TERMS(trips, counter), .type = DT_BOOL, .after = effect);
    if (!may_stop_early || chance(g, 70)) return more;
    Term *also = make_predicate(header, &(Guard){0});
    return chance(g, 50) ? EMIT(header, "LogicalAnd", TERMS(more, also))
                         : EMIT(header, "LogicalAnd", TERMS(also, more));
}

static void open_frame_body(CountedLoop *loop)
{
    Block *header = loop->header;
    Generator *g = header->g;
    if (chance(g, 92))
        loop->condition = EMIT(header, "LoopCond", TERMS(loop->condition), .placement = PLACE_RAW);
    Block *body = loop->body = block_open(header, BLOCK_BRANCH);
    body->selector = loop->condition;
    body->branch = 1;
    body->switch_percent = chance(g, 85) ? 0 : 30;
    for (int i = 0; i < loop->count; i++) {
        LoopVariable *variable = &loop->variables[i];
        variable->ports =
            EMIT(body, "Switch", TERMS(variable->merge, loop->condition), .placement = PLACE_RAW);
        variable->current = term_port(variable->ports, 1);
        if (i == 0 || chance(g, 80))
            variable->current = EMIT(body, "Identity", TERMS(variable->current), .placement = PLACE_RAW);
    }
    body->pivot = loop->variables[0].current->node;
}

CountedLoop *loop_open(Block *b, Term *trips, Terms starts, bool may_stop_early)
{
    Generator *g = b->g;
    CountedLoop *loop = NEW(g->arena, CountedLoop);
    bool is_functional = chance(g, block_is_in(b, BLOCK_FUNCTION) ? 92 : g->functional_percent);
    loop->outer = b;
    loop->count = 1 + (int)starts.count;
    loop->header = is_functional ? function_open(b, NEW(g->arena, TermList)) : block_open(b, BLOCK_FRAME);
    loop->header->frame = fresh_name(g, "frame");
    for (int i = 0; i < loop->count; i++) {
        loop->variables[i].start = gated(b, i ? starts.items[i - 1] : int_scalar(b, 0));
        add_header_variable(loop, &loop->variables[i]);
    }
    Term *counter = loop->variables[0].merge;
    if (!is_functional) loop->header->pivot = counter->node;
    if (is_functional || chance(g, 30)) offer(loop->header, counter);
    if (!is_functional && chance(g, 8))
        offer(loop->header, term_port(counter, 1)); /* tells the first iteration */
    loop->condition = make_condition(loop, trips, may_stop_early);
    if (is_functional) {
        loop->body = function_open(b, loop->header->captures);
        for (int i = 0; i < loop->count; i++)
            loop->variables[i].current =
                term_new(loop->body, loop->variables[i].merge->node, loop->variables[i].start);
    } else {
        open_frame_body(loop);
    }
    offer(loop->body, loop->variables[0].current);
    return loop;
}

/* Effects are ordered through the counter: into the loop, from trip to trip, and out again. */
static void close_frame(CountedLoop *loop)
{
    Block *b = loop->outer;
    Generator *g = b->g;
    const char *effect = loop->body->last_effect;
    const char *attrs = TEXT(g, "frame_name=\"%s\"", loop->header->frame);
    for (int i = 0; i < loop->count; i++) {
        LoopVariable *variable = &loop->variables[i];
        const char *before = i == 0 && effect ? b->last_effect : NULL;
        if (!before && b->nodes.count && chance(g, 5)) before = b->nodes.items[roll(g, (int)b->nodes.count)];
        EMIT(b, "Enter", TERMS(variable->start), attrs, .placement = PLACE_RAW, .after = before,
             .name = variable->enter);
        EMIT(loop->body, "NextIteration", TERMS(gated(loop->body, variable->next)), .placement = PLACE_RAW,
             .after = i == 0 && chance(g, 50) ? effect : NULL, .name = variable->back_edge);
        variable->final = EMIT(b, "Exit", TERMS(variable->ports), .placement = PLACE_RAW);
    }
    if (effect) b->last_effect = loop->variables[0].final->node;
    if (!loop->header->terms.count || chance(g, 70)) return;
    Term *in_header = loop->header->terms.items[roll(g, (int)loop->header->terms.count)];
    Term *ports = EMIT(loop->header, "Switch", TERMS(in_header, loop->condition), .placement = PLACE_RAW);
    offer(b, EMIT(b, "Exit", TERMS(ports), .placement = PLACE_RAW));
}

/* What either function captured is one more variable, which the body passes on. */
static void close_while(CountedLoop *loop)
{
    Generator *g = loop->outer->g;
    const TermList *captures = loop->body->captures;
    TermList results = {0};
    for (int i = 0; i < loop->count; i++) {
        Term *next = import(loop->body, loop->variables[i].next);
        VEC_PUSH(g->arena, &results, next);
    }
    while (results.count < captures->count) {
        Term *same = term_new(loop->body, TEXT(g, "arg%zu", results.count), captures->items[results.count]);
        VEC_PUSH(g->arena, &results, same);
    }
    const char *condition = function_close(loop->header, TERMS(loop->condition));
    const char *body = function_close(loop->body, (Terms){results.items, results.count});
    bool is_stateful = loop->header->is_stateful || loop->body->is_stateful;
    Term *call = emit_call(loop->outer, is_stateful ? "While" : "StatelessWhile",
                           (Terms){captures->items, captures->count},
                           TEXT(g, "body=&%s cond=&%s", body, condition), is_stateful);
    for (int i = 0; i < loop->count; i++)
        loop->variables[i].final = call_result(call, i, loop->variables[i].start);
}

void loop_close(CountedLoop *loop)
{
    Block *body = loop->body;
    LoopVariable *counter = &loop->variables[0];
    counter->next =
        EMIT(body, "AddV2", TERMS(counter->current, int_scalar(body, 1)), .after = body->last_effect);
    if (body->kind == BLOCK_FUNCTION)
        close_while(loop);
    else
        close_frame(loop);
}
