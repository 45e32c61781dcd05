# shellcheck shell=bash
# What scripts/check-includes refuses in graph/.
. "$ROOT/tests/cli/lib.sh"

# includes FILE HEADER
includes() {
    mkdir -p "${1%/*}"
    echo "#include \"$2\"" >>"$1"
}

test_a_subfolder_uses_only_those_before_it() {
    includes graph/flow/flow.c graph/ir/node.h
    expect_status 0 "$ROOT/scripts/check-includes" .
    includes graph/ir/model.c graph/flow/order.h
    expect_status 1 "$ROOT/scripts/check-includes" .
    assert_contains stdout 'graph/ir/ may not include graph/flow/order.h'
}

test_circles_are_refused() {
    includes graph/ir/node.h graph/ir/graph.h
    includes graph/ir/graph.c graph/ir/graph.h
    expect_status 0 "$ROOT/scripts/check-includes" .
    includes graph/ir/graph.c graph/ir/node.h
    expect_status 1 "$ROOT/scripts/check-includes" .
    assert_contains stdout 'in a circle'
}

test_passes_cannot_reach_raw_edits() {
    includes formats/reader.c graph/ir/raw_edit.h
    expect_status 0 "$ROOT/scripts/check-includes" .
    includes passes/a.c graph/ir/raw_edit.h
    includes graph/edit/rewriter.h graph/ir/raw_edit.h
    expect_status 1 "$ROOT/scripts/check-includes" .
    assert_contains stdout 'passes/a.c:1: edit through'
    assert_contains stdout 'rewriter.h:1: edit through'
}
