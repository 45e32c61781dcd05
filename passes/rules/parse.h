/* Reads the rule notation. Errors are ST_INVALID, and give the line and column. All goes into the arena. */
#ifndef GRAPHOPT_PASSES_RULES_PARSE_H
#define GRAPHOPT_PASSES_RULES_PARSE_H

#include "passes/rules/notation.h"

/* A user's file: only rewrites, whose patterns may name ops that TensorFlow lacks. */
Status parse_user_rules(Arena *arena, Str text, RuleSet *rules, Error *err);

/* One of the project's own files. Any but a target's fills in only `rules`. */
Status parse_own_rules(Arena *arena, Str text, Target *target, Error *err);

#endif
