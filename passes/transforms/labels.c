/* Transforms of the top level's names, ops, attributes and devices. They do as they are told. */
#include "base/buffer.h"
#include "passes/transforms/steps.h"

static Status place_all(TransformCtx *c, Str device, bool only_unplaced)
{
    FOR_EACH_NODE(node, c->graph) {
        if (str_equal(node->extra->device, device) || (only_unplaced && node->extra->device.size)) continue;
        rewrite_set_device(c->rw, node, device);
        rewrite_commit(c->rw, "device", node);
    }
    return ST_OK;
}

Status remove_device(TransformCtx *c)
{
    return place_all(c, STR(""), false);
}

Status set_device(TransformCtx *c)
{
    Str device = STR("");
    bool only_unplaced = false;
    TRY(step_text(c->step, "device", &device, c->err));
    TRY(step_flag(c->step, "if_default", &only_unplaced, c->err));
    return place_all(c, device, only_unplaced);
}

static bool has_attr_to_edit(const Node *node, Str name, Str op)
{
    return (!op.size || str_is(op, "*") || str_equal(op, node->op->name)) && attrs_find(node->attrs, name);
}

void transform_drop_attr_everywhere(TransformCtx *c, Str name, Str op)
{
    FOR_EACH_NODE(node, c->graph) {
        if (!has_attr_to_edit(node, name, op)) continue;
        rewrite_drop_attr(c->rw, node, name);
        rewrite_commit(c->rw, "attribute", node);
    }
}

Status remove_attribute(TransformCtx *c)
{
    Str name, op = {0};
    TRY(step_required(c->step, "attribute_name", &name, c->err));
    TRY(step_text(c->step, "op_name", &op, c->err));
    transform_drop_attr_everywhere(c, name, op);
    return ST_OK;
}

Status rename_attribute(TransformCtx *c)
{
    Str old_name, new_name, op = {0};
    TRY(step_required(c->step, "old_attribute_name", &old_name, c->err));
    TRY(step_required(c->step, "new_attribute_name", &new_name, c->err));
    TRY(step_text(c->step, "op_name", &op, c->err));
    FOR_EACH_NODE(node, c->graph) {
        if (!has_attr_to_edit(node, old_name, op)) continue;
        const Attr *renamed = attr_renamed(c->arena, attrs_find(node->attrs, old_name), new_name);
        rewrite_drop_attr(c->rw, node, old_name);
        rewrite_set_attr(c->rw, node, renamed);
        rewrite_commit(c->rw, "attribute", node);
    }
    return ST_OK;
}

Status add_default_attributes(TransformCtx *c)
{
    FOR_EACH_NODE(node, c->graph) {
        const Signature *signature = node->op->signature;
        for (size_t i = 0; signature && i < signature->attr_count; i++) {
            const AttrSignature *attr = &signature->attrs[i];
            if (!attr->default_value || attrs_find(node->attrs, attr->name)) continue;
            rewrite_set_attr(c->rw, node, attr_renamed(c->arena, attr->default_value, attr->name));
            rewrite_commit(c->rw, "default", node);
        }
    }
    return ST_OK;
}

Status rename_op(TransformCtx *c)
{
    Str old_name, new_name;
    TRY(step_required(c->step, "old_op_name", &old_name, c->err));
    TRY(step_required(c->step, "new_op_name", &new_name, c->err));
    FOR_EACH_NODE(node, c->graph) {
        if (!str_equal(node->op->name, old_name)) continue;
        rewrite_relabel(c->rw, node, model_op(c->job->model, new_name), node->attrs);
        node->facts = NULL;
        rewrite_commit(c->rw, "op", node);
    }
    return ST_OK;
}

/* `renamed` maps each old name to its node. */
static void follow_renamed_colocations(TransformCtx *c, const Map *renamed)
{
    const Str prefix = STR("loc:@");
    FOR_EACH_NODE(node, c->graph) {
        const Attr *old = node_attr_list(node, "_class", ATTR_STRING);
        Str *entries = NULL;
        for (size_t i = 0; i < old->count; i++) {
            Str entry = old->strings[i];
            const Node *other =
                str_starts_with(entry, prefix) ? map_get(renamed, str_drop(entry, prefix.size)) : NULL;
            if (!other) continue;
            if (!entries) entries = arena_copy(c->scratch, old->strings, old->count, sizeof(Str));
            Buffer text = {.arena = c->arena};
            buffer_add(&text, prefix);
            buffer_add(&text, other->name);
            entries[i] = buffer_str(&text);
        }
        if (entries)
            rewrite_set_attr(c->rw, node,
                             attr_make_list(c->arena, old->name, ATTR_STRING, entries, old->count));
    }
}

static void rename_one(TransformCtx *c, Map *renamed, Node *node, Str name)
{
    *map_slot(renamed, node->name) = node;
    rewrite_rename(c->rw, node, name);
    rewrite_commit(c->rw, "name", node);
}

Status rename_node(TransformCtx *c)
{
    Str old_name, new_name;
    TRY(step_required(c->step, "old_node_name", &old_name, c->err));
    TRY(step_required(c->step, "new_node_name", &new_name, c->err));
    Node *node = graph_find(c->graph, old_name);
    if (graph_find(c->graph, new_name))
        return fail(c->err, ST_USAGE, "a node is named '%.*s' already", STR_ARG(new_name));
    if (new_name.data[0] == '^' || memchr(new_name.data, ':', new_name.size))
        return fail(c->err, ST_USAGE, "'%.*s' cannot be a node's name", STR_ARG(new_name));
    if (!node) {
        transform_warn(c, "rename_node: no node is named '%.*s'", STR_ARG(old_name));
        return ST_OK;
    }
    Map renamed = {.arena = c->scratch};
    rename_one(c, &renamed, node, new_name);
    follow_renamed_colocations(c, &renamed);
    return ST_OK;
}

static Str short_name(Arena *arena, size_t number)
{
    static const char digits[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    char name[16];
    size_t size = 0;
    do {
        name[size++] = digits[number % (sizeof digits - 1)];
        number /= sizeof digits - 1;
    } while (number);
    return str_copy(arena, (Str){name, size});
}

Status obfuscate_names(TransformCtx *c)
{
    Map renamed = {.arena = c->scratch};
    size_t number = 0;
    FOR_EACH_NODE(node, c->graph) {
        if (node_is_named(node)) continue;
        Str name = short_name(c->arena, number++);
        while (graph_find(c->graph, name)) name = short_name(c->arena, number++);
        rename_one(c, &renamed, node, name);
    }
    follow_renamed_colocations(c, &renamed);
    return ST_OK;
}
