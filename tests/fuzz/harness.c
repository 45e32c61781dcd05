/* libFuzzer's entry point, and the checks that several targets make. */
#include "harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/staging.h"
#include "cli/command.h"
#include "eval/infer.h"
#include "formats/graphdef.h"
#include "formats/listing.h"
#include "graph/flow/verify.h"
#include "proto/graph.pb-c.h"
#include "proto/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Arena arena = {0};
    fuzz_one(&arena, (Str){(const char *)data, size});
    arena_free(&arena);
    return 0;
}

void require(bool condition, const char *what, const Error *err)
{
    if (condition) return;
    fprintf(stderr, "expected that %s: %s\n", what, err ? err->message : "");
    abort();
}

static Staged scratch_folder;

static void remove_scratch_folder(void)
{
    staged_discard(&scratch_folder);
}

const char *scratch_file(Arena *arena, const char *name, Str bytes)
{
    static Arena lasting;
    if (!scratch_folder.temporary) {
        require(stage_folder(&scratch_folder, &lasting, "scratch"), "a folder can be made here", NULL);
        atexit(remove_scratch_folder);
    }
    const char *path = str_format(arena, "%s/%s", scratch_folder.temporary, name).data;
    unlink(path); /* file systems flush a file that is truncated and written again */
    FILE *file = fopen(path, "wb");
    require(file && fwrite(bytes.data, 1, bytes.size, file) == bytes.size && fclose(file) == 0,
            "files can be written", NULL);
    return path;
}

void run_graphopt(Arena *arena, const char *const *arguments)
{
    VEC(char *) argv = {0};
    VEC_PUSH(arena, &argv, (char *)"graphopt");
    for (; *arguments; arguments++) VEC_PUSH(arena, &argv, (char *)str_copy(arena, str_of(*arguments)).data);
    VEC_PUSH(arena, &argv, NULL);
    graphopt_session *session = graphopt_new();
    int status = command_line_run(session, (int)argv.count - 1, argv.items);
    graphopt_free(session);
    require(status != GRAPHOPT_BUG, "graphopt finds no fault of its own", NULL);
}

static Str as_listing(Arena *arena, Str graph_def, ListingStyle style)
{
    Buffer text = {.arena = arena};
    listing_print(output_to_buffer(&text), graph_def, style);
    return buffer_str(&text);
}

static Str as_text(Arena *arena, Str graph_def)
{
    Buffer text = {.arena = arena};
    text_print(output_to_buffer(&text), &tf__graph_def__descriptor, graph_def);
    return buffer_str(&text);
}

static void check_text_formats(Arena *arena, Str bytes)
{
    Error err = {0};
    Str again;
    Str text = as_text(arena, bytes);
    require(text_parse(arena, &tf__graph_def__descriptor, text, &again, &err) == ST_OK, "text reads back",
            &err);
    require(str_equal(as_text(arena, again), text), "text prints the same again", NULL);

    /* From here on the encoding is the listing's own, so that the same message has the same bytes. */
    Str settled;
    for (int round = 0; round < 3; round++) {
        settled = bytes;
        Str listing = as_listing(arena, settled, LISTING_EXACT);
        require(listing_parse(arena, listing, &bytes, &err) == ST_OK, "a listing reads back", &err);
    }
    require(str_equal(bytes, settled), "a listing keeps the message", NULL);
    as_listing(arena, bytes, LISTING_BRIEF);
}

void check_graph_def(Arena *arena, Str bytes)
{
    Error err = {0};
    Model *model = model_new(&op_table);
    if (graphdef_read(model, bytes, &err) == ST_OK) {
        verify_model(model, arena);
        Str written = graphdef_encode(arena, model);
        require(written.size == graphdef_size(model), "the size is foretold", NULL);
        Model *copy = model_new(&op_table);
        require(graphdef_read(copy, written, &err) == ST_OK, "the output reads back", &err);
        require(str_equal(graphdef_encode(arena, copy), written), "it is written the same again", NULL);
        model_free(copy);
        check_text_formats(arena, written);
    }
    model_free(model);
}
