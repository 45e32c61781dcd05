/* transform_graph's list of transforms: `name other_name(key=value, key="a,b")`. */
#ifndef GRAPHOPT_PASSES_TRANSFORMS_RECIPE_H
#define GRAPHOPT_PASSES_TRANSFORMS_RECIPE_H

#include "base/str.h"

typedef struct Argument {
    Str key, value;
} Argument;

typedef struct Step {
    Str name;
    VEC(Argument) arguments; /* a key may repeat */
} Step;

typedef VEC(Step) Recipe;

/* Borrows `text`. ST_USAGE, showing the place, if it is malformed. */
Status recipe_parse(Arena *arena, Str text, Recipe *recipe, Error *err);

StrList step_values(Arena *arena, const Step *step, const char *key);

/* Each of these takes a key that is given at most once, and but for the first leaves `*value` as it is if the
 * key is absent. ST_USAGE otherwise. */
Status step_required(const Step *step, const char *key, Str *value, Error *err);
Status step_text(const Step *step, const char *key, Str *value, Error *err);
Status step_count(const Step *step, const char *key, int64_t *value, Error *err); /* 0 if it is negative */
Status step_flag(const Step *step, const char *key, bool *value, Error *err);

#endif
