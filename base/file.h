/* Reading files by mapping them, and writing them so that they appear whole or not at all. */
#ifndef GRAPHOPT_BASE_FILE_H
#define GRAPHOPT_BASE_FILE_H

#include <time.h>

#include "base/buffer.h"

/* What a pipe may deliver, so that an endless one is refused. */
#define MAX_STREAM_BYTES ((size_t)INT32_MAX)

typedef struct InputFile {
    Str bytes; /* valid until file_close */
    int descriptor;
    bool mapped;
    struct timespec modified;
    struct OpenFile *hold;
} InputFile;

/* A descriptor and its mapping, which hold_free closes. */
typedef struct OpenFile {
    int descriptor; /* -1 for none */
    Str mapping;
} OpenFile;

OpenFile *open_file_hold(void);

/* Errors here name the file. "-" is standard input. What cannot be mapped, such as a pipe, is read
 * into `arena`. */
Status file_open(InputFile *file, Arena *arena, const char *path, Error *err);
void file_close(InputFile *file);         /* also takes a zeroed file */
const char *input_name(const char *path); /* for messages */

/* Whether a mapped file was written to since it was opened, so that its bytes cannot be trusted. */
bool file_has_changed(const InputFile *file);

/* A stream of bytes. It keeps its first error, which output_commit reports. */
typedef struct Output Output;

/* "-" is standard output. A regular file is written under a temporary name until it is committed. */
Status output_open(Output **out, Arena *arena, const char *path, Error *err);
Output *output_to_buffer(Buffer *buffer);

/* Hands what is written to a function, in blocks. It needs no commit, but output_flush for the last block. */
Output *output_to_sink(Arena *arena, void (*sink)(void *context, Str piece), void *context);
void output_flush(Output *out);

/* Whether the path names a descriptor, device or pipe, which is written in place. */
bool output_is_stream(const char *path);

/* Lets the kernel copy large ranges of `file` that are written, so that their pages are never touched.
 * The commit fails if that file has changed, and must come before it is closed. */
void output_set_source(Output *out, const InputFile *file);

/* Reserves room for about this many bytes. */
void output_expect(Output *out, size_t size);

void output_write(Output *out, Str bytes);
void output_printf(Output *out, const char *format, ...) PRINTF_LIKE(2, 3);
size_t output_size(const Output *out);

/* Exactly one of these ends an output. */
Status output_commit(Output *out, Error *err);
void output_abandon(Output *out);
Status output_finish(Output *out, Status written, Error *err); /* commits if `written` is ST_OK */

#endif
