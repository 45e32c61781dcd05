/* Which nodes can leave a loop. A node is invariant if its inputs are, or if it only tells sizes of tensors
 * outside. It is stacked if its inputs are invariant or stacked, as a counter is, and it has a batching rule.
 * Either then runs in every trip that the counters allow, so outside it fails only if some trip did, unless
 * there are no trips. */
#include "graph/ir/node_traits.h"
#include "passes/match.h"
#include "passes/sequence/batch.h"
#include "passes/sequence/batch_rules.h"
#include "passes/sequence/counting.h"
#include "passes/sequence/outputs.h"
#include "passes/sequence/shapes.h"

enum {
    MAX_ROW_RANK = 4,      /* several kernels stop at five axes */
    SMALL_ROW = 1 << 10,   /* elements */
    MAX_ROW = 1 << 16,     /* a trip on more is no faster for being batched */
    MAX_GROWTH = 16,       /* of a row, over one of a sequence that the loop reads or writes */
    SMALL_TOTAL = 1 << 22, /* elements in all rows */
};

/* Memory. */

static double known_elements(Shape shape)
{
    double count = 1;
    for (int axis = 0; axis < shape.rank; axis++)
        if (dim_is_known(shape.dims[axis])) count *= (double)shape.dims[axis];
    return count;
}

/* Each unknown size needs one of its own in `held`: the same, or for a size that the body derives, any. */
static bool unknown_sizes_are_within(const Loop *loop, Shape shape, Shape held)
{
    bool is_taken[MAX_RANK] = {0};
    for (int derived = 0; derived < 2; derived++) {
        for (int axis = 0; axis < shape.rank; axis++) {
            Dim dim = shape.dims[axis];
            if (dim_is_known(dim) || dim_is_steady(loop, dim) == derived) continue;
            int at = 0;
            while (at < held.rank &&
                   (is_taken[at] || dim_is_known(held.dims[at]) || (!derived && held.dims[at] != dim)))
                at++;
            if (at >= held.rank) return false;
            is_taken[at] = true;
        }
    }
    return true;
}

bool rows_fit_in_memory(const Loop *loop, Shape shape)
{
    double elements = known_elements(shape);
    if (shape.rank == RANK_UNKNOWN || elements > MAX_ROW) return false;
    if (dim_is_known(loop->trips) && shape_is_known(shape) && elements * (double)loop->trips <= SMALL_TOTAL)
        return true;
    for (int i = 0; i < loop->sequence_count; i++) {
        Shape held = loop->sequences[i];
        if ((elements <= SMALL_ROW || elements <= MAX_GROWTH * known_elements(held)) &&
            unknown_sizes_are_within(loop, shape, held))
            return true;
    }
    return false;
}

static void note_sequence(Loop *loop, Shape row)
{
    for (int i = 0; i < loop->sequence_count; i++)
        if (shape_identical(loop->sequences[i], row)) return;
    if (row.rank != RANK_UNKNOWN && loop->sequence_count < MAX_SEQUENCES)
        loop->sequences[loop->sequence_count++] = row;
}

/* Failure. */

static bool has_plain_types(const Loop *loop, const Node *node, bool reads_list)
{
    for (int32_t i = reads_list; i < node->data_count + node->output_count; i++) {
        Port port =
            i < node->data_count ? loop_input(loop, node, i) : port_of((Node *)node, i - node->data_count);
        DType type = loop_fact(loop, port)->dtype;
        if (!dtype_is_float(type) && !dtype_is_integer(type) && type != DT_BOOL) return false;
    }
    return node->output_count > 0;
}

static bool is_spelt_out(const Loop *loop, const Fact *fact)
{
    int64_t count = shape_count(fact->shape);
    if ((fact->dtype != DT_I32 && fact->dtype != DT_I64) || fact->approximate || fact->shape.rank > 1 ||
        count < 1 || count > MAX_TRACKED_ELEMENTS)
        return false;
    for (int64_t i = 0; i < count; i++) {
        Element element = fact_element(fact, i);
        if (element.known ? element.value != (int32_t)element.value : !dim_is_steady(loop, element.value))
            return false;
    }
    return true;
}

static bool divides_safely(const Loop *loop, const Node *node)
{
    if (!node_has_trait(node, TRAIT_FAILS_ON_INTEGERS) || dtype_rounds(node_input_type(node, 0))) return true;
    int64_t divisor = 0;
    return fact_int(loop_fact(loop, loop_input(loop, node, 1)), &divisor) && divisor > 0;
}

/* Whether the shape function sees all that the kernel checks: sizes, and the integers that steer it. */
static bool shows_its_layout(const Loop *loop, const Node *node)
{
    if (node_has_trait(node, TRAIT_ELEMENTWISE)) return divides_safely(loop, node);
    for (int32_t i = 0; i < node->data_count; i++) {
        Port input = loop_input(loop, node, i);
        const Fact *fact = loop_fact(loop, input);
        if (loop_timing(loop, input) == TIMING_INVARIANT && dtype_is_integer(fact->dtype) && !fact->value &&
            !node_moves_input(node, i) && !is_spelt_out(loop, fact))
            return false;
    }
    return true;
}

bool might_fail_without_trips(const Loop *loop, const Member *member)
{
    const Node *node = member->node;
    if (member->read.source.node) return false;
    return !shows_its_layout(loop, node) || !accepts_all_sizes(loop, node) ||
           batch_rule_needs_rows(loop, node);
}

/* Invariants. */

static bool is_invariant(const Loop *loop, Member *member)
{
    const Node *node = member->node;
    if (member->outer.node) return true;
    if (!member->is_sound || member->place == PLACE_ELSEWHERE || node_call_kind(node) != CALL_NONE ||
        !has_plain_types(loop, node, false))
        return false;
    if (node_is(node, OP_Const)) return node_const_value(node);
    member->is_spelt_out = node->output_count == 1 && is_spelt_out(loop, member->facts);
    if (member->is_spelt_out) return true;
    for (int32_t i = 0; i < node->data_count; i++)
        if (loop_timing(loop, loop_input(loop, node, i)) != TIMING_INVARIANT) return false;
    if (node->data_count == 0) return false;
    if (member->place == PLACE_HEADER || !loop->may_be_empty) return true;
    bool is_cheap =
        node_has_trait(node, TRAIT_TOTAL | TRAIT_FAILS_ON_LAYOUT) || node_family(node) == FAMILY_REPEAT;
    return is_cheap && !might_fail_without_trips(loop, member);
}

/* Reads. */

static bool has_bit(const Node *node, const char *mask, int position)
{
    return node_attr_int(node, mask) >> position & 1;
}

/* x[:, i] and the like. Where an axis is shrunk, the end does not count. */
static Read find_indexing(const Loop *loop, const Node *slice)
{
    Read read = {.source = loop_input(loop, slice, 0)};
    const Node *begin = loop_producer(loop, loop_input(loop, slice, 1), OP_Pack);
    int rank = loop_shape(loop, read.source).rank, count = 0, skipped = 0;
    int64_t strides[MAX_RANK];
    if (!begin || node_attr_int(slice, "new_axis_mask") ||
        !fact_ints(loop_fact(loop, loop_input(loop, slice, 3)), strides, MAX_RANK, &count) ||
        count != begin->data_count)
        return (Read){0};
    for (int i = 0; i < count; i++) {
        if (has_bit(slice, "ellipsis_mask", i)) {
            skipped = rank - count;
        } else if (has_bit(slice, "shrink_axis_mask", i)) {
            if (read.index.node || strides[i] != 1 || has_bit(slice, "begin_mask", i)) return (Read){0};
            read.index = loop_input(loop, begin, i);
            read.axis = i + skipped;
        } else if (strides[i] != 1 || !has_bit(slice, "begin_mask", i) || !has_bit(slice, "end_mask", i)) {
            return (Read){0};
        }
    }
    if (!read.index.node || read.axis < 0 || read.axis >= rank || loop_shape(loop, read.index).rank != 0)
        return (Read){0};
    read.wraps = !is_never_negative(loop, read.index);
    return read;
}

static Read find_read(const Loop *loop, const Node *node)
{
    if (node->data_count < 2 || loop_timing(loop, loop_input(loop, node, 0)) != TIMING_INVARIANT)
        return (Read){0};
    Read read = {.source = loop_input(loop, node, 0), .index = loop_input(loop, node, 1)};
    if (node_is(node, OP_StridedSlice)) return find_indexing(loop, node);
    if (node_is(node, OP_TensorListGetItem)) {
        Port rows = rows_of_list(loop, read.source);
        bool is_read =
            rows.node && port_type(rows) == output_type(node) && loop_shape(loop, read.index).rank == 0;
        return is_read ? read : (Read){0};
    }
    int64_t axis = 0;
    if ((!node_is(node, OP_Gather) && !node_is(node, OP_GatherV2)) || node_attr_int(node, "batch_dims") ||
        !gather_axis(loop, node, &axis))
        return (Read){0};
    read.axis = (int)axis;
    return read;
}

int32_t operand_count(const Member *member)
{
    if (member->variable || member->entry || member->is_spelt_out) return 0;
    return member->read.source.node ? 2 : member->node->data_count;
}

Port operand_at(const Loop *loop, const Member *member, int32_t index)
{
    if (!member->read.source.node) return loop_input(loop, member->node, index);
    return index == 0 ? member->read.source : member->read.index;
}

/* Stacking. */

static const char *obstacle_of(const Loop *loop, const Member *member)
{
    const Node *node = member->node;
    if (!member->is_sound || member->place != PLACE_BODY)
        return "it is no plain computation that runs once in each trip";
    if (!has_plain_types(loop, node, node_is(node, OP_TensorListGetItem) && member->read.source.node))
        return "its tensors are not real numbers or booleans";
    bool varies = false;
    for (int32_t i = 0; i < operand_count(member); i++) {
        Port operand = operand_at(loop, member, i);
        int rank = loop_shape(loop, operand).rank;
        bool is_source = i == 0 && member->read.source.node;
        if (!is_source && (rank == RANK_UNKNOWN || rank > MAX_ROW_RANK))
            return "a rank is unknown, or above 4";
        varies |= loop_timing(loop, operand) != TIMING_INVARIANT;
    }
    if (!varies) return "it might fail where the loop has no trips";
    const char *obstacle = member->read.source.node ? NULL : batch_rule_obstacle(loop, node);
    for (int32_t i = 0; i < node->output_count && !obstacle; i++) {
        Shape shape = member->facts[i].shape;
        if (i > 0 && !member->readers[i]) continue;
        if (shape.rank == RANK_UNKNOWN || shape.rank > MAX_ROW_RANK) return "a rank is unknown, or above 4";
        if (!rows_fit_in_memory(loop, shape)) return "its results for all trips might take too much memory";
    }
    return obstacle;
}

static void classify_varying(const Loop *loop, Member *member)
{
    if (member->variable) {
        bool fits = rows_fit_in_memory(loop, SHAPE_SCALAR);
        member->timing = member->variable->step && fits ? TIMING_STACKED : TIMING_CARRIED;
        return;
    }
    member->obstacle = obstacle_of(loop, member);
    bool follows_read = member->read.source.node;
    for (int32_t i = 0; i < operand_count(member); i++) {
        const Member *source = loop_member(loop, operand_at(loop, member, i).node);
        if (!source || source->timing == TIMING_CARRIED) return;
        follows_read |= source->follows_read;
    }
    member->follows_read = follows_read;
    member->is_held_back = !member->obstacle && loop->may_be_empty && might_fail_without_trips(loop, member);
    if (!member->obstacle && !member->is_held_back) member->timing = TIMING_STACKED;
}

static void find_sequences(Loop *loop)
{
    for (size_t i = 0; i < loop->members.count; i++) {
        Member *member = loop->members.items[i];
        if (member->timing == TIMING_INVARIANT || !member->is_sound || member->place != PLACE_BODY) continue;
        member->read = find_read(loop, member->node);
        if (member->read.source.node && differs_in_each_trip(loop, member->read.index))
            note_sequence(loop, member->facts[0].shape);
    }
    for (size_t i = 0; i < loop->variables.count; i++) {
        const Output *output = loop->variables.items[i]->output;
        if (output && (!output->index.node || differs_in_each_trip(loop, output->index)))
            note_sequence(loop, loop_shape(loop, output->item));
    }
}

void classify_members(Loop *loop)
{
    for (size_t i = 0; i < loop->members.count; i++) {
        Member *member = loop->members.items[i];
        if (!member->alias.node && is_invariant(loop, member)) member->timing = TIMING_INVARIANT;
    }
    for (int i = 0; i < loop->bound_count; i++)
        if (loop_timing(loop, loop->bounds[i].limit) != TIMING_INVARIANT) loop->bound_count = 0;
    find_sequences(loop);
    for (size_t i = 0; i < loop->members.count && loop->bound_count; i++) {
        Member *member = loop->members.items[i];
        if (!member->alias.node && member->timing != TIMING_INVARIANT) classify_varying(loop, member);
    }
}
