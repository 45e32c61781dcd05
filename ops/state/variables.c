/* Ref and resource variables.
 *
 * A declared shape is trusted, as a Placeholder's is and as TensorFlow's own inference does, except where the
 * graph says that it may not hold: an Assign without validate_shape, or a ref variable shared by name. */
#include "ops/state/groups.h"

enum { MAX_REF_ALIASES = 256 };

/* Follows the ref through every op that passes it on. Past the bound, the answer is yes. */
static bool may_be_reshaped(const Node *variable)
{
    const Node *aliases[MAX_REF_ALIASES] = {variable};
    int count = 1;
    for (int next = 0; next < count; next++) {
        FOR_EACH_USE(use, aliases[next]) {
            const Node *user = use->user;
            if (edge_is_control(use) || !dtype_is_ref(node_input_type(user, edge_index(use)))) continue;
            if (node_is(user, OP_Assign) && !node_attr_bool(user, "validate_shape")) return true;
            if (!user->uses || !dtype_is_ref(node_output_type(user, 0))) continue;
            int seen = 0;
            while (seen < count && aliases[seen] != user) seen++;
            if (seen == MAX_REF_ALIASES) return true;
            if (seen == count) aliases[count++] = user;
        }
    }
    return false;
}

static Status shape_ref_variable(ShapeCtx *c)
{
    Shape declared = node_declared_shape(c->node);
    bool is_ambiguous = node_is(c->node, OP_Variable) && declared.rank == 0; /* also spells "unknown" */
    if (shape_is_known(declared) && !is_ambiguous && !node_attr_string(c->node, "shared_name").size &&
        !may_be_reshaped(c->node))
        c->out[0].shape = declared;
    return ST_OK;
}

/* The result is the ref itself, so it has whatever shape the variable may have when it is read. */
static Status shape_of_ref(ShapeCtx *c)
{
    if (shape_is_known(c->in[0]->shape)) c->out[0].shape = c->in[0]->shape;
    return ST_OK;
}

static Status shape_handle(ShapeCtx *c)
{
    c->out[0].shape = SHAPE_SCALAR;
    c->out[0].contents = contents_make(c->arena, (Contents){.dtype = node_attr_type(c->node, "dtype"),
                                                            .shape = node_attr_shape(c->node, "shape"),
                                                            .length = DIM_UNKNOWN});
    return ST_OK;
}

static Shape variable_shape(const Fact *handle)
{
    return handle->contents ? handle->contents->shape : SHAPE_UNKNOWN;
}

static Status shape_read(ShapeCtx *c)
{
    c->out[0].shape = variable_shape(c->in[0]);
    return ST_OK;
}

static Status shape_resource_gather(ShapeCtx *c)
{
    int64_t batch_dims = node_attr_int(c->node, "batch_dims");
    Shape variable = variable_shape(c->in[0]);
    if (batch_dims < 0 || batch_dims >= variable.rank) return ST_OK;
    DimList dims = {0};
    dims_append(&dims, c->in[1]->shape);
    dims_append(&dims, shape_from(variable, (int)batch_dims + 1));
    c->out[0].shape = dims_shape(c->arena, &dims);
    return ST_OK;
}

static Status shape_variable_shape(ShapeCtx *c)
{
    c->out[0].shape = shape_vector(c->arena, variable_shape(c->in[0]).rank);
    return ST_OK;
}

static Dim variable_rows(const Node *node)
{
    const Contents *contents = input_fact(node, 0)->contents;
    return contents ? shape_dim(contents->shape, 0) : DIM_UNKNOWN;
}

/* The kernel lets an assignment change the shape. */
static Status import_update(ShapeCtx *c)
{
    Shape declared = variable_shape(c->in[0]);
    return merge_shape(c, &declared, c->in[1]->shape);
}

#define REF_UPDATE(name) ROW(OP_##name, EFFECT_OBSERVABLE, 0, shape_of_ref, NULL)
#define RESOURCE_UPDATE(name) ROW(OP_##name, EFFECT_OBSERVABLE, 0, NULL, NULL, .import_check = import_update)

static const OpDef rows[] = {
    ROW(OP_Variable, EFFECT_READS, 0, shape_ref_variable, NULL),
    ROW(OP_VariableV2, EFFECT_READS, 0, shape_ref_variable, NULL),
    ROW(OP_IsVariableInitialized, EFFECT_READS, 0, shape_all_scalars, NULL),
    ROW(OP_CountUpTo, EFFECT_OBSERVABLE, 0, shape_all_scalars, NULL),
    REF_UPDATE(Assign),
    REF_UPDATE(AssignAdd),
    REF_UPDATE(AssignSub),
    REF_UPDATE(ScatterUpdate),
    REF_UPDATE(ScatterAdd),
    REF_UPDATE(ScatterSub),
    REF_UPDATE(ApplyGradientDescent),

    ROW(OP_VarHandleOp, EFFECT_UNIQUE, 0, shape_handle, NULL),
    ROW(OP_ReadVariableOp, EFFECT_READS, TRAIT_XLA_AGREES, shape_read, NULL),
    ROW(OP_ResourceGather, EFFECT_READS, 0, shape_resource_gather, NULL, .indices = INPUT_1,
        .index_bound = variable_rows),
    ROW(OP_ResourceGatherNd, EFFECT_READS, 0, NULL, NULL),
    ROW(OP_VariableShape, EFFECT_READS, 0, shape_variable_shape, NULL),
    ROW(OP_VarIsInitializedOp, EFFECT_READS, 0, shape_all_scalars, NULL),
    RESOURCE_UPDATE(AssignVariableOp),
    RESOURCE_UPDATE(AssignAddVariableOp),
    RESOURCE_UPDATE(AssignSubVariableOp),
};

const OpGroup variable_group = {"variables", rows, COUNT(rows)};
