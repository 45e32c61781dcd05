/* Variables, and other effects. No program has a race: reads and writes of variables are in one order, and
 * counters, which are added to in any order, are never read. */
#include "builder.h"

static Variable declare(Block *root, DType type, Shape shape, const char *initial, Buffer *initializers)
{
    Generator *g = root->g;
    bool is_ref = chance(g, 100 - g->functional_percent / 2 - 40);
    const char *name = fresh_name(g, "variable");
    Variable variable = {.type = type, .shape = shape};
    variable.handle =
        EMIT(root, is_ref ? "VariableV2" : "VarHandleOp",
             .attrs = TEXT(g, "dtype=%s shape=%s%s", dtype_name(type), shape_text(g->arena, shape),
                           is_ref ? "" : TEXT(g, " shared_name=\"%s\"", name)),
             .type = is_ref ? (DType)(type + DT_REF) : DT_RESOURCE, OF_SHAPE(shape), .placement = PLACE_RAW,
             .name = name);
    Term *value = EMIT(root, "Const", .attrs = TEXT(g, "value=%s", tensor_text(g, type, shape, initial)),
                       .placement = PLACE_RAW);
    Term *assign = EMIT(root, is_ref ? "Assign" : "AssignVariableOp", TERMS(variable.handle, value),
                        .placement = PLACE_RAW);
    buffer_printf(initializers, "%s^%s", initializers->size ? ", " : "", assign->node);
    if (is_ref)
        variable.alias = EMIT(root, "Identity", TERMS(variable.handle), .type = type, .placement = PLACE_RAW);
    return variable;
}

void declare_variables(Block *root, Program *program)
{
    Generator *g = root->g;
    if (chance(g, 35)) return;
    Buffer initializers = {.arena = g->arena};
    for (int i = 0; i < 2; i++) {
        DType type = chance(g, 50) ? DT_I32 : DT_F32;
        Variable variable =
            declare(root, type, chance(g, 70) ? SHAPE_SCALAR : SHAPE(g, 3), NULL, &initializers);
        VEC_PUSH(g->arena, &g->variables, variable);
        Variable counter = declare(root, DT_I32, SHAPE_SCALAR, "0", &initializers);
        VEC_PUSH(g->arena, &g->counters, counter);
    }
    buffer_printf(root->text, "init = NoOp(%.*s)\n", (int)initializers.size, initializers.data);
    VEC_PUSH(g->arena, &program->keep, STR("init"));
}

/* NULL for a ref variable in a function, which cannot be passed one. */
static const Variable *pick_variable(Block *b, const Variable *variables, size_t count)
{
    if (count == 0) return NULL;
    const Variable *variable = &variables[roll(b->g, (int)count)];
    return variable->alias && block_is_in(b, BLOCK_FUNCTION) ? NULL : variable;
}

static void write_variable(Block *b, const Variable *variable)
{
    Term *value = pick_like(b, constant(b, variable->type, variable->shape, NULL));
    const char *op = one_of(b->g, "Assign AssignAdd AssignAdd AssignSub");
    EMIT(b, variable->alias ? op : TEXT(b->g, "%sVariableOp", op), TERMS(variable->handle, value),
         .placement = PLACE_ORDERED);
}

/* What shares a ref's buffer changes with it, so it must be copied before anything unordered sees it. */
static Term *read_ref(Block *b, const Variable *variable)
{
    Generator *g = b->g;
    Term *shared = chance(g, 50) ? variable->alias : variable->handle;
    if (chance(g, 30)) {
        shared = EMIT(b, one_of(g, "Identity StopGradient"), TERMS(shared), .type = variable->type,
                      .placement = PLACE_ORDERED);
        if (chance(g, 50)) write_variable(b, variable);
    }
    if (chance(g, 30))
        return EMIT(b, one_of(g, "Neg Square"), TERMS(shared), .type = variable->type,
                    .placement = PLACE_ORDERED);
    Term *operand = constant(b, variable->type, SHAPE_SCALAR, one_of(g, "0 1 1 2"));
    return EMIT(b, one_of(g, "Mul Sub AddV2"), TERMS(shared, operand), .type = variable->type,
                .placement = PLACE_ORDERED);
}

static Term *read_variable(Block *b, const Variable *variable)
{
    if (variable->alias) return read_ref(b, variable);
    return EMIT(b, "ReadVariableOp", TERMS(variable->handle),
                TEXT(b->g, "dtype=%s", dtype_name(variable->type)), .type = variable->type,
                .placement = PLACE_ORDERED);
}

/* The sum of a random op's draws does not depend on which iteration gets which. */
static Term *increment(Block *b)
{
    Generator *g = b->g;
    if (chance(g, 25)) return pick_scalar(b, DT_I32);
    if (block_is_in(b, BLOCK_FUNCTION) || chance(g, 70)) return int_scalar(b, 1 + roll(g, 1000));
    Term *operands[] = {int_vector(b, NULL, 0), int_scalar(b, 0), int_scalar(b, 1000)};
    return EMIT(b, "RandomUniformInt", (Terms){operands, COUNT(operands)}, TEXT(g, "seed=%d", g->names),
                .placement = PLACE_GATED);
}

/* TensorFlow rewrites the functions below a PartitionedCall, and may then drop or run an effect that no
 * result needs. So in a nested function every effect is made a control result. */
static Placement counter_placement(const Block *b)
{
    int functions = 0;
    for (; b; b = b->parent) functions += b->kind == BLOCK_FUNCTION;
    return functions > 1 ? PLACE_ORDERED : PLACE_GATED;
}

const char *add_to_counter(Block *b)
{
    const Variable *counter = pick_variable(b, b->g->counters.items, b->g->counters.count);
    if (!counter) return NULL;
    block_mark_stateful(b);
    Term *update =
        EMIT(b, counter->alias ? "AssignAdd" : "AssignAddVariableOp", TERMS(counter->handle, increment(b)),
             counter->alias ? "use_locking=true" : NULL, .placement = counter_placement(b));
    VEC_PUSH(b->g->arena, &b->nodes, update->node);
    return update->node;
}

static const char *add_assertion(Block *b)
{
    Term *number = pick_scalar(b, DT_I32);
    Term *truth = chance(b->g, 50) ? constant(b, DT_BOOL, SHAPE_SCALAR, "true")
                                   : EMIT(b, "Equal", TERMS(number, number), .type = DT_BOOL);
    block_mark_stateful(b);
    return EMIT(b, "Assert", TERMS(truth, number), .placement = PLACE_GATED)->node;
}

void add_state(Block *b)
{
    Generator *g = b->g;
    const Variable *variable = pick_variable(b, g->variables.items, g->variables.count);
    if (variable && chance(g, 60)) {
        if (chance(g, 50)) write_variable(b, variable);
        if (chance(g, 70)) offer(b, read_variable(b, variable));
        if (chance(g, 40)) write_variable(b, variable);
        if (chance(g, 15)) EMIT(b, "NoOp", .placement = PLACE_ORDERED);
        return;
    }
    const char *effect = chance(g, 85) ? add_to_counter(b) : add_assertion(b);
    if (effect && chance(g, 25)) effect = EMIT(b, "NoOp", .placement = PLACE_GATED, .after = effect)->node;
    if (effect && chance(g, 75)) offer(b, EMIT(b, "Identity", TERMS(pick_any(b)), .after = effect));
}
