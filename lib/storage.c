#include "lib/storage.h"

#include "formats/confine.h"
#include "formats/container.h"
#include "lib/freeze_job.h"
#include "lib/initializers.h"

enum { MAX_WORDS = 1 << 16, MAX_WORD_BYTES = 256, MAX_VOCABULARY_BYTES = 1 << 26 };

typedef struct Store {
    Job *job;
    Map paths; /* that may be read, by the text with which the model asks for each */
    Map files, tensors;
} Store;

typedef struct Permit {
    const char *path, *folder; /* no link may lead out of the folder, if there is one */
} Permit;

static Status read_saved(void *context, Str key, Str slice, const Tensor **tensor, Error *err)
{
    Store *store = context;
    Buffer both = {.arena = &store->job->arena};
    buffer_add(&both, slice);
    buffer_add_char(&both, '\0');
    buffer_add(&both, key);
    const Tensor **known = (const Tensor **)map_slot(&store->tensors, buffer_str(&both));
    if (!*known && freeze_job_read_saved(&store->job->container, key, slice, tensor, err) != ST_OK)
        return ST_INVALID;
    if (!*known) *known = *tensor;
    *tensor = *known;
    return ST_OK;
}

static Status read_file(Store *store, const Permit *permit, Str *bytes, Error *err)
{
    Arena *arena = &store->job->arena;
    struct stat info;
    InputFile file;
    TRY(stat_confined(permit->folder, permit->path, &info, err));
    TRY(file_open(&file, arena, permit->path, err));
    *bytes = str_copy(arena, file.bytes);
    file_close(&file);
    return ST_OK;
}

/* A file that cannot be read leaves its table unknown, which need not end a check. */
static Status read_asset(void *context, Str path, Str *bytes, Error *err)
{
    Store *store = context;
    const Permit *permit = map_get(&store->paths, path);
    const Str *known = map_get(&store->files, path);
    if (!permit)
        return fail(err, ST_DECLINED, "'%.*s' is no asset of the model; --feed can name a file",
                    STR_ARG(path));
    if (known) *bytes = *known;
    if (known) return ST_OK;
    if (read_file(store, permit, bytes, err) != ST_OK) return ST_DECLINED;
    *map_slot_copying(&store->files, path) = arena_copy(&store->job->arena, bytes, 1, sizeof *bytes);
    return ST_OK;
}

static Str asset_path(Arena *arena, const Asset *asset)
{
    return str_format(arena, "assets/%.*s", STR_ARG(asset->file));
}

static void permit(Store *store, Str text, const char *path, const char *folder)
{
    *map_slot(&store->paths, text) =
        arena_copy(&store->job->arena, &(Permit){path, folder}, 1, sizeof(Permit));
}

Storage storage_of_job(Job *job, FeedList given)
{
    Arena *arena = &job->arena;
    const Container *container = job->file.container;
    Store *store = NEW(arena, Store);
    *store = (Store){job, {.arena = arena}, {.arena = arena}, {.arena = arena}};
    for (size_t i = 0; container && container->folder && i < container->assets.count; i++) {
        const Asset *asset = &container->assets.items[i];
        Str path = asset_path(arena, asset);
        if (!path_escapes(asset->file))
            permit(store, path, path_join(arena, container->folder, path.data),
                   container_confinement(container));
    }
    for (size_t i = 0; i < given.count; i++) {
        Str text;
        if (given.items[i].value->dtype != DT_STRING || given.items[i].value->count != 1) continue;
        tensor_read(given.items[i].value, 0, 1, &text);
        if (!str_is(text, "-")) permit(store, text, str_copy(arena, text).data, NULL);
    }
    return (Storage){job->container.freeze ? read_saved : NULL, read_asset, store};
}

void add_asset_feeds(Job *job, FeedList *feeds)
{
    Arena *arena = &job->arena;
    const Container *container = job->file.container;
    Map is_fed = {.arena = arena};
    for (size_t i = 0; i < feeds->count; i++)
        *map_slot(&is_fed, port_text(arena, feeds->items[i].port)) = job;
    for (size_t i = 0; container && i < container->assets.count; i++) {
        Port port = lookup_port(job->file.model->graph, container->assets.items[i].tensor);
        Str path = asset_path(arena, &container->assets.items[i]);
        if (!port.node || port.index == CONTROL_PORT || map_get(&is_fed, port_text(arena, port))) continue;
        VEC_PUSH(arena, feeds, (Feed){port, tensor_splat(arena, DT_STRING, SHAPE_SCALAR, &path)});
    }
}

void add_asset_vocabularies(Job *job, Storage storage, Vocabularies *vocabularies)
{
    Arena *arena = &job->arena;
    const Container *container = job->file.container;
    size_t bytes = 0;
    for (size_t i = 0; container && i < container->assets.count && bytes < MAX_VOCABULARY_BYTES; i++) {
        StrList words = {0};
        Str text = STR("");
        Error ignored;
        (void)read_asset(storage.context, asset_path(arena, &container->assets.items[i]), &text, &ignored);
        bytes += text.size;
        if (text.size && memchr(text.data, '\0', text.size)) continue;
        while (text.size && words.count < MAX_WORDS) {
            Str line = str_split(&text, '\n'), column = str_split(&line, '\t'),
                word = str_split(&column, '\r');
            if (word.size <= MAX_WORD_BYTES) VEC_PUSH(arena, &words, word);
        }
        if (words.count) VEC_PUSH(arena, vocabularies, words);
    }
}
