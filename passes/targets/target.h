/* What the reader of the result takes and needs. Each reader is one file NAME.target in this folder, and
 * docs/notation.md has their syntax. A NULL target is TensorFlow. */
#ifndef GRAPHOPT_PASSES_TARGETS_TARGET_H
#define GRAPHOPT_PASSES_TARGETS_TARGET_H

#include "passes/pass.h"
#include "passes/rules/notation.h"

/* "tensorflow", then the others; NULL past the last. */
const char *target_name_at(size_t index);
const Target *target_find(Str name);

/* Whether the target runs this pass at every level. */
bool target_adds_pass(const Target *target, const Pass *pass);

/* Whether the reader does the like of this pass, or with "freeze" of that option, before it looks at the ops.
 */
bool target_does_itself(const Target *target, const char *step);

bool target_reads_format(const Target *target, Str format);

/* Such an op is lowered where that can be done. */
bool target_is_slow_at(const Target *target, OpCode op);

/* Whether the reader has the op at all. */
bool reader_has_op(const PassCtx *ctx, OpCode op);

/* May a rewrite put this op into the output? True if the reader has it and runs it fast, and no rule of the
 * user's would take it out again. */
bool may_write_op(const PassCtx *ctx, OpCode op);

/* The attribute of a node that is there only to steer the reader. */
#define FOR_THE_READER "_for_reader"

/* Whether the node has that, or is part of a pattern that the reader looks for, so that a rewrite must leave
 * it as it is. If so, leaves a remark. For TensorFlow the patterns of all readers count, except at -O3. It
 * searches, so ask it last. */
bool reader_needs(PassCtx *ctx, Node *node);

/* Whether the reader cannot run the node, by the facts as they are. If `rule` is not NULL, it gets the
 * refusal that says why, or NULL if the reader just lacks the op. */
bool target_refuses(const Target *target, Node *node, const TreeRule **rule);

/* Whether the reader takes the node as part of a larger pattern. */
bool target_fuses(const Target *target, Node *node);

/* Whether the reader, although it may take loops, refuses this node of one, and would not once the loop is
 * written out: an op on a list or an array, or one that it refuses under the name "unrolled". */
bool target_wants_unrolled(const Target *target, Node *member);

/* The most trips that a loop may have, if it is to be written out. */
int64_t trips_to_unroll(const PassCtx *ctx);

#endif
