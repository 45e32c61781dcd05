/* Follows an input through the ops that only move its elements, into loops and functions too, and notes what
 * the ops that it reaches require. It is a guess, which makes more trials succeed but decides nothing. */
#include <math.h>

#include "eval/evaluate.h"
#include "eval/feeds.h"
#include "eval/import_view.h"
#include "eval/infer.h"
#include "graph/calls/call.h"
#include "ops/data/example_spec.h"
#include "ops/shape_rules.h"

typedef struct Search {
    Usage usage;
    Arena *arena;
    Map seen;
    PortList pending;
    NodeList parsers; /* of Examples */
} Search;

enum { MAX_VISITS = 4096 };

static void follow(Search *s, Port port)
{
    uintptr_t key[] = {(uintptr_t)port.node, (uintptr_t)port.index};
    void **slot = map_slot_copying(&s->seen, (Str){(const char *)key, sizeof key});
    if (!*slot) VEC_PUSH(s->arena, &s->pending, port);
    *slot = port.node;
}

static bool moves_elements(const Edge *use)
{
    return node_moves_input(use->user, edge_index(use)) || node_family(use->user) == FAMILY_CAST;
}

static Dim indexed_size(const Edge *use)
{
    const OpDef *row = node_row(use->user);
    bool is_index =
        use->user->data_count > 1 && node_input_is_among(use->user, edge_index(use), row->indices);
    return is_index ? row->index_bound(use->user) : DIM_UNKNOWN;
}

static bool neutral_element(const Node *node, double *neutral)
{
    static const double values[] = {
        [NEUTRAL_ONE] = 1, [NEUTRAL_LOWEST] = -INFINITY, [NEUTRAL_HIGHEST] = INFINITY};
    *neutral = values[node_row(node)->neutral];
    return node_row(node)->neutral != NO_NEUTRAL;
}

/* Whether the result becomes the next value of a loop variable. */
static bool closes_loop(const Node *node)
{
    for (int hops = 0; hops < 3 && node->use_count == 1 && node_is(node->uses->user, OP_Identity); hops++)
        node = node->uses->user;
    FOR_EACH_USE(use, node)
        if (node_is_next_iteration(use->user) || node_is(use->user, OP__Retval)) return true;
    return false;
}

static void follow_into_call(Search *s, const Edge *use)
{
    Call call;
    if (node_call_kind(use->user) == CALL_NONE || !call_resolve(use->user, s->arena, &call)) return;
    int32_t argument = edge_index(use) - call.first_argument;
    for (size_t i = 0; argument >= 0 && i < call.callee_count; i++) {
        infer_facts(call.callees[i]->body);
        follow(s, port_of(call.callees[i]->args.items[argument], 0));
    }
}

static void note_text_use(Search *s, const Edge *use)
{
    Node *user = use->user;
    if (edge_index(use) != 0) return;
    s->usage.is_numeral |= node_is(user, OP_StringToNumber);
    s->usage.is_sentence |= node_family(user) == FAMILY_TEXT;
    if (node_family(user) == FAMILY_EXAMPLE_PARSER && node_is_well_typed(user))
        VEC_PUSH(s->arena, &s->parsers, user);
}

static void note_use(Search *s, const Edge *use, bool *is_loop_variable)
{
    Usage *usage = &s->usage;
    Node *user = use->user;
    Dim size = indexed_size(use);
    double neutral = 0;
    if (size > 0 && (usage->index_limit < 0 || size < usage->index_limit)) usage->index_limit = size;
    usage->is_positive |= node_input_is_among(user, edge_index(use), node_row(user)->positive);
    *is_loop_variable |= node_is_loop_merge(user) || node_call_kind(user) == CALL_WHILE;
    if (*is_loop_variable && neutral_element(user, &neutral) && closes_loop(user)) {
        usage->starts_reduction = true;
        usage->neutral = neutral;
    }
    note_text_use(s, use);
    follow_into_call(s, use);
    if (!moves_elements(use)) return;
    int32_t ports = node_is_merge(user) ? 1 : (int32_t)min_i64(user->output_count, MAX_VISITS);
    for (int32_t i = 0; i < ports; i++) follow(s, port_of(user, i));
}

/* Nothing is known of a fed tensor, so the shape of an inner one is that of what it stands in for. */
static Shape usual_shape(Port input, Arena *arena)
{
    const Node *node = input.node;
    Shape shape = port_fact(input)->shape;
    if (shape.rank != RANK_UNKNOWN) return shape;
    FOR_EACH_USE(use, node)
        if (use->port == input.index && node_is_switch(use->user) && edge_index(use) == 1)
            return SHAPE_SCALAR;
    if (!(node->flags & NODE_WELL_TYPED) || node->output_count <= input.index) return shape;
    if (node_is_control_flow(node)) return node->data_count ? input_fact(node, 0)->shape : shape;
    const Fact **inputs = NEW_ARRAY(arena, const Fact *, node->data_count);
    Fact *outputs = NEW_ARRAY(arena, Fact, node->output_count);
    Error ignored;
    for (int32_t i = 0; i < node->data_count; i++) inputs[i] = input_fact(node, i);
    outputs[input.index].shape = shape;
    (void)infer_outputs(node, inputs, outputs, SMALL_BUDGET, arena, &ignored);
    return outputs[input.index].shape;
}

static bool user_takes(const Edge *use, Shape shape, Arena *arena)
{
    const Node *user = use->user;
    const Fact **inputs = NEW_ARRAY(arena, const Fact *, user->data_count);
    Fact tried = {.dtype = node_input_type(user, edge_index(use)), .shape = shape};
    Error ignored;
    for (int32_t i = 0; i < user->data_count; i++)
        inputs[i] = i == edge_index(use) ? &tried : input_fact(user, i);
    return evaluate_import(user, inputs, arena, &ignored) == ST_OK;
}

/* A size that the user refuses to be just anything is tied to one of its other inputs. */
static Dim tied_size(const Edge *use, Shape shape, int axis, Arena *arena)
{
    enum { UNLIKELY_SIZE = 7919 };
    if (user_takes(use, shape_with_dim(arena, shape, axis, UNLIKELY_SIZE), arena)) return DIM_UNKNOWN;
    for (int32_t i = 0; i < use->user->data_count; i++) {
        Shape other = input_fact(use->user, i)->shape;
        for (int k = 0; k < other.rank; k++)
            if (other.dims[k] > 0 &&
                user_takes(use, shape_with_dim(arena, shape, axis, other.dims[k]), arena))
                return other.dims[k];
    }
    return DIM_UNKNOWN;
}

/* A user that takes any rank says nothing. */
static Shape shape_for_user(const Edge *use, Shape shape, Arena *arena)
{
    enum { MAX_PROBED_INPUTS = 8, MAX_PROBED_RANK = 5 };
    if (use->user->data_count > MAX_PROBED_INPUTS || node_is_control_flow(use->user) ||
        !node_is_well_typed(use->user))
        return shape;
    bool takes_any =
        user_takes(use, SHAPE_SCALAR, arena) && user_takes(use, shape_make(arena, 2, NULL), arena);
    for (int rank = 0; shape.rank == RANK_UNKNOWN && !takes_any && rank <= MAX_PROBED_RANK; rank++)
        if (user_takes(use, shape_make(arena, rank, NULL), arena)) shape = shape_make(arena, rank, NULL);
    for (int axis = 0; axis < shape.rank; axis++)
        if (!dim_is_known(shape.dims[axis]))
            shape = shape_with_dim(arena, shape, axis, tied_size(use, shape, axis, arena));
    return shape;
}

static Shape guess_shape(Port input, Shape shape, Arena *arena)
{
    enum { MAX_ASKED_USERS = 4 };
    Shape hinted;
    int asked = 0;
    if (shape_unify(arena, shape, hinted_shape(input.node, input.index), &hinted)) shape = hinted;
    for (const Edge *use = input.node->uses; use && !shape_is_known(shape) && asked < MAX_ASKED_USERS;
         use = use->next_use) {
        if (use->port != input.index) continue;
        shape = shape_for_user(use, shape, arena);
        asked++;
    }
    return shape_make(arena, shape.rank, shape.dims);
}

static Search search_uses(Port input, Arena *arena)
{
    Shape shape = usual_shape(input, arena);
    Search s = {.usage = {shape_make(arena, shape.rank, shape.dims), SHAPE_UNKNOWN, SHAPE_UNKNOWN,
                          .index_limit = DIM_UNKNOWN},
                .arena = arena,
                .seen = {.arena = arena}};
    bool is_loop_variable = false;
    follow(&s, input);
    for (size_t next = 0; next < s.pending.count && next < MAX_VISITS; next++) {
        Port port = s.pending.items[next];
        FOR_EACH_USE(use, port.node)
            if (use->port == port.index) note_use(&s, use, &is_loop_variable);
    }
    return s;
}

static void add_features(Usage *usage, Node *parser, Arena *arena)
{
    const Tensor **inputs = NEW_ARRAY(arena, const Tensor *, parser->data_count);
    for (int32_t i = 0; i < parser->data_count; i++) inputs[i] = port_value(node_input(parser, i));
    FeatureSpecs specs = {0};
    Error ignored;
    if (example_spec(parser, inputs, &specs, arena, &ignored) != ST_OK) return;
    for (const FeatureSpec *spec = specs.items; spec < specs.items + specs.count; spec++) {
        Search values = search_uses(port_of(parser, spec->values_port), arena);
        VEC_PUSH(arena, &usage->features,
                 (FeatureUsage){str_copy(arena, spec->key), spec->type, spec->step,
                                spec->kind != FEATURE_FIXED,
                                spec->kind == FEATURE_FIXED && (!spec->fallback || !spec->fallback->count),
                                arena_copy(arena, &values.usage, 1, sizeof(Usage))});
    }
}

Usage usage_of(Port input, Arena *arena)
{
    Search s = search_uses(input, arena);
    s.usage.guess = guess_shape(input, s.usage.shape, arena);
    for (size_t i = 0; i < s.parsers.count; i++) add_features(&s.usage, s.parsers.items[i], arena);
    return s.usage;
}
