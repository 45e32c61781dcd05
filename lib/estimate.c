#include "lib/estimate.h"

#include <math.h>

#include "formats/container.h"
#include "lib/initializers.h"

ModelCost estimate_request(const ModelFile *file, PortList outputs, Arena *arena)
{
    const Graph *graph = file->model->graph;
    const ServingSignature *usual =
        file->container ? container_find_signature(file->container, STR(DEFAULT_SIGNATURE)) : NULL;
    bool *is_usual = NEW_ARRAY(arena, bool, graph->id_limit);
    for (size_t i = 0; usual && i < usual->outputs.count; i++) {
        const Node *node = lookup_port(graph, usual->outputs.items[i].tensor).node;
        if (node) is_usual[node->id] = true;
    }
    NodeList all = {0}, chosen = {0};
    for (size_t i = 0; i < outputs.count; i++) {
        VEC_PUSH(arena, &all, outputs.items[i].node);
        if (is_usual[outputs.items[i].node->id]) VEC_PUSH(arena, &chosen, outputs.items[i].node);
    }
    return estimate_run(file->model, chosen.count ? chosen : all, arena);
}

/* Whole numbers, so that a report can be a golden file. */
static json_int_t microseconds(double seconds)
{
    return (json_int_t)fmin(round(seconds * 1e6), 0x1p62);
}

json_t *estimate_json(const ModelCost *cost)
{
    json_t *nodes = json_array();
    for (const NodeCost *node = cost->costliest; node < cost->costliest + cost->costliest_count; node++)
        json_array_append_new(nodes,
                              json_pack("{s:o, s:o, s:I}", "node", json_str(node->name), "op",
                                        json_str(node->op), "microseconds", microseconds(node->seconds)));
    return json_pack("{s:I, s:o}", "microseconds", microseconds(cost->seconds), "costliest", nodes);
}

const char *duration_text(Arena *arena, double seconds)
{
    if (seconds < 1e-3) return str_format(arena, "%lld us", microseconds(seconds)).data;
    long long tenths = microseconds(seconds < 1 ? seconds / 1e2 : seconds / 1e5);
    return str_format(arena, "%lld.%lld %s", tenths / 10, tenths % 10, seconds < 1 ? "ms" : "s").data;
}
