/* Makes the signatures, and what Python is told of their functions, follow --set and --shape. */
#include "base/str_list.h"
#include "formats/container/parts.h"
#include "formats/objects.h"
#include "graph/value/tensor_proto.h"

static Tf__TensorShapeProto *shape_message(Arena *arena, Shape shape)
{
    Buffer encoded = {.arena = arena};
    shape_encode(&encoded, shape);
    return message_unpack(arena, &tf__tensor_shape_proto__descriptor, buffer_str(&encoded));
}

static const InputChange *change_of(const Map *changes, ProtobufCBinaryData key)
{
    return map_get(changes, str_of_field(key));
}

static bool is_pinned(const Map *changes, ProtobufCBinaryData key)
{
    const InputChange *change = change_of(changes, key);
    return change && change->value;
}

static void restate_definition(Tf__SignatureDef *def, const Map *changes, Arena *arena)
{
    REMOVE_IF(def->inputs, def->n_inputs, is_pinned(changes, def->inputs[at]->key));
    REMOVE_IF(def->defaults, def->n_defaults, is_pinned(changes, def->defaults[at]->key));
    for (size_t i = 0; i < def->n_inputs; i++) {
        const InputChange *change = change_of(changes, def->inputs[i]->key);
        if (change && def->inputs[i]->value)
            def->inputs[i]->value->tensor_shape = shape_message(arena, change->shape);
    }
}

static bool names_pinned(const Map *changes, const Tf__StructuredValue *value)
{
    if (value->kind_case == TF__STRUCTURED_VALUE__KIND_STRING_VALUE)
        return is_pinned(changes, value->string_value);
    return value->kind_case == TF__STRUCTURED_VALUE__KIND_TENSOR_SPEC_VALUE &&
           is_pinned(changes, value->tensor_spec_value->name);
}

/* A signature's argument shows as a name in a list, as a key, and as the name of a TensorSpec. The recursion
 * is as deep as the message, which unpacking has bounded. */
static void restate_value(Tf__StructuredValue *value, const Map *changes, Arena *arena)
{
    Tf__StructuredValue ***items = NULL;
    size_t *count = NULL;
    switch (value ? value->kind_case : TF__STRUCTURED_VALUE__KIND__NOT_SET) {
    case TF__STRUCTURED_VALUE__KIND_TENSOR_SPEC_VALUE: {
        const InputChange *change = change_of(changes, value->tensor_spec_value->name);
        if (change) value->tensor_spec_value->shape = shape_message(arena, change->shape);
        return;
    }
    case TF__STRUCTURED_VALUE__KIND_DICT_VALUE: {
        Tf__DictValue *dict = value->dict_value;
        REMOVE_IF(dict->fields, dict->n_fields, is_pinned(changes, dict->fields[at]->key));
        for (size_t i = 0; i < dict->n_fields; i++) restate_value(dict->fields[i]->value, changes, arena);
        return;
    }
    case TF__STRUCTURED_VALUE__KIND_NAMED_TUPLE_VALUE:
        for (size_t i = 0; i < value->named_tuple_value->n_values; i++)
            restate_value(value->named_tuple_value->values[i]->value, changes, arena);
        return;
    case TF__STRUCTURED_VALUE__KIND_LIST_VALUE:
        items = &value->list_value->values;
        count = &value->list_value->n_values;
        break;
    case TF__STRUCTURED_VALUE__KIND_TUPLE_VALUE:
        items = &value->tuple_value->values;
        count = &value->tuple_value->n_values;
        break;
    default: return;
    }
    REMOVE_IF(*items, *count, names_pinned(changes, (*items)[at]));
    for (size_t i = 0; i < *count; i++) restate_value((*items)[i], changes, arena);
}

static size_t count_objects_of(const Container *container, Str function, Arena *arena)
{
    size_t count = 0;
    for (size_t id = 0; id < object_count(container); id++)
        count += str_list_has(object_functions(object_at(container, (int32_t)id), arena), function);
    return count;
}

/* The entry of the function, or a new one if another object has the same function. */
static Tf__SavedObjectGraph__ConcreteFunctionsEntry *own_entry(Container *container, Str function,
                                                               Arena *arena)
{
    Tf__SavedObjectGraph *graph = container->rest->object_graph_def;
    Tf__SavedObjectGraph__ConcreteFunctionsEntry *entry = map_get(&container->saved_functions, function);
    if (count_objects_of(container, function, arena) == 1) return entry;
    entry = message_unpack(arena, entry->base.descriptor, message_pack(arena, entry));
    APPEND_ALL(arena, graph->concrete_functions, graph->n_concrete_functions, &entry, 1);
    return entry;
}

Tf__SavedConcreteFunction *replace_function(Container *container, ProtobufCBinaryData *reference,
                                            Str function, Arena *arena)
{
    Tf__SavedObjectGraph__ConcreteFunctionsEntry *entry =
        own_entry(container, str_of_field(*reference), arena);
    entry->key = *reference = field_of_str(function);
    *map_slot(&container->saved_functions, function) = entry;
    return entry->value;
}

static void restate_function(Container *container, Tf__SavedBareConcreteFunction *bare, Str function,
                             const Map *changes, Arena *arena)
{
    restate_value(replace_function(container, &bare->concrete_function_name, function, arena)
                      ->canonicalized_input_signature,
                  changes, arena);
    REMOVE_IF(bare->argument_keywords, bare->n_argument_keywords,
              is_pinned(changes, bare->argument_keywords[at]));
    /* TensorFlow lets a signature's only argument be given by position. */
    if (bare->n_argument_keywords <= 1 ||
        (int64_t)bare->n_argument_keywords < bare->allowed_positional_arguments) {
        bare->allowed_positional_arguments = (int64_t)bare->n_argument_keywords;
        bare->has_allowed_positional_arguments = true;
    }
    if (!bare->function_spec) return;
    restate_value(bare->function_spec->fullargspec, changes, arena);
    restate_value(bare->function_spec->input_signature, changes, arena);
}

void container_restate(Container *container, Str signature, const Map *changes, Str function, Arena *arena)
{
    for (size_t i = 0; i < container->rest->n_signature_def; i++) {
        Tf__MetaGraphDef__SignatureDefEntry *entry = container->rest->signature_def[i];
        if (entry->value && str_equal(str_of_field(entry->key), signature))
            restate_definition(entry->value, changes, arena);
    }
    if (function.size)
        restate_function(container, function_of_signature(container, signature), function, changes, arena);
    container->is_restated = true;
    container_index(container, arena);
}
