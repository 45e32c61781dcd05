/* Puts a number for each unknown size where it first appears, and infers the rest. Only the ancestors of the
 * nodes that are asked about are visited, and each of them once. */
#include "eval/cost/sizes.h"

#include "eval/infer.h"
#include "graph/calls/call.h"

Estimator *estimator_new(Arena *arena)
{
    Estimator *estimator = NEW(arena, Estimator);
    *estimator = (Estimator){arena, {.arena = arena}};
    return estimator;
}

static Str key_of(const Node *const *node)
{
    return (Str){(const char *)node, sizeof(const Node *)};
}

static Fact *remembered(const Estimator *estimator, const Node *node)
{
    return map_get(&estimator->facts, key_of(&node));
}

void assume_facts(Estimator *estimator, const Node *node, Fact *facts)
{
    *map_slot_copying(&estimator->facts, key_of(&node)) = facts;
}

static bool may_hold_sizes(const Fact *fact)
{
    bool is_index = fact->dtype == DT_I32 || fact->dtype == DT_I64;
    return dtype_kind(fact->dtype) == KIND_HANDLE ||
           (is_index && !fact->value && shape_count(fact->shape) <= MAX_TRACKED_ELEMENTS);
}

static bool needs_inputs(Node *node)
{
    if (node_is_fed(node) || node->data_count == 0) return false;
    for (int32_t i = 0; i < node->output_count; i++) {
        const Fact *fact = port_fact(port_of(node, i));
        if (!shape_is_known(fact->shape) || may_hold_sizes(fact)) return true;
    }
    return false;
}

/* What is inferred, else what is known, else the stated number. */
static Shape filled_in(Arena *arena, Shape inferred, Shape known)
{
    if (shape_is_known(inferred)) return inferred;
    Shape shape = inferred.rank == RANK_UNKNOWN ? known : inferred;
    if (shape.rank == RANK_UNKNOWN) return shape_vector(arena, ASSUMED_SIZE);
    Dim dims[MAX_RANK];
    for (int i = 0; i < shape.rank; i++) {
        dims[i] = dim_is_known(shape.dims[i]) || known.rank != shape.rank ? shape.dims[i] : known.dims[i];
        if (!dim_is_known(dims[i])) dims[i] = i == 0 ? ASSUMED_BATCH : ASSUMED_SIZE;
    }
    return shape_make(arena, shape.rank, dims);
}

static const Fact *remembered_fact(const Estimator *estimator, Port port)
{
    static const Fact scalar = {.shape = {0, NULL}};
    const Fact *facts = remembered(estimator, port.node);
    return facts && port.index >= 0 && port.index < port.node->output_count ? &facts[port.index] : &scalar;
}

static void pass_on(const Estimator *estimator, const Node *node, Fact *facts)
{
    FOR_EACH_DATA_INPUT(edge, node) {
        if (edge_is_back_edge(edge) || port_is_dead(edge_source(edge))) continue;
        for (int32_t i = 0; i < (node_is_merge(node) ? 1 : node->output_count); i++)
            facts[i] = *remembered_fact(estimator, edge_source(edge));
        return;
    }
}

static void infer_from_inputs(const Estimator *estimator, Node *node, Fact *facts)
{
    if (node_is_control_flow(node)) {
        pass_on(estimator, node, facts);
        return;
    }
    if (!node_is_well_typed(node)) return;
    const Fact **inputs = NEW_ARRAY(estimator->arena, const Fact *, node->data_count);
    for (int32_t i = 0; i < node->data_count; i++) {
        inputs[i] = remembered_fact(estimator, node_input(node, i));
        if (inputs[i]->dtype != dtype_base(node_input_type(node, i))) return;
    }
    if (node_call_kind(node) == CALL_WHILE) {
        for (int32_t i = 0; i < node->data_count && i < node->output_count; i++)
            facts[i] = (Fact){inputs[i]->dtype, .shape = inputs[i]->shape, .contents = inputs[i]->contents};
        return;
    }
    Error ignored;
    if (infer_outputs(node, inputs, facts, SMALL_BUDGET, estimator->arena, &ignored) != ST_INVALID) return;
    for (int32_t i = 0; i < node->output_count; i++) facts[i] = *port_fact(port_of(node, i));
}

static void settle(Estimator *estimator, Node *node, Fact *facts)
{
    for (int32_t i = 0; i < node->output_count; i++) facts[i] = *port_fact(port_of(node, i));
    if (needs_inputs(node)) infer_from_inputs(estimator, node, facts);
    for (int32_t i = 0; i < node->output_count; i++) {
        const Fact *known = port_fact(port_of(node, i));
        facts[i].shape = filled_in(estimator->arena, facts[i].shape, known->shape);
        if (!facts[i].contents) facts[i].contents = known->contents;
    }
}

typedef struct Visit {
    Node *node;
    int32_t next_input;
} Visit;

static Visit begin_visit(Estimator *estimator, Node *node)
{
    assume_facts(estimator, node,
                 NEW_ARRAY(estimator->arena, Fact, node->output_count > 0 ? node->output_count : 1));
    return (Visit){node, needs_inputs(node) ? 0 : node->data_count};
}

const Fact *assumed_fact(Estimator *estimator, Port port)
{
    VEC(Visit) path = {0};
    if (!remembered(estimator, port.node))
        VEC_PUSH(estimator->arena, &path, begin_visit(estimator, port.node));
    while (path.count) {
        Visit *visit = &VEC_LAST(&path);
        if (visit->next_input == visit->node->data_count) {
            settle(estimator, visit->node, remembered(estimator, visit->node));
            path.count--;
            continue;
        }
        const Edge *edge = &visit->node->inputs[visit->next_input++];
        if (!edge_is_back_edge(edge) && !remembered(estimator, edge->source))
            VEC_PUSH(estimator->arena, &path, begin_visit(estimator, edge->source));
    }
    return remembered_fact(estimator, port);
}

static Node with_assumed_facts(Estimator *estimator, Node *node)
{
    assumed_fact(estimator, port_of(node, 0));
    Node copy = *node;
    copy.facts = remembered(estimator, node);
    return copy;
}

Node *assumed_node(Estimator *estimator, Node *node)
{
    Node *copies = NEW_ARRAY(estimator->arena, Node, 1 + (size_t)node->data_count);
    copies[0] = with_assumed_facts(estimator, node);
    copies->inputs = arena_copy(estimator->arena, node->inputs, (size_t)node->data_count, sizeof(Edge));
    copies->input_count = node->data_count;
    for (int32_t i = 0; i < node->data_count; i++) {
        copies[i + 1] = with_assumed_facts(estimator, node->inputs[i].source);
        copies->inputs[i].source = &copies[i + 1];
    }
    return copies;
}
