/* Small files that people write. */
#include "lib/text_file.h"

#include <ctype.h>

#include "base/encoding.h"
#include "base/file.h"

Status text_file_read(Arena *arena, const char *path, Str *text, Error *err)
{
    InputFile file;
    TRY(file_open(&file, arena, path, err));
    Str bytes = str_copy(arena, file.bytes);
    file_close(&file);
    return text_from_bytes(arena, bytes, text, err) == ST_OK ? ST_OK : error_wrap(err, ST_USAGE, "%s", path);
}

static Str trim(Str text)
{
    while (text.size && isspace((unsigned char)text.data[0])) text = str_drop(text, 1);
    while (text.size && isspace((unsigned char)text.data[text.size - 1])) text.size--;
    return text;
}

void split_items(Arena *arena, Str text, char separator, StrList *items)
{
    while (text.size) {
        for (Str line = str_split(&text, '\n'); line.size;) {
            Str item = trim(str_split(&line, separator));
            if (item.size) VEC_PUSH(arena, items, str_copy(arena, item));
        }
    }
}
