/* Strings to buckets, by FarmHash, SipHash-2-4 or MurmurHash64A. Debian's FarmHash is C++, so it is not used.
 */
#include "ops/data/hashes.h"

#include "ops/data/groups.h"

#define K0 0xc3a5c85c97cb3127U
#define K1 0xb492b66fbe98f273U
#define K2 0x9ae16a3b2f90404fU
#define MURMUR 0xc6a4a7935bd1e995U

/* Up to eight bytes, the first one lowest. */
static uint64_t load(const char *at, size_t size)
{
    uint64_t word = 0;
    while (size--) word = word << 8 | (uint8_t)at[size];
    return word;
}

static uint64_t word_at(const char *at)
{
    return load(at, 8);
}

static uint64_t turn_right(uint64_t word, int bits)
{
    return word >> bits | word << (64 - bits);
}

static uint64_t spread(uint64_t word)
{
    return word ^ word >> 47;
}

static uint64_t blend(uint64_t first, uint64_t second, uint64_t factor)
{
    return spread((second ^ spread((first ^ second) * factor)) * factor) * factor;
}

static uint64_t fingerprint_to_16(const char *s, size_t size)
{
    uint64_t factor = K2 + 2 * size;
    if (size >= 8) {
        uint64_t head = word_at(s) + K2, tail = word_at(s + size - 8);
        return blend(turn_right(tail, 37) * factor + head, (turn_right(head, 25) + tail) * factor, factor);
    }
    if (size >= 4) return blend(size + (load(s, 4) << 3), load(s + size - 4, 4), factor);
    if (size == 0) return K2;
    return spread((load(s, 1) + (load(s + size / 2, 1) << 8)) * K2 ^
                  (size + (load(s + size - 1, 1) << 2)) * K0) *
           K2;
}

static uint64_t fingerprint_to_64(const char *s, size_t size)
{
    const char *end = s + size;
    uint64_t factor = K2 + 2 * size, a = word_at(s) * (size <= 32 ? K1 : K2), b = word_at(s + 8),
             c = word_at(end - 8) * factor,
             y = turn_right(a + b, 43) + turn_right(c, 30) + word_at(end - 16) * K2,
             z = blend(y, a + turn_right(b + K2, 18) + c, factor);
    if (size <= 32) return z;
    uint64_t e = word_at(s + 16) * factor, f = word_at(s + 24), g = (y + word_at(end - 32)) * factor,
             h = (z + word_at(end - 24)) * factor;
    return blend(turn_right(e + f, 43) + turn_right(g, 30) + h, e + turn_right(f + a, 18) + g, factor);
}

typedef struct Farm {
    uint64_t x, y, z, v[2], w[2];
} Farm;

static void absorb_32(const char *s, uint64_t a, uint64_t b, uint64_t *pair)
{
    uint64_t first = a + word_at(s), sum = first + word_at(s + 8) + word_at(s + 16), last = word_at(s + 24);
    pair[0] = sum + last;
    pair[1] = turn_right(b + first + last, 21) + turn_right(sum, 44) + first;
}

static void absorb_64(Farm *f, const char *s, uint64_t factor, uint64_t weight)
{
    uint64_t x = turn_right(f->x + f->y + f->v[0] + word_at(s + 8), 37) * factor ^ f->w[1] * weight;
    f->y = turn_right(f->y + f->v[1] + word_at(s + 48), 42) * factor + f->v[0] * weight + word_at(s + 40);
    f->x = turn_right(f->z + f->w[0], 33) * factor;
    f->z = x;
    absorb_32(s, f->v[1] * factor, x + f->w[0], f->v);
    absorb_32(s + 32, f->x + f->w[1], f->y + word_at(s + 16), f->w);
}

uint64_t fingerprint(Str bytes)
{
    const char *s = bytes.data;
    if (bytes.size <= 64) return (bytes.size <= 16 ? fingerprint_to_16 : fingerprint_to_64)(s, bytes.size);
    Farm f = {.x = 81 * K2 + word_at(s), .y = 81 * K1 + 113};
    f.z = spread(f.y * K2 + 113) * K2;
    for (size_t at = 0; at + 64 < bytes.size; at += 64) absorb_64(&f, s + at, K1, 1);
    uint64_t factor = K1 + 2 * (f.z & 0xff);
    f.w[0] += (bytes.size - 1) % 64;
    f.v[0] += f.w[0];
    f.w[0] += f.v[0];
    absorb_64(&f, s + bytes.size - 64, factor, 9);
    return blend(blend(f.v[0], f.w[0], factor) + spread(f.y) * K0 + f.z, blend(f.v[1], f.w[1], factor) + f.x,
                 factor);
}

uint64_t fingerprint_pair(uint64_t first, uint64_t second)
{
    return spread(spread((first ^ MURMUR ^ spread(second * MURMUR) * MURMUR) * MURMUR) * MURMUR);
}

static uint64_t murmur(Str bytes)
{
    uint64_t hash = 0xdecafcaffeU ^ bytes.size * MURMUR;
    for (; bytes.size >= 8; bytes = str_drop(bytes, 8))
        hash = (hash ^ spread(word_at(bytes.data) * MURMUR) * MURMUR) * MURMUR;
    if (bytes.size) hash = (hash ^ load(bytes.data, bytes.size)) * MURMUR;
    return spread(spread(hash) * MURMUR);
}

static void sip_rounds(uint64_t *v, int count)
{
    static const int turns[2][2] = {{13, 16}, {17, 21}};
    for (int half = 0; half < 2 * count; half++) {
        uint64_t a = v[0] + v[1], c = v[2] + v[3];
        v[1] = turn_right(v[1], 64 - turns[half % 2][0]) ^ a;
        v[3] = turn_right(v[3], 64 - turns[half % 2][1]) ^ c;
        v[0] = c;
        v[2] = turn_right(a, 32);
    }
}

static uint64_t sip(Str bytes, const int64_t *key)
{
    uint64_t v[] = {(uint64_t)key[0] ^ 0x736f6d6570736575U, (uint64_t)key[1] ^ 0x646f72616e646f6dU,
                    (uint64_t)key[0] ^ 0x6c7967656e657261U, (uint64_t)key[1] ^ 0x7465646279746573U};
    for (size_t at = 0; at <= bytes.size; at += 8) {
        size_t left = bytes.size - at;
        uint64_t word = left >= 8 ? word_at(bytes.data + at)
                                  : (uint64_t)bytes.size << 56 | (left ? load(bytes.data + at, left) : 0);
        v[3] ^= word;
        sip_rounds(v, 2);
        v[0] ^= word;
    }
    v[2] ^= 0xff;
    sip_rounds(v, 4);
    return v[0] ^ v[1] ^ v[2] ^ v[3];
}

static Status eval_bucket(EvalCtx *c)
{
    int64_t buckets = node_attr_int(c->node, "num_buckets"), *out = NULL;
    const Attr *key = node_attr_list(c->node, "key", ATTR_INT);
    bool is_keyed = node_is(c->node, OP_StringToHashBucketStrong);
    if (buckets < 1 || (is_keyed && key->count != 2))
        return reject(c, "it needs a bucket, and a key has two parts");
    TRY(eval_charge_text(c, c->in[0], 1));
    TRY(eval_output(c, 0, (void **)&out));
    for (int64_t i = 0; i < c->in[0]->count; i++) {
        Str text = ((const Str *)c->in[0]->data)[i];
        uint64_t hash = is_keyed                                  ? sip(text, key->ints)
                        : node_is(c->node, OP_StringToHashBucket) ? murmur(text)
                                                                  : fingerprint(text);
        out[i] = (int64_t)(hash % (uint64_t)buckets);
    }
    return ST_OK;
}

static const OpDef rows[] = {
    EXACT_ROW(StringToHashBucket, shape_like_first_input, eval_bucket),
    EXACT_ROW(StringToHashBucketFast, shape_like_first_input, eval_bucket),
    EXACT_ROW(StringToHashBucketStrong, shape_like_first_input, eval_bucket),
};

const OpGroup hash_group = {"hashing", rows, COUNT(rows)};
