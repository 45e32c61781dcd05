# shellcheck shell=bash
# Unusual spellings that protobuf allows mean what they mean to protobuf.
# shellcheck source=lib.sh
. "$ROOT/tests/cli/lib.sh"

# Fields given by number are written as they stand, so text can spell a singular field twice.
test_a_signature_in_two_pieces_is_merged() {
    cat >pieces.pbtxt <<'END'
node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
node { name: "y" op: "f" input: "x" }
library { function {
  signature { name: "f" input_arg { name: "v" type: DT_FLOAT } }
  1: "\032\005\012\001r\030\001"
  node_def { name: "n" op: "Neg" input: "v" attr { key: "T" value { type: DT_FLOAT } } }
  ret { key: "r" value: "n:y:0" }
} }
END
    succeeds pieces.pbtxt -o out.gtxt --outputs=y
    assert_contains out.gtxt 'y = Neg(x)'
}

test_a_carriage_return_in_a_string_is_data() {
    printf '# it'\''s\rnode { name: "s" op: "Const"\r attr { key: "value" value { tensor {
        dtype: DT_STRING string_val: "a\rb\\"#\r" } } } }\r' >in.pbtxt
    printf 's = Const() value=string[]{"a\rb\\"#\r"}\rt = NoOp()\r' >in.gtxt
    for file in in.pbtxt in.gtxt; do
        succeeds print "$file"
        assert_contains stdout '"a\rb\"#\r"'
    done
}

test_a_mark_names_utf32() {
    write_branching_model
    for order in LE BE; do
        { printf '\xef\xbb\xbf' && cat branch.gtxt; } | iconv -f UTF-8 -t "UTF-32$order" >wide
        succeeds diff branch.gtxt wide
    done
}
