/* Passes that run only when asked, because they take away something that a caller may want: checks and
 * printing, placement, and attributes that merely spell out their defaults. One spells those out instead. */
#include "graph/ir/node_traits.h"
#include "passes/registry.h"
#include "passes/targets/target.h"

/* Applies `strip` once to every node, whatever is known of it. */
static Status strip_each(PassCtx *ctx, const char *rule, bool (*strip)(PassCtx *ctx, Node *node))
{
    FOR_EACH_NODE(node, ctx->graph)
        if (rewrite_allowed(ctx->rw) && strip(ctx, node)) rewrite_commit(ctx->rw, rule, node);
    return ST_OK;
}

static bool only_reports(const Node *node)
{
    return node_family(node) == FAMILY_REPORT;
}

static bool is_debug_node(const Node *node)
{
    return only_reports(node) || node_family(node) == FAMILY_PROBE;
}

static bool strip_debug_node(PassCtx *ctx, Node *node)
{
    if (!is_debug_node(node) || node_is_fed(node) || node->data_count == 0) return false;
    if (only_reports(node))
        rewrite_replace(ctx->rw, node, (NodeSpec){OP_NoOp, NO_PORTS, NO_ATTRS});
    else
        rewrite_forward(ctx->rw, node, node_input(node, 0));
    return true;
}

static Status strip_debug(PassCtx *ctx)
{
    return strip_each(ctx, "debug-node", strip_debug_node);
}

static bool strip_device(PassCtx *ctx, Node *node)
{
    if (node->extra->device.size == 0) return false;
    rewrite_set_device(ctx->rw, node, STR(""));
    return true;
}

static Status strip_devices(PassCtx *ctx)
{
    return strip_each(ctx, "device", strip_device);
}

static bool strip_default_attrs(PassCtx *ctx, Node *node)
{
    const Signature *signature = node->op->signature;
    bool changed = false;
    for (size_t i = 0; signature && i < signature->attr_count; i++) {
        const AttrSignature *declared = &signature->attrs[i];
        const Attr *attr = attrs_find(node->attrs, declared->name);
        if (!attr || !declared->default_value || !attr_equal(attr, declared->default_value)) continue;
        rewrite_drop_attr(ctx->rw, node, declared->name);
        changed = true;
    }
    return changed;
}

static bool spell_default_attrs(PassCtx *ctx, Node *node)
{
    const Signature *signature = node->op->signature;
    bool changed = false;
    for (size_t i = 0; signature && !node->op->function && i < signature->attr_count; i++) {
        const AttrSignature *declared = &signature->attrs[i];
        if (!declared->default_value || attrs_find(node->attrs, declared->name)) continue;
        rewrite_set_attr(ctx->rw, node, attr_renamed(ctx->arena, declared->default_value, declared->name));
        changed = true;
    }
    return changed;
}

static Status spell_defaults(PassCtx *ctx)
{
    return strip_each(ctx, "default-attributes", spell_default_attrs);
}

static Status strip_defaults(PassCtx *ctx)
{
    if (target_adds_pass(ctx->options->target, &pass_spell_defaults)) return ST_OK;
    return strip_each(ctx, "default-attributes", strip_default_attrs);
}

const Pass pass_strip_debug = {
    .name = "strip-debug",
    .help = "remove Assert, CheckNumerics and Print",
    .needs_op = is_debug_node,
    .keeps = ALL_DUTIES,
    .run = strip_debug,
};

const Pass pass_strip_devices = {
    .name = "strip-devices",
    .help = "remove device assignments",
    .keeps = ALL_DUTIES,
    .run = strip_devices,
};

const Pass pass_strip_defaults = {
    .name = "strip-defaults",
    .help = "remove attributes that have their default value, for older runtimes",
    .keeps = ALL_DUTIES,
    .run = strip_defaults,
};

const Pass pass_spell_defaults = {
    .name = "spell-defaults",
    .help =
        "write out the attributes that have their default value, for readers that do not know the defaults",
    .keeps = ALL_DUTIES,
    .run = spell_defaults,
};
