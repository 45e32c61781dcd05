/* The table of transforms, and those that map onto passes. */
#include "base/str_list.h"
#include "graph/flow/verify.h"
#include "passes/pipeline.h"
#include "passes/registry.h"
#include "passes/transforms/steps.h"

enum { DEFAULT_MAX_CONSTANT_BYTES = 10 << 20 };

static Status run_passes(TransformCtx *c, const Pass **passes, size_t count, PassOptions options)
{
    Pipeline pipeline = {{passes, count, count}, .options = options};
    return pipeline_run(&pipeline, c->job->model, c->job->journal, c->err);
}

#define RUN_PASSES(c, options, ...) \
    run_passes(c, (const Pass *[]){__VA_ARGS__}, sizeof((const Pass *[]){__VA_ARGS__}) / sizeof(Pass *), \
               options)

Status transform_prune(TransformCtx *c)
{
    return RUN_PASSES(c, DEFAULT_PASS_OPTIONS, &pass_prune);
}

typedef struct SavedRole {
    Node *node;
    const Role *role;
} SavedRole;

/* While it counts as fed, a node is neither folded nor folded through. */
static Status fold_all_but_excluded(TransformCtx *c, PassOptions options)
{
    StrList ops = step_values(c->scratch, c->step, "exclude_op");
    StrList names = step_values(c->scratch, c->step, "exclude_node");
    VEC(SavedRole) saved = {0};
    FOR_EACH_NODE(node, c->graph) {
        if (!str_list_has(ops, node->op->name) && !str_list_has(names, node->name)) continue;
        VEC_PUSH(c->scratch, &saved, (SavedRole){node, node->role});
        Role *fed = NEW(c->arena, Role);
        *fed = (Role){.fed = UINT64_MAX, .fetched = UINT64_MAX, .is_target = true};
        node->role = fed;
    }
    c->graph->version += saved.count;
    Status status = RUN_PASSES(c, options, &pass_dead_branch, &pass_constant_fold);
    for (size_t i = 0; i < saved.count; i++) saved.items[i].node->role = saved.items[i].role;
    c->graph->version += saved.count;
    return status;
}

static Status fold_constants(TransformCtx *c)
{
    PassOptions options = DEFAULT_PASS_OPTIONS;
    options.max_const_bytes = DEFAULT_MAX_CONSTANT_BYTES;
    bool clears_shapes = true;
    TRY(step_count(c->step, "max_constant_size_in_bytes", &options.max_const_bytes, c->err));
    TRY(step_flag(c->step, "clear_output_shapes", &clears_shapes, c->err));
    TRY(transform_need_inputs(c));
    TRY(transform_need_outputs(c));
    if (clears_shapes) transform_drop_attr_everywhere(c, STR("_output_shapes"), STR(""));
    TRY(transform_prune(c));
    TRY(fold_all_but_excluded(c, options));
    return transform_prune(c);
}

static Status fold_batch_norms(TransformCtx *c)
{
    return RUN_PASSES(c, DEFAULT_PASS_OPTIONS, &pass_fold_weights);
}

static Status merge_duplicate_nodes(TransformCtx *c)
{
    return RUN_PASSES(c, DEFAULT_PASS_OPTIONS, &pass_cse);
}

static Status inline_partitionedcall(TransformCtx *c)
{
    return RUN_PASSES(c, DEFAULT_PASS_OPTIONS, &pass_inline, &pass_library);
}

static const Transform transforms[] = {
    {"add_default_attributes", "", add_default_attributes},
    {"flatten_atrous_conv", "", flatten_atrous_conv},
    {"fold_batch_norms", "", fold_batch_norms},
    {"fold_constants", "clear_output_shapes exclude_node exclude_op max_constant_size_in_bytes",
     fold_constants},
    {"fold_old_batch_norms", "", fold_batch_norms},
    {"inline_partitionedcall", "", inline_partitionedcall},
    {"merge_duplicate_nodes", "", merge_duplicate_nodes},
    {"obfuscate_names", "", obfuscate_names},
    {"quantize_weights", "minimum_size", quantize_weights},
    {"remove_attribute", "attribute_name op_name", remove_attribute},
    {"remove_control_dependencies", "", remove_control_dependencies},
    {"remove_device", "", remove_device},
    {"remove_nodes", "op max_inputs", remove_nodes},
    {"rename_attribute", "old_attribute_name new_attribute_name op_name", rename_attribute},
    {"rename_node", "old_node_name new_node_name", rename_node},
    {"rename_op", "old_op_name new_op_name", rename_op},
    {"round_weights", "num_steps", round_weights},
    {"set_device", "device if_default", set_device},
    {"sort_by_execution_order", "", sort_by_execution_order},
    {"strip_unused_nodes", "type shape name type_for_name shape_for_name", strip_unused_nodes},
};

const Transform *transform_at(size_t index)
{
    return index < COUNT(transforms) ? &transforms[index] : NULL;
}

const Transform *transform_find(Str name)
{
    for (size_t i = 0; i < COUNT(transforms); i++)
        if (str_is(name, transforms[i].name)) return &transforms[i];
    return NULL;
}

static bool is_word_of(const char *words, Str word)
{
    for (Str rest = str_of(words); rest.size;)
        if (str_equal(str_split(&rest, ' '), word)) return true;
    return false;
}

bool transform_is_unsupported(Str name)
{
    return is_word_of(
        "backport_concatv2 backport_tensor_array_v3 freeze_requantization_ranges fuse_convolutions "
        "fuse_pad_and_conv fuse_remote_graph fuse_resize_and_conv fuse_resize_pad_and_conv "
        "insert_logging merge_adjacent_requantizes place_remote_graph_arguments quantize_nodes "
        "remove_ema rewrite_quantized_stripped_model_for_hexagon sparsify_gather",
        name);
}

static Status apply(TransformCtx *c, const Transform *transform)
{
    bool ignores_errors = false;
    TRY(step_flag(c->step, "ignore_errors", &ignores_errors, c->err));
    for (size_t i = 0; i < c->step->arguments.count; i++) {
        Str key = c->step->arguments.items[i].key;
        if (!str_is(key, "ignore_errors") && !is_word_of(transform->keys, key))
            transform_warn(c, "%s has no parameter '%.*s'", transform->name, STR_ARG(key));
    }
    flow_update(c->graph);
    journal_begin(c->job->journal, transform->name, NULL);
    Status status = transform->run(c);
    if (status == ST_USAGE && ignores_errors) {
        transform_warn(c, "skipped %s: %s", transform->name, c->err->message);
        return ST_OK;
    }
    TRY(status);
    TRY(c->rw->status);
    rewrite_finish(c->graph);
    return verify_structure(c->job->model, c->err);
}

Status transform_apply(TransformJob *job, const Transform *transform, const Step *step, Error *err)
{
    Arena scratch = {0};
    Graph *graph = job->model->graph;
    Rewriter rw = {.graph = graph, .journal = job->journal, .scratch = &scratch, .err = err};
    job->model->allows_approximation = true;
    Status status = apply(&(TransformCtx){job, step, graph, &rw, graph->arena, &scratch, err}, transform);
    arena_free(&scratch);
    return status == ST_OK ? ST_OK : error_wrap(err, status, "%s", transform->name);
}
