/* The nearest name by edit distance, ignoring case. A name without its scope, or a scope alone, is near too.
 */
#include "lib/suggest.h"

#include <ctype.h>

enum { LONGEST_COMPARED = 256, MOST_EDITS = 3 };

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, replacements and swaps of neighbours; anything over `limit` if more are needed. */
static size_t edit_distance(Str a, Str b, size_t limit)
{
    if (a.size > b.size + limit || b.size > a.size + limit || b.size >= LONGEST_COMPARED) return limit + 1;
    size_t rows[3][LONGEST_COMPARED];
    for (size_t j = 0; j <= b.size; j++) rows[0][j] = j;
    for (size_t i = 1; i <= a.size; i++) {
        size_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        size_t least = row[0] = i;
        for (size_t j = 1; j <= b.size; j++) {
            size_t replaced = above[j - 1] + !same_letter(a.data[i - 1], b.data[j - 1]);
            row[j] = smaller(replaced, smaller(above[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && a.data[i - 1] == b.data[j - 2] && a.data[i - 2] == b.data[j - 1])
                row[j] = smaller(row[j], two_above[j - 2] + 1);
            least = smaller(least, row[j]);
        }
        if (least > limit) return least;
    }
    return rows[a.size % 3][b.size];
}

static bool is_scoped_form(Str candidate, Str typed)
{
    if (candidate.size <= typed.size) return false;
    return (str_starts_with(candidate, typed) && candidate.data[typed.size] == '/') ||
           (str_ends_with(candidate, typed) && candidate.data[candidate.size - typed.size - 1] == '/');
}

void suggestion_consider(Suggestion *suggestion, Str candidate)
{
    size_t limit = smaller(MOST_EDITS, (suggestion->typed.size + 2) / 3);
    size_t distance = edit_distance(suggestion->typed, candidate, limit);
    if (distance > limit || distance >= suggestion->typed.size) {
        if (!is_scoped_form(candidate, suggestion->typed)) return;
        distance = 2;
    }
    bool is_exact = str_equal(candidate, suggestion->typed);
    if (suggestion->best.data && distance >= suggestion->distance && !is_exact) return;
    suggestion->best = candidate;
    suggestion->distance = distance;
}

Status suggestion_append(const Suggestion *suggestion, Error *err)
{
    if (!suggestion->best.data) return ST_USAGE;
    Error first = *err;
    return fail(err, ST_USAGE, "%s; did you mean '%.*s'?", first.message, STR_ARG(suggestion->best));
}
