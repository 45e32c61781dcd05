/* What the passes did and declined, for the report and for --explain. */
#ifndef GRAPHOPT_GRAPH_EDIT_JOURNAL_H
#define GRAPHOPT_GRAPH_EDIT_JOURNAL_H

#include "graph/ir/graph.h"

typedef struct RuleCount {
    const char *rule;
    int64_t count;
} RuleCount;

typedef struct PassRecord {
    const char *name;
    int64_t runs, rewrites, nodes_added, nodes_removed;
    double seconds;
    VEC(RuleCount) rules; /* in the order in which they first fired */
} PassRecord;

/* Why a pass left a node alone, as of its last run on that graph. */
typedef struct Remark {
    const char *pass;
    const Node *node;
    const char *reason;
} Remark;

typedef VEC(Remark) RemarkList;

typedef enum EventKind { EVENT_REWRITTEN, EVENT_REMOVED, EVENT_ADDED } EventKind;

/* Something that happened to a watched node. `subject` is the node that the rule was applied to. */
typedef struct Event {
    EventKind kind;
    const char *pass, *rule;
    Str node, subject;
} Event;

/* Set `arena`, `rewrite_limit` and `watched`; the rest starts zeroed. */
typedef struct Journal {
    Arena *arena;
    int64_t rewrite_limit; /* negative for none */
    StrList watched;       /* names of nodes whose events are kept */

    int64_t rewrites, rounds;
    bool reached_fixed_point;
    VEC(PassRecord *) passes; /* in the order in which they first ran */
    PassRecord *current;
    const Graph *current_graph;
    VEC(Event) events;
    size_t settled_events; /* later ones belong to the rewrite in progress */
    VEC(RemarkList *) remark_lists;
    Map remarks_by_run;
    RemarkList *current_remarks;
} Journal;

/* Starts a run of a pass on a graph (NULL for the whole model), forgetting the remarks of the last one. */
void journal_begin(Journal *journal, const char *pass, const Graph *graph);
void journal_note(Journal *journal, EventKind kind, const Node *node);
void journal_count(Journal *journal, const char *rule, const Node *subject);
void journal_remark(Journal *journal, const Node *node, const char *format, ...) PRINTF_LIKE(3, 4);

/* The remarks on nodes that still exist. */
RemarkList journal_remarks(const Journal *journal, Arena *arena);

#endif
