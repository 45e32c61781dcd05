#include "formats/dot_boxes.h"

#include "base/buffer.h"
#include "base/checked.h"
#include "graph/ir/node.h"

enum { MOST_BOXES = 500 };

/* Describes the box of a node, and gives the key that the others in it share. Empty for a node that is alone.
 */
static Str box_key(Arena *arena, const Node *node, int depth, Box *box)
{
    *box = (Box){.scope = {node->name.data, 0}};
    int parts = 0;
    for (size_t at = 0; at < node->name.size && parts < min_i64(depth, MAX_SCOPE_DEPTH); at++) {
        if (node->name.data[at] != '/') continue;
        box->scope.size = at + 1;
        parts++;
    }
    if (depth == DEPTH_EVERY_NODE) return STR("");
    box->is_scope = depth == DEPTH_ONE_BOX || (depth > 0 && parts == depth);
    bool is_weight = !node->data_count && !node_is_placeholder(node);
    if (!box->is_scope && depth > 0 && !is_weight) return STR("");
    Buffer key = {.arena = arena};
    buffer_add(&key, box->scope);
    buffer_add_char(&key, ':');
    if (!box->is_scope) buffer_add(&key, node->op->name);
    return buffer_str(&key);
}

BoxList boxes_at_depth(Arena *arena, NodeList nodes, int depth, Box **box_of)
{
    BoxList boxes = {0};
    Map shared = {.arena = arena};
    for (size_t i = 0; i < nodes.count; i++) {
        Node *node = nodes.items[i];
        Box wanted;
        Str key = box_key(arena, node, depth, &wanted);
        Box *box = key.size ? map_get(&shared, key) : NULL;
        if (!box) {
            box = arena_copy(arena, &wanted, 1, sizeof wanted);
            VEC_PUSH(arena, &boxes, box);
            if (key.size) *map_slot(&shared, key) = box;
        }
        VEC_PUSH(arena, &box->nodes, node);
        box_of[node->id] = box;
    }
    return boxes;
}

/* Stops counting past MOST_BOXES. */
static size_t count_boxes(const Graph *graph, int depth, Arena *scratch)
{
    arena_reset(scratch);
    Map shared = {.arena = scratch};
    size_t count = 0;
    FOR_EACH_NODE(node, graph) {
        Box box;
        Str key = box_key(scratch, node, depth, &box);
        if (key.size && map_get(&shared, key)) continue;
        if (key.size) *map_slot(&shared, key) = node;
        if (++count > MOST_BOXES) break;
    }
    return count;
}

int *depths_that_fit(Arena *arena, GraphList graphs)
{
    int *depths = NEW_ARRAY(arena, int, graphs.count);
    size_t *counts = NEW_ARRAY(arena, size_t, graphs.count), total = 0;
    for (size_t i = 0; i < graphs.count; i++) {
        depths[i] = DEPTH_EVERY_NODE;
        total += counts[i] = graphs.items[i]->node_count;
    }
    Arena scratch = {0};
    /* The largest graphs give way first. */
    for (size_t share = MOST_BOXES; total > MOST_BOXES && share > 0; share = share * 3 / 4) {
        for (size_t i = 0; i < graphs.count; i++) {
            total -= counts[i];
            while (counts[i] > share) counts[i] = count_boxes(graphs.items[i], --depths[i], &scratch);
            total += counts[i];
        }
    }
    arena_free(&scratch);
    return depths;
}
