/* Names change when calls are inlined, so executions are matched by their op and their inputs. */
#include "eval/transcript.h"

#include <math.h>

#include "base/buffer.h"
#include "eval/difference.h"
#include "eval/evaluate.h"
#include "eval/import_view.h"
#include "eval/rounding.h"
#include "graph/calls/call.h"
#include "ops/exactness.h"

/* Past the first limit no more choices are noted. The second keeps a long loop linear. */
enum { MAX_NOTED_BYTES = 1 << 30, MAX_COMPARED = 256 };

typedef struct Entry {
    const Node *node;
    const Tensor **in, **out;
    double *allowances; /* how far each input may move */
    int input_count, output_count;
    size_t number;
    bool is_stand_in, is_loading;
} Entry;

/* The entries of one op on inputs of the same types and shapes, in order. */
typedef struct Group {
    VEC(Entry *) entries;
    size_t number;
} Group;

/* A choice is grouped by its inputs. A stand-in is not, so that other shapes show as a difference. */
static Str group_key(const Execution *e)
{
    Buffer key = {.arena = e->arena};
    buffer_add(&key, e->node->op->name);
    for (int i = 0; e->status == ST_OK && i < e->input_count; i++)
        if (e->in[i]) buffer_printf(&key, " %d%s", e->in[i]->dtype, shape_text(e->arena, e->in[i]->shape));
    return buffer_str(&key);
}

static const Tensor **copies(Transcript *t, const Tensor *const *tensors, int count)
{
    const Tensor **kept = NEW_ARRAY(t->arena, const Tensor *, count);
    for (int i = 0; i < count; i++) {
        if (!tensors[i]) continue;
        kept[i] = tensor_copy(t->arena, tensors[i]);
        t->bytes += (int64_t)sizeof(Tensor) + kept[i]->stored * (int64_t)dtype_size(kept[i]->dtype);
    }
    return kept;
}

static void note(Transcript *t, const Execution *e)
{
    Entry *entry = NEW(t->arena, Entry);
    *entry = (Entry){e->node,
                     copies(t, e->in, e->input_count),
                     copies(t, e->out, e->output_count),
                     NEW_ARRAY(t->arena, double, e->input_count),
                     e->input_count,
                     e->output_count,
                     t->entries.count,
                     e->status != ST_OK,
                     e->is_loading};
    for (int i = 0; i < e->input_count; i++)
        if (e->in[i]) entry->allowances[i] = tensor_allowance(entry->in[i], t->tolerance);
    t->groups.arena = t->arena;
    Group **group = (Group **)map_slot_copying(&t->groups, group_key(e));
    if (!*group)
        *group = arena_copy(t->arena, &(Group){.number = t->groups.entries.count - 1}, 1, sizeof(Group));
    VEC_PUSH(t->arena, &(*group)->entries, entry);
    VEC_PUSH(t->arena, &t->entries, entry);
}

static bool is_same_op(const Entry *entry, const Execution *e)
{
    return entry->input_count == e->input_count && entry->output_count >= e->output_count &&
           node_same_operation(entry->node, e->node);
}

/* In allowances, so up to 1 where the inputs agree. It stops looking once it exceeds `enough`. */
static double distance(const Entry *entry, const Execution *e, double enough)
{
    double largest = 0;
    for (int i = 0; i < e->input_count && largest <= enough; i++) {
        if (!entry->in[i] != !e->in[i]) return INFINITY;
        if (e->in[i])
            largest = fmax(largest, tensor_distance(entry->in[i], e->in[i], entry->allowances[i], enough));
    }
    return largest;
}

/* Writing. */

static void add_clue(Transcript *t, int64_t size)
{
    for (int i = 0; i < t->clue_count; i++)
        if (t->clues[i] == size) return;
    if (size > 0 && t->clue_count < MAX_CLUES) t->clues[t->clue_count++] = size;
}

/* Later inputs are weights and shapes, which tell most. A short vector of integers may spell a shape. */
static void note_clues(Transcript *t, const Execution *e)
{
    for (int i = e->input_count; i-- > 0;) {
        const Tensor *in = e->in[i];
        if (!in) continue;
        int64_t product = 1;
        bool may_be_shape = dtype_is_integer(in->dtype) && in->shape.rank <= 1 && in->count <= MAX_RANK;
        for (int64_t k = may_be_shape ? in->count : 0; k-- > 0;)
            if (tensor_int(in, k) > 0 && checked_mul(product, tensor_int(in, k), &product))
                add_clue(t, product);
        for (int axis = 0; axis < in->shape.rank; axis++) add_clue(t, in->shape.dims[axis]);
    }
    const Attr *shape = node_attr(e->node, "shape", ATTR_SHAPE);
    for (int axis = 0; shape && axis < shape->shapes->rank; axis++) add_clue(t, shape->shapes->dims[axis]);
}

static Fact *known_outputs(const Execution *e)
{
    Node *node = (Node *)e->node;
    Fact *outputs = NEW_ARRAY(e->arena, Fact, e->output_count);
    const Fact **inputs = NEW_ARRAY(e->arena, const Fact *, e->input_count);
    Error ignored;
    for (int i = 0; i < e->input_count; i++) {
        Fact fact = e->in[i] ? fact_of_value(e->in[i]) : FACT_UNKNOWN(dtype_base(node_input_type(node, i)));
        inputs[i] = arena_copy(e->arena, &fact, 1, sizeof fact);
    }
    if (node->output_count != COUNT_UNKNOWN) (void)evaluate_shapes(node, inputs, outputs, e->arena, &ignored);
    for (int i = 0; i < e->output_count; i++) {
        if (node->output_count == COUNT_UNKNOWN)
            outputs[i] = FACT_UNKNOWN(port_type_by_use(port_of(node, i)));
        if (outputs[i].dtype == DT_INVALID) outputs[i].dtype = node_attr_type(node, "T");
        if (outputs[i].dtype == DT_INVALID) outputs[i].dtype = DT_F32;
        Shape both,
            hint = stated_shape(node, i).rank == RANK_UNKNOWN ? hinted_shape(node, i) : stated_shape(node, i);
        if (shape_unify(e->arena, outputs[i].shape, hint, &both)) outputs[i].shape = both;
    }
    return outputs;
}

/* Passes merge equal nodes that have no effect, so those must get equal outputs. */
static const Entry *earlier_twin(const Transcript *t, const Execution *e)
{
    const Group *group = node_effect(e->node) >= EFFECT_READS ? map_get(&t->groups, group_key(e)) : NULL;
    for (size_t i = 0; group && i < group->entries.count && i < MAX_COMPARED; i++) {
        const Entry *entry = group->entries.items[group->entries.count - 1 - i];
        if (entry->is_stand_in && is_same_op(entry, e) && distance(entry, e, 0) == 0) return entry;
    }
    return NULL;
}

static void take_outputs(Execution *e, const Entry *entry)
{
    for (int i = 0; i < e->output_count; i++) e->out[i] = entry->out[i];
}

static Status stand_in(Transcript *t, Execution *e)
{
    const Entry *twin = earlier_twin(t, e);
    if (twin) take_outputs(e, twin);
    if (twin) return ST_OK;
    if (t->bytes > MAX_NOTED_BYTES) return e->status;
    Fact *known = known_outputs(e);
    Error unsaid;
    for (int i = 0; i < e->output_count; i++) {
        if (dtype_kind(known[i].dtype) == KIND_HANDLE) {
            const void *token = NEW(t->arena, int64_t);
            e->out[i] = tensor_splat(e->arena, known[i].dtype, SHAPE_SCALAR, (const void *)&token);
        } else if (t->maker.make(t->maker.context, port_of((Node *)e->node, i), known[i], t->stood_in.count,
                                 &e->out[i], e->arena, &unsaid) != ST_OK) {
            return e->status;
        }
    }
    note(t, e);
    VEC_PUSH(t->arena, &t->stood_in, e->node);
    return ST_OK;
}

static bool is_choice(const Transcript *t, const Node *node)
{
    return t && t->tolerance != TOLERANCE_EXACT && node_row(node)->eval && node_amplifies_rounding(node);
}

static bool writer_wants(void *context, const Node *node)
{
    return is_choice(context, node);
}

static Status write_execution(void *context, Execution *e)
{
    Transcript *t = context;
    if (e->status == ST_DECLINED && t->maker.make && (t->maker.covers_kernels || !node_row(e->node)->eval))
        return stand_in(t, e);
    t->has_declined = e->status == ST_DECLINED && node_row(e->node)->eval;
    if (e->status != ST_OK) note_clues(t, e);
    if (e->status == ST_OK && t->bytes <= MAX_NOTED_BYTES) note(t, e);
    return e->status;
}

Interceptor transcript_writer(Transcript *transcript)
{
    return (Interceptor){writer_wants, write_execution, transcript};
}

/* Reading. */

/* The entry whose inputs agree best, or NULL. The search spreads out from the last match. */
static const Entry *nearest(Follower *f, const Execution *e, bool *has_same_op)
{
    const Group *group = f->transcript ? map_get(&f->transcript->groups, group_key(e)) : NULL;
    const Entry *best = NULL;
    double least = 1;
    size_t count = group ? group->entries.count : 0, start = group ? f->cursors[group->number] : 0;
    for (size_t i = 0; i < count && i < MAX_COMPARED; i++) {
        size_t at = (i % 2 ? start + count - (i + 1) / 2 : start + i / 2) % count;
        const Entry *entry = group->entries.items[at];
        if (entry->is_stand_in != (e->status != ST_OK) || !is_same_op(entry, e)) continue;
        *has_same_op = true;
        double apart = distance(entry, e, least);
        if (apart > least ||
            (apart == least && best && (f->is_used[entry->number] || !f->is_used[best->number])))
            continue;
        best = entry;
        least = apart;
        f->cursors[group->number] = at + 1;
        if (apart == 0 && !f->is_used[entry->number]) break;
    }
    if (best) f->is_used[best->number] = true;
    f->saw_rounding |= best && least > 0;
    return best;
}

static bool is_near_tie(const Entry *entry, const Execution *e, double tolerance)
{
    for (int i = 0; i < e->output_count; i++)
        if (tensor_distance(entry->out[i], e->out[i], tensor_allowance(entry->out[i], tolerance), 1) > 1)
            return true;
    return false;
}

static void follow_choice(Follower *f, Execution *e)
{
    bool has_same_op = false;
    const Entry *entry = nearest(f, e, &has_same_op);
    if (!entry) return;
    if (is_near_tie(entry, e, f->transcript->tolerance) && !f->near_ties++) f->first_tie = e->node;
    take_outputs(e, entry);
}

static Status spread_nan(const Follower *f, Execution *e)
{
    bool takes_nan = false;
    for (int i = 0; i < e->input_count; i++)
        takes_nan |= e->in[i] && dtype_is_float(e->in[i]->dtype) && has_nan(e->in[i]);
    if (!f->spreads_nan || !takes_nan || !node_row(e->node)->eval) return e->status;
    Fact *known = known_outputs(e);
    for (int i = 0; i < e->output_count; i++) {
        if (!dtype_is_float(known[i].dtype) || !shape_is_known(known[i].shape)) return e->status;
        const Tensor *nan = tensor_of_doubles(e->arena, known[i].dtype, SHAPE_SCALAR, &(double){NAN});
        e->out[i] = tensor_splat(e->arena, known[i].dtype, known[i].shape, nan->data);
    }
    return ST_OK;
}

static Status follow_stand_in(Follower *f, Execution *e)
{
    bool has_same_op = false;
    const Entry *entry = nearest(f, e, &has_same_op);
    if (entry) take_outputs(e, entry);
    if (entry) return ST_OK;
    return has_same_op ? fail(e->err, ST_DIFFERENT, "it gets other inputs") : spread_nan(f, e);
}

static bool rounds(const Node *node)
{
    return node_is(node, OP_Const) ||
           (node_row(node)->eval && node_row(node)->moves == NO_INPUT &&
            node_family(node) != FAMILY_IDENTITY && !node_amplifies_rounding(node));
}

static bool reader_wants(void *context, const Node *node)
{
    const Follower *f = context;
    return is_choice(f->transcript, node) || (f->jitter && rounds(node));
}

static Status read_execution(void *context, Execution *e)
{
    Follower *f = context;
    if (e->status != ST_OK) return e->status == ST_DECLINED ? follow_stand_in(f, e) : e->status;
    /* A choice among halves is not recognized in a model that makes it in float32, so its flips count as
     * noise. */
    bool is_free = f->jitter && e->input_count && e->in[0] && dtype_size(e->in[0]->dtype) == 2;
    if (is_choice(f->transcript, e->node) && !is_free) follow_choice(f, e);
    for (int i = 0; f->jitter && rounds(e->node) && i < e->output_count; i++)
        if (e->out[i]) e->out[i] = tensor_jittered(e->node, e->out[i], f->jitter, e->arena);
    return ST_OK;
}

Interceptor transcript_reader(Follower *follower, Arena *arena)
{
    const Transcript *t = follower->transcript;
    follower->is_used = NEW_ARRAY(arena, bool, t ? t->entries.count : 0);
    follower->cursors = NEW_ARRAY(arena, size_t, t ? t->groups.entries.count : 0);
    return (Interceptor){reader_wants, read_execution, follower};
}

const Node *follower_missed(const Follower *follower, bool only_effects)
{
    for (size_t i = 0; follower->transcript && i < follower->transcript->entries.count; i++) {
        const Entry *entry = follower->transcript->entries.items[i];
        if (!entry->is_stand_in || follower->is_used[i]) continue;
        if (!only_effects || (!entry->is_loading && node_effect(entry->node) == EFFECT_OBSERVABLE))
            return entry->node;
    }
    return NULL;
}
