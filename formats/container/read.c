/* Reading a container. The graph is borrowed in place; only what surrounds it is unpacked. */
#include "base/str_list.h"
#include "formats/container/parts.h"
#include "formats/graphdef.h"

/* Protobuf merges a message field that occurs twice, and so does concatenation. */
static Str concatenate(Arena *arena, StrList pieces)
{
    if (pieces.count == 1) return pieces.items[0];
    Buffer whole = {.arena = arena};
    for (size_t i = 0; i < pieces.count; i++) buffer_add(&whole, pieces.items[i]);
    return buffer_str(&whole);
}

Status meta_graph_read(Container **container, Model *model, Str bytes, Error *err)
{
    Arena *arena = &model->arena;
    StrList graph = {0}, others = {0};
    Str unread = bytes;
    for (WireField field; wire_next(&unread, &field);) {
        if (field.number == META_GRAPH_DEF && field.type == WIRE_BYTES)
            VEC_PUSH(arena, &graph, field.payload);
        else
            VEC_PUSH(arena, &others, field.whole);
    }
    if (unread.size) return fail(err, ST_INVALID, "the MetaGraphDef is cut off or damaged");
    Tf__MetaGraphDef *rest =
        message_unpack(arena, &tf__meta_graph_def__descriptor, concatenate(arena, others));
    if (!rest) return fail(err, ST_INVALID, "the MetaGraphDef is damaged outside its graph");

    if (rest->meta_info_def) op_list_teach(model, rest->meta_info_def->stripped_op_list);
    TRY(graphdef_read(model, concatenate(arena, graph), err));

    *container = NEW(arena, Container);
    **container = (Container){.meta_graph = bytes, .rest = rest};
    (*container)->node_count = model->graph->node_count;
    (*container)->function_count = model->functions.count;
    container_index(*container, arena);
    return ST_OK;
}

/* Tags are a set: "gpu,serve" whatever their order and however often each is given. */
static Str tag_set_text(Arena *arena, StrList tags)
{
    return str_list_join(arena, str_list_as_set(arena, tags), STR(","));
}

static Str tag_set_of(Arena *arena, Str meta_graph)
{
    StrList tags = {0};
    for (WireField info; wire_next(&meta_graph, &info);) {
        if (info.number != META_INFO || info.type != WIRE_BYTES) continue;
        for (WireField tag; wire_next(&info.payload, &tag);)
            if (tag.number == INFO_TAGS && tag.type == WIRE_BYTES) VEC_PUSH(arena, &tags, tag.payload);
    }
    return tag_set_text(arena, tags);
}

static Status choose_meta_graph(Arena *arena, StrList graphs, StrList tags, Str *chosen, Error *err)
{
    Str wanted = tags.count ? tag_set_text(arena, tags) : STR("serve");
    Buffer present = {.arena = arena};
    for (size_t i = 0; i < graphs.count; i++) {
        Str set = tag_set_of(arena, graphs.items[i]);
        *chosen = graphs.items[i];
        if (str_equal(set, wanted) || (!tags.count && graphs.count == 1)) return ST_OK;
        buffer_printf(&present, "%s'%.*s'", i ? ", " : "", STR_ARG(set));
    }
    return fail(err, ST_USAGE, "no graph has the tags '%.*s'; choose with --tags among %.*s", STR_ARG(wanted),
                STR_ARG(buffer_str(&present)));
}

Status saved_model_read(Container **container, Model *model, Str bytes, const char *folder, StrList tags,
                        Error *err)
{
    Arena *arena = &model->arena;
    StrList graphs = {0};
    Str unread = bytes;
    for (WireField field; wire_next(&unread, &field);)
        if (field.number == SAVED_MODEL_META_GRAPHS && field.type == WIRE_BYTES)
            VEC_PUSH(arena, &graphs, field.payload);
    if (unread.size) return fail(err, ST_INVALID, "the SavedModel is cut off or damaged");
    if (!graphs.count) return fail(err, ST_INVALID, "the SavedModel holds no graph");

    Str chosen = {0};
    TRY(choose_meta_graph(arena, graphs, tags, &chosen, err));
    TRY(meta_graph_read(container, model, chosen, err));
    (*container)->file = bytes;
    (*container)->graph_count = graphs.count;
    (*container)->folder = folder ? str_copy(arena, str_of(folder)).data : NULL;
    return ST_OK;
}
