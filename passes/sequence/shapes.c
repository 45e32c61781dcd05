#include "passes/sequence/shapes.h"

#include "eval/infer.h"

/* A variable whose shape still changes after so many sweeps is of unknown shape. */
enum { MAX_SWEEPS = 4 };

/* Below every symbol that a graph gives. */
#define FIRST_INNER_SYMBOL (INT64_MIN / 2)

typedef struct SizeHolder {
    Port port;
    int axis; /* negative if the port is the size itself */
} SizeHolder;

static Str key_of(const Dim *symbol)
{
    return (Str){(const char *)symbol, sizeof *symbol};
}

static void hold_size(Loop *loop, Dim symbol, SizeHolder holder)
{
    if (symbol >= DIM_UNKNOWN) return;
    void **slot = map_slot_copying(&loop->size_holders, key_of(&symbol));
    if (!*slot) *slot = arena_copy(loop->arena, &holder, 1, sizeof holder);
}

static void hold_sizes(Loop *loop, Port outer)
{
    const Fact *fact = port_fact(outer);
    for (int axis = 0; axis < fact->shape.rank; axis++)
        hold_size(loop, fact->shape.dims[axis], (SizeHolder){outer, axis});
    Element number = fact_element(fact, 0);
    if (fact->shape.rank == 0 && !number.known) hold_size(loop, number.value, (SizeHolder){outer, -1});
}

bool dim_is_steady(const Loop *loop, Dim dim)
{
    return dim_is_known(dim) || map_get(&loop->size_holders, key_of(&dim));
}

bool shape_is_steady(const Loop *loop, Shape shape)
{
    for (int axis = 0; axis < shape.rank; axis++)
        if (!dim_is_steady(loop, shape.dims[axis])) return false;
    return shape.rank != RANK_UNKNOWN;
}

Size steady_size(Loop *loop, Dim dim)
{
    if (dim_is_known(dim)) return LITERAL(dim);
    const SizeHolder *holder = map_get(&loop->size_holders, key_of(&dim));
    Port port = loop_import(loop, holder->port);
    return holder->axis < 0 ? (Size){.port = emit_cast(&loop->out, port, DT_I32)}
                            : size_of_axis(&loop->out, port, holder->axis);
}

Port rows_of_list(const Loop *loop, Port list)
{
    const Member *member = loop_member(loop, list.node);
    Node *maker = member ? member->outer.node : NULL;
    if (!maker || !node_is(maker, OP_TensorListFromTensor) || node_is_fed(maker) ||
        (maker->flags & NODE_PINNED) || !node_is_well_typed(maker) || input_fact(maker, 0)->shape.rank < 1)
        return (Port){0};
    return node_input(maker, 0);
}

static Fact *unknown_facts(const Loop *loop, const Node *node)
{
    Fact *facts = NEW_ARRAY(loop->arena, Fact, node->output_count);
    for (int32_t i = 0; i < node->output_count; i++)
        facts[i] = FACT_UNKNOWN(dtype_base(node_output_type(node, i)));
    return facts;
}

static Fact outer_fact(Port outer, DType type)
{
    const Fact *fact = port_fact(outer);
    return fact->dtype == type && !fact->dead ? *fact : FACT_UNKNOWN(type);
}

static void name_sizes(Arena *arena, Shape *shape, Dim *next_symbol)
{
    if (shape->rank <= 0 || shape_is_known(*shape)) return;
    Dim *dims = arena_copy(arena, shape->dims, (size_t)shape->rank, sizeof *dims);
    for (int axis = 0; axis < shape->rank; axis++)
        if (dims[axis] == DIM_UNKNOWN) dims[axis] = (*next_symbol)--;
    shape->dims = dims;
}

static const Fact **input_facts(const Loop *loop, const Node *node)
{
    const Fact **inputs = NEW_ARRAY(loop->arena, const Fact *, node->data_count);
    for (int32_t i = 0; i < node->data_count; i++) inputs[i] = loop_fact(loop, loop_input(loop, node, i));
    return inputs;
}

static void infer_member(Loop *loop, Member *member)
{
    Node *node = member->node;
    member->facts = unknown_facts(loop, node);
    if (node_is_control_flow(node) || (node->flags & NODE_PINNED) || !node_is_well_typed(node)) return;
    const Fact **inputs = input_facts(loop, node);
    for (int32_t i = 0; i < node->data_count; i++)
        if (inputs[i]->dtype == DT_INVALID) return;
    Error ignored;
    Status status = infer_outputs(node, inputs, member->facts, SMALL_BUDGET, loop->arena, &ignored);
    member->is_sound = status != ST_INVALID && node_effect(node) == EFFECT_PURE;
    if (status == ST_INVALID || (node->flags & NODE_MUTABLE)) member->facts = unknown_facts(loop, node);

    if (!node_is(node, OP_TensorListGetItem)) return;
    Port rows = rows_of_list(loop, loop_input(loop, node, 0));
    if (!rows.node) return;
    Shape whole = port_fact(rows)->shape;
    member->facts[0].shape = (Shape){whole.rank - 1, whole.dims + 1};
}

/* `assumed` is what holds of each variable so far. False if a trip breaks that. */
static bool sweep_members(Loop *loop, Shape *assumed)
{
    Dim next_symbol = FIRST_INNER_SYMBOL;
    for (size_t i = 0; i < loop->variables.count; i++) {
        const Variable *variable = loop->variables.items[i];
        if (variable->is_unchanged) continue;
        Fact *fact = loop_member(loop, variable->current.node)->facts;
        fact->shape = assumed[i];
        name_sizes(loop->arena, &fact->shape, &next_symbol);
    }
    for (size_t i = 0; i < loop->members.count; i++) {
        Member *member = loop->members.items[i];
        if (member->variable || member->entry || member->alias.node || member->node->output_count < 0)
            continue;
        infer_member(loop, member);
        for (int32_t k = 0; k < member->node->output_count; k++)
            name_sizes(loop->arena, &member->facts[k].shape, &next_symbol);
    }
    bool holds = true;
    for (size_t i = 0; i < loop->variables.count; i++) {
        Shape joined = shape_join(loop->arena, assumed[i], loop_shape(loop, loop->variables.items[i]->next));
        holds &= shape_identical(joined, assumed[i]);
        assumed[i] = joined;
    }
    return holds;
}

static void infer_entry(Loop *loop, Member *member)
{
    member->facts = unknown_facts(loop, member->node);
    Port outer = member->variable ? member->variable->start : member->outer;
    if (!outer.node) return;
    hold_sizes(loop, outer);
    if (!member->outer.node) return;
    member->facts[0] = outer_fact(outer, member->facts[0].dtype);
    Port rows = rows_of_list(loop, port_of(member->node, 0));
    if (rows.node) hold_sizes(loop, rows);
}

void infer_members(Loop *loop)
{
    for (size_t i = 0; i < loop->members.count; i++)
        if (loop->members.items[i]->variable || loop->members.items[i]->entry)
            infer_entry(loop, loop->members.items[i]);
    Shape *assumed = NEW_ARRAY(loop->arena, Shape, loop->variables.count);
    for (size_t i = 0; i < loop->variables.count; i++) {
        const Variable *variable = loop->variables.items[i];
        assumed[i] = outer_fact(variable->start, port_type(variable->current)).shape;
    }
    for (int sweep = 1; !sweep_members(loop, assumed); sweep++)
        for (size_t i = 0; i < loop->variables.count && sweep == MAX_SWEEPS; i++) assumed[i] = SHAPE_UNKNOWN;
    for (size_t i = 0; i < loop->variables.count; i++)
        loop->variables.items[i]->keeps_shape = shape_is_steady(loop, assumed[i]);
}

/* Probing. A shape function refuses sizes that must be equal, divisible or large enough, so it is shown the
 * unknown ones as all 0, as all 1, and as distinct primes. */

static const Dim primes[] = {10007, 10009, 10037, 10039, 10061, 10067, 10069, 10079};

typedef struct Probe {
    Dim same; /* for all symbols; or DIM_UNKNOWN for the primes */
    Dim symbols[COUNT(primes)];
    size_t count;
} Probe;

static bool substitute(Probe *probe, Dim *dim)
{
    if (dim_is_known(*dim)) return true;
    size_t at = 0;
    while (at < probe->count && probe->symbols[at] != *dim) at++;
    if (*dim == DIM_UNKNOWN || at == COUNT(primes)) return false;
    if (at == probe->count) probe->symbols[probe->count++] = *dim;
    *dim = probe->same == DIM_UNKNOWN ? primes[at] : probe->same;
    return true;
}

static const Fact *probed_fact(Probe *probe, const Fact *fact, Arena *arena)
{
    if (fact->value) return fact;
    if (fact->shape.rank == RANK_UNKNOWN) return NULL;
    Fact *result = NEW(arena, Fact);
    Dim *dims = arena_copy(arena, fact->shape.dims, (size_t)fact->shape.rank, sizeof *dims);
    *result = (Fact){.dtype = fact->dtype, .shape = {fact->shape.rank, dims}};
    for (int axis = 0; axis < fact->shape.rank; axis++)
        if (!substitute(probe, &dims[axis])) return NULL;
    if (!fact->elements) return result;
    int64_t values[MAX_TRACKED_ELEMENTS];
    for (int64_t i = 0; i < shape_count(result->shape) && i < MAX_TRACKED_ELEMENTS; i++) {
        values[i] = fact->elements[i].value;
        if (!fact->elements[i].known && !substitute(probe, &values[i])) return result;
    }
    result->value = tensor_of_ints(arena, fact->dtype, result->shape, values);
    return result;
}

bool accepts_all_sizes(const Loop *loop, const Node *node)
{
    for (Dim same = DIM_UNKNOWN; same <= 1; same++) {
        Probe probe = {.same = same};
        const Fact **inputs = input_facts(loop, node);
        for (int32_t i = 0; i < node->data_count; i++) {
            inputs[i] = probed_fact(&probe, inputs[i], loop->arena);
            if (!inputs[i]) return false;
        }
        if (probe.count == 0) return true;
        Error ignored;
        if (infer_outputs(node, inputs, unknown_facts(loop, node), SMALL_BUDGET, loop->arena, &ignored) ==
            ST_INVALID)
            return false;
    }
    return true;
}
