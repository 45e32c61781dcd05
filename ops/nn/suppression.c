/* The suppression of overlapping boxes. Ties go to the lower index. */
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "ops/nn/groups.h"
#include "ops/nn/operand.h"
#include "ops/nn/reals.h"

enum { SORT_COST = 16, OVERLAP_COST = 16 };

/* The inputs of the suppression ops. Older versions lack the last ones. */
enum { BOXES, SCORES, MAX_SELECTED, OVERLAP_LIMIT, SCORE_LIMIT, SOFTNESS };

static Status shape_suppression(ShapeCtx *c)
{
    Dim boxes[] = {DIM_UNKNOWN, 4}, selected = DIM_UNKNOWN;
    TRY(operand_match(c, BOXES, 2, boxes));
    TRY(operand_match(c, SCORES, 1, &boxes[0]));
    TRY(operand_scalars(c, MAX_SELECTED, c->input_count));
    if (node_attr_bool(c->node, "pad_to_max_output_size"))
        selected = element_as_dim(fact_element(c->in[MAX_SELECTED], 0));
    for (int port = 0; port < c->output_count; port++) c->out[port].shape = shape_vector(c->arena, selected);
    if (c->output_count > 1) c->out[c->output_count - 1].shape = SHAPE_SCALAR;
    return ST_OK;
}

/* Each box is two opposite corners. In float, because the result decides a comparison. */
static float intersection_over_union(const float *a, const float *b)
{
    float area_a = 1, area_b = 1, shared = 1;
    for (int axis = 0; axis < 2; axis++) {
        float a_low = fminf(a[axis], a[axis + 2]), a_high = fmaxf(a[axis], a[axis + 2]);
        float b_low = fminf(b[axis], b[axis + 2]), b_high = fmaxf(b[axis], b[axis + 2]);
        area_a *= a_high - a_low;
        area_b *= b_high - b_low;
        shared *= fmaxf(fminf(a_high, b_high) - fmaxf(a_low, b_low), 0);
    }
    return area_a <= 0 || area_b <= 0 ? 0 : shared / (area_a + area_b - shared);
}

static float optional_input(const EvalCtx *c, int index, float otherwise)
{
    return index < c->input_count ? (float)tensor_double(c->in[index], 0) : otherwise;
}

typedef struct Candidate {
    const float *box;
    float score;
    int32_t index, class_index;
    int64_t seen; /* how many selected boxes have lowered its score */
} Candidate;

typedef struct Selection {
    float overlap_limit, score_limit, softness;
    int64_t most;
    Candidate *candidates; /* afterwards, the selected ones come first */
    int64_t count, selected;
} Selection;

static int best_first(const void *first, const void *second)
{
    const Candidate *a = first, *b = second;
    if (a->score != b->score) return a->score > b->score ? -1 : 1;
    if (a->class_index != b->class_index) return a->class_index < b->class_index ? -1 : 1;
    return a->index < b->index ? -1 : 1;
}

static void offer(Selection *s, Candidate candidate)
{
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): `begin` declines or sets it
    if (candidate.score > s->score_limit) s->candidates[s->count++] = candidate;
}

/* Lowers a score for the boxes that were selected since it was last looked at. */
static Status suppress(EvalCtx *c, const Selection *s, Candidate *candidate)
{
    TRY(eval_charge(c, s->selected - candidate->seen, OVERLAP_COST));
    for (int64_t i = s->selected; i-- > candidate->seen && candidate->score > s->score_limit;) {
        float overlap = intersection_over_union(candidate->box, s->candidates[i].box);
        if (isnan(overlap)) return decline(c, "the area of a box overflows");
        /* Builds of TensorFlow round the areas differently. */
        if (overlap > 0 && (s->softness > 0 || fabsf(overlap - s->overlap_limit) <= 4 * FLT_EPSILON))
            c->approximate = true;
        if (s->softness > 0)
            candidate->score *= (float)exp(-0.5F / s->softness * overlap * overlap);
        else if (overlap > s->overlap_limit)
            candidate->score = -INFINITY;
    }
    candidate->seen = s->selected;
    return ST_OK;
}

static Status select_boxes(EvalCtx *c, Selection *s)
{
    if (!(s->overlap_limit >= 0 && s->overlap_limit <= 1) || !(s->softness >= 0))
        return reject(c, "the overlap threshold or the softness is out of range");
    TRY(eval_charge(c, s->count, SORT_COST));
    qsort(s->candidates, (size_t)s->count, sizeof(Candidate), best_first);
    for (int64_t next = 0; next < s->count && s->selected < s->most;) {
        Candidate candidate = s->candidates[next];
        TRY(suppress(c, s, &candidate));
        if (candidate.score == s->candidates[next].score) {
            s->candidates[s->selected++] = candidate;
        } else if (candidate.score > s->score_limit) {
            int64_t at = next;
            for (; at + 1 < s->count && best_first(&s->candidates[at + 1], &candidate) < 0; at++)
                s->candidates[at] = s->candidates[at + 1];
            s->candidates[at] = candidate;
            TRY(eval_charge(c, at - next, 1));
            continue;
        }
        next++;
    }
    return ST_OK;
}

static Status begin(EvalCtx *c, Selection *s)
{
    if (c->in[BOXES]->dtype != DT_F32) return eval_unsupported_type(c, c->in[BOXES]->dtype);
    if (c->in[SCORES]->count > INT32_MAX) return decline(c, "there are too many boxes");
    TRY(require_finite(c, BOXES));
    TRY(require_finite(c, SCORES));
    return eval_scratch(c, c->in[SCORES]->count, sizeof(Candidate), (void **)&s->candidates);
}

static Status eval_suppression(EvalCtx *c)
{
    Selection s = {optional_input(c, OVERLAP_LIMIT, node_attr_float(c->node, "iou_threshold")),
                   optional_input(c, SCORE_LIMIT, -FLT_MAX), optional_input(c, SOFTNESS, 0),
                   .most = tensor_int(c->in[MAX_SELECTED], 0)};
    if (s.most < 0) return decline(c, "unbounded suppression is not implemented");
    TRY(begin(c, &s));
    const float *boxes = c->in[BOXES]->data, *scores = c->in[SCORES]->data;
    for (int32_t i = 0; i < c->in[SCORES]->count; i++)
        offer(&s, (Candidate){boxes + 4 * (int64_t)i, scores[i], .index = i});
    TRY(select_boxes(c, &s));

    Dim length = node_attr_bool(c->node, "pad_to_max_output_size") ? s.most : s.selected;
    int32_t *indices;
    TRY(eval_output_shaped(c, 0, shape_vector(c->arena, length), (void **)&indices));
    for (int64_t i = 0; i < length; i++) indices[i] = i < s.selected ? s.candidates[i].index : 0;
    if (c->output_count == 3) {
        float *kept;
        TRY(eval_output_shaped(c, 1, c->out[0]->shape, (void **)&kept));
        for (int64_t i = 0; i < length; i++) kept[i] = i < s.selected ? s.candidates[i].score : 0;
    }
    if (c->output_count > 1) c->out[c->output_count - 1] = tensor_scalar_int(c->arena, DT_I32, s.selected);
    return ST_OK;
}

/* CombinedNonMaxSuppression does that for each class of each image, and keeps the best of an image. */
enum { MAX_OF_CLASS = 2, MAX_OF_IMAGE, COMBINED_OVERLAP_LIMIT, COMBINED_SCORE_LIMIT };

static Status shape_combined(ShapeCtx *c)
{
    Dim boxes[] = {DIM_UNKNOWN, DIM_UNKNOWN, DIM_UNKNOWN, 4};
    TRY(operand_match(c, BOXES, 4, boxes));
    Dim scores[] = {boxes[0], boxes[1], boxes[2] > 1 ? boxes[2] : DIM_UNKNOWN};
    TRY(operand_match(c, SCORES, 3, scores));
    TRY(operand_scalars(c, MAX_OF_CLASS, c->input_count));
    Dim kept = element_as_dim(fact_element(c->in[MAX_OF_IMAGE], 0));
    Dim possible = dim_mul(element_as_dim(fact_element(c->in[MAX_OF_CLASS], 0)), scores[2]);
    if (node_attr_bool(c->node, "pad_per_class"))
        kept = kept < 0 || possible < 0 ? DIM_UNKNOWN : min_i64(kept, possible);
    static const int ranks[] = {3, 2, 2, 1};
    for (size_t i = 0; i < COUNT(ranks); i++)
        c->out[i].shape = shape_make(c->arena, ranks[i], (Dim[]){scores[0], kept, 4});
    return ST_OK;
}

static Status select_of_image(EvalCtx *c, int64_t image, Selection *all)
{
    const Dim *dims = c->in[BOXES]->shape.dims;
    const float *boxes = c->in[BOXES]->data, *scores = c->in[SCORES]->data;
    int64_t classes = c->in[SCORES]->shape.dims[2];
    all->selected = 0;
    for (int32_t k = 0; k < classes && dims[1]; k++) {
        Selection s = {all->overlap_limit, all->score_limit, 0, all->most,
                       .candidates = all->candidates + all->selected};
        for (int32_t i = 0; i < dims[1]; i++) {
            int64_t at = image * dims[1] + i;
            offer(&s, (Candidate){boxes + 4 * (at * dims[2] + (dims[2] > 1 ? k : 0)),
                                  scores[at * classes + k], i, .class_index = k});
        }
        TRY(select_boxes(c, &s));
        all->selected += s.selected;
    }
    qsort(all->candidates, (size_t)all->selected, sizeof(Candidate), best_first);
    for (int64_t i = 0; i < all->selected; i++) {
        if (all->candidates[i].score <= -1) return decline(c, "a score is no higher than that of padding");
        c->approximate |=
            i > 0 && all->candidates[i].score == all->candidates[i - 1].score; /* in no set order */
    }
    return ST_OK;
}

static Status eval_combined(EvalCtx *c)
{
    Selection all = {optional_input(c, COMBINED_OVERLAP_LIMIT, 0), optional_input(c, COMBINED_SCORE_LIMIT, 0),
                     .most = tensor_int(c->in[MAX_OF_CLASS], 0)};
    if (all.most <= 0 || tensor_int(c->in[MAX_OF_IMAGE], 0) <= 0)
        return reject(c, "it must keep at least one box");
    if (!c->in[SCORES]->count || !c->in[BOXES]->count) return decline(c, "there are no boxes");
    TRY(begin(c, &all));
    void *out[4];
    for (int i = 0; i < 4; i++) {
        TRY(eval_output(c, i, &out[i]));
        memset(out[i], 0, (size_t)tensor_bytes(c->out[i]));
    }
    bool clips = node_attr_bool(c->node, "clip_boxes");
    for (int64_t image = 0, kept = c->out[1]->shape.dims[1]; image < c->out[3]->count; image++) {
        TRY(select_of_image(c, image, &all));
        ((int32_t *)out[3])[image] = (int32_t)min_i64(kept, all.selected);
        for (int64_t i = 0, at = image * kept; i < min_i64(kept, all.selected); i++, at++) {
            const Candidate *found = &all.candidates[i];
            for (int k = 0; k < 4; k++)
                ((float *)out[0])[4 * at + k] = clips ? fmaxf(fminf(found->box[k], 1), 0) : found->box[k];
            ((float *)out[1])[at] = found->score;
            ((float *)out[2])[at] = (float)found->class_index;
        }
    }
    return ST_OK;
}

static const OpDef rows[] = {
    PURE(OP_NonMaxSuppression, TRAIT_EXACT, shape_suppression, eval_suppression, .family = FAMILY_CHOICE),
    PURE(OP_NonMaxSuppressionV2, TRAIT_EXACT, shape_suppression, eval_suppression, .family = FAMILY_CHOICE),
    PURE(OP_NonMaxSuppressionV3, TRAIT_EXACT, shape_suppression, eval_suppression, .family = FAMILY_CHOICE),
    PURE(OP_NonMaxSuppressionV4, TRAIT_EXACT, shape_suppression, eval_suppression, .family = FAMILY_CHOICE),
    PURE(OP_NonMaxSuppressionV5, TRAIT_EXACT | TRAIT_STEPWISE, shape_suppression, eval_suppression,
         .family = FAMILY_CHOICE),
    PURE(OP_CombinedNonMaxSuppression, TRAIT_EXACT | TRAIT_STEPWISE, shape_combined, eval_combined,
         .family = FAMILY_CHOICE),
};

const OpGroup suppression_group = {"suppression", rows, COUNT(rows)};
