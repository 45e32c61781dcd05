/* Sizes constants without reading their elements, but for strings. */
#include "lib/constants.h"
#include "graph/ir/function.h"

#include <stdlib.h>

#include "graph/ir/node.h"
#include "lib/census.h"

static int64_t payload_bytes(const Tensor *value)
{
    if (value->dtype != DT_STRING) return tensor_bytes(value);
    int64_t bytes = 0;
    for (int64_t i = 0; i < value->stored; i++) {
        Str text;
        tensor_read(value, i, 1, &text);
        bytes += (int64_t)text.size;
    }
    return bytes;
}

static int compare_constants(const void *left, const void *right)
{
    const Constant *a = left, *b = right;
    if (a->bytes != b->bytes) return a->bytes > b->bytes ? -1 : 1;
    return (a->place > b->place) - (a->place < b->place);
}

ConstantList constants_by_size(const Model *model, Arena *arena)
{
    ConstantList constants = {0};
    GraphList graphs = graphs_of(model, arena);
    for (size_t i = 0; i < graphs.count; i++) {
        FOR_EACH_NODE(node, graphs.items[i]) {
            const Tensor *value = node_const_value(node);
            if (value)
                VEC_PUSH(arena, &constants, (Constant){node, value, payload_bytes(value), constants.count});
        }
    }
    if (constants.count) qsort(constants.items, constants.count, sizeof(Constant), compare_constants);
    return constants;
}
