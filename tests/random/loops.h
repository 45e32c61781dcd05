/* A counted loop in either form, for statements that add variables to it. */
#ifndef GRAPHOPT_TESTS_RANDOM_LOOPS_H
#define GRAPHOPT_TESTS_RANDOM_LOOPS_H

#include "builder.h"

enum { MOST_LOOP_VARIABLES = 8 };

typedef struct LoopVariable {
    Term *start;
    Term *current; /* in the body */
    Term *next;    /* in the body; set it before the loop is closed */
    Term *final;   /* once the loop is closed */

    Term *merge, *ports;
    const char *enter, *back_edge;
} LoopVariable;

/* Variable 0 counts from 0, and is the loop's own. */
typedef struct CountedLoop {
    Block *outer, *header, *body;
    LoopVariable variables[MOST_LOOP_VARIABLES];
    int count;
    Term *condition; /* in the header */
} CountedLoop;

/* Makes `trips` trips, or with `may_stop_early` at most that many. `starts` become variables 1 and up. */
CountedLoop *loop_open(Block *b, Term *trips, Terms starts, bool may_stop_early);
void loop_close(CountedLoop *loop);

#endif
