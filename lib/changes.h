/* --print-changed: the lines of the listing that each pass removes and adds. */
#ifndef GRAPHOPT_LIB_CHANGES_H
#define GRAPHOPT_LIB_CHANGES_H

#include "lib/invocation.h"
#include "passes/pipeline.h"

typedef struct ChangePrinter {
    const Invocation *call;
    const Model *model;
    Arena arena; /* holds `listing` */
    Str listing;
} ChangePrinter;

/* Makes `pipeline` tell the caller. The printer must outlive its runs. */
void change_printer_attach(ChangePrinter *printer, Pipeline *pipeline, const Model *model,
                           const Invocation *call);
void change_printer_free(ChangePrinter *printer);

#endif
