/* Parses Einsum equations. */
#include "ops/nn/equation.h"

static bool is_letter(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/* Stops at the first character that cannot continue them. */
static Subscripts take_subscripts(Str *rest)
{
    Subscripts taken = {.ellipsis = NO_ELLIPSIS};
    for (;;) {
        if (taken.ellipsis == NO_ELLIPSIS && str_starts_with(*rest, STR("..."))) {
            taken.ellipsis = taken.count;
            *rest = str_drop(*rest, 3);
        }
        if (!rest->size || !is_letter(rest->data[0]) || taken.count == MAX_RANK) return taken;
        taken.labels[taken.count++] = (Label)rest->data[0];
        *rest = str_drop(*rest, 1);
    }
}

static bool take(Str *rest, Str token)
{
    if (!str_starts_with(*rest, token)) return false;
    *rest = str_drop(*rest, token.size);
    return true;
}

Status equation_parse(Str text, Equation *equation, Error *err)
{
    Str rest = text;
    *equation = (Equation){.input_count = 1, .inputs = {take_subscripts(&rest)}};
    if (take(&rest, STR(","))) equation->inputs[equation->input_count++] = take_subscripts(&rest);
    bool has_arrow = take(&rest, STR("->"));
    equation->output = take_subscripts(&rest);
    if (has_arrow && !rest.size) return ST_OK;
    return fail(err, ST_DECLINED, "cannot read the equation '%.*s'", STR_ARG(text));
}

static void expand(Subscripts *subscripts, int width)
{
    if (subscripts->ellipsis == NO_ELLIPSIS) return;
    Label *gap = subscripts->labels + subscripts->ellipsis;
    memmove(gap + width, gap, (size_t)(subscripts->count - subscripts->ellipsis));
    for (int i = 0; i < width; i++) gap[i] = (Label)(FIRST_BROADCAST_LABEL + width - 1 - i);
    subscripts->count += width;
    subscripts->ellipsis = NO_ELLIPSIS;
}

Status equation_expand(Equation *equation, const int *ranks, Error *err)
{
    int widest = 0;
    for (int i = 0; i < equation->input_count; i++) {
        Subscripts *input = &equation->inputs[i];
        bool has_ellipsis = input->ellipsis != NO_ELLIPSIS;
        if (ranks[i] == RANK_UNKNOWN) {
            if (has_ellipsis) return fail(err, ST_DECLINED, "the rank of input %d is not known", i);
            continue;
        }
        int width = ranks[i] - input->count;
        if (width < 0 || (width > 0 && !has_ellipsis))
            return fail(err, ST_INVALID, "input %d has rank %d but %d labels", i, ranks[i], input->count);
        expand(input, width);
        if (width > widest) widest = width;
    }
    if (widest > 0 && equation->output.ellipsis == NO_ELLIPSIS)
        return fail(err, ST_INVALID, "the result needs an ellipsis");
    if (equation->output.count + widest > MAX_RANK)
        return fail(err, ST_DECLINED, "the result has too many axes");
    expand(&equation->output, widest);
    return ST_OK;
}

int subscripts_find(const Subscripts *subscripts, Label label)
{
    const Label *found = memchr(subscripts->labels, label, (size_t)subscripts->count);
    return found ? (int)(found - subscripts->labels) : -1;
}

int subscripts_occurrences(const Subscripts *subscripts, Label label)
{
    int count = 0;
    for (int axis = 0; axis < subscripts->count; axis++) count += subscripts->labels[axis] == label;
    return count;
}
