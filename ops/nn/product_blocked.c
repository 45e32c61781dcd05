/* A product computed tile by tile. Blocks of both operands are packed so that they stay in the caches, and a
 * few rows by one panel of sums stay in registers. Each lane of a vector is a separate result, and its sum is
 * carried from one block of the depth to the next, so blocking changes no bit. */
#include <stdalign.h>
#include <stdlib.h>

#include "base/checked.h"
#include "base/parallel.h"
#include "ops/nn/product_paths.h"

enum {
    REGISTER_ROWS = 6,
    PANEL_BYTES = 64, /* the width of a register block */
    TILE_ROWS = 32 * REGISTER_ROWS,
    TILE_PANELS = 8,
    TILE_BYTES = TILE_PANELS * PANEL_BYTES,
    MAX_TILE_COLUMNS = TILE_BYTES / sizeof(float),
    BLOCK_DEPTH = 192,
    PANEL_ROWS = BLOCK_DEPTH + 1, /* so that the same row of each panel lies in another set of the cache */
    MULTIPLICATIONS_PER_OPERATION = 8, /* as parallel_for counts work */
};

/* Adds the product of REGISTER_ROWS packed rows and one packed panel to the same part of a tile. */
typedef void (*BlockFunction)(const void *rows, const void *panel, int64_t depth, void *sums);

#define UNROLLED _Pragma("GCC unroll 6")

/* A block is two vectors wide. They lie in one panel, or if each fills a panel, in two. */
#define DEFINE_BLOCK(name, Type, vector_bytes, target) \
    target static void name(const void *rows, const void *panel, int64_t depth, void *sums) \
    { \
        typedef Type Vector __attribute__((vector_size(vector_bytes), may_alias)); \
        enum { PANEL_VECTORS = PANEL_BYTES / (vector_bytes), TILE_VECTORS = TILE_BYTES / (vector_bytes) }; \
        enum { SECOND = PANEL_VECTORS > 1 ? 1 : PANEL_ROWS }; \
        for (int pair = 0; pair < PANEL_VECTORS; pair += 2) { \
            const Type *a = rows; \
            const Vector *b = (const Vector *)panel + pair; \
            Vector *tile = (Vector *)sums + pair, low[REGISTER_ROWS], high[REGISTER_ROWS]; \
            UNROLLED for (ptrdiff_t r = 0; r < REGISTER_ROWS; r++) \
            { \
                low[r] = tile[r * TILE_VECTORS]; \
                high[r] = tile[r * TILE_VECTORS + 1]; \
            } \
            for (int64_t k = 0; k < depth; k++, b += PANEL_VECTORS) { \
                UNROLLED for (ptrdiff_t r = 0; r < REGISTER_ROWS; r++) \
                { \
                    low[r] += a[r * BLOCK_DEPTH + k] * b[0]; \
                    high[r] += a[r * BLOCK_DEPTH + k] * b[SECOND]; \
                } \
            } \
            UNROLLED for (ptrdiff_t r = 0; r < REGISTER_ROWS; r++) \
            { \
                tile[r * TILE_VECTORS] = low[r]; \
                tile[r * TILE_VECTORS + 1] = high[r]; \
            } \
        } \
    }

DEFINE_BLOCK(block_f32, float, 16, )
DEFINE_BLOCK(block_f64, double, 16, )

#ifdef __x86_64__
DEFINE_BLOCK(block_f32_avx2, float, 32, __attribute__((target("avx2"))))
DEFINE_BLOCK(block_f64_avx2, double, 32, __attribute__((target("avx2"))))
DEFINE_BLOCK(block_f32_avx512, float, 64, __attribute__((target("avx512f"))))
DEFINE_BLOCK(block_f64_avx512, double, 64, __attribute__((target("avx512f"))))
#endif

typedef struct BlockKernel {
    BlockFunction add;
    int64_t panels; /* that one call covers */
} BlockKernel;

static BlockKernel choose_block(DType type, int64_t columns)
{
#ifdef __x86_64__
    bool has_avx2 = __builtin_cpu_supports("avx2") && !getenv("GRAPHOPT_NO_AVX2");
    if (has_avx2 && __builtin_cpu_supports("avx512f") && columns > PANEL_BYTES / (int64_t)dtype_size(type))
        return (BlockKernel){type == DT_F32 ? block_f32_avx512 : block_f64_avx512, 2};
    if (has_avx2) return (BlockKernel){type == DT_F32 ? block_f32_avx2 : block_f64_avx2, 1};
#endif
    (void)columns;
    return (BlockKernel){type == DT_F32 ? block_f32 : block_f64, 1};
}

typedef struct Tiling {
    const SortedProduct *sorted;
    BlockKernel block;
    int64_t size; /* of an element */
    int64_t rows, columns, depth;
    int64_t tile_rows, tile_columns, row_tiles, column_tiles;
} Tiling;

typedef struct Tile {
    int64_t rows, columns;
    int64_t starts[PRODUCT_ARRAYS];
    int64_t left_rows[TILE_ROWS], result_rows[TILE_ROWS];
    int64_t right_columns[MAX_TILE_COLUMNS], result_columns[MAX_TILE_COLUMNS];
    alignas(PANEL_BYTES) char sums[TILE_ROWS][TILE_BYTES];
    alignas(PANEL_BYTES) char left[sizeof(double) * TILE_ROWS * BLOCK_DEPTH];
    alignas(PANEL_BYTES) char right[TILE_PANELS][PANEL_ROWS][PANEL_BYTES];
} Tile;

/* The number of leading offsets that follow one another. */
static int64_t run_length(const int64_t *offsets, int64_t count)
{
    int64_t length = 1;
    while (length < count && offsets[length] == offsets[0] + length) length++;
    return length;
}

/* Copies the same few elements from each of `lines` places. */
static inline void copy_lines(char *to, int64_t pitch, const char *from, const int64_t *offsets,
                              int64_t lines, int64_t size, int64_t bytes)
{
    for (int64_t i = 0; i < lines; i++) memcpy(to + i * pitch, from + offsets[i] * size, (size_t)bytes);
}

/* Makes a matrix, with `pitch` bytes from row to row, of the elements at row offset plus column offset. */
static void pack(char *to, int64_t pitch, const char *from, int64_t size, const int64_t *rows,
                 int64_t row_count, const int64_t *columns, int64_t column_count)
{
    for (int64_t done = 0, run; done < column_count; done += run) {
        run = run_length(columns + done, column_count - done);
        char *target = to + done * size;
        const char *source = from + columns[done] * size;
        switch (run * size) { /* A constant length makes the copy a plain move. */
        case sizeof(float): copy_lines(target, pitch, source, rows, row_count, size, sizeof(float)); break;
        case sizeof(double): copy_lines(target, pitch, source, rows, row_count, size, sizeof(double)); break;
        case PANEL_BYTES: copy_lines(target, pitch, source, rows, row_count, size, PANEL_BYTES); break;
        default: copy_lines(target, pitch, source, rows, row_count, size, run * size);
        }
    }
}

static int64_t round_up(int64_t value, int64_t multiple)
{
    return (value + multiple - 1) / multiple * multiple;
}

static void locate_tile(const Tiling *t, int64_t index, Tile *tile)
{
    const SortedProduct *sorted = t->sorted;
    int64_t first_column = index % t->column_tiles * t->tile_columns;
    int64_t first_row = index / t->column_tiles % t->row_tiles * t->tile_rows;
    tile->rows = min_i64(t->tile_rows, t->rows - first_row);
    tile->columns = min_i64(t->tile_columns, t->columns - first_column);
    for (int array = 0; array < PRODUCT_ARRAYS; array++)
        tile->starts[array] = nest_offset(&sorted->batches, array, index / t->column_tiles / t->row_tiles);
    nest_offsets(&sorted->rows, LEFT, first_row, tile->rows, tile->left_rows);
    nest_offsets(&sorted->rows, RESULT, first_row, tile->rows, tile->result_rows);
    nest_offsets(&sorted->columns, RIGHT, first_column, tile->columns, tile->right_columns);
    nest_offsets(&sorted->columns, RESULT, first_column, tile->columns, tile->result_columns);
}

/* Weights come from main memory, which delivers them fastest in the order in which they lie. */
static bool pack_whole_rows(const Tiling *t, Tile *tile, const char *right, const int64_t *offsets,
                            int64_t depth)
{
    enum { ROWS_AHEAD = 8 };
    int64_t bytes = tile->columns * t->size;
    if (bytes % PANEL_BYTES || run_length(tile->right_columns, tile->columns) < tile->columns) return false;
    right += tile->right_columns[0] * t->size;
    for (int64_t k = 0; k < depth; k++) {
        const char *row = right + offsets[k] * t->size,
                   *later = right + offsets[min_i64(k + ROWS_AHEAD, depth - 1)] * t->size;
        for (int64_t done = 0; done < bytes; done += PANEL_BYTES) {
            __builtin_prefetch(later + done);
            memcpy(tile->right[done / PANEL_BYTES][k], row + done, PANEL_BYTES);
        }
    }
    return true;
}

/* Rows and columns past the edge of the result are computed from zeros, and never stored. */
static void add_block(const Tiling *t, Tile *tile, int64_t first, int64_t depth)
{
    const Product *product = t->sorted->product;
    int64_t offsets[BLOCK_DEPTH], pitch = BLOCK_DEPTH * t->size, panel_columns = PANEL_BYTES / t->size;
    nest_offsets(&t->sorted->depth, LEFT, first, depth, offsets);
    pack(tile->left, pitch, (const char *)product->left + tile->starts[LEFT] * t->size, t->size,
         tile->left_rows, tile->rows, offsets, depth);
    memset(tile->left + tile->rows * pitch, 0,
           (size_t)((round_up(tile->rows, REGISTER_ROWS) - tile->rows) * pitch));

    nest_offsets(&t->sorted->depth, RIGHT, first, depth, offsets);
    const char *right = (const char *)product->right + tile->starts[RIGHT] * t->size;
    int64_t panels = round_up(tile->columns, panel_columns) / panel_columns;
    bool is_packed = pack_whole_rows(t, tile, right, offsets, depth);
    for (int64_t panel = 0; panel < panels && !is_packed; panel++) {
        int64_t column = panel * panel_columns, columns = min_i64(panel_columns, tile->columns - column);
        if (columns < panel_columns) memset(tile->right[panel], 0, (size_t)depth * PANEL_BYTES);
        pack(tile->right[panel][0], PANEL_BYTES, right, t->size, offsets, depth, tile->right_columns + column,
             columns);
    }
    if (panels % t->block.panels) memset(tile->right[panels], 0, (size_t)depth * PANEL_BYTES);
    for (int64_t panel = 0; panel < panels; panel += t->block.panels)
        for (int64_t row = 0; row < tile->rows; row += REGISTER_ROWS)
            t->block.add(tile->left + row * pitch, tile->right[panel], depth,
                         &tile->sums[row][panel * PANEL_BYTES]);
}

static void add_run(char *restrict to, const char *restrict from, int64_t count, int64_t size)
{
    if (size == sizeof(float))
        for (int64_t i = 0; i < count; i++) ((float *)to)[i] += ((const float *)from)[i];
    else
        for (int64_t i = 0; i < count; i++) ((double *)to)[i] += ((const double *)from)[i];
}

static void store_tile(const Tiling *t, const Tile *tile)
{
    char *result = (char *)t->sorted->product->result + tile->starts[RESULT] * t->size;
    for (int64_t done = 0, run; done < tile->columns; done += run) {
        run = run_length(tile->result_columns + done, tile->columns - done);
        for (int64_t row = 0; row < tile->rows; row++)
            add_run(result + (tile->result_rows[row] + tile->result_columns[done]) * t->size,
                    &tile->sums[row][done * t->size], run, t->size);
    }
}

static void compute_tiles(const void *context, int64_t first, int64_t limit)
{
    const Tiling *t = context;
    Tile tile;
    for (int64_t index = first; index < limit; index++) {
        locate_tile(t, index, &tile);
        memset(tile.sums, 0, (size_t)round_up(tile.rows, REGISTER_ROWS) * TILE_BYTES);
        for (int64_t done = 0; done < t->depth; done += BLOCK_DEPTH)
            add_block(t, &tile, done, min_i64(BLOCK_DEPTH, t->depth - done));
        store_tile(t, &tile);
    }
}

void product_blocked(const SortedProduct *sorted)
{
    DType type = sorted->product->type;
    Tiling t = {.sorted = sorted,
                .block = choose_block(type, nest_size(&sorted->columns)),
                .size = (int64_t)dtype_size(type),
                .rows = nest_size(&sorted->rows),
                .columns = nest_size(&sorted->columns),
                .depth = nest_size(&sorted->depth)};
    /* Rows are shared out evenly, so that no tile packs a whole block for just a few. */
    t.row_tiles = (t.rows + TILE_ROWS - 1) / TILE_ROWS;
    t.tile_rows = round_up((t.rows + t.row_tiles - 1) / t.row_tiles, REGISTER_ROWS);
    t.tile_columns = TILE_BYTES / t.size;
    t.column_tiles = (t.columns + t.tile_columns - 1) / t.tile_columns;
    int64_t tiles = nest_size(&sorted->batches) * t.row_tiles * t.column_tiles;
    parallel_for(tiles, product_cost(sorted->product) / tiles / MULTIPLICATIONS_PER_OPERATION, compute_tiles,
                 &t);
}
