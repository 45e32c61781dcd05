/* The guard must foresee each refusal of TensorFlow's importer, and hide nothing that works and is accepted.
 */
#include "compare.h"
#include "eval/evaluate.h"

static Status compare_view(const Case *c, bool has_values, Arena *arena, Error *err)
{
    const Fact **inputs = NEW_ARRAY(arena, const Fact *, c->inputs.count);
    for (size_t i = 0; i < c->inputs.count; i++) {
        const Tensor *input = c->inputs.items[i];
        Fact fact = has_values ? fact_of_value(input) : (Fact){.dtype = input->dtype, .shape = input->shape};
        inputs[i] = arena_copy(arena, &fact, 1, sizeof fact);
    }
    bool is_refused = c->refusals & (has_values ? REFUSED_VALUES : REFUSED_SHAPES);
    bool is_foreseen = evaluate_import(c->node, inputs, arena, err) != ST_OK;
    if (is_refused && !is_foreseen) return fail(err, ST_DIFFERENT, "the importer's refusal is not foreseen");
    if (is_refused || !is_foreseen) return ST_OK;
    Error ignored;
    Fact *outputs = NEW_ARRAY(arena, Fact, c->node->output_count);
    if (evaluate_shapes(c->node, inputs, outputs, arena, &ignored) == ST_INVALID) return ST_OK;
    return error_wrap(err, ST_DIFFERENT, "the importer does not demand this");
}

Status compare_import(const Case *c, Arena *arena, Error *err)
{
    if ((c->refusals & REFUSED_TYPES) && node_row(c->node)->import_needs_shape == NO_INPUT) {
        if (c->refusals & REFUSED_SHAPES)
            return ST_OK; /* for its attributes, which no rewrite brings to light */
        return fail(err, ST_DIFFERENT, "the importer needs the shape of an input");
    }
    TRY(compare_view(c, false, arena, err));
    return compare_view(c, true, arena, err);
}
