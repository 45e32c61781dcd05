/* Other ways to a node's result, which OpenCV's importer gets right, or that lead to a smaller flaw. */
#ifndef GRAPHOPT_PASSES_OPENCV_DETOURS_H
#define GRAPHOPT_PASSES_OPENCV_DETOURS_H

#include "passes/draft.h"
#include "passes/opencv/view.h"

/* Each gives the node's output 0. */
Port detour(Draft *draft, Node *node, Flaw flaw);

/* The same tensor, in a form in which that flaw of an operand does not arise. */
Port mended_operand(Draft *draft, Port operand, Flaw flaw);

#endif
