#include "graph/edit/journal.h"

#include <stdarg.h>
#include <stdio.h>

#include "graph/ir/node.h"

static PassRecord *record_of(Journal *journal, const char *pass)
{
    for (size_t i = 0; i < journal->passes.count; i++)
        if (journal->passes.items[i]->name == pass || strcmp(journal->passes.items[i]->name, pass) == 0)
            return journal->passes.items[i];
    PassRecord *record = NEW(journal->arena, PassRecord);
    record->name = pass;
    VEC_PUSH(journal->arena, &journal->passes, record);
    return record;
}

static Str run_key(const Journal *journal, const void *key[2])
{
    key[0] = journal->current;
    key[1] = journal->current_graph;
    return (Str){(const char *)key, 2 * sizeof key[0]};
}

void journal_begin(Journal *journal, const char *pass, const Graph *graph)
{
    const void *key[2];
    journal->current = record_of(journal, pass);
    journal->current->runs++;
    journal->current_graph = graph;
    journal->remarks_by_run.arena = journal->arena;
    journal->current_remarks = map_get(&journal->remarks_by_run, run_key(journal, key));
    if (journal->current_remarks) journal->current_remarks->count = 0;
}

void journal_note(Journal *journal, EventKind kind, const Node *node)
{
    journal->current->nodes_added += kind == EVENT_ADDED;
    journal->current->nodes_removed += kind == EVENT_REMOVED;
    for (size_t i = 0; i < journal->watched.count; i++) {
        if (!str_equal(journal->watched.items[i], node->name)) continue;
        for (size_t j = journal->settled_events; j < journal->events.count; j++) {
            const Event *earlier = &journal->events.items[j];
            if (earlier->kind == kind && str_equal(earlier->node, node->name)) return;
        }
        VEC_PUSH(journal->arena, &journal->events,
                 (Event){kind, journal->current->name, "", node->name, {0}});
    }
}

static RuleCount *count_of(Journal *journal, const char *rule)
{
    PassRecord *record = journal->current;
    for (size_t i = 0; i < record->rules.count; i++)
        if (record->rules.items[i].rule == rule || strcmp(record->rules.items[i].rule, rule) == 0)
            return &record->rules.items[i];
    VEC_PUSH(journal->arena, &record->rules, (RuleCount){rule, 0});
    return &record->rules.items[record->rules.count - 1];
}

void journal_count(Journal *journal, const char *rule, const Node *subject)
{
    journal->rewrites++;
    journal->current->rewrites++;
    count_of(journal, rule)->count++;
    for (; journal->settled_events < journal->events.count; journal->settled_events++) {
        Event *event = &journal->events.items[journal->settled_events];
        event->rule = rule;
        event->subject = subject ? subject->name : event->node;
    }
}

void journal_remark(Journal *journal, const Node *node, const char *format, ...)
{
    if (!journal->current_remarks) {
        const void *key[2];
        journal->current_remarks = NEW(journal->arena, RemarkList);
        *map_slot_copying(&journal->remarks_by_run, run_key(journal, key)) = journal->current_remarks;
        VEC_PUSH(journal->arena, &journal->remark_lists, journal->current_remarks);
    }
    char reason[ERROR_CAPACITY];
    va_list args;
    va_start(args, format);
    vsnprintf(reason, sizeof reason, format, args);
    va_end(args);

    RemarkList *remarks = journal->current_remarks;
    const Remark *last = remarks->count ? &remarks->items[remarks->count - 1] : NULL;
    bool repeats = last && strcmp(last->reason, reason) == 0;
    if (repeats && last->node == node) return;
    Remark remark = {journal->current->name, node,
                     repeats ? last->reason : str_copy(journal->arena, str_of(reason)).data};
    VEC_PUSH(journal->arena, remarks, remark);
}

RemarkList journal_remarks(const Journal *journal, Arena *arena)
{
    RemarkList standing = {0};
    Map seen = {.arena = arena};
    for (size_t i = 0; i < journal->remark_lists.count; i++) {
        const RemarkList *list = journal->remark_lists.items[i];
        for (size_t j = 0; j < list->count; j++) {
            Remark *remark = &list->items[j];
            if (node_is_removed(remark->node)) continue;
            Str key = str_format(arena, "%zu %p %s", i, (const void *)remark->node, remark->reason);
            void **slot = map_slot(&seen, key);
            if (!*slot) VEC_PUSH(arena, &standing, *remark);
            *slot = remark;
        }
    }
    return standing;
}
