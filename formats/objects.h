/* A SavedModel's object graph, from which Python rebuilds a model's methods. An object is named by its index.
 */
#ifndef GRAPHOPT_FORMATS_OBJECTS_H
#define GRAPHOPT_FORMATS_OBJECTS_H

#include "formats/container.h"
#include "proto/container.pb-c.h"

#define CHECKPOINT_OBJECTS_KEY "_CHECKPOINTABLE_OBJECT_GRAPH"

enum { NO_OBJECT = -1 };

size_t object_count(const Container *container);

/* Each takes any index or name, and gives NULL or NO_OBJECT for a wrong one. */
Tf__SavedObject *object_at(const Container *container, int32_t id);
int32_t object_child(const Container *container, int32_t id, Str name);
Tf__SavedBareConcreteFunction *function_of_signature(const Container *container, Str signature);
Tf__SavedConcreteFunction *saved_function(const Container *container, Str name);

static inline bool object_is_variable(const Tf__SavedObject *object)
{
    return object && object->kind_case == TF__SAVED_OBJECT__KIND_VARIABLE;
}

/* The library functions that a function or a bare function stands for. */
StrList object_functions(const Tf__SavedObject *object, Arena *arena);

/* By object: the key of a variable's value, what the keys of a table's two tensors start with, or nothing.
 * `saved` is the checkpoint's own object graph, which a loader matches with this one by the names of
 * children. */
const Str *object_checkpoint_keys(const Container *container, Str saved, Arena *arena);

/* What freezing keeps: see container/methods.c. */

typedef struct SavedMethod {
    Str function;
    Str path;      /* as Python spells it, from the root */
    Str signature; /* empty if it is none */
} SavedMethod;

typedef VEC(SavedMethod) SavedMethodList;

/* Each concrete function that a caller reaches through public attributes, once. The signatures come first. */
SavedMethodList objects_list_methods(const Container *container, Arena *arena);

static inline bool object_is_restored_resource(const Tf__SavedObject *object)
{
    return object && object->kind_case == TF__SAVED_OBJECT__KIND_RESOURCE && object->n_saveable_objects;
}

/* Makes the initializer of such a table import these contents, so that it no longer needs the checkpoint.
 * They become constants without a role. Does nothing if it has no initializer that can be edited. */
void objects_initialize_table(Container *container, Model *model, int32_t id, const Tensor *keys,
                              const Tensor *values);

/* Keeps a table or an asset as it is, with all that makes it, and gives that its roles. False, with nothing
 * marked, if it needs the checkpoint. */
bool objects_hold(Container *container, Model *model, int32_t id);

/* What a function captures: an object that is held, or with NO_OBJECT a Const or a variable of the top-level
 * graph. */
typedef struct Capture {
    int32_t object;
    Str constant;
} Capture;

typedef struct FrozenMethod {
    Str function;
    VEC(Capture) captures;
} FrozenMethod;

/* Replaces the object graph by one that has only these methods, by their old functions' names, and what is
 * held. */
void objects_keep_methods(Container *container, const Graph *top, const Map *frozen);

/* A frozen SavedModel is then written with its object graph, and with the checkpoint that a loader
 * needs. */
void objects_keep(Container *container, Arena *arena);

#endif
