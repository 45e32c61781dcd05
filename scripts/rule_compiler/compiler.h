/* The build's compiler for the rule notation. */
#ifndef GRAPHOPT_SCRIPTS_RULE_COMPILER_COMPILER_H
#define GRAPHOPT_SCRIPTS_RULE_COMPILER_COMPILER_H

#include "passes/rules/notation.h"

typedef struct Source {
    Target content; /* its name is that of the file, without folder and extension */
    bool is_target;
} Source;

/* Both write to standard output. */
void print_as_c(const Source *sources, int count);

/* Copies the page, with a new table after each line `<!-- table: NAME -->`. NAME is a file or `conditions`.
 */
Status print_page(Str page, const Source *sources, int count, Error *err);

#endif
