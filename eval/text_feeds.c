/* Strings for feeds: words that the model knows, sentences of them, and serialized Examples. */
#include "eval/feeds.h"

#include "graph/ir/function.h"
#include "proto/wire.h"

enum { MAX_WORDS = 1 << 16, MAX_FEATURE_LENGTH = 1 << 20 };

static bool may_be_words(const Node *node)
{
    const Tensor *value = node_is(node, OP_Const) ? node_const_value(node) : NULL;
    if (!value || value->dtype != DT_STRING || !value->stored) return false;
    FOR_EACH_USE(use, node) {
        const Node *user = use->user;
        if (node_family(user) == FAMILY_EQUALITY || node_family(user) == FAMILY_TABLE_LOAD) return true;
        if (value->count > 1 &&
            (node_is(user, OP_StatefulPartitionedCall) || node_is(user, OP_PartitionedCall)))
            return true;
    }
    return false;
}

void add_constant_vocabularies(const Model *model, Vocabularies *vocabularies, Arena *arena)
{
    GraphList graphs = graphs_of(model, arena);
    for (size_t i = 0; i < graphs.count; i++) {
        FOR_EACH_NODE(node, graphs.items[i]) {
            if (!may_be_words(node)) continue;
            size_t count = (size_t)min_i64(node_const_value(node)->stored, MAX_WORDS);
            StrList words = {NEW_ARRAY(arena, Str, count), count, count};
            tensor_read(node_const_value(node), 0, (int64_t)count, words.items);
            VEC_PUSH(arena, vocabularies, words);
        }
    }
}

/* Digits suit the ops that parse numbers as well as those that do not. */
static Str draw_word(Philox *philox, const Usage *usage, Draw draw, Arena *arena)
{
    if (usage->is_numeral || !draw.vocabularies || !draw.vocabularies->count || philox_next(philox) % 5 == 0)
        return str_format(arena, "%u", philox_next(philox) % 100);
    StrList words = draw.vocabularies->items[philox_next(philox) % draw.vocabularies->count];
    return words.items[philox_next(philox) % words.count];
}

static Str draw_sentence(Philox *philox, const Usage *usage, Draw draw, Arena *arena)
{
    static const char *const gaps[] = {" ",      " ",  " ",       " ",  ", ",
                                       ". The ", "  ", " cat's ", "! ", " caf\xc3\xa9 "};
    Buffer text = {.arena = arena};
    for (uint32_t left = 1 + philox_next(philox) % 8; left > 0; left--) {
        buffer_add(&text, draw_word(philox, usage, draw, arena));
        if (left > 1) buffer_add(&text, str_of(gaps[philox_next(philox) % (draw.attempt ? 4 : COUNT(gaps))]));
    }
    return buffer_str(&text);
}

/* The numbers of the fields in TensorFlow's example.proto and feature.proto. */
enum {
    FEATURES = 1,
    FEATURE_ENTRY = 1,
    ENTRY_KEY = 1,
    ENTRY_VALUE = 2,
    BYTES_LIST = 1,
    FLOAT_LIST = 2,
    INT64_LIST = 3,
    LIST_VALUE = 1
};

// NOLINTBEGIN(misc-no-recursion): a feature's usage has no features
static Str draw_list(Philox *philox, const FeatureUsage *feature, int64_t length, Draw draw, Arena *arena)
{
    Buffer list = {.arena = arena}, packed = {.arena = arena};
    for (int64_t i = 0; i < length && i < MAX_FEATURE_LENGTH; i++) {
        if (feature->type == DT_STRING) {
            wire_put_bytes(&list, LIST_VALUE, draw_string(philox, feature->usage, draw, arena));
            continue;
        }
        double number = draw_number(philox, feature->type, feature->usage, draw, false);
        if (feature->type == DT_F32)
            buffer_add(&packed, (Str){(const char *)&(float){(float)number}, sizeof(float)});
        else
            wire_put_varint(&packed, (uint64_t)(int64_t)number);
    }
    if (packed.size) wire_put_bytes(&list, LIST_VALUE, buffer_str(&packed));
    return buffer_str(&list);
}

/* Sparse features often stand for single values, so a second attempt gives each exactly one. */
static Str draw_example(Philox *philox, const Usage *usage, Draw draw, Arena *arena)
{
    Buffer example = {.arena = arena};
    size_t features = wire_open(&example, FEATURES);
    for (size_t i = 0; i < usage->features.count; i++) {
        const FeatureUsage *feature = &usage->features.items[i];
        if (!feature->is_required && draw.attempt == 0 && philox_next(philox) % 8 == 0) continue;
        int64_t steps = feature->may_repeat && draw.attempt == 0 ? 1 + philox_next(philox) % 3 : 1;
        size_t entry = wire_open(&example, FEATURE_ENTRY);
        wire_put_bytes(&example, ENTRY_KEY, feature->key);
        size_t value = wire_open(&example, ENTRY_VALUE);
        wire_put_bytes(
            &example,
            feature->type == DT_STRING ? BYTES_LIST
            : feature->type == DT_F32  ? FLOAT_LIST
                                       : INT64_LIST,
            draw_list(philox, feature, steps * min_i64(feature->length, MAX_FEATURE_LENGTH), draw, arena));
        wire_close(&example, value);
        wire_close(&example, entry);
    }
    wire_close(&example, features);
    return buffer_str(&example);
}

/* The last attempt gives empty strings, which are valid messages of any kind. */
Str draw_string(Philox *philox, const Usage *usage, Draw draw, Arena *arena)
{
    if (usage->features.count) return draw_example(philox, usage, draw, arena);
    if (draw.attempt == FEED_ATTEMPTS - 1 || (draw.flavor == FLAVOR_LIMITS && philox_next(philox) % 2))
        return STR("");
    if (usage->is_sentence && !usage->is_numeral) return draw_sentence(philox, usage, draw, arena);
    return draw_word(philox, usage, draw, arena);
}
// NOLINTEND(misc-no-recursion)
