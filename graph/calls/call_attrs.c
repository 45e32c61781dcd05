#include "graph/calls/call_attrs.h"

#include "base/checked.h"
#include "proto/wire.h"

enum { CONFIG_ALLOW_SOFT_PLACEMENT = 7 };

static const char *const understood_attrs[] = {
    /* Hints about shapes and names. */
    "_disable_call_shape_inference", "_handle_dtypes", "_handle_shapes", "_input_shapes",
    "_original_func_name", "_output_shapes", "_user_specified_name", "_xla_inferred_shapes",
    /* Notes that Python keeps while it traces. */
    "_acd_function_control_output", "_collective_manager_ids", "_construction_context",
    "_has_manual_control_dependencies", "_read_only_resource_inputs", "_stateful_parallelism",
    /* About gradients, which duties.h covers. */
    "_gradient_op_type", "_num_original_outputs", "backward_function_name", "forward_function_name",
    /* About how the runtime lowers, places and specializes a body that stays one. */
    "_class", "_lower_as_multi_device_function", "_lower_using_switch_merge", "_noinline", "_nospecialize",
    "_tf_data_function",
    /* Read only beside `api_implements`. */
    "api_preferred_device", "go_backwards", "time_major",
    /* About XLA. */
    "_XlaCompile", "_XlaMustCompile", "_XlaScope", "_XlaSeparateCompiledGradients",
    "_xla_propagate_compile_time_consts"};

static bool is_understood(Str name)
{
    for (size_t i = 0; i < COUNT(understood_attrs); i++)
        if (str_is(name, understood_attrs[i])) return true;
    return false;
}

bool attr_names_interface(const Attr *attr)
{
    return str_is(attr->name, "api_implements");
}

static const Attr *graver(const Attr *found, const Attr *next)
{
    return next && (!found || attr_names_interface(found)) ? next : found;
}

const Attr *function_sealing_attr(const Function *function)
{
    const Attr *found = NULL;
    for (size_t i = 0; i < function->attrs.count; i++)
        if (!is_understood(function->attrs.items[i]->name)) found = graver(found, function->attrs.items[i]);
    return found;
}

/* Another executor or an old-style configuration is chosen for this call alone. */
static bool picks_runtime(const Attr *attr)
{
    return (str_is(attr->name, "executor_type") || str_is(attr->name, "config")) &&
           attr->kind == ATTR_STRING && attr->count && attr->strings[0].size;
}

const Attr *node_sealing_attr(const Node *call)
{
    const Signature *signature = call->op->signature;
    const Attr *found = NULL;
    for (size_t i = 0; i < call->attrs.count; i++) {
        const Attr *attr = call->attrs.items[i];
        bool is_declared = signature && signature_find_attr(signature, attr->name);
        if (is_declared ? picks_runtime(attr) : !is_understood(attr->name)) found = graver(found, attr);
        for (size_t k = 0; attr->kind == ATTR_FUNC && k < attr->count; k++)
            if (attr->funcs[k].attrs.count) found = graver(found, attr->funcs[k].attrs.items[0]);
    }
    return found;
}

const Attr *call_sealing_attr(const Call *call)
{
    const Attr *found = node_sealing_attr(call->node);
    for (size_t k = 0; k < call->callee_count; k++)
        found = graver(found, function_sealing_attr(call->callees[k]));
    return found;
}

static bool is_set(AttrList attrs, Str name)
{
    const Attr *attr = attrs_find(attrs, name);
    return attr && attr->kind == ATTR_BOOL && attr->count && attr->bools[0];
}

static bool attrs_ask_for_compiler(AttrList attrs)
{
    return is_set(attrs, STR("_XlaMustCompile")) || is_set(attrs, STR("_XlaCompile")) ||
           attrs_find(attrs, STR("_xla_compile_id")) || attrs_find(attrs, STR("_xla_compile_device_type")) ||
           attrs_find(attrs, STR("_tpu_replicate"));
}

bool function_asks_for_compiler(const Function *function)
{
    return attrs_ask_for_compiler(function->attrs);
}

static bool device_compiles(Str device)
{
    while (device.size) {
        Str part = str_split(&device, '/');
        if (str_starts_with(part, STR("device:XLA_")) || str_starts_with(part, STR("device:TPU")))
            return true;
    }
    return false;
}

bool node_asks_for_compiler(const Node *node)
{
    Str op = node->op->function ? STR("") : node->op->name;
    return attrs_ask_for_compiler(node->attrs) || device_compiles(node->extra->device) ||
           str_starts_with(op, STR("Xla")) || str_starts_with(op, STR("_Xla")) ||
           str_starts_with(op, STR("TPU"));
}

bool call_asks_for_compiler(const Call *call)
{
    for (size_t k = 0; k < call->callee_count; k++)
        if (function_asks_for_compiler(call->callees[k])) return true;
    return node_asks_for_compiler(call->node);
}

bool call_is_marked_noinline(const Call *call, size_t callee)
{
    return is_set(call->node->attrs, STR("_noinline")) ||
           is_set(call->callees[callee]->attrs, STR("_noinline"));
}

bool call_has_soft_placement(const Node *call)
{
    bool allowed = false;
    WireField field;
    for (Str rest = node_attr_string(call, "config_proto"); wire_next(&rest, &field);)
        if (field.number == CONFIG_ALLOW_SOFT_PLACEMENT && field.type == WIRE_VARINT) allowed = field.value;
    return allowed;
}

bool call_overrides_devices(const Call *call)
{
    return call->kind != CALL_PARTITIONED && !call_is_lowered(call->node);
}

bool device_is_always_there(Str device)
{
    static const char *const local[] = {
        "",      "job:localhost", "replica:0",    "task:0",     "cpu:0",       "CPU:0",
        "cpu:*", "CPU:*",         "device:CPU:0", "device:CPU", "device:CPU:*"};
    while (device.size) {
        Str part = str_split(&device, '/');
        size_t i = 0;
        while (i < COUNT(local) && !str_is(part, local[i])) i++;
        if (i == COUNT(local)) return false;
    }
    return true;
}
