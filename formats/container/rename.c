/* Gives a signature's tensors other keys and names. Python passes and returns tensors in the order of their
 * keys, so the signature's function gets its parameters in the new order. */
#include <stdlib.h>

#include "formats/container/parts.h"
#include "formats/objects.h"
#include "graph/calls/call.h"

static Str endpoint_identity(Arena *arena, Str key, Str tensor)
{
    Buffer identity = {.arena = arena};
    buffer_add(&identity, key);
    buffer_add_char(&identity, '\0');
    buffer_add(&identity, tensor);
    return buffer_str(&identity);
}

void renaming_add(Renaming *renaming, Endpoint old, Endpoint new)
{
    Arena *arena = renaming->keys.arena;
    if (!str_equal(old.key, new.key))
        *map_slot(&renaming->keys, old.key) = arena_copy(arena, &new.key, 1, sizeof(Str));
    *map_slot(&renaming->tensors, endpoint_identity(arena, old.key, old.tensor)) =
        arena_copy(arena, &new.tensor, 1, sizeof(Str));
}

static void rename_key(const Renaming *renaming, ProtobufCBinaryData *key)
{
    const Str *renamed = map_get(&renaming->keys, str_of_field(*key));
    if (renamed) *key = field_of_str(*renamed);
}

static void rename_tensor(const Renaming *renaming, Str key, ProtobufCBinaryData *tensor)
{
    const Str *renamed =
        map_get(&renaming->tensors, endpoint_identity(renaming->keys.arena, key, str_of_field(*tensor)));
    if (renamed) *tensor = field_of_str(*renamed);
}

// NOLINTBEGIN(misc-no-recursion): as deep as the message, which unpacking has bounded
static void rename_tensors(const Renaming *renaming, Str key, Tf__TensorInfo *info)
{
    if (!info) return;
    if (info->encoding_case == TF__TENSOR_INFO__ENCODING_NAME) {
        rename_tensor(renaming, key, &info->name);
    } else if (info->encoding_case == TF__TENSOR_INFO__ENCODING_COO_SPARSE) {
        rename_tensor(renaming, key, &info->coo_sparse->indices_tensor_name);
        rename_tensor(renaming, key, &info->coo_sparse->values_tensor_name);
        rename_tensor(renaming, key, &info->coo_sparse->dense_shape_tensor_name);
    } else if (info->encoding_case == TF__TENSOR_INFO__ENCODING_COMPOSITE_TENSOR) {
        for (size_t i = 0; i < info->composite_tensor->n_components; i++)
            rename_tensors(renaming, key, info->composite_tensor->components[i]);
    }
}

static void rename_in_value(const Renaming *renaming, Tf__StructuredValue *value)
{
    switch (value ? value->kind_case : TF__STRUCTURED_VALUE__KIND__NOT_SET) {
    case TF__STRUCTURED_VALUE__KIND_STRING_VALUE: rename_key(renaming, &value->string_value); break;
    case TF__STRUCTURED_VALUE__KIND_TENSOR_SPEC_VALUE:
        rename_key(renaming, &value->tensor_spec_value->name);
        break;
    case TF__STRUCTURED_VALUE__KIND_DICT_VALUE:
        for (size_t i = 0; i < value->dict_value->n_fields; i++) {
            rename_key(renaming, &value->dict_value->fields[i]->key);
            rename_in_value(renaming, value->dict_value->fields[i]->value);
        }
        break;
    case TF__STRUCTURED_VALUE__KIND_NAMED_TUPLE_VALUE:
        for (size_t i = 0; i < value->named_tuple_value->n_values; i++)
            rename_in_value(renaming, value->named_tuple_value->values[i]->value);
        break;
    case TF__STRUCTURED_VALUE__KIND_LIST_VALUE:
        for (size_t i = 0; i < value->list_value->n_values; i++)
            rename_in_value(renaming, value->list_value->values[i]);
        break;
    case TF__STRUCTURED_VALUE__KIND_TUPLE_VALUE:
        for (size_t i = 0; i < value->tuple_value->n_values; i++)
            rename_in_value(renaming, value->tuple_value->values[i]);
        break;
    default: break;
    }
}
// NOLINTEND(misc-no-recursion)

static void rename_in_definition(const Renaming *renaming, Tf__SignatureDef *def, Side side)
{
    for (size_t i = 0; side == SIDE_INPUTS && i < def->n_inputs; i++) {
        rename_tensors(renaming, str_of_field(def->inputs[i]->key), def->inputs[i]->value);
        rename_key(renaming, &def->inputs[i]->key);
    }
    for (size_t i = 0; side == SIDE_INPUTS && i < def->n_defaults; i++)
        rename_key(renaming, &def->defaults[i]->key);
    for (size_t i = 0; side == SIDE_OUTPUTS && i < def->n_outputs; i++) {
        rename_tensors(renaming, str_of_field(def->outputs[i]->key), def->outputs[i]->value);
        rename_key(renaming, &def->outputs[i]->key);
    }
}

static int compare_keys(const void *left, const void *right, void *context)
{
    const ProtobufCBinaryData *keys = context;
    size_t a = *(const size_t *)left, b = *(const size_t *)right;
    int order = str_compare(str_of_field(keys[a]), str_of_field(keys[b]));
    return order ? order : (a > b) - (a < b);
}

/* Renames and sorts the keys. Returns where each was before, and goes on from there up to `length`. */
static size_t *sort_renamed(const Renaming *renaming, ProtobufCBinaryData *keys, size_t count, size_t length)
{
    Arena *arena = renaming->keys.arena;
    size_t *order = NEW_ARRAY(arena, size_t, length);
    for (size_t i = 0; i < length; i++) order[i] = i;
    for (size_t i = 0; i < count; i++) rename_key(renaming, &keys[i]);
    ProtobufCBinaryData *unsorted = arena_copy(arena, keys, count, sizeof *keys);
    qsort_r(order, count, sizeof *order, compare_keys, unsorted);
    for (size_t i = 0; i < count; i++) keys[i] = unsorted[order[i]];
    return order;
}

static void rename_in_function(Container *container, Model *model, Str signature, Side side,
                               const Renaming *renaming)
{
    Arena *arena = &model->arena;
    Tf__SavedBareConcreteFunction *bare = function_of_signature(container, signature);
    Function *old = bare ? model_find_function(model, str_of_field(bare->concrete_function_name)) : NULL;
    EndpointList outputs = container_flat_outputs(container, signature, arena);
    if (!old || !old->body || !saved_function(container, old->name) ||
        bare->n_argument_keywords > old->args.count || outputs.count > old->results.count)
        return;

    Function *function = function_clone(old);
    Tf__SavedConcreteFunction *saved =
        replace_function(container, &bare->concrete_function_name, function->name, arena);
    if (side == SIDE_INPUTS) {
        function_reorder_arguments(function, sort_renamed(renaming, bare->argument_keywords,
                                                          bare->n_argument_keywords, old->args.count));
        rename_in_value(renaming, saved->canonicalized_input_signature);
        if (bare->function_spec) rename_in_value(renaming, bare->function_spec->fullargspec);
        if (bare->function_spec) rename_in_value(renaming, bare->function_spec->input_signature);
    } else {
        ProtobufCBinaryData *keys = NEW_ARRAY(arena, ProtobufCBinaryData, outputs.count);
        for (size_t i = 0; i < outputs.count; i++) keys[i] = field_of_str(outputs.items[i].key);
        function_reorder_results(function, sort_renamed(renaming, keys, outputs.count, old->results.count));
        rename_in_value(renaming, saved->output_signature);
    }
    function_update_signature(function);
}

void container_rename(Container *container, Model *model, Str signature, Side side, const Renaming *renaming)
{
    if (renaming->keys.entries.count) rename_in_function(container, model, signature, side, renaming);
    for (size_t i = 0; i < container->rest->n_signature_def; i++) {
        Tf__MetaGraphDef__SignatureDefEntry *entry = container->rest->signature_def[i];
        if (entry->value && str_equal(str_of_field(entry->key), signature))
            rename_in_definition(renaming, entry->value, side);
    }
    container->is_restated = true;
    container_index(container, &model->arena);
}
