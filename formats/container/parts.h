/* What the readers and writers of containers share. */
#ifndef GRAPHOPT_FORMATS_CONTAINER_PARTS_H
#define GRAPHOPT_FORMATS_CONTAINER_PARTS_H

#include "formats/container.h"
#include "proto/container.pb-c.h"
#include "proto/message.h"
#include "proto/wire.h"

enum { SAVED_MODEL_META_GRAPHS = 2 };
enum { META_INFO = 1, META_GRAPH_DEF, META_SAVER, META_COLLECTION, META_SIGNATURE, META_ASSET, META_OBJECTS };
enum { INFO_OP_LIST = 2, INFO_TAGS = 4, INFO_FUNCTION_ALIASES = 8 };

#define INIT_OP_SIGNATURE "__saved_model_init_op"
#define TRAIN_OP_SIGNATURE "__saved_model_train_op"

typedef enum CollectionKind {
    COLLECTION_OTHER,
    COLLECTION_INIT_OPS,
    COLLECTION_ASSETS,      /* AssetFileDef messages */
    COLLECTION_ASSET_PATHS, /* the tensors of those */
    COLLECTION_TRAIN_OP,
    COLLECTION_VARIABLES,
    COLLECTION_CONTEXTS, /* Python's record of how it built conds and loops */
} CollectionKind;

CollectionKind collection_kind(Str key);

/* Whether the output has this collection. */
bool container_keeps_collection(const Container *container, Str key);

typedef Tf__TrackableObjectGraph__TrackableObject__ObjectReference ObjectReference;

/* Takes out of a repeated field the items for which `goes` holds. */
#define REMOVE_IF(items, count, goes) \
    do { \
        size_t kept = 0; \
        for (size_t at = 0; at < (count); at++) \
            if (!(goes)) (items)[kept++] = (items)[at]; \
        (count) = kept; \
    } while (0)

/* Adds messages to a repeated field. */
#define APPEND_ALL(arena, items, count, more, more_count) \
    do { \
        size_t capacity = (count); \
        if (!(more_count)) break; \
        (items) = (__typeof__(items))vec_grow(arena, (void *)(items), count, &capacity, \
                                              (count) + (more_count), sizeof(void *)); \
        memcpy((void *)((items) + (count)), (void *)(more), (more_count) * sizeof(void *)); \
        (count) += (more_count); \
    } while (0)

/* Adds encoded fields of a MetaGraphDef to the collections and signatures of `rest`, and indexes it anew. */
void container_append(Container *container, Str fields, Arena *arena);

Str variable_checkpoint_key(Arena *arena, Str node);

/* Appends a MetaGraphDef's field with a list of nodes or of bytes. */
void put_collection(Buffer *out, Str key, Tf__CollectionDef__KindCase kind, StrList values);

/* Makes an object's reference lead to another function. Returns its entry, which no other object shares. */
Tf__SavedConcreteFunction *replace_function(Container *container, ProtobufCBinaryData *reference,
                                            Str function, Arena *arena);

/* Stands for the Const of this name. */
Tf__SavedObject *constant_object(Arena *arena, Str node);

/* Gives a role to the nodes and functions that the object names. */
void mark_object(Model *model, const Tf__SavedObject *object);

/* Fills in the signatures, assets, ops and functions from `rest`, anew. */
void container_index(Container *container, Arena *arena);

/* Appends the tensors that a TensorInfo names. */
void endpoints_add(Arena *arena, EndpointList *endpoints, Str key, const Tf__TensorInfo *info);

/* Gives the ops that graphopt does not know their signatures from the container's list. */
void op_list_teach(Model *model, const Tf__OpList *list);

/* Appends an OpList of exactly the ops that the model uses, reusing the entries of `old`. */
void op_list_encode(Buffer *out, const Model *model, const Tf__OpList *old);

Status saved_model_write(Output *out, const Container *container, Model *model, Error *err);

#endif
