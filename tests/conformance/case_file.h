/* Files of cases with TensorFlow's answers, as scripts/conformance writes them. They are protobuf:
 *
 *     message File { repeated Case case = 1; }
 *     message Case {
 *         NodeDef node = 1;                    // the op and its attributes
 *         repeated TensorProto input = 2;
 *         repeated TensorProto output = 3;
 *         Verdict verdict = 4;
 *         string message = 5;                  // why TensorFlow refused
 *         repeated float tolerance = 6;        // ulps and scale
 *         repeated TensorProto unchecked = 7;  // for an output of which only the type and shape count
 *         uint32 refusals = 8;                 // by the importer
 *     }
 */
#ifndef GRAPHOPT_TESTS_CONFORMANCE_CASE_FILE_H
#define GRAPHOPT_TESTS_CONFORMANCE_CASE_FILE_H

#include "graph/ir/model.h"

typedef enum Verdict { VERDICT_RAN, VERDICT_REJECTED, VERDICT_CRASHED, VERDICT_NOT_RUN } Verdict;

/* What the importer knew of the inputs when it refused. */
enum { REFUSED_VALUES = 1, REFUSED_SHAPES = 2, REFUSED_TYPES = 4 };

typedef struct Expected {
    const Tensor *tensor;
    bool has_values;
} Expected;

typedef struct Tolerance {
    float ulps, scale; /* allows an error of ulps * epsilon * (|expected| + scale) */
} Tolerance;

typedef struct Case {
    Node *node;
    VEC(const Tensor *) inputs;
    VEC(Expected) outputs;
    Verdict verdict;
    uint64_t refusals;
    Str message;
    Tolerance tolerance;
} Case;

/* Takes one case off the front of `rest`, and adds its node to `model`. False if it is malformed. */
bool case_take(Str *rest, Model *model, Case *taken);

/* The node, the inputs and TensorFlow's answer, on indented lines. */
const char *case_text(Arena *arena, const Case *c);

/* The type, the shape and the first elements. */
const char *tensor_text(Arena *arena, const Tensor *tensor);
const char *element_text(Arena *arena, const Tensor *tensor, int64_t index);

#endif
