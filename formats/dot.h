/* Pictures of models, in Graphviz's DOT language. A model need not be valid. */
#ifndef GRAPHOPT_FORMATS_DOT_H
#define GRAPHOPT_FORMATS_DOT_H

#include "base/file.h"
#include "graph/ir/model.h"

typedef struct DotOptions {
    Node *around; /* if set, only what lies within `radius` edges of it is drawn */
    int radius;
    int depth; /* name scopes this deep are one box each; 0 for the greatest depth that fits */
    bool draws_every_node;
} DotOptions;

void dot_write(Output *out, Model *model, const DotOptions *options);

typedef enum DotMark { DOT_PLAIN, DOT_REMOVED, DOT_ADDED, DOT_CHANGED } DotMark;

typedef struct DotPanel {
    Model *model;
    Str title;
    DotMark (*mark)(const void *context, const Node *node);
    const void *context;
} DotPanel;

/* Draws models side by side, with their nodes coloured by mark. */
void dot_write_panels(Output *out, const DotPanel *panels, size_t count);

#endif
