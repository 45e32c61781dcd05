/* Climbs towards a run that succeeds: it changes one shape at a time, to sizes that the failing node was
 * given, and keeps a change if the run then gets further. */
#include "eval/shape_search.h"

#include "eval/transcript.h"
#include "graph/calls/ancestry.h"

enum { MAX_PROBES = 3000, MAX_PROBED_ELEMENTS = 1 << 22, MAX_GUESSED_RANK = 5, SMALL = 3 };
#define MAX_EFFORT 3e10

/* What one step of a run costs, in units of work. */
enum { STEP_EFFORT = 2000 };

typedef struct Search {
    SourceList *sources;
    ShapeProbe probe;
    void *context;
    Arena *arena;
    int probes;
    double effort;

    bool has_succeeded; /* from here on, of the best run so far */
    int64_t steps;
    const Node *culprit;
    int64_t clues[MAX_CLUES];
    int clue_count;
} Search;

static bool is_over(const Search *s)
{
    return s->has_succeeded || s->probes >= MAX_PROBES || s->effort > MAX_EFFORT;
}

static bool gets_further(Search *s)
{
    Outcome outcome = {0};
    Status status = s->probe(s->context, &outcome);
    s->probes++;
    s->effort += (double)outcome.work + (double)outcome.steps * STEP_EFFORT;
    s->has_succeeded = status == ST_OK;
    if (status != ST_OK &&
        ((status != ST_INVALID && !outcome.transcript->has_declined) || outcome.steps <= s->steps))
        return false;
    s->steps = outcome.steps;
    s->culprit = outcome.culprit;
    s->clue_count = outcome.transcript->clue_count;
    memcpy(s->clues, outcome.transcript->clues, sizeof s->clues);
    return true;
}

/* Sizes that the source declares win over `dims`. */
static bool try_shape(Search *s, Source *source, int rank, Dim *dims)
{
    Usage *usage = &source->usage;
    Shape old = usage->fit, shape = {rank, dims};
    if (is_over(s) || (usage->shape.rank != RANK_UNKNOWN && usage->shape.rank != rank)) return false;
    for (int i = 0; i < usage->shape.rank; i++)
        if (dim_is_known(usage->shape.dims[i])) dims[i] = usage->shape.dims[i];
    if (shape_same(shape, old) || shape_count(shape) < 0 || shape_count(shape) > MAX_PROBED_ELEMENTS)
        return false;
    usage->fit = shape_make(s->arena, rank, dims);
    if (gets_further(s)) return true;
    usage->fit = old;
    return false;
}

static bool try_layout(Search *s, Source *source, int rank, Dim first, Dim middle, Dim last)
{
    Dim dims[MAX_RANK];
    for (int i = 0; i < rank; i++) dims[i] = i == rank - 1 ? last : i == 0 ? first : middle;
    return try_shape(s, source, rank, dims);
}

static bool try_other_ranks(Search *s, Source *source)
{
    for (int rank = 0; rank <= MAX_GUESSED_RANK; rank++)
        if (rank != source->usage.fit.rank && try_layout(s, source, rank, 2, SMALL, rank == 1 ? 2 : SMALL))
            return true;
    return false;
}

static bool try_clues(Search *s, Source *source)
{
    Shape fit = source->usage.fit;
    for (int i = 0; i <= s->clue_count; i++) {
        for (int axis = fit.rank; axis-- > 0;) {
            Dim dims[MAX_RANK];
            memcpy(dims, fit.dims, (size_t)fit.rank * sizeof(Dim));
            dims[axis] = i < s->clue_count ? s->clues[i] : 1;
            if (try_shape(s, source, fit.rank, dims)) return true;
        }
    }
    for (int i = 0; i <= s->clue_count; i++)
        for (int rank = 1; rank <= MAX_GUESSED_RANK; rank++)
            if (try_layout(s, source, rank, 2, SMALL, i < s->clue_count ? s->clues[i] : 1)) return true;
    return false;
}

static bool try_copies(Search *s, Source *source)
{
    enum { MAX_COPIED = 8 };
    for (size_t i = 0; i < s->sources->count && i < MAX_COPIED; i++) {
        Shape other = s->sources->items[i]->usage.fit;
        if (other.rank > 0 && try_shape(s, source, other.rank,
                                        arena_copy(s->arena, other.dims, (size_t)other.rank, sizeof(Dim))))
            return true;
    }
    return false;
}

/* Images and sequences, with or without a batch, and with their channels last or first. */
static bool try_usual_sizes(Search *s, Source *source)
{
    static const Dim sides[] = {8, 16, 28, 32, 64, 96, 128, 224, 256, 299, 300, 416, 512, 1024};
    Shape fit = source->usage.fit;
    for (size_t i = 0; fit.rank > 0 && i < COUNT(sides) + (size_t)s->clue_count; i++) {
        Dim side = i < COUNT(sides) ? sides[i] : s->clues[i - COUNT(sides)], last = fit.dims[fit.rank - 1];
        if (try_layout(s, source, fit.rank, 1, side, fit.rank > 2 ? last : side)) return true;
        if (fit.rank <= 3 && try_layout(s, source, fit.rank, side, side, last)) return true;
        if (fit.rank == 4 && try_shape(s, source, 4, (Dim[]){1, fit.dims[1], side, side})) return true;
    }
    return false;
}

/* Those that the failing node depends on, the nearest first; or all, if it lies in another graph. */
static SourceList suspects(const Search *s)
{
    SourceList found = {0};
    Map by_node = {.arena = s->arena};
    for (size_t i = 0; i < s->sources->count; i++) {
        Source *source = s->sources->items[i];
        if (shape_is_known(source->usage.shape)) continue;
        SourceList **here = (SourceList **)map_slot(&by_node, source->port.node->name);
        if (!*here) *here = NEW(s->arena, SourceList);
        VEC_PUSH(s->arena, s->culprit && s->culprit->graph == source->port.node->graph ? *here : &found,
                 source);
    }
    if (!s->culprit) return found;
    Ancestry upstream = ancestry_new(s->culprit->graph, s->arena);
    ancestry_add(&upstream, (Node *)s->culprit);
    for (size_t i = 0; i < upstream.nodes.count; i++) {
        const SourceList *here = map_get(&by_node, upstream.nodes.items[i]->name);
        for (size_t k = 0; here && k < here->count; k++) VEC_PUSH(s->arena, &found, here->items[k]);
    }
    return found;
}

static bool climb(Search *s)
{
    static bool (*const moves[])(Search *, Source *) = {try_other_ranks, try_clues, try_copies,
                                                        try_usual_sizes};
    for (size_t i = 0; i < s->sources->count; i++) {
        Usage *usage = &s->sources->items[i]->usage;
        if (usage->fit.rank == RANK_UNKNOWN) usage->fit = draw_shape(usage, (Draw){0}, s->arena);
    }
    SourceList open = suspects(s);
    for (size_t i = 0; i < open.count; i++)
        for (size_t move = 0; move < COUNT(moves); move++)
            if (moves[move](s, open.items[i])) return true;
    return false;
}

bool search_shapes(SourceList *sources, ShapeProbe probe, void *context, Arena *arena)
{
    Search s = {sources, probe, context, arena, .steps = -1};
    for (bool has_moved = gets_further(&s); has_moved && !is_over(&s);) has_moved = climb(&s);
    for (size_t i = 0; !s.has_succeeded && i < sources->count; i++)
        sources->items[i]->usage.fit = SHAPE_UNKNOWN;
    return s.has_succeeded;
}
