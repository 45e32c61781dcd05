/* Prints docs/ops.md. */
#include <stdio.h>

#include "op_table_page.h"

int main(void)
{
    Arena arena = {0};
    Str page = op_table_page(&arena);
    bool written = fwrite(page.data, 1, page.size, stdout) == page.size && fflush(stdout) == 0;
    arena_free(&arena);
    return written ? ST_OK : ST_IO;
}
