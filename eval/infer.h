/* Facts for a whole graph: shapes, small values and deadness, found together as one optimistic fixed point,
 * so that a decided branch sharpens what follows it and a loop without trips shows as one. */
#ifndef GRAPHOPT_EVAL_INFER_H
#define GRAPHOPT_EVAL_INFER_H

#include "ops/kernel.h"

/* The table to give model_new. */
extern const OpTable op_table;

/* Infers the facts anew if the graph has changed. Updates the flow too. */
void infer_facts(Graph *graph);

/* Sets one node's facts from those of its inputs. The status says why a value was not computed. */
Status update_facts(Node *node, Budget budget, Error *err);

/* The same, into `outputs`; and its last step, which minds feeds and gives unknown sizes their symbols. */
Status compute_facts(Node *node, Fact *outputs, Budget budget, Error *err);
void finish_facts(Node *node, Fact *outputs);

/* The port that a Switch takes whenever it is live, or -1. */
int32_t switch_decision(const Node *node);

/* What an ordinary node would give for these inputs. Values are computed within `budget`; if that fails,
 * the status says why, and `outputs` still holds what is known. */
Status infer_outputs(const Node *node, const Fact *const *inputs, Fact *outputs, Budget budget, Arena *arena,
                     Error *err);

/* The budget that infer_facts gives each node. */
#define SMALL_BUDGET ((Budget){.bytes = 4096, .work = 4096})

#endif
