/* The recipes of `graphopt transform`, run on a small model. */
#include "harness.h"

void fuzz_one(Arena *arena, Str input)
{
    const char *model = scratch_file(arena, "model",
                                     STR("x = Placeholder() dtype=f32 shape=[1,1,1,1] @'/cpu:0'\n"
                                         "w = Const() value=f32[1,1,1,4]{1, 2, 3, 4}\n"
                                         "read = Identity(w) _class=['loc:@w']\n"
                                         "c = Conv2D(x, read, ^w) padding='SAME' strides=[1,1,1,1]\n"
                                         "y = Mul(c, w)\n"));
    /* The space keeps the recipe from being taken for @FILE. */
    const char *recipe = str_format(arena, "--transforms= %.*s", (int)input.size, input.data).data;
    run_graphopt(arena, (const char *[]){"transform", "-q", "--in_graph", model, "--out_graph=/dev/null",
                                         "--inputs=x", "--outputs=y", recipe, NULL});
}
