/* Binary GraphDef: the wire format's corners, and damaged files. */
#include "format_fixture.h"

#include "eval/infer.h"
#include "formats/detect.h"
#include "formats/graphdef.h"
#include "formats/listing.h"
#include "graph/flow/verify.h"
#include "graph/ir/node.h"
#include "passes/pipeline.h"

static const char small_model[] = "versions { producer: 27 }\n"
                                  "function f(a: f32) -> (b: f32) {\n n = Neg(a)\n return b = n\n}\n"
                                  "x = Placeholder() dtype=f32 shape=[?,2] @'/cpu:0'\n"
                                  "w = Const() value=f32[2,2]{1, 2, 3, 4}\n"
                                  "s = Const() value=i32[2]{2, 2}\n"
                                  "r = Reshape(w, s)\n"
                                  "p = Const() value=bool[]{true}\n"
                                  "m = MatMul(x, r) transpose_a=false\n"
                                  "b = Switch(m, p)\n"
                                  "c = PartitionedCall(b:1) Tout=[f32] f=&f\n"
                                  "y = Merge(b, c, ^s)\n";

static Str encode(Arena *arena, const char *listing)
{
    Error err;
    Str encoded;
    assert_int_equal(listing_parse(arena, str_of(listing), &encoded, &err), ST_OK);
    return encoded;
}

static Model *load(Str bytes)
{
    Error err;
    Model *model = model_new(&op_table);
    assert_int_equal(graphdef_read(model, bytes, &err), ST_OK);
    return model;
}

static void writes_untouched_nodes_as_they_were(void **state)
{
    /* The op before the name, a padded length, a group, and an input that is spelt oddly. */
    Str bytes = STR("\x0a\x13\x12\x04NoOp\x0a\x81\x00x\x7b\x7c\x1a\x05y:007\x0a\x03\x0a\x01y\x48\x01");
    Model *model = load(bytes);
    assert_non_null(graph_find(model->graph, STR("x")));
    assert_bytes(graphdef_encode(*state, model), bytes);
    model_free(model);
}

static void rewrites_edited_nodes_alike(void **state)
{
    Str bytes = encode(
        *state,
        str_format(*state, "a = Custom(b:0, b:2, ^b) @d k='%05000d' l=1 { 99: 1 }\nb = Custom()", 0).data);
    Model *model = load(bytes);
    FOR_EACH_NODE(node, model->graph) node->encoded = (Str){0};
    assert_int_equal(graphdef_size(model), bytes.size);
    assert_bytes(graphdef_encode(*state, model), bytes);
    model_free(model);
}

static void resolves_repeats_as_protobuf_does(void **state)
{
    Model *model =
        load(encode(*state, "a = Old() k=1 { name: 'b' op: 'New' attr { key: 'k' value { i: 2 } } }\n"
                            "versions { producer: 5 }\nversions { min_consumer: 1 }\n"
                            "library { function { signature { name: 'f' } } }\n"
                            "library { function { signature { name: 'g' } } }"));
    const Node *node = graph_find(model->graph, STR("b"));
    assert_bytes(node->op->name, STR("New"));
    assert_int_equal(node->attrs.count, 1);
    assert_int_equal(node_attr_int(node, "k"), 2);
    assert_int_equal(model->producer, 5);
    assert_int_equal(model->functions.count, 2);
    model_free(model);
}

static void shares_what_repeats(void **state)
{
    Model *model = load(encode(*state, "a = Custom() @d k=1\nb = Custom() @d k=1\nc = Custom() k=1 l=2"));
    Node *const *nodes = model->graph->nodes.items;
    assert_ptr_equal(nodes[0]->attrs.items, nodes[1]->attrs.items);
    assert_ptr_equal(nodes[0]->extra, nodes[1]->extra);
    assert_ptr_equal(nodes[0]->attrs.items[0], nodes[2]->attrs.items[0]);
    model_free(model);
}

static void names_the_largest_tensors_of_a_refused_output(void **state)
{
    Model *model = load(encode(*state, "a = Const() value=f32[2]{1}\nb = Const() value=f32[99]{1}"));
    Error err;
    assert_int_equal(graphdef_check_size(model, INT32_MAX, &err), ST_OK);
    assert_int_equal(graphdef_check_size(model, (size_t)INT32_MAX + 1, &err), ST_INVALID);
    assert_mentions(err.message, "the largest tensors are 'b' (0 MiB), 'a'");
    model_free(model);
}

static Status optimize(Model *model, Str bytes, Error *err)
{
    Format format = FORMAT_BINARY;
    Str message;
    TRY(detect_and_decode(&model->arena, bytes, &format, &message, err));
    TRY(graphdef_read(model, message, err));
    TRY(verify_structure(model, err));
    FOR_EACH_NODE(node, model->graph)
        if (!node->use_count) node_mark_fetched(node, ALL_PORTS);
    Pipeline pipeline = {.passes = default_passes(&model->arena, &DEFAULT_PASS_OPTIONS),
                         .options = DEFAULT_PASS_OPTIONS};
    Journal journal = {.arena = &model->arena, .rewrite_limit = -1};
    TRY(pipeline_run(&pipeline, model, &journal, err));
    model_free(load(graphdef_encode(&model->arena, model)));
    return ST_OK;
}

/* Returns whether the bytes were accepted. A copy of exactly their size lets a sanitizer see overruns. */
static bool assert_success_or_clear_error(Str bytes, Error *err)
{
    Model *model = model_new(&op_table);
    err->message[0] = 0;
    Status status =
        optimize(model, (Str){arena_copy(&model->arena, bytes.data, bytes.size, 1), bytes.size}, err);
    model_free(model);
    if (status != ST_INVALID) assert_string_equal(status == ST_OK ? "" : err->message, "");
    assert_true(status == ST_OK || err->message[0]);
    return status == ST_OK;
}

static void every_truncation_is_noticed_or_whole(void **state)
{
    Str bytes = encode(*state, small_model);
    size_t accepted = 0;
    for (size_t size = 2; size <= bytes.size; size++) {
        Error err;
        if (assert_success_or_clear_error((Str){bytes.data, size}, &err)) {
            accepted++;
        } else {
            assert_mentions(err.message, "cut off");
        }
    }
    assert_int_equal(accepted, 11); /* after each node, the library and the versions */
}

static void corruptions_end_well(void **state)
{
    Str bytes = encode(*state, small_model);
    char *damaged = arena_alloc(*state, bytes.size, 1);
    uint64_t random = 1;
    size_t accepted = 0;
    for (int i = 0; i < 10000; i++) {
        memcpy(damaged, bytes.data, bytes.size);
        for (int k = 0; k <= i % 3; k++) {
            random = random * 6364136223846793005U + 1442695040888963407U;
            char *byte = &damaged[(random >> 32) % bytes.size];
            *byte = (char)(i % 2 ? random >> 24 : (uint64_t)*byte ^ 1U << (random >> 24 & 7));
        }
        Error err;
        accepted += assert_success_or_clear_error((Str){damaged, bytes.size}, &err);
    }
    assert_in_range(accepted, 500, 9500); /* both outcomes are exercised */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(writes_untouched_nodes_as_they_were),
        ARENA_TEST(rewrites_edited_nodes_alike),
        ARENA_TEST(resolves_repeats_as_protobuf_does),
        ARENA_TEST(shares_what_repeats),
        ARENA_TEST(names_the_largest_tensors_of_a_refused_output),
        ARENA_TEST(every_truncation_is_noticed_or_whole),
        ARENA_TEST(corruptions_end_well),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
