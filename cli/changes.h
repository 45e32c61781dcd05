/* --print-changed: the lines of the listing that each pass removes and adds. */
#ifndef GRAPHOPT_CLI_CHANGES_H
#define GRAPHOPT_CLI_CHANGES_H

#include "passes/pipeline.h"

typedef struct ChangePrinter {
    const Model *model;
    Arena arena; /* holds `listing` */
    Str listing;
} ChangePrinter;

/* Makes `pipeline` print to standard error. The printer must outlive its runs. */
void change_printer_attach(ChangePrinter *printer, Pipeline *pipeline, const Model *model);
void change_printer_free(ChangePrinter *printer);

#endif
