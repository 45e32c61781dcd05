/* MetaGraphDef and SavedModel: what surrounds a graph, and names parts of it. */
#ifndef GRAPHOPT_FORMATS_CONTAINER_H
#define GRAPHOPT_FORMATS_CONTAINER_H

#include "base/file.h"
#include "formats/checkpoint.h"
#include "graph/ir/model.h"
#include "graph/ir/node.h"

#define DEFAULT_SIGNATURE "serving_default"
#define SAVED_MODEL_CHECKPOINT "variables/variables"

/* A sparse or composite tensor has one endpoint for each of its parts, all with the same key. */
typedef struct Endpoint {
    Str key, tensor;
    DType dtype;
    Shape shape;
} Endpoint;

typedef VEC(Endpoint) EndpointList;

typedef struct ServingSignature {
    Str name, method;
    EndpointList inputs, outputs; /* in order of key, unless the container `is_new` */
} ServingSignature;

typedef enum Side { SIDE_INPUTS, SIDE_OUTPUTS } Side;

static inline EndpointList signature_side(const ServingSignature *signature, Side side)
{
    return side == SIDE_INPUTS ? signature->inputs : signature->outputs;
}

/* The loader feeds `tensor` the path of assets/`file`. That name is only ever shown, never opened. */
typedef struct Asset {
    Str tensor, file;
} Asset;

typedef VEC(Asset) AssetList;

typedef struct Container {
    const char *folder; /* of a SavedModel that has one; else NULL */
    bool follows_links; /* also those that lead out of the folder */
    StrList tags;
    size_t graph_count;               /* in the SavedModel; 0 for a MetaGraphDef on its own */
    VEC(ServingSignature) signatures; /* in order of name, without the loader's own */
    AssetList assets;
    StrList init_ops;    /* what a loader runs after restoring the variables */
    Str restore_op;      /* empty without a saver */
    Str filename_tensor; /* what the saver feeds */
    bool is_new;         /* it was made here, and its signatures keep the order in which they were given */
    Str web_metadata;    /* what a TensorFlow.js model has for its users, as JSON; or empty */
    bool has_train_op, has_main_op_collection;

    /* If the caller sets this, the container is written for serving alone: without its saver, variables,
     * object graph and other collections, and with no signature but `only_signature` if that is set. */
    bool is_frozen;
    Str only_signature;
    bool keeps_objects;    /* although it is frozen; see objects.h */
    bool *is_held;         /* by object, or NULL */
    bool is_restated;      /* the saver, collections, signatures and object graph are written from `rest` */
    Map saved_functions;   /* the entries of the object graph's concrete functions */
    SavedTensorList saved; /* the checkpoint of a frozen SavedModel, if it has one */
    SavedTensorList variables; /* those that a frozen SavedModel has all the same, by their nodes' names */
    size_t saved_bytes;        /* its size, once it is written */

    Str file, meta_graph;              /* the SavedModel, and the MetaGraphDef that was chosen in it */
    struct Tf__MetaGraphDef *rest;     /* all of that but the graph */
    size_t node_count, function_count; /* as read */
} Container;

/* Each takes wire bytes, which it borrows, and fills an empty model. The container lives in the model's
 * arena. `folder` holds the SavedModel's variables and assets; it is NULL for standard input. */
Status meta_graph_read(Container **container, Model *model, Str bytes, Error *err);
Status saved_model_read(Container **container, Model *model, Str bytes, const char *folder, StrList tags,
                        Error *err);

/* Says what the folder holds instead. */
Status refuse_folder_without_graph(Arena *arena, const char *folder, Error *err);

/* The path of saved_model.pb or saved_model.pbtxt in `folder`, or NULL. */
const char *saved_model_graph_file(Arena *arena, const char *folder);

/* Whether the path ends in one of those names. */
bool saved_model_is_graph_file(const char *path);

/* The folder that no link may lead out of, or NULL. */
static inline const char *container_confinement(const Container *container)
{
    return container->follows_links ? NULL : container->folder;
}

const ServingSignature *container_find_signature(const Container *container, Str name);

/* Whether the output has this signature. */
bool container_keeps_signature(const Container *container, Str name);

/* The tensors of a signature's outputs, in the order of its function's results. */
EndpointList container_flat_outputs(const Container *container, Str signature, Arena *arena);

/* What --set or --shape did to an input. */
typedef struct InputChange {
    const Tensor *value; /* if it is pinned */
    Shape shape;
} InputChange;

/* `changes` has one for each of some keys of the signature's inputs. Unless `function` is empty, it replaces
 * the signature's concrete function. What was taken from `signatures` before is then out of date. */
void container_restate(Container *container, Str signature, const Map *changes, Str function, Arena *arena);

/* What becomes of one side of a signature. Each map leads from an old name to the Str of the new one. */
typedef struct Renaming {
    Map keys;
    Map tensors; /* by the old key, a NUL and the old tensor */
} Renaming;

void renaming_add(Renaming *renaming, Endpoint old, Endpoint new);

/* Python's function for the signature follows. What was taken from `signatures` before is then out of date.
 */
void container_rename(Container *container, Model *model, Str signature, Side side, const Renaming *renaming);

/* By node id: whether the container will be written with its name anywhere but in a signature. */
const bool *container_other_names(const Container *container, Model *model);

/* A container for serving, to put around a graph that has none. It takes the assets that are listed, and the
 * other files, from `source`, which may be NULL. */
Container *container_new(Arena *arena, const Container *source, AssetList assets);
void container_add_signature(Container *container, const ServingSignature *signature, Arena *arena);

void signature_def_encode(Buffer *out, const ServingSignature *signature);

/* Makes a loader run this node, in place of any init op that the container had. */
void container_set_init_op(Container *container, Str node, Arena *arena);

/* Gives a frozen SavedModel a checkpoint with these variables, given by the names of their nodes, and adds a
 * saver for them to the graph. */
void container_save_variables(Container *container, Model *model, SavedTensorList variables);

/* Gives a role to every node, and pins every function, that the container names and will be written with. */
void container_mark_roles(const Container *container, Model *model);

/* Writes a binary MetaGraphDef. With a NULL container it holds the graph alone. */
Status meta_graph_write(Output *out, const Container *container, Model *model, Error *err);

/* Writes the model whole or not at all, into the folder `path`, or into its parent if it names the graph's
 * file. `size` receives the bytes of that file. */
Status saved_model_save(Container *container, Model *model, const char *path, size_t *size, Error *err);

/* What lies beside the model that was read, and would not be found beside the one that is saved. */
StrList saved_model_left_behind(Arena *arena, const Container *container, const char *path);

#endif
