/* Checkpoints. Checksums would stop nearly every mutation of an index at the door, so the input is also
 * taken as one block, whose last byte says how it is compressed, and given a valid table around it. */
#include "formats/checkpoint.h"
#include "formats/checkpoint/crc32c.h"
#include "formats/listing.h"
#include "harness.h"
#include "proto/wire.h"

enum { FOOTER_HANDLE_BYTES = 40 };

/* Appends the block to the table, and where it lies to `handle`. */
static void add_block(Buffer *table, Str block, Buffer *handle)
{
    wire_put_varint(handle, table->size);
    wire_put_varint(handle, block.size - 1);
    buffer_add(table, block);
    uint32_t checksum = crc32c_masked(crc32c_extend(0, block));
    buffer_add(table, (Str){(const char *)&checksum, sizeof checksum});
}

static Str table_around(Arena *arena, Str block)
{
    const Str one_restart = STR("\0\0\0\0\1\0\0\0\0");
    Buffer table = {.arena = arena};
    Buffer handle = {.arena = arena};
    Buffer index = {.arena = arena};
    Buffer footer = {.arena = arena};
    add_block(&table, block, &handle);
    buffer_printf(&index, "%c\1%c~", 0, (int)handle.size);
    buffer_add(&index, buffer_str(&handle));
    buffer_add(&index, one_restart);
    add_block(&table, one_restart, &footer);
    add_block(&table, buffer_str(&index), &footer);
    while (footer.size < FOOTER_HANDLE_BYTES) buffer_add_char(&footer, 0);
    buffer_add(&table, buffer_str(&footer));
    buffer_add(&table, STR("\x57\xfb\x80\x8b\x24\x75\x47\xdb"));
    return buffer_str(&table);
}

static void read_checkpoint(Arena *arena, Str index, Str data)
{
    Str prefix = str_of(scratch_file(arena, "c.index", index));
    prefix.size -= strlen(".index");
    scratch_file(arena, "c.data-00000-of-00001", data);
    Error err;
    Checkpoint *checkpoint = NULL;
    Status status = checkpoint_open(&checkpoint, str_copy(arena, prefix).data, NULL, &err);
    for (int i = 0; status == ST_OK && i < 2; i++) {
        const Tensor *tensor = NULL;
        if (checkpoint_read(checkpoint, STR("v"), i ? STR("2 1,1") : STR(""), &tensor, &err) == ST_OK)
            listing_describe_tensor(&(Buffer){.arena = arena}, tensor);
    }
    checkpoint_close(checkpoint);
}

void fuzz_one(Arena *arena, Str input)
{
    read_checkpoint(arena, input, input);
    if (input.size) read_checkpoint(arena, table_around(arena, input), input);
}
