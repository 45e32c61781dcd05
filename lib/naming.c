/* Names are given before the passes, which then tidy what this leaves. All names change at once, so two can
 * be swapped. */
#include "lib/naming.h"

#include "base/checked.h"
#include "graph/edit/builder.h"
#include "graph/flow/verify.h"
#include "lib/suggest.h"

const OptionGroup naming_options = {
    .title = "Inputs and outputs",
    .size = sizeof(NamingOptions),
    .options =
        (const Option[]){
            {"signature-names", OPTION_FLAG, offsetof(NamingOptions, signature_names),
             .help = "name the nodes of the inputs and outputs after their keys in the signature"},
            {"rename", OPTION_REPEATED, offsetof(NamingOptions, rename), "OLD=NEW",
             .help = "rename an input or an output, in the signature too; applies after --signature-names"},
            {0},
        },
};

/* What is to become of a terminal. */
typedef struct Wish {
    Terminal *terminal;
    Terminal old;
    Str old_name;
    Str name;                /* for its node; empty to leave that alone */
    Str renamed_from;        /* the OLD of --rename, or empty */
    struct Wish *next_alike; /* that had the same tensor, on either side */
} Wish;

typedef struct Namer {
    ContainerJob *job;
    Container *written;
    Graph *graph;
    Arena *arena;
    VEC(Wish) wishes;
    Map by_name;           /* from each name that is wished for to the first Wish */
    Map by_node;           /* from each node that is to take a name to the first Wish */
    Map by_port;           /* from each tensor as it was to its first Wish */
    const bool *is_listed; /* by id, below `old_id_limit`: the container names it outside its signatures */
    uint32_t old_id_limit;
    Rewriter rw;
    Error *err;
} Namer;

Str legal_node_name(Arena *arena, Str wanted)
{
    Buffer name = {.arena = arena};
    if (!is_legal_node_name((Str){wanted.data, wanted.size > 0})) buffer_add_char(&name, 'x');
    for (size_t i = 0; i < wanted.size; i++)
        buffer_add_char(&name, is_legal_node_name((Str){(const char[]){'x', wanted.data[i]}, 2})
                                   ? wanted.data[i]
                                   : (char)'_');
    return buffer_str(&name);
}

static void **slot_of_node(Namer *n, const Node *node)
{
    return map_slot(&n->by_node, (Str){(const char *)&node->id, sizeof node->id});
}

static Wish **slot_of_port(Namer *n, Port port)
{
    const int64_t key[] = {port.node->id, port.index};
    return (Wish **)map_slot_copying(&n->by_port, (Str){(const char *)key, sizeof key});
}

static bool is_same_tensor(const Wish *a, const Wish *b)
{
    return a->old.side == b->old.side && port_equal(a->old.port, b->old.port);
}

/* Its name is known to more than the caller: to the container, or as that of a variable or a table. */
static bool name_is_fixed(const Namer *n, const Node *node)
{
    const Attr *shared = node_attr(node, "shared_name", ATTR_STRING);
    return (shared && !shared->strings[0].size) ||
           (n->is_listed && node->id < n->old_id_limit && n->is_listed[node->id]);
}

static Status wish_for_keys(Namer *n)
{
    const Container *container = n->job->file->container;
    if (!container || !container->signatures.count)
        return fail(n->err, ST_USAGE, "--signature-names: the model has no signatures; --rename gives names");
    Map taken = {.arena = n->arena};
    FOR_EACH_ITEM(wish, n->wishes) {
        if (!wish->old.key.size || str_equal(wish->old.key, wish->old.tensor)) continue;
        Str stem = wish->name = legal_node_name(n->arena, wish->old.key);
        Wish *first = map_get(&taken, stem);
        for (size_t suffix = 1;; suffix++) {
            const Wish *rival = map_get(&taken, wish->name);
            const Node *holder = graph_find(n->graph, wish->name);
            bool is_free = !holder || holder == wish->old.port.node || !name_is_fixed(n, holder);
            if (rival ? is_same_tensor(rival, wish) : is_free) break;
            /* Counting from the position keeps many equal keys linear. */
            size_t number = first && suffix > 2 ? (size_t)(wish - n->wishes.items) + suffix : suffix;
            wish->name = str_format(n->arena, "%.*s_%zu", (int)stem.size, stem.data, number);
        }
        *map_slot(&taken, wish->name) = wish;
    }
    return ST_OK;
}

typedef enum Match { MATCH_WISHED_NAME, MATCH_NODE, MATCH_KEY, MATCH_COUNT } Match;

static bool matches(const Namer *n, const Wish *wish, Str old, Match match)
{
    if (match == MATCH_WISHED_NAME) return !wish->renamed_from.size && str_equal(wish->name, old);
    const char *chosen = n->job->signature;
    if (match == MATCH_KEY)
        return str_equal(wish->old.key, old) && (!chosen || str_is(wish->old.signature, chosen));
    int32_t port = 0;
    bool spells_port = false;
    return str_equal(parse_input_name(old, &port, &spells_port), wish->old.port.node->name) &&
           port == max_i64(wish->old.port.index, 0);
}

static Status no_such_terminal(const Namer *n, Str old)
{
    Suggestion guess = {.typed = old};
    FOR_EACH_ITEM(wish, n->wishes) {
        bool has_key_name = wish->name.size && !wish->renamed_from.size;
        suggestion_consider(&guess, has_key_name ? wish->name : wish->old_name);
        if (wish->old.key.size) suggestion_consider(&guess, wish->old.key);
    }
    error_set(n->err, "'%.*s' is neither an input nor an output", STR_ARG(old));
    return suggestion_append(&guess, n->err);
}

/* A name that is on both sides stands for the input. */
static Status wish_for_name(Namer *n, Str assignment)
{
    Str old, name;
    TRY(split_assignment(assignment, &old, &name, n->err));
    if (!is_legal_node_name(name))
        return fail(n->err, ST_USAGE, "TensorFlow does not accept '%.*s' as a name", STR_ARG(name));
    const Wish *first = NULL;
    FOR_EACH_ITEM(wish, n->wishes)
        if (str_equal(wish->renamed_from, old))
            return fail(n->err, ST_USAGE, "'%.*s' is renamed twice", STR_ARG(old));
    for (Match match = 0; match < MATCH_COUNT && !first; match++) {
        FOR_EACH_ITEM(wish, n->wishes) {
            if (!matches(n, wish, old, match) || (first && first->old.side != wish->old.side)) continue;
            if (wish->renamed_from.size)
                return fail(n->err, ST_USAGE, "'%.*s' is renamed twice", STR_ARG(old));
            if (!first) first = wish;
            wish->renamed_from = old;
            wish->terminal->key = name;
            if (is_same_tensor(first, wish)) wish->name = name;
        }
    }
    return first ? ST_OK : no_such_terminal(n, old);
}

static Status check_wishes_agree(Namer *n)
{
    Map keys = {.arena = n->arena};
    FOR_EACH_ITEM(wish, n->wishes) {
        const Terminal *terminal = wish->terminal;
        Wish **by_name = wish->name.size ? (Wish **)map_slot(&n->by_name, wish->name) : &wish;
        if (*by_name && !is_same_tensor(*by_name, wish))
            return fail(n->err, ST_USAGE, "two tensors would be named '%.*s'", STR_ARG(wish->name));
        if (!*by_name) *by_name = wish;
        if (!n->written || !terminal->signature.size) continue;
        Wish **by_key = (Wish **)map_slot(&keys, str_format(n->arena, "%d %zu %.*s%.*s", terminal->side,
                                                            terminal->key.size, STR_ARG(terminal->key),
                                                            STR_ARG(terminal->signature)));
        if (*by_key && !str_equal((*by_key)->old.key, wish->old.key))
            return fail(n->err, ST_USAGE, "the signature '%.*s' would have two %ss with the key '%.*s'",
                        STR_ARG(terminal->signature), side_name(terminal->side), STR_ARG(terminal->key));
        *by_key = wish;
    }
    return ST_OK;
}

static bool can_take_name(Namer *n, const Wish *wish)
{
    Port port = wish->terminal->port;
    const Node *node = port.node;
    if (port.index > 0 || *slot_of_node(n, node)) return false;
    if (str_equal(node->name, wish->name)) return true;
    if (name_is_fixed(n, node)) return false;
    if (port.index == CONTROL_PORT || wish->old.side == SIDE_INPUTS) return node->output_count <= 1;
    return !node_is_fed(node) &&
           (node_is_sink(node) ? node->output_count <= 1
                               : !node->role || (!node->role->is_target && node->role->fetched <= 1));
}

static bool is_still_fetched(Namer *n, const Wish *wish, Port port)
{
    for (const Wish *alike = *slot_of_port(n, wish->old.port); alike; alike = alike->next_alike)
        if (alike->old.side == SIDE_OUTPUTS && port_equal(alike->terminal->port, port)) return true;
    return false;
}

/* An output that shares its node gets an Identity. So does an input, which its users then read. */
static Node *add_own_node(Namer *n, const Wish *wish)
{
    Port port = wish->terminal->port;
    bool is_input = wish->old.side == SIDE_INPUTS;
    NodeSpec spec = {port.index == CONTROL_PORT ? OP_NoOp : OP_Identity, PORTS(port), NO_ATTRS};
    Node *node = build_node(&n->rw, port.node, side_name(wish->old.side), spec);
    Port own = port_of(node, port.index == CONTROL_PORT ? CONTROL_PORT : 0);
    if (is_input) rewrite_redirect(&n->rw, port, own);
    if (port.index == CONTROL_PORT)
        node_mark_target(node);
    else
        (is_input ? node_mark_fed : node_mark_fetched)(node, 0);
    for (Wish *alike = *slot_of_port(n, wish->old.port); alike; alike = alike->next_alike) {
        bool follows = is_input || (alike->old.side == SIDE_OUTPUTS && str_equal(alike->name, wish->name));
        if (follows && port_equal(alike->terminal->port, port)) alike->terminal->port = own;
    }
    if (is_input && is_still_fetched(n, wish, own)) node_mark_fetched(node, 0);
    if (is_input) node_unmark_fed(port.node, port.index);
    if (!is_still_fetched(n, wish, port) && !node_is_sink(port.node))
        node_unmark_fetched(port.node, port.index);
    return node;
}

/* An output with several keys may have become several. */
static void follow_in_roles(Namer *n, Side side, PortList *ports)
{
    for (size_t i = 0, count = ports->count; i < count; i++) {
        const Wish *first = NULL;
        for (const Wish *alike = *slot_of_port(n, ports->items[i]); alike; alike = alike->next_alike) {
            if (alike->old.side != side) continue;
            if (!first) ports->items[i] = (first = alike)->terminal->port;
            bool is_named = alike->name.size && map_get(&n->by_name, alike->name) == alike;
            if (side == SIDE_INPUTS || !is_named || port_equal(alike->terminal->port, first->terminal->port))
                continue;
            VEC_PUSH(n->arena, ports, alike->terminal->port);
            VEC_PUSH(n->arena, &n->job->roles->output_names, alike->old_name);
        }
    }
}

static Status choose_nodes(Namer *n)
{
    FOR_EACH_ITEM(wish, n->wishes) {
        if (!wish->name.size || map_get(&n->by_name, wish->name) != wish) continue;
        Port port = wish->terminal->port;
        bool takes_name = can_take_name(n, wish);
        if (!takes_name && port.node->frame && port.node->frame->parent)
            return fail(n->err, ST_USAGE, "'%.*s' is inside a loop", STR_ARG(wish->old_name));
        if (!takes_name && wish->old.side == SIDE_INPUTS && node_is_placeholder(port.node)) {
            wish->name = STR(""); /* whoever knows its old name must still be able to feed it */
            VEC_PUSH(
                n->arena, &n->job->warnings,
                str_format(n->arena,
                           "the node of the input '%.*s' keeps its name, which other parts of the model use",
                           STR_ARG(port.node->name)));
            continue;
        }
        *slot_of_node(n, takes_name ? port.node : add_own_node(n, wish)) = wish;
    }
    return n->rw.status;
}

static Status give_name(Namer *n, const Wish *wish)
{
    Node *node = wish->terminal->port.node, *holder = graph_find(n->graph, wish->name);
    if (holder == node) return ST_OK;
    if (holder && !*slot_of_node(n, holder) && (node_is_named(holder) || name_is_fixed(n, holder)))
        return fail(n->err, ST_USAGE, "the name '%.*s' belongs to a node (%.*s) that must keep it",
                    STR_ARG(wish->name), STR_ARG(holder->op->name));
    if (holder) rewrite_rename(&n->rw, holder, graph_fresh_name(n->graph, wish->name));
    rewrite_rename(&n->rw, node, str_copy(n->arena, wish->name));
    journal_count(n->job->journal, "rename", node);
    if (!wish->renamed_from.size && !str_equal(wish->name, wish->old.key))
        VEC_PUSH(n->arena, &n->job->warnings,
                 str_format(n->arena,
                            "the %s '%.*s' is named '%.*s', since its key is taken or is no legal name",
                            side_name(wish->old.side), STR_ARG(wish->old.key), STR_ARG(wish->name)));
    return ST_OK;
}

static void teach_old_names(Namer *n)
{
    for (size_t i = n->wishes.count; i-- > 0;) {
        const Wish *wish = &n->wishes.items[i];
        Str now = port_text(n->arena, wish->terminal->port);
        if (str_equal(now, wish->old_name)) continue;
        Str *lasting = arena_copy(n->arena, &now, 1, sizeof now);
        *map_slot(&n->graph->model->aliases, wish->old_name) = lasting;
        if (wish->old.key.size) *map_slot(&n->graph->model->aliases, wish->old.key) = lasting;
        VEC_PUSH(n->arena, &n->job->renamed, (Renamed){wish->old_name, now});
    }
}

/* The terminals of one side of a signature lie together. */
static void restate_signatures(Namer *n)
{
    for (size_t first = 0, end = 0; first < n->wishes.count; first = end) {
        const Terminal *leader = &n->wishes.items[first].old;
        Renaming renaming = {{.arena = n->arena}, {.arena = n->arena}};
        for (; end < n->wishes.count; end++) {
            const Wish *wish = &n->wishes.items[end];
            if (wish->old.side != leader->side || !str_equal(wish->old.signature, leader->signature)) break;
            renaming_add(
                &renaming, (Endpoint){wish->old.key, .tensor = wish->old.tensor},
                (Endpoint){wish->terminal->key, .tensor = signature_tensor_name(wish->terminal->port)});
        }
        if (leader->signature.size)
            container_rename(n->written, n->graph->model, leader->signature, leader->side, &renaming);
    }
}

static Status apply_wishes(Namer *n)
{
    TRY(check_wishes_agree(n));
    flow_update(n->graph);
    journal_begin(n->job->journal, "bind", NULL);
    TRY(choose_nodes(n));
    follow_in_roles(n, SIDE_INPUTS, &n->job->roles->inputs);
    follow_in_roles(n, SIDE_OUTPUTS, &n->job->roles->outputs);
    FOR_EACH_ITEM(wish, n->wishes)
        if (wish->name.size && map_get(&n->by_name, wish->name) == wish) TRY(give_name(n, wish));
    teach_old_names(n);
    if (n->written) restate_signatures(n);
    return ST_OK;
}

Status naming_apply(ContainerJob *job, Container *written, Error *err)
{
    const NamingOptions *options = &job->naming;
    if (!options->signature_names && !options->rename.count) return ST_OK;
    Graph *graph = job->file->model->graph;
    Arena *arena = graph->arena;
    Namer n = {job,
               written,
               graph,
               arena,
               .by_name.arena = arena,
               .by_node.arena = arena,
               .by_port.arena = arena,
               .is_listed = written ? container_other_names(written, graph->model) : NULL,
               .old_id_limit = graph->id_limit,
               .rw = {.graph = graph, .journal = job->journal, .scratch = arena, .err = err},
               .err = err};
    for (size_t i = 0; i < job->interface.count; i++) {
        Terminal *terminal = &job->interface.items[i];
        VEC_PUSH(arena, &n.wishes, (Wish){terminal, *terminal, .old_name = port_text(arena, terminal->port)});
    }
    for (size_t i = n.wishes.count; i-- > 0;) {
        Wish **first = slot_of_port(&n, n.wishes.items[i].old.port);
        n.wishes.items[i].next_alike = *first;
        *first = &n.wishes.items[i];
    }
    if (options->signature_names) TRY(wish_for_keys(&n));
    Status status = ST_OK;
    for (size_t i = 0; i < options->rename.count && status == ST_OK; i++)
        status = wish_for_name(&n, options->rename.items[i]);
    if (status == ST_OK) status = apply_wishes(&n);
    return status == ST_OK
               ? ST_OK
               : error_wrap(err, status, options->rename.count ? "--rename" : "--signature-names");
}
