/* Draws each loop, and within it each name scope that holds more than one thing, as a cluster. */
#include "formats/dot.h"

#include "base/checked.h"
#include "base/printable.h"
#include "formats/dot_boxes.h"
#include "formats/listing.h"
#include "graph/flow/flow.h"
#include "graph/flow/verify.h"
#include "graph/ir/function.h"
#include "graph/ir/node.h"

/* Deeper loops and scopes are drawn as part of the one around them. */
enum { MAX_LOOP_DEPTH = 16, MAX_LABEL_BYTES = 48, MAX_SHOWN_ELEMENTS = 4 };

typedef struct Cluster {
    Str scope; /* the start of the names in it, with the last slash */
    const Frame *loop;
    size_t number;
    BoxList boxes;
    VEC(struct Cluster *) children;
} Cluster;

typedef struct Drawing {
    Output *out;
    Arena arena;
    const DotPanel *panel;
    const DotOptions *options;
    bool has_frames, shares_boxes;
    size_t graph_number, cluster_count;
    Map clusters; /* the parent's number and a loop's name or a scope, to a Cluster */
    Map bundles;  /* the edges between boxes that are written */
} Drawing;

static void write_escaped(Drawing *d, Str text)
{
    bool is_cut = text.size > MAX_LABEL_BYTES;
    if (is_cut) output_write(d->out, STR("..."));
    text = str_printable(&d->arena, is_cut ? str_drop(text, text.size - MAX_LABEL_BYTES) : text);
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '"' || text.data[i] == '\\') output_write(d->out, STR("\\"));
        output_write(d->out, text.data[i] == '&' ? STR("&amp;") : (Str){text.data + i, 1});
    }
}

static Str without_prefix(Str name, Str prefix)
{
    return str_starts_with(name, prefix) ? str_drop(name, prefix.size) : name;
}

/* A constant's value or a placeholder's type; empty for other nodes. */
static Str node_detail(Arena *arena, const Node *node)
{
    Buffer text = {.arena = arena};
    const Tensor *value = node_const_value(node);
    if (value && value->count <= MAX_SHOWN_ELEMENTS) listing_describe_tensor(&text, value);
    if (text.size && text.size <= MAX_LABEL_BYTES / 2) return buffer_str(&text);
    if (!value && !node_is_placeholder(node)) return STR("");
    Shape shape = value ? value->shape : node_declared_shape(node);
    return str_format(arena, "%s%s", dtype_name(node_output_type(node, 0)),
                      shape.rank == RANK_UNKNOWN ? "" : shape_text(arena, shape));
}

static DotMark box_mark(const Drawing *d, const Box *box)
{
    DotMark mark = d->panel->mark(d->panel->context, box->nodes.items[0]);
    for (size_t i = 1; i < box->nodes.count && mark != DOT_CHANGED; i++)
        if (d->panel->mark(d->panel->context, box->nodes.items[i]) != mark) mark = DOT_CHANGED;
    return mark;
}

static const char *box_colors(const Drawing *d, const Box *box)
{
    static const char *const marked[] = {
        [DOT_PLAIN] = "fillcolor=white",
        [DOT_REMOVED] = "fillcolor=\"#ffd7d5\", color=\"#cf222e\"",
        [DOT_ADDED] = "fillcolor=\"#ccffd8\", color=\"#1a7f37\"",
        [DOT_CHANGED] = "fillcolor=\"#fff1b8\", color=\"#9a6700\"",
    };
    if (d->panel->mark) return marked[box_mark(d, box)];
    if (box->is_scope && box->nodes.count > 1) return marked[DOT_PLAIN];
    const Node *node = box->nodes.items[0];
    if (node->flags & NODE_MISSING) return marked[DOT_REMOVED];
    if (node_is_placeholder(node) || node_is(node, OP__Arg) || node_is(node, OP__Retval))
        return "fillcolor=\"#ddf4ff\"";
    if (node_is_control_flow(node)) return "fillcolor=\"#fbefff\"";
    return node_is(node, OP_Const) ? "fillcolor=\"#f0f2f4\"" : marked[DOT_PLAIN];
}

static void write_node_label(Drawing *d, const Node *node, Str scope)
{
    write_escaped(d, without_prefix(node->name, scope));
    output_write(d->out, STR("\\n"));
    bool is_missing = node->flags & NODE_MISSING;
    Str detail = is_missing ? STR("(missing)") : node_detail(&d->arena, node);
    if (!is_missing && !(node_is(node, OP_Const) && detail.size)) {
        write_escaped(d, node->op->name);
        if (detail.size) output_write(d->out, STR(" "));
    }
    write_escaped(d, detail);
}

/* A box goes by the id of its first node. */
static void write_box(Drawing *d, const Box *box, Str scope)
{
    const Node *first = box->nodes.items[0];
    output_printf(d->out, "n%zu_%u [label=\"", d->graph_number, first->id);
    if (box->nodes.count == 1) {
        write_node_label(d, first, scope);
    } else {
        write_escaped(d, without_prefix(box->scope, scope));
        if (!box->is_scope) write_escaped(d, first->op->name);
        output_printf(d->out, "\\n%zu nodes", box->nodes.count);
    }
    output_printf(d->out, "\", %s%s%s];\n", box_colors(d, box), box->nodes.count > 1 ? ", peripheries=2" : "",
                  first == d->options->around ? ", penwidth=3" : "");
}

/* Edges between the same two boxes are drawn once, and those within a box not at all. */
static void write_bundle(Drawing *d, const Box *from, const Box *to, bool is_control)
{
    if (from == to) return;
    Str line = str_format(&d->arena, "n%zu_%u -> n%zu_%u [%s];\n", d->graph_number, from->nodes.items[0]->id,
                          d->graph_number, to->nodes.items[0]->id, is_control ? "style=dashed" : "");
    void **slot = map_slot(&d->bundles, line);
    if (!*slot) output_write(d->out, line);
    *slot = d;
}

static void write_edge(Drawing *d, const Edge *edge)
{
    const Node *source = edge->source;
    output_printf(d->out, "n%zu_%u -> n%zu_%u [", d->graph_number, source->id, d->graph_number,
                  edge->user->id);
    if (edge_is_control(edge))
        output_write(d->out, STR("style=dashed"));
    else if (edge_is_back_edge(edge))
        output_write(d->out, STR("constraint=false, color=\"#8250df\""));
    else if (node_is(source, OP_Switch) || node_is(source, OP_RefSwitch))
        output_printf(d->out, "label=\" %s\"", edge->port ? "true" : "false");
    else if (edge->port > 0 && !source->extra->port_name_count)
        output_printf(d->out, "label=\" %d\"", edge->port);
    output_write(d->out, STR("];\n"));
}

static Cluster *child_cluster(Drawing *d, Cluster *parent, const Frame *loop, Str scope)
{
    Buffer key = {.arena = &d->arena};
    buffer_printf(&key, "%zu%c", parent->number, loop ? 'L' : 'S');
    buffer_add(&key, loop ? loop->name : without_prefix(scope, parent->scope));
    void **slot = map_slot(&d->clusters, buffer_str(&key));
    if (*slot) return *slot;
    Cluster *child = *slot = NEW(&d->arena, Cluster);
    *child = (Cluster){scope, loop, .number = ++d->cluster_count};
    VEC_PUSH(&d->arena, &parent->children, child);
    return child;
}

/* "a/while/" for the frame "a/while/while_context". */
static Str scope_of_name(Str name)
{
    while (name.size && name.data[name.size - 1] != '/') name.size--;
    return name;
}

/* Enter and Exit are both drawn inside their loop. */
static Cluster *loop_cluster(Drawing *d, Cluster *root, const Node *node)
{
    const Frame *chain[MAX_LOOP_DEPTH], *frame = node_is_exit(node) ? node_input_frame(node) : node->frame;
    if (!frame || frame->depth > MAX_LOOP_DEPTH) return root;
    size_t depth = 0;
    for (; frame->parent && depth < MAX_LOOP_DEPTH; frame = frame->parent) chain[depth++] = frame;
    while (depth-- > 0) root = child_cluster(d, root, chain[depth], scope_of_name(chain[depth]->name));
    return root;
}

static void place_box(Drawing *d, Cluster *root, Box *box, bool shows_loops)
{
    const Node *node = box->nodes.items[0];
    Cluster *cluster = shows_loops ? loop_cluster(d, root, node) : root;
    Str name = shows_loops ? node->name : box->scope;
    if (box->is_scope && name.size) name.size--;
    size_t at = str_starts_with(name, cluster->scope) ? cluster->scope.size : 0;
    for (int depth = 0; at < name.size && depth < MAX_SCOPE_DEPTH; at++) {
        if (name.data[at] != '/') continue;
        cluster = child_cluster(d, cluster, NULL, (Str){name.data, at + 1});
        depth++;
    }
    VEC_PUSH(&d->arena, &cluster->boxes, box);
}

static void open_cluster(Drawing *d, const char *kind, Str label, const char *style)
{
    output_printf(d->out, "subgraph cluster%zu {\nlabel=\"%s", ++d->cluster_count, kind);
    write_escaped(d, label);
    output_printf(d->out, "\"; %s;\n", style);
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_LOOP_DEPTH and MAX_SCOPE_DEPTH
static void write_cluster(Drawing *d, const Cluster *cluster, Str shown_scope)
{
    bool is_shown =
        cluster->loop || (cluster->scope.size && cluster->boxes.count + cluster->children.count > 1);
    if (cluster->loop)
        open_cluster(d, "loop ", cluster->loop->name, "style=\"rounded,bold\"; color=\"#8250df\"");
    else if (is_shown)
        open_cluster(d, "", without_prefix(cluster->scope, shown_scope), "style=rounded; color=\"#afb8c1\"");
    if (is_shown) shown_scope = cluster->scope;
    for (size_t i = 0; i < cluster->boxes.count; i++) write_box(d, cluster->boxes.items[i], shown_scope);
    for (size_t i = 0; i < cluster->children.count; i++)
        write_cluster(d, cluster->children.items[i], shown_scope);
    if (is_shown) output_write(d->out, STR("}\n"));
}

static void reach(Arena *arena, NodeList *near, bool *is_near, Node *node)
{
    if (!is_near[node->id]) VEC_PUSH(arena, near, node);
    is_near[node->id] = true;
}

/* Lists the nodes to draw, stand-ins for missing ones included, and flags them by id. */
static NodeList choose_nodes(Drawing *d, const Graph *graph, bool *is_drawn)
{
    NodeList drawn = {0};
    int radius = d->options->around ? d->options->radius : 1;
    if (d->options->around) {
        reach(&d->arena, &drawn, is_drawn, d->options->around);
    } else {
        FOR_EACH_NODE(node, graph) reach(&d->arena, &drawn, is_drawn, node);
    }
    for (size_t next = 0; radius > 0 && next < drawn.count; radius--) {
        for (size_t end = drawn.count; next < end; next++) {
            const Node *node = drawn.items[next];
            FOR_EACH_INPUT(edge, node) reach(&d->arena, &drawn, is_drawn, edge->source);
            FOR_EACH_USE(edge, node) reach(&d->arena, &drawn, is_drawn, edge->user);
        }
    }
    return drawn;
}

static void write_graph(Drawing *d, Graph *graph, int depth)
{
    d->graph_number++;
    bool shows_loops = d->has_frames && depth == DEPTH_EVERY_NODE;
    if (shows_loops) flow_update(graph);
    NodeList drawn = choose_nodes(d, graph, NEW_ARRAY(&d->arena, bool, graph->id_limit));
    Box **box_of = NEW_ARRAY(&d->arena, Box *, graph->id_limit);
    BoxList boxes = boxes_at_depth(&d->arena, drawn, depth, box_of);
    d->shares_boxes |= boxes.count < drawn.count;
    Cluster root = {.number = ++d->cluster_count};
    for (size_t i = 0; i < boxes.count; i++) place_box(d, &root, boxes.items[i], shows_loops);
    write_cluster(d, &root, STR(""));
    for (size_t i = 0; i < drawn.count; i++) {
        FOR_EACH_INPUT(edge, drawn.items[i]) {
            const Box *from = box_of[edge->source->id], *to = box_of[edge->user->id];
            if (!from) continue;
            if (from->nodes.count == 1 && to->nodes.count == 1)
                write_edge(d, edge);
            else
                write_bundle(d, from, to, edge_is_control(edge));
        }
    }
}

static void write_model(Drawing *d, Model *model)
{
    Error ignored;
    const DotOptions *options = d->options;
    d->has_frames = verify_structure(model, &ignored) == ST_OK;
    int depth = options->depth ? (int)min_i64(options->depth, MAX_SCOPE_DEPTH) : DEPTH_EVERY_NODE;
    if (options->around) {
        write_graph(d, options->around->graph, depth);
        return;
    }
    GraphList graphs = graphs_of(model, &d->arena);
    const int *depths =
        options->depth || options->draws_every_node ? NULL : depths_that_fit(&d->arena, graphs);
    for (size_t i = 0; i < graphs.count; i++) {
        const Function *function = graphs.items[i]->function;
        if (function)
            open_cluster(d, "function ", function->name, "style=\"rounded,bold\"; color=\"#0969da\"");
        write_graph(d, graphs.items[i], depths ? depths[i] : depth);
        if (function) output_write(d->out, STR("}\n"));
    }
}

static void write_picture(Output *out, const DotPanel *panels, size_t count, const DotOptions *options)
{
    Drawing d = {out, .options = options};
    d.clusters.arena = d.bundles.arena = &d.arena;
    output_write(out, STR("digraph model {\n"
                          "graph [fontname=Helvetica, fontsize=11, labeljust=l, nodesep=0.2, ranksep=0.25];\n"
                          "node [fontname=Helvetica, fontsize=10, shape=box, style=\"rounded,filled\", "
                          "color=\"#57606a\", height=0.3];\n"
                          "edge [fontname=Helvetica, fontsize=9, color=\"#57606a\", arrowsize=0.6];\n"));
    for (d.panel = panels; d.panel < panels + count; d.panel++) {
        if (count > 1) open_cluster(&d, "", d.panel->title, "color=\"#d0d7de\"");
        write_model(&d, d.panel->model);
        if (count > 1) output_write(out, STR("}\n"));
    }
    /* Edges from shared boxes are long, and Graphviz would spend most of its time straightening them. */
    if (d.shares_boxes) output_write(out, STR("nslimit=2;\n"));
    output_write(out, STR("}\n"));
    arena_free(&d.arena);
}

void dot_write(Output *out, Model *model, const DotOptions *options)
{
    write_picture(out, &(DotPanel){.model = model}, 1, options);
}

void dot_write_panels(Output *out, const DotPanel *panels, size_t count)
{
    write_picture(out, panels, count, &(DotOptions){0});
}
