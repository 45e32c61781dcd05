/* The transforms that are more than a list of passes. */
#ifndef GRAPHOPT_PASSES_TRANSFORMS_STEPS_H
#define GRAPHOPT_PASSES_TRANSFORMS_STEPS_H

#include "passes/transforms/transforms.h"

Status strip_unused_nodes(TransformCtx *c);

Status remove_nodes(TransformCtx *c);
Status remove_control_dependencies(TransformCtx *c);
Status sort_by_execution_order(TransformCtx *c);
Status flatten_atrous_conv(TransformCtx *c);

Status remove_device(TransformCtx *c);
Status set_device(TransformCtx *c);
Status remove_attribute(TransformCtx *c);
Status rename_attribute(TransformCtx *c);
Status add_default_attributes(TransformCtx *c);
Status rename_op(TransformCtx *c);
Status rename_node(TransformCtx *c);
Status obfuscate_names(TransformCtx *c);

Status round_weights(TransformCtx *c);
Status quantize_weights(TransformCtx *c);

/* ST_USAGE if the graph lacks one that the caller listed. */
Status transform_need_inputs(TransformCtx *c);
Status transform_need_outputs(TransformCtx *c);

/* Removes what the outputs do not need. */
Status transform_prune(TransformCtx *c);

void transform_drop_attr_everywhere(TransformCtx *c, Str name, Str op /* empty for any */);

#define transform_warn(c, ...) VEC_PUSH((c)->arena, &(c)->job->warnings, str_format((c)->arena, __VA_ARGS__))

#endif
