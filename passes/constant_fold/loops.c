/* Runs an outermost loop of pure nodes whose inputs are all known, and replaces its Exits by the results. */
#include "eval/infer.h"
#include "eval/interpreter.h"
#include "eval/rounding.h"
#include "graph/edit/loop.h"
#include "passes/constant_fold/constant_fold.h"

/* After this many loops of a graph have failed to fold, the others are not tried. */
enum { MAX_FAILED_LOOPS = 20, MAX_LOOP_NODES = 100000 };

static bool has_constant_inputs(const Frame *frame)
{
    for (size_t i = 0; i < frame->enters.count; i++) {
        const Node *enter = frame->enters.items[i];
        if (node_is_removed(enter)) continue;
        if (enter->input_count != 1 || enter->data_count != 1 || (enter->flags & NODE_DEAD)) return false;
        if (!port_value(node_input(enter, 0))) return false;
    }
    for (size_t i = 0; i < frame->exits.count; i++) {
        const Node *exit = frame->exits.items[i];
        if (node_is_removed(exit) || node_is_fed(exit) || exit->scope != frame->entry) return false;
    }
    return frame->exits.count > 0;
}

static bool is_self_contained(NodeList members)
{
    for (size_t i = 0; i < members.count; i++) {
        Node *node = members.items[i];
        if (node_effect(node) != EFFECT_PURE || node_is_named(node) || !node_is_well_typed(node))
            return false;
    }
    return true;
}

static Status run_loop(PassCtx *ctx, const Frame *frame, int64_t steps, RunResult *result, Error *err)
{
    VEC(Feed) feeds = {0};
    for (size_t i = 0; i < frame->enters.count; i++) {
        if (node_is_removed(frame->enters.items[i])) continue;
        Port input = node_input(frame->enters.items[i], 0);
        bool is_repeated = false;
        for (size_t j = 0; j < feeds.count; j++) is_repeated |= port_equal(feeds.items[j].port, input);
        if (!is_repeated) VEC_PUSH(ctx->scratch, &feeds, (Feed){input, port_value(input)});
    }
    Port *fetches = NEW_ARRAY(ctx->scratch, Port, frame->exits.count);
    for (size_t i = 0; i < frame->exits.count; i++) fetches[i] = port_of(frame->exits.items[i], 0);
    RunRequest request = {.feeds = feeds.items,
                          .feed_count = feeds.count,
                          .fetches = fetches,
                          .fetch_count = frame->exits.count,
                          .step_limit = steps,
                          .budget = FOLDING_BUDGET};
    return interpret(ctx->graph, &request, result, ctx->scratch, err);
}

static Status check_results(PassCtx *ctx, const Frame *frame, NodeList members, const RunResult *result,
                            Error *err)
{
    if (result->approximate && !ctx->model->allows_approximation)
        return fail(err, ST_DECLINED, "one of its kernels is not bit-exact, so only -O2 folds it");
    for (size_t i = 0; result->approximate && i < members.count; i++)
        if (node_amplifies_rounding(members.items[i]))
            return fail(err, ST_DECLINED, "rounding could change the result of '%.*s'",
                        STR_ARG(members.items[i]->name));
    int64_t bytes = 0;
    for (size_t i = 0; i < frame->exits.count; i++) {
        if (dtype_kind(result->values[i]->dtype) == KIND_HANDLE)
            return fail(err, ST_DECLINED, "a result is no plain tensor");
        bytes += stored_bytes(result->values[i]);
    }
    if (bytes <= ctx->options->max_const_bytes) return ST_OK;
    return fail(err, ST_DECLINED, "its results take %lld bytes, more than --max-const-bytes",
                (long long)bytes);
}

static void replace_loop(PassCtx *ctx, const Frame *frame, NodeList members, const RunResult *result)
{
    for (size_t i = 0; i < frame->exits.count; i++) {
        Node *exit = frame->exits.items[i];
        while (node_has_controls(exit)) rewrite_drop_input(ctx->rw, exit, exit->input_count - 1);
        const Attr *value = attr_of_tensor(ctx->arena, "value", make_permanent(ctx, result->values[i], NULL));
        rewrite_overwrite(ctx->rw, exit, (NodeSpec){OP_Const, NO_PORTS, ATTRS(value)});
        rewrite_depend(ctx->rw, exit, node_input(loop_variable(frame->merges.items[0]).enter, 0));
    }
    for (size_t i = 0; i < members.count; i++) rewrite_remove(ctx->rw, members.items[i]);
}

/* An Enter that follows an effect, or a constant one that may be dead, means more than its value. */
static bool inputs_only_carry_values(const Frame *frame)
{
    for (size_t i = 0; i < frame->enters.count; i++) {
        const Node *enter = frame->enters.items[i];
        if (node_is_removed(enter)) continue;
        if (enter->flags & NODE_AFTER_EFFECT) return false;
        if (node_is_constant_enter(enter) && !scope_implies(frame->parent, frame->entry, enter->scope))
            return false;
    }
    return true;
}

void fold_constant_loops(PassCtx *ctx)
{
    if (graph_duties(ctx->graph) & DUTY_COMPILES) return; /* the interpreter has the CPU's kernels */
    FrameList frames = flow_frames(ctx->graph);
    int attempts_left = MAX_FAILED_LOOPS;
    for (size_t i = 0; i < frames.count && attempts_left > 0 && rewrite_allowed(ctx->rw); i++) {
        const Frame *frame = frames.items[i];
        NodeList members;
        if (frame->depth != 1 || !frame->is_regular || !has_constant_inputs(frame) ||
            !inputs_only_carry_values(frame))
            continue;
        if (!loop_members(frame, MAX_LOOP_NODES, ctx->scratch, &members) || !is_self_contained(members))
            continue;

        RunResult result;
        Error why;
        Status status = run_loop(ctx, frame, ctx->options->max_loop_steps, &result, &why);
        if (status == ST_OK) status = check_results(ctx, frame, members, &result, &why);
        if (status != ST_OK) {
            pass_remark(ctx, frame->loop_cond, "the loop's inputs are constant, but it was not folded: %s",
                        why.message);
            attempts_left--;
            continue;
        }
        replace_loop(ctx, frame, members, &result);
        rewrite_commit(ctx->rw, "constant-loop", frame->loop_cond);
    }
}
