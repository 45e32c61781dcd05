/* strip_unused_nodes: makes each input a Placeholder, and drops what the outputs then do not need. An input
 * keeps its real type, since any other would make the graph invalid. The parameters describe only the new
 * Placeholders. */
#include "passes/bind.h"
#include "passes/transforms/steps.h"

/* What the parameters ask of one input. */
typedef struct InputRequest {
    DType type; /* DT_INVALID if none is given */
    bool has_shape, is_by_name, was_placeholder;
    Shape shape;
} InputRequest;

static Status parse_type(Str text, DType *type, Error *err)
{
    static const char *const names[DT_COUNT] = {
        [DT_F32] = "float",     [DT_F64] = "double",      [DT_F16] = "half",    [DT_BF16] = "bfloat16",
        [DT_I8] = "int8",       [DT_I16] = "int16",       [DT_I32] = "int32",   [DT_I64] = "int64",
        [DT_U8] = "uint8",      [DT_U16] = "uint16",      [DT_U32] = "uint32",  [DT_U64] = "uint64",
        [DT_C64] = "complex64", [DT_C128] = "complex128", [DT_BOOL] = "bool",   [DT_STRING] = "string",
        [DT_QI8] = "qint8",     [DT_QI16] = "qint16",     [DT_QI32] = "qint32", [DT_QU8] = "quint8",
        [DT_QU16] = "quint16",
    };
    *type = str_is(text, "float32")   ? DT_F32
            : str_is(text, "float64") ? DT_F64
            : str_is(text, "float16") ? DT_F16
                                      : DT_INVALID;
    for (int i = 0; i < DT_COUNT; i++)
        if (names[i] && str_is(text, names[i])) *type = (DType)i;
    return *type != DT_INVALID ? ST_OK : fail(err, ST_USAGE, "'%.*s' is no type", STR_ARG(text));
}

static Status parse_dims(Arena *arena, Str text, Shape *shape, Error *err)
{
    Dim dims[MAX_RANK];
    int rank = 0;
    for (Str rest = text; rest.size;) {
        Str item = str_split(&rest, ',');
        while (str_starts_with(item, STR(" "))) item = str_drop(item, 1);
        while (str_ends_with(item, STR(" "))) item.size--;
        int32_t size = DIM_UNKNOWN;
        if (rank == MAX_RANK || (!str_is(item, "-1") && !str_to_index(item, &size)))
            return fail(err, ST_USAGE, "'%.*s' is no shape", STR_ARG(text));
        dims[rank++] = size;
    }
    *shape = shape_make(arena, rank, dims);
    return ST_OK;
}

static Status read_request(TransformCtx *c, Str input, InputRequest *request)
{
    Str type = {0}, shape = {0};
    TRY(step_text(c->step, "type", &type, c->err));
    TRY(step_text(c->step, "shape", &shape, c->err));
    StrList names = step_values(c->scratch, c->step, "name");
    StrList types = step_values(c->scratch, c->step, "type_for_name");
    StrList shapes = step_values(c->scratch, c->step, "shape_for_name");
    if ((types.count && types.count != names.count) || (shapes.count && shapes.count != names.count))
        return fail(c->err, ST_USAGE, "each name needs one type_for_name and one shape_for_name, if any has");
    for (size_t i = 0; i < names.count; i++) {
        if (!str_equal(names.items[i], input)) continue;
        if (types.count) type = types.items[i];
        if (shapes.count) shape = shapes.items[i];
        request->is_by_name = shapes.count > 0;
    }
    request->has_shape = shape.data != NULL;
    if (type.data) TRY(parse_type(type, &request->type, c->err));
    return request->has_shape ? parse_dims(c->arena, shape, &request->shape, c->err) : ST_OK;
}

/* Such an input has nothing to strip, and callers may rely on leaving it unfed. */
static bool has_constant_default(const Node *node)
{
    return node_is(node, OP_PlaceholderWithDefault) && node->data_count == 1 &&
           node_is(node->inputs[0].source, OP_Const);
}

static void apply_request(TransformCtx *c, Node *input, const InputRequest *request)
{
    DType type = node_output_type(input, 0);
    if (request->type != DT_INVALID && request->type != type)
        transform_warn(c, "the input '%.*s' stays %s, which its consumers need", STR_ARG(input->name),
                       dtype_name(type));
    if (!request->has_shape) return;
    if (request->was_placeholder) {
        if (!shape_identical(node_declared_shape(input), request->shape))
            transform_warn(c, "the input '%.*s' is a Placeholder already, so it keeps its shape",
                           STR_ARG(input->name));
        return;
    }
    Shape both;
    bool fits = shape_unify(c->arena, node_declared_shape(input), request->shape, &both);
    bool is_meant = request->is_by_name || c->job->inputs.count == 1;
    if (!is_meant && (!fits || type == DT_BOOL || has_constant_default(input))) {
        transform_warn(c, "the input '%.*s' keeps its shape; shape_for_name changes it",
                       STR_ARG(input->name));
        return;
    }
    rewrite_set_attr(c->rw, input, attr_of_shape(c->arena, "shape", request->shape));
    rewrite_drop_attr(c->rw, input, STR("_output_shapes"));
    rewrite_commit(c->rw, "shape", input);
    if (!fits) transform_drop_attr_everywhere(c, STR("_output_shapes"), STR(""));
}

static Status cut_input(TransformCtx *c, Port *input)
{
    Node *old = input->node;
    if (has_constant_default(old)) return ST_OK;
    Status status = bind_cut(*input, input, c->job->journal, c->err);
    if (status != ST_OK) return ST_INVALID; /* earlier inputs are cut already, so this cannot be ignored */
    if (input->node == old) return ST_OK;
    /* One port of several got a new node, and the caller feeds that instead. */
    if (old->role && !old->role->fetched && !old->role->is_target) old->role = NULL;
    node_mark_fed(input->node, 0);
    transform_warn(c, "feed '%.*s' in place of an output of '%.*s'", STR_ARG(input->node->name),
                   STR_ARG(old->name));
    return ST_OK;
}

Status strip_unused_nodes(TransformCtx *c)
{
    PortList inputs = c->job->inputs;
    InputRequest *requests = NEW_ARRAY(c->scratch, InputRequest, inputs.count);
    TRY(transform_need_outputs(c));
    for (size_t i = 0; i < inputs.count; i++) {
        const Node *input = inputs.items[i].node;
        Status status = read_request(c, input->name, &requests[i]);
        if (status != ST_OK && !node_is(input, OP_Placeholder)) return status;
        if (status != ST_OK) requests[i] = (InputRequest){0};
        requests[i].was_placeholder = node_is(input, OP_Placeholder);
    }
    for (size_t i = 0; i < inputs.count; i++) TRY(cut_input(c, &inputs.items[i]));
    for (size_t i = 0; i < inputs.count; i++) apply_request(c, inputs.items[i].node, &requests[i]);
    return transform_prune(c);
}
