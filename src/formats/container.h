/* MetaGraphDef and SavedModel: what surrounds a graph, and names parts of it. */
#ifndef GRAPHOPT_FORMATS_CONTAINER_H
#define GRAPHOPT_FORMATS_CONTAINER_H

#include "base/file.h"
#include "graph/model.h"

typedef struct Container Container;

/* Each takes wire bytes, which it borrows, and fills an empty model. The container lives in the model's
 * arena. `folder` holds the SavedModel's variables and assets; it is NULL for standard input. */
Status meta_graph_read(Container **container, Model *model, Str bytes, Error *err);
Status saved_model_read(Container **container, Model *model, Str bytes, const char *folder, StrList tags,
                        Error *err);

/* The path of saved_model.pb or saved_model.pbtxt in `folder`. */
Status saved_model_find_file(Arena *arena, const char *folder, const char **file, Error *err);

/* Writes a binary MetaGraphDef. With a NULL container it holds the graph alone. */
Status meta_graph_write(Output *out, const Container *container, Model *model, Error *err);

/* Writes the folder whole or not at all. `size` receives the bytes of saved_model.pb. ST_USAGE unless the
 * container was read from a SavedModel. */
Status saved_model_save(const Container *container, Model *model, const char *path, size_t *size, Error *err);

#endif
