/* Tells a node's story from the journal, and the reasons for its survival from the graph. */
#include "lib/explain.h"

#include "graph/ir/function.h"
#include "graph/ir/node.h"
#include "lib/wording.h"

enum { NAMES_SHOWN = 6, CHAIN_SHOWN = 10 };

/* A breadth-first search over one graph. */
typedef struct Search {
    Arena *arena;
    NodeList reached;
    Node **came_from; /* by id; NULL if not reached, and the node itself for a start */
} Search;

static Search search_new(const Graph *graph, Arena *arena)
{
    return (Search){.arena = arena, .came_from = NEW_ARRAY(arena, Node *, graph->id_limit)};
}

static void search_visit(Search *search, Node *node, Node *from)
{
    if (search->came_from[node->id]) return;
    search->came_from[node->id] = from;
    VEC_PUSH(search->arena, &search->reached, node);
}

static bool is_input(const Node *node)
{
    return node_is_fed(node) || node_is(node, OP_Placeholder) || node_is(node, OP__Arg);
}

static void search_ancestors(Search *search)
{
    for (size_t i = 0; i < search->reached.count; i++) {
        Node *node = search->reached.items[i];
        if (is_input(node)) continue;
        FOR_EACH_INPUT(edge, node) search_visit(search, edge->source, node);
    }
}

/* The input that picks a branch, or NULL. */
static Node *selector_of(const Node *node)
{
    if (node_is_switch(node) && node->data_count > 1) return node->inputs[1].source;
    bool is_choice = node_is(node, OP_If) || node_is(node, OP_StatelessIf) || node_is(node, OP_Case) ||
                     node_is(node, OP_StatelessCase);
    return is_choice && node->data_count > 0 ? node->inputs[0].source : NULL;
}

/* The inputs that these nodes of one graph depend on. Control flow depends only on what selects its branches.
 */
static StrList deciding_inputs(NodeList nodes, Arena *arena)
{
    Search flow = search_new(nodes.items[0]->graph, arena), values = search_new(nodes.items[0]->graph, arena);
    for (size_t i = 0; i < nodes.count; i++) {
        Node *node = nodes.items[i], *selector = selector_of(node);
        if (selector)
            search_visit(&values, selector, node);
        else if (node_is_merge(node) || node_is_exit(node) || node_is_next_iteration(node))
            search_visit(&flow, node, node);
        else
            search_visit(&values, node, node);
    }
    search_ancestors(&flow);
    for (size_t i = 0; i < flow.reached.count; i++) {
        Node *selector = selector_of(flow.reached.items[i]);
        if (selector) search_visit(&values, selector, selector);
    }
    search_ancestors(&values);

    StrList names = {0};
    for (size_t i = 0; i < values.reached.count; i++)
        if (is_input(values.reached.items[i])) VEC_PUSH(arena, &names, values.reached.items[i]->name);
    return names;
}

/* What the caller does with a node that it names; NULL if that does not keep the node's ancestors. */
static const char *purpose_of(const Node *node)
{
    if (node_is(node, OP__Retval)) return "a result of the function";
    if (!node->role) return NULL;
    return node->role->is_target ? "kept by name" : node->role->fetched ? "an output" : NULL;
}

static const char *chain_text(const Search *search, const Node *last)
{
    StrList names = {0};
    for (const Node *node = last;; node = search->came_from[node->id]) {
        VEC_PUSH(search->arena, &names, node->name);
        if (search->came_from[node->id] == node) break;
    }
    Buffer text = {.arena = search->arena};
    for (size_t i = 0; i < names.count; i++) {
        if (i < CHAIN_SHOWN - 1 || i + 1 == names.count || names.count == CHAIN_SHOWN + 1)
            buffer_printf(&text, "%s%.*s", i ? " -> " : "", STR_ARG(names.items[names.count - 1 - i]));
        else if (i == CHAIN_SHOWN - 1)
            buffer_printf(&text, " -> (%zu more)", names.count - CHAIN_SHOWN);
    }
    return str_copy(search->arena, buffer_str(&text)).data;
}

static void write_purpose(Output *out, Node *node, Arena *arena)
{
    if (is_input(node) || purpose_of(node)) {
        output_line(out, "  it is %s", is_input(node) ? "an input" : purpose_of(node));
        return;
    }
    Search users = search_new(node->graph, arena);
    search_visit(&users, node, node);
    for (size_t i = 0; i < users.reached.count; i++) {
        Node *user = users.reached.items[i];
        if (purpose_of(user)) {
            output_line(out, "  it leads to %s: %s", purpose_of(user), chain_text(&users, user));
            return;
        }
        FOR_EACH_USE(edge, user) search_visit(&users, edge->user, user);
    }
    output_line(out, "  it leads to no output");
}

static const char *place_of(const Graph *graph, Arena *arena)
{
    return graph->function ? str_format(arena, " in function '%.*s'", STR_ARG(graph->function->name)).data
                           : "";
}

static void write_survivor(Output *out, Node *node, RemarkList remarks, Arena *arena)
{
    output_line(out, "%.*s: is still there%s, as %.*s", STR_ARG(node->name), place_of(node->graph, arena),
                STR_ARG(node->op->name));
    write_purpose(out, node, arena);
    StrList inputs = deciding_inputs((NodeList){&node, 1, 1}, arena);
    if (inputs.count && !is_input(node))
        output_line(out, "  it depends on the input%s %s", plural(inputs.count),
                    names_text(arena, inputs, NAMES_SHOWN));
    if (!node->op->signature)
        output_line(out, "  its op is unknown, so no pass touches it");
    else if (node_effect(node) != EFFECT_PURE && !is_input(node) && !node_is(node, OP__Retval))
        output_line(out, "  its op may have state or an effect, so it is not folded, merged or moved");
    for (size_t i = 0; i < remarks.count; i++)
        if (remarks.items[i].node == node)
            output_line(out, "  %s declined: %s", remarks.items[i].pass, remarks.items[i].reason);
}

static void write_event(Output *out, const Event *event, size_t repeats, Arena *arena)
{
    static const char *const verbs[] = {
        [EVENT_REWRITTEN] = "rewritten", [EVENT_REMOVED] = "removed", [EVENT_ADDED] = "added"};
    Buffer cause = {.arena = arena};
    buffer_printf(&cause, "%s", event->pass);
    if (event->rule && strcmp(event->rule, event->pass) != 0) buffer_printf(&cause, " (%s)", event->rule);
    if (event->subject.size && !str_equal(event->subject, event->node))
        buffer_printf(&cause, " at %.*s", STR_ARG(event->subject));
    if (repeats) buffer_printf(&cause, ", and %zu more time%s", repeats, plural(repeats));
    output_line(out, "%.*s: %s by %.*s", STR_ARG(event->node), verbs[event->kind], (int)cause.size,
                cause.data);
}

static bool same_cause(const Event *a, const Event *b)
{
    return a->kind == b->kind && a->pass == b->pass && a->rule == b->rule;
}

/* A run of like events takes one line. */
static void write_history(Output *out, const Journal *journal, Str name, Arena *arena)
{
    const Event *first = NULL;
    size_t repeats = 0;
    for (size_t i = 0; i < journal->events.count; i++) {
        const Event *event = &journal->events.items[i];
        if (!str_equal(event->node, name)) continue;
        if (first && same_cause(first, event)) {
            repeats++;
            continue;
        }
        if (first) write_event(out, first, repeats, arena);
        first = event;
        repeats = 0;
    }
    if (first) write_event(out, first, repeats, arena);
}

static void find_anywhere(const Model *model, Suggestion *guess, Arena *arena)
{
    GraphList graphs = graphs_of(model, arena);
    for (size_t i = 0; i < graphs.count; i++)
        FOR_EACH_NODE(node, graphs.items[i]) suggestion_consider(guess, node->name);
}

Questions explain_watch(Job *job, StrList names)
{
    Questions questions = {0};
    for (size_t i = 0; i < names.count; i++) {
        int32_t port;
        bool spells_port;
        Suggestion guess = {.typed = parse_input_name(names.items[i], &port, &spells_port)};
        find_anywhere(job->file.model, &guess, &job->arena);
        VEC_PUSH(&job->arena, &job->journal.watched, guess.typed);
        VEC_PUSH(&job->arena, &questions, guess);
    }
    return questions;
}

static Status explain_one(Output *out, Job *job, const Suggestion *guess, Error *err)
{
    size_t size_before = output_size(out);
    write_history(out, &job->journal, guess->typed, &job->arena);

    RemarkList remarks = journal_remarks(&job->journal, &job->arena);
    GraphList graphs = graphs_of(job->file.model, &job->arena);
    for (size_t i = 0; i < graphs.count; i++) {
        Node *node = graph_find(graphs.items[i], guess->typed);
        if (node) write_survivor(out, node, remarks, &job->arena);
    }
    if (output_size(out) > size_before) return ST_OK;

    if (!str_equal(guess->best, guess->typed)) {
        error_set(err, "--explain: no node is named '%.*s'", STR_ARG(guess->typed));
        return suggestion_append(guess, err);
    }
    output_line(out, "%.*s: went with its function, which was inlined or unused", STR_ARG(guess->typed));
    return ST_OK;
}

Status explain_write(Output *out, Job *job, Questions questions, Error *err)
{
    for (size_t i = 0; i < questions.count; i++) TRY(explain_one(out, job, &questions.items[i], err));
    return ST_OK;
}

static NodeList nodes_with_ops(const Graph *graph, StrList ops, Arena *arena)
{
    NodeList found = {0};
    FOR_EACH_NODE(node, graph)
        if (str_list_has(ops, node->op->name)) VEC_PUSH(arena, &found, node);
    return found;
}

static Status refuse_nodes(NodeList nodes, Arena *arena, Error *err)
{
    StrList examples = {0};
    for (size_t i = 0; i < nodes.count; i++)
        VEC_PUSH(arena, &examples,
                 str_format(arena, "%.*s (%.*s)", STR_ARG(nodes.items[i]->name),
                            STR_ARG(nodes.items[i]->op->name)));
    StrList inputs = deciding_inputs(nodes, arena);
    const char *cause = "no input decides that, so ask --explain";
    if (inputs.count)
        cause = str_format(arena, "kept alive by the %s%s %s",
                           nodes.items[0]->graph->function ? "argument" : "input", plural(inputs.count),
                           names_text(arena, inputs, NAMES_SHOWN))
                    .data;
    return fail(err, ST_DIFFERENT, "forbidden ops remain%s: %s; %s", place_of(nodes.items[0]->graph, arena),
                names_text(arena, examples, 2), cause);
}

/* A misspelt op would forbid nothing. It may also be a custom op that this model lacks, so it is no error. */
static void warn_if_misspelt(Job *job, Str op)
{
    static const char *const known_ops[] = {
#define OP(name, signature) #name,
#include "graph/ir/op_signatures.inc"
#undef OP
    };
    Suggestion guess = {.typed = op};
    for (size_t i = 0; i < job->before.op_counts.count; i++)
        suggestion_consider(&guess, job->before.op_counts.items[i].op);
    for (size_t i = 0; i < COUNT(known_ops); i++) suggestion_consider(&guess, str_of(known_ops[i]));
    if (str_equal(guess.best, op)) return;
    Error warning;
    error_set(&warning, "--forbid-ops: no op is named '%.*s'", STR_ARG(op));
    suggestion_append(&guess, &warning);
    job_warn(job, "%s", warning.message);
}

Status forbid_ops(Job *job, StrList ops, Error *err)
{
    for (size_t i = 0; i < ops.count; i++) warn_if_misspelt(job, ops.items[i]);
    GraphList graphs = graphs_of(job->file.model, &job->arena);
    for (size_t i = 0; i < graphs.count && ops.count; i++) {
        NodeList found = nodes_with_ops(graphs.items[i], ops, &job->arena);
        if (found.count) return refuse_nodes(found, &job->arena, err);
    }
    return ST_OK;
}
