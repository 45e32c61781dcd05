/* What loops do: update variables, fill and read arrays and lists, and feed a second loop through a stack. */
#include "loops.h"

static Term *make_trips(Block *b, Guard *guard)
{
    Generator *g = b->g;
    if (chance(g, 45)) return constant(b, DT_I32, SHAPE_SCALAR, one_of(g, "0 0 1 1 2 3 5"));
    if (chance(g, 65)) return guard->nonzero = g->counts.items[roll(g, (int)g->counts.count)];
    if (chance(g, 50)) {
        Term *once = EMIT(b, "Cast", TERMS(make_predicate(b, guard)), "DstT=i32", .type = DT_I32);
        return EMIT(b, "Mul", TERMS(once, int_scalar(b, 1 + roll(g, 2))));
    }
    return EMIT(b, "FloorMod", TERMS(pick_scalar(b, DT_I32), int_scalar(b, 3)));
}

static bool is_vector(const Term *term, const Term *other)
{
    (void)other;
    return !term->is_signal && term->shape.rank == 1;
}

static Term *next_value(CountedLoop *loop, int index)
{
    Block *body = loop->body;
    Generator *g = body->g;
    LoopVariable *variable = &loop->variables[index];
    Term *current = variable->current;
    if (is_vector(current, NULL) && current->shape.dims[0] == DIM_UNKNOWN && chance(g, 80)) {
        Term *longer = constant(body, current->type, SHAPE(g, 1), NULL);
        return EMIT(body, "ConcatV2", TERMS(current, longer, int_scalar(body, 0)));
    }
    if (chance(g, 15)) return chance(g, 70) ? current : variable->start;
    return make_update(body, current);
}

static void add_plain_loop(Block *b, Term *trips, Guard guard)
{
    Generator *g = b->g;
    Term *starts[3];
    size_t count = 1 + (size_t)roll(g, COUNT(starts));
    for (size_t i = 0; i < count; i++) {
        starts[i] = pick_any(b);
        if (!is_vector(starts[i], NULL) || chance(g, 70)) continue;
        starts[i] = term_port(starts[i], starts[i]->port); /* it grows */
        starts[i]->shape = SHAPE(g, DIM_UNKNOWN);
    }
    CountedLoop *loop = loop_open(b, trips, (Terms){starts, count}, true);
    loop->body->guard = guard;
    for (int i = 1; i < loop->count; i++) offer(loop->body, loop->variables[i].current);
    add_statements(loop->body, roll(g, 6));
    for (int i = 1; i < loop->count; i++) loop->variables[i].next = next_value(loop, i);
    loop_close(loop);
    for (int i = 0; i < loop->count; i++) offer(b, loop->variables[i].final);
}

static bool is_small_and_fixed(const Term *term, const Term *other)
{
    (void)other;
    return !term->is_signal && term->type != DT_BOOL && term->shape.rank < 2 &&
           shape_same(term->shape, term->shape);
}

/* Either a TensorArray with its flow, or a list. */
typedef struct Store {
    Term *handle; /* NULL for a list */
    Term *state;
    Term *like;
    bool grows;
} Store;

static Term *element_shape(Block *b, Term *like)
{
    /* TensorFlow's importer must see this value, so it may not come in through a Switch. */
    if (chance(b->g, 20))
        return EMIT(b, "Const", .attrs = "value=i32[]{-1}", .type = DT_I32, OF_SHAPE(SHAPE_SCALAR));
    if (shape_is_known(like->shape) && chance(b->g, 70))
        return int_vector(b, like->shape.dims, like->shape.rank);
    return EMIT(b, "Shape", TERMS(like), .type = DT_I32);
}

static const char *element_attrs(Generator *g, const Store *store, bool with_shape)
{
    const char *type = dtype_name(store->like->type);
    if (!store->handle) return TEXT(g, "element_dtype=%s", type);
    return TEXT(g, "dtype=%s %s", type,
                with_shape ? TEXT(g, "element_shape=%s", shape_text(g->arena, store->like->shape)) : "");
}

static Store store_open(Block *b, Term *size, Term *like)
{
    Generator *g = b->g;
    Store store = {.like = like, .grows = chance(g, 30)};
    const Term list = {.type = DT_VARIANT};
    if (chance(g, 20 + g->functional_percent / 2)) {
        Term *shape = element_shape(b, like);
        store.state = EMIT(b, store.grows ? "EmptyTensorList" : "TensorListReserve",
                           TERMS(shape, store.grows ? int_scalar(b, -1) : size),
                           element_attrs(g, &store, false), &list, .placement = PLACE_GATED);
        return store;
    }
    store.handle = like;
    const char *attrs = element_attrs(g, &store, chance(g, 50));
    attrs = TEXT(g, "%s clear_after_read=false dynamic_size=%s identical_element_shapes=%s", attrs,
                 store.grows ? "true" : "false", one_of(g, "false true"));
    store.handle = EMIT(b, "TensorArrayV3", TERMS(store.grows ? int_scalar(b, 0) : size), attrs,
                        .type = DT_RESOURCE, .placement = PLACE_GATED);
    store.state = term_port(term_new(b, store.handle->node, &(Term){.type = DT_F32}), 1);
    block_mark_stateful(b);
    return store;
}

static Term *store_write(Block *b, const Store *store, Term *state, Term *index, Term *value)
{
    if (store->handle) {
        block_mark_stateful(b);
        return EMIT(b, "TensorArrayWriteV3", TERMS(store->handle, index, value, state), .like = state,
                    .placement = PLACE_GATED);
    }
    if (store->grows) return EMIT(b, "TensorListPushBack", TERMS(state, value), .placement = PLACE_GATED);
    return EMIT(b, "TensorListSetItem", TERMS(state, index, value), .placement = PLACE_GATED);
}

static Term *store_read(Block *b, const Store *store, Term *index)
{
    const char *attrs = element_attrs(b->g, store, false);
    if (!store->handle)
        return EMIT(b, "TensorListGetItem", TERMS(store->state, index, element_shape(b, store->like)), attrs,
                    store->like, .placement = PLACE_GATED);
    block_mark_stateful(b);
    return EMIT(b, "TensorArrayReadV3", TERMS(store->handle, index, store->state), attrs, store->like,
                .placement = PLACE_GATED);
}

static Term *store_size(Block *b, const Store *store)
{
    const Term size = {.type = DT_I32};
    if (!store->handle) return EMIT(b, "TensorListLength", TERMS(store->state), .like = &size);
    return EMIT(b, "TensorArraySizeV3", TERMS(store->handle, store->state), .like = &size,
                .placement = PLACE_GATED);
}

static Term *store_stack(Block *b, const Store *store)
{
    Generator *g = b->g;
    Term *like = store->like;
    const Term stacked = {.type = like->type,
                          .shape = like->shape.rank ? SHAPE(g, DIM_UNKNOWN, like->shape.dims[0])
                                                    : SHAPE(g, DIM_UNKNOWN)};
    const char *attrs = element_attrs(g, store, chance(g, 85));
    if (!store->handle)
        return EMIT(b, "TensorListStack", TERMS(store->state, element_shape(b, like)), attrs, &stacked,
                    .placement = PLACE_GATED);
    Term *bounds[] = {int_scalar(b, 0), store_size(b, store), int_scalar(b, 1)};
    Term *indices = EMIT(b, "Range", (Terms){bounds, COUNT(bounds)}, .placement = PLACE_GATED);
    return EMIT(b, "TensorArrayGatherV3", TERMS(store->handle, indices, store->state), attrs, &stacked,
                .placement = PLACE_GATED);
}

/* Takes an element from the store, or else from the stack, in each trip. */
static void add_consuming_loop(Block *b, Term *trips, Term *like, const Store *store, Term *stack)
{
    Generator *g = b->g;
    CountedLoop *loop = loop_open(b, trips, TERMS(pick_like(b, like)), false);
    Block *body = loop->body;
    Term *taken =
        store ? store_read(body, store, loop->variables[0].current)
              : EMIT(body, "StackPopV2", TERMS(stack), TEXT(g, "elem_type=%s", dtype_name(like->type)), like,
                     .placement = PLACE_ORDERED);
    LoopVariable *total = &loop->variables[1];
    bool is_used = chance(g, 65);
    if (is_used) offer(body, taken);
    add_statements(body, roll(g, 2));
    total->next =
        is_used ? EMIT(body, "Sub", TERMS(taken, total->current)) : make_update(body, total->current);
    loop_close(loop);
    offer(b, total->final);
}

static void add_storing_loop(Block *b, Term *trips, Guard guard)
{
    Generator *g = b->g;
    Term *like = pick_where(b, is_small_and_fixed, NULL);
    Store store = store_open(b, trips, like);
    CountedLoop *loop = loop_open(b, trips, TERMS(like, store.state), false);
    Block *body = loop->body;
    LoopVariable *value = &loop->variables[1];
    LoopVariable *state = &loop->variables[2];
    body->guard = guard;
    offer(body, value->current);
    add_statements(body, roll(g, 3));
    value->next = make_update(body, value->current);
    state->next =
        store_write(body, &store, state->current, loop->variables[0].current, pick_like(body, like));
    loop_close(loop);
    store.state = state->final;
    offer(b, value->final);
    if (chance(g, 30)) offer(b, store_size(b, &store));
    if (chance(g, 50)) offer(b, store_stack(b, &store));
    if (chance(g, 35)) add_consuming_loop(b, trips, like, &store, NULL);
}

/* As a gradient does: one loop pushes, and another pops as often. */
static void add_stack_loops(Block *b, Term *trips)
{
    Generator *g = b->g;
    Term *like = pick_where(b, is_small_and_fixed, NULL);
    Term *stack =
        EMIT(b, "StackV2", TERMS(int_scalar(b, -1)), TEXT(g, "elem_type=%s", dtype_name(like->type)),
             .type = DT_RESOURCE, .placement = PLACE_GATED);
    CountedLoop *loop = loop_open(b, trips, TERMS(like), false);
    Block *body = loop->body;
    LoopVariable *value = &loop->variables[1];
    offer(body, value->current);
    add_statements(body, roll(g, 3));
    Term *pushed = EMIT(body, "StackPushV2", TERMS(stack, pick_like(body, like)), .like = like,
                        .placement = PLACE_ORDERED);
    value->next = make_update(body, chance(g, 30) ? pushed : value->current);
    loop_close(loop);
    offer(b, value->final);
    if (chance(g, 80)) add_consuming_loop(b, trips, like, NULL, stack);
    if (chance(g, 20)) EMIT(b, "StackCloseV2", TERMS(stack), .placement = PLACE_ORDERED);
}

void add_loop(Block *b)
{
    Guard guard = {0};
    Term *trips = make_trips(b, &guard);
    int kind = roll(b->g, 10);
    if (kind < 7)
        add_plain_loop(b, trips, guard);
    else if (kind < 9)
        add_storing_loop(b, trips, guard);
    else
        add_stack_loops(b, trips);
}
