/* Facts for a whole graph: shapes, small values and deadness, found together as one optimistic fixed point,
 * so that a decided branch sharpens what follows it and a loop without trips shows as one. */
#ifndef GRAPHOPT_EVAL_INFER_H
#define GRAPHOPT_EVAL_INFER_H

#include "ops/kernel.h"

/* The table to give model_new. */
extern const OpTable op_table;

/* Infers the facts anew if the graph has changed. Updates the flow too. */
void infer_facts(Graph *graph);

/* What an ordinary node would give for these inputs. Values are computed within `budget`; if that fails,
 * the status says why, and `outputs` still holds what is known. */
Status infer_outputs(const Node *node, const Fact *const *inputs, Fact *outputs, Budget budget, Arena *arena,
                     Error *err);

/* The budget that infer_facts gives each node. */
#define SMALL_BUDGET ((Budget){.bytes = 4096, .work = 4096})

#endif
