/* A model in any format, with the options that name it, wrap it and follow its state. */
#include "tests/fuzz/harness.h"

/* Variables get their values from `checkpoint`, which tests/fuzz/run puts into the current folder. */
void fuzz_one(Arena *arena, Str input)
{
    const char *model = scratch_file(arena, "model", input);
    const char *folder = str_format(arena, "%s.out", model).data,
               *checkpoint = "--checkpoint=checkpoint/model.ckpt";
    run_graphopt(arena, (const char *[]){model, "-q", "--state=explicit", checkpoint, "--rename=y=x",
                                         "--rename=x=y", "-o", "/dev/null", NULL});
    run_graphopt(arena,
                 (const char *[]){model, "-q", "--state=explicit", checkpoint, "-o", "/dev/null", NULL});
    run_graphopt(arena, (const char *[]){model, "-q", "--state=keep", checkpoint, "--fold-variables",
                                         "--format=saved-model", "-o", folder, NULL});
    run_graphopt(
        arena, (const char *[]){model, "-q", "--signature-names", "--format=meta", "-o", "/dev/null", NULL});
}
