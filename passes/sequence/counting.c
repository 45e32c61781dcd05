#include "passes/sequence/counting.h"

#include <stdlib.h>

#include "passes/sequence/batch.h"

/* With larger steps and limits, a counter might wrap around before the condition stops it. */
enum { MAX_STEP = 1 << 10, MAX_KNOWN_END = 1 << 30 };

static bool known_int(const Loop *loop, Port port, int64_t *value)
{
    const Fact *fact = loop_fact(loop, port);
    return fact->shape.rank == 0 && !fact->approximate && fact_int(fact, value);
}

static bool known_start(const Variable *counter, int64_t *value)
{
    return !port_fact(counter->start)->approximate && fact_int(port_fact(counter->start), value);
}

static int64_t step_of(const Loop *loop, const Variable *variable)
{
    const Fact *fact = loop_fact(loop, variable->current);
    if ((fact->dtype != DT_I32 && fact->dtype != DT_I64) || fact->shape.rank != 0) return 0;
    Node *sum = loop_producer(loop, variable->next, OP_Add);
    Node *update = sum ? sum : loop_producer(loop, variable->next, OP_Sub);
    for (int side = 0; update && side < (sum ? 2 : 1); side++) {
        int64_t step = 0;
        if (port_equal(loop_input(loop, update, side), variable->current) &&
            known_int(loop, loop_input(loop, update, 1 - side), &step) && step >= -MAX_STEP &&
            step <= MAX_STEP)
            return sum ? step : -step;
    }
    return 0;
}

static const Variable *counter_at(const Loop *loop, Port port)
{
    const Variable *variable = loop_variable_at(loop, port);
    return variable && variable->step ? variable : NULL;
}

static bool add_bound(Loop *loop, const Node *test)
{
    bool is_less = node_is(test, OP_Less) || node_is(test, OP_LessEqual);
    bool includes_limit = node_is(test, OP_LessEqual) || node_is(test, OP_GreaterEqual);
    if ((!is_less && !includes_limit && !node_is(test, OP_Greater)) || loop->bound_count == MAX_BOUNDS)
        return false;
    for (int side = 0; side < 2; side++) {
        const Variable *counter = counter_at(loop, loop_input(loop, test, side));
        Port limit = loop_input(loop, test, 1 - side);
        if (!counter || (counter->step > 0) != (is_less == (side == 0)) || loop_shape(loop, limit).rank != 0)
            continue;
        loop->bounds[loop->bound_count++] = (Bound){counter, limit, includes_limit};
        return true;
    }
    return false;
}

static bool add_bounds(Loop *loop)
{
    Port tests[2 * MAX_BOUNDS] = {loop_resolve(loop, loop->test)};
    for (size_t next = 0, count = 1; next < count; next++) {
        const Member *member = loop_member(loop, tests[next].node);
        if (!member || !member->is_sound || member->place != PLACE_HEADER) return false;
        if (!node_is(member->node, OP_LogicalAnd)) {
            if (!add_bound(loop, member->node)) return false;
        } else if (count + 2 <= COUNT(tests)) {
            tests[count++] = loop_input(loop, member->node, 0);
            tests[count++] = loop_input(loop, member->node, 1);
        } else {
            return false;
        }
    }
    return true;
}

static bool is_moderate(int64_t value)
{
    return value >= -MAX_KNOWN_END && value <= MAX_KNOWN_END;
}

/* The distance from the lower end to the upper one fits the counter's type if the lower end is not
 * negative. It also does in any loop that this bound alone ends in less than two billion trips. */
static bool cannot_overflow(const Loop *loop, const Bound *bound)
{
    int64_t lower = 0;
    bool is_known = bound->counter->step > 0 ? known_start(bound->counter, &lower)
                                             : known_int(loop, bound->limit, &lower);
    return loop->bound_count == 1 || (is_known && lower >= bound->includes_limit && is_moderate(lower)) ||
           (is_known && bound->counter->step < 0 && lower >= -1 && is_moderate(lower));
}

static bool counts_up_to_limit(const Loop *loop, const Bound *bound)
{
    return is_trip_index(loop, bound->counter->current) && !bound->includes_limit;
}

static Dim trips_within(const Loop *loop, const Bound *bound)
{
    int64_t start = 0, limit = 0, step = bound->counter->step;
    if (known_start(bound->counter, &start) && known_int(loop, bound->limit, &limit)) {
        if (!is_moderate(start) || !is_moderate(limit)) return DIM_UNKNOWN;
        int64_t span = (step > 0 ? limit - start : start - limit) + bound->includes_limit,
                stride = llabs(step);
        return span > 0 ? (span + stride - 1) / stride : 0;
    }
    Element size = fact_element(loop_fact(loop, bound->limit), 0);
    return counts_up_to_limit(loop, bound) && !size.known ? size.value : DIM_UNKNOWN;
}

void find_bounds(Loop *loop)
{
    for (size_t i = 0; i < loop->variables.count; i++)
        loop->variables.items[i]->step = step_of(loop, loop->variables.items[i]);
    bool is_counted = add_bounds(loop);
    for (int i = 0; i < loop->bound_count; i++) is_counted &= cannot_overflow(loop, &loop->bounds[i]);
    if (!is_counted) loop->bound_count = 0;

    loop->trips = is_counted ? trips_within(loop, &loop->bounds[0]) : DIM_UNKNOWN;
    for (int i = 1; i < loop->bound_count; i++) {
        Dim trips = trips_within(loop, &loop->bounds[i]);
        if (dim_is_known(trips) && dim_is_known(loop->trips))
            loop->trips = min_i64(trips, loop->trips);
        else if (trips != loop->trips)
            loop->trips = DIM_UNKNOWN;
    }
}

bool is_trip_index(const Loop *loop, Port port)
{
    const Variable *counter = counter_at(loop, port);
    int64_t start = 0;
    return counter && counter->step == 1 && known_start(counter, &start) && start == 0;
}

bool is_never_negative(const Loop *loop, Port port)
{
    const Variable *counter = counter_at(loop, port);
    int64_t start = 0;
    return counter && counter->step > 0 && known_start(counter, &start) && start >= 0 && is_moderate(start);
}

static bool is_constant_scalar(const Loop *loop, Port port)
{
    const Member *member = loop_member(loop, port.node);
    return member && loop_shape(loop, port).rank == 0 && (member->outer.node || loop_fact(loop, port)->value);
}

bool differs_in_each_trip(const Loop *loop, Port port)
{
    for (int depth = 0; depth < MAX_BOUNDS && !counter_at(loop, port); depth++) {
        const Node *shift = loop_producer(loop, port, OP_Add);
        if (!shift) shift = loop_producer(loop, port, OP_Sub);
        if (!shift) return false;
        int side = is_constant_scalar(loop, loop_input(loop, shift, 0));
        if (!is_constant_scalar(loop, loop_input(loop, shift, 1 - side))) return false;
        port = loop_input(loop, shift, side);
    }
    return counter_at(loop, port);
}

bool is_trip_count(const Loop *loop, Port outer)
{
    Element count = fact_element(port_fact(outer), 0);
    if ((!count.known || count.value >= 0) && dim_same(count.value, loop->trips)) return true;
    for (int i = 0; i < loop->bound_count; i++) {
        const Member *limit = loop_member(loop, loop->bounds[i].limit.node);
        if (!counts_up_to_limit(loop, &loop->bounds[i]) || !port_equal(limit->outer, outer)) return false;
    }
    return loop->bound_count > 0;
}

static Port emit_trips_within(Loop *loop, const Bound *bound)
{
    const Emitter *e = &loop->out;
    Port limit = batch_outside(loop, bound->limit);
    if (trips_within(loop, bound) < DIM_UNKNOWN) return emit_cast(e, limit, DT_I32);
    DType type = port_type(limit);
    int64_t step = bound->counter->step;
    Port start = loop_import(loop, bound->counter->start);
    Port lower = step > 0 ? start : limit, upper = step > 0 ? limit : start;
    if (bound->includes_limit) lower = EMIT(e, OP_Sub, lower, emit_number(e, type, 1));
    Port span = EMIT(e, OP_Sub, EMIT(e, OP_Maximum, upper, lower), lower);
    if (llabs(step) > 1) /* rounds up, as -(-span // stride) */
        span = EMIT(e, OP_Neg, EMIT(e, OP_FloorDiv, span, emit_number(e, type, -llabs(step))));
    if (type == DT_I64) span = EMIT(e, OP_Minimum, span, emit_number(e, type, INT32_MAX));
    return emit_cast(e, span, DT_I32);
}

Size trip_count(Loop *loop)
{
    if (dim_is_known(loop->trips)) return LITERAL(loop->trips);
    Port *count = &loop->trip_count;
    if (count->node) return (Size){.port = *count};
    for (int i = 0; i < (loop->trips == DIM_UNKNOWN ? loop->bound_count : 1); i++) {
        Port trips = emit_trips_within(loop, &loop->bounds[i]);
        *count = i == 0 ? trips : EMIT(&loop->out, OP_Minimum, *count, trips);
    }
    return (Size){.port = *count};
}

static Port counter_after(Loop *loop, const Variable *counter, Port trips)
{
    const Emitter *e = &loop->out;
    DType type = port_type(counter->current);
    Port distance = emit_cast(e, trips, type);
    if (is_trip_index(loop, counter->current)) return distance;
    distance = EMIT(e, OP_Mul, distance, emit_number(e, type, counter->step));
    return EMIT(e, OP_AddV2, distance, loop_import(loop, counter->start));
}

Port counter_values(Loop *loop, const Variable *counter)
{
    const Emitter *e = &loop->out;
    Port count = loop_import(loop, emit_size(e, trip_count(loop)));
    return counter_after(loop, counter, EMIT(e, OP_Range, emit_int(e, 0), count, emit_int(e, 1)));
}

Port counter_end(Loop *loop, const Variable *counter)
{
    return counter_after(loop, counter, emit_size(&loop->out, trip_count(loop)));
}

Port trip_index(Loop *loop, Node *beside)
{
    for (size_t i = 0; i < loop->variables.count && !loop->trip_index.node; i++) {
        const Variable *variable = loop->variables.items[i];
        if (is_trip_index(loop, variable->current) && port_type(variable->current) == DT_I32)
            loop->trip_index = variable->in_body;
    }
    if (loop->trip_index.node) return loop->trip_index;
    Emitter in = loop_emitter(loop, beside);
    Port start = emit_int(&loop->out, 0);
    loop->trip_index = loop_begin_variable(loop, start);
    loop_end_variable(loop, start, loop->trip_index, EMIT(&in, OP_AddV2, loop->trip_index, emit_int(&in, 1)));
    return loop->trip_index;
}
