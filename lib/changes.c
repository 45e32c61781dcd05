/* Compares listings as sets of lines: a line names its node, so order says nothing more. */
#include "lib/changes.h"

#include "formats/listing.h"

static Str listing_of(const Model *model, Arena *arena)
{
    Buffer text = {.arena = arena};
    Output *out = output_to_buffer(&text);
    listing_print_model(out, model, LISTING_BRIEF);
    Error ignored; /* a buffer takes everything */
    output_commit(out, &ignored);
    return buffer_str(&text);
}

/* Functions may hold equal lines, so each line of `other` cancels only one. */
static void say_lines_not_in(ChangePrinter *printer, Str text, Str other, char sign)
{
    Arena *arena = &printer->arena;
    Map counts = {.arena = arena};
    while (other.size) {
        void **count = map_slot(&counts, str_split(&other, '\n'));
        if (!*count) *count = NEW(arena, size_t);
        ++*(size_t *)*count;
    }
    while (text.size) {
        Str line = str_split(&text, '\n');
        size_t *count = map_get(&counts, line);
        if (count && *count)
            --*count;
        else
            say(printer->call, GRAPHOPT_CHANGE, "%c %.*s", sign, (int)line.size, line.data);
    }
}

static Status print_change(void *context, const Pass *pass, Error *err)
{
    (void)err;
    ChangePrinter *printer = context;
    Arena arena = {0};
    Str listing = listing_of(printer->model, &arena);
    say(printer->call, GRAPHOPT_CHANGE, "== %s", pass->name);
    say_lines_not_in(printer, printer->listing, listing, '-');
    say_lines_not_in(printer, listing, printer->listing, '+');
    arena_free(&printer->arena);
    *printer = (ChangePrinter){printer->call, printer->model, arena, listing};
    return ST_OK;
}

void change_printer_attach(ChangePrinter *printer, Pipeline *pipeline, const Model *model,
                           const Invocation *call)
{
    *printer = (ChangePrinter){.call = call, .model = model};
    printer->listing = listing_of(model, &printer->arena);
    pipeline->after_change = print_change;
    pipeline->context = printer;
}

void change_printer_free(ChangePrinter *printer)
{
    arena_free(&printer->arena);
}
