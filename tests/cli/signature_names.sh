# shellcheck shell=bash
# Signature keys as names, and the edits of signatures.
# shellcheck source=lib.sh
. "$ROOT/tests/cli/lib.sh"

MODELS=$TESTDATA/containers

test_keys_name_tensors() {
    succeeds "$MODELS/functions" -o by_key.pb --freeze --set count=2 --shape x=2 --outputs y --inputs x
    succeeds "$MODELS/functions" -o by_node.pb --freeze --set serving_default_count=2 --outputs StatefulPartitionedCall
    assert_same by_node.pb by_key.pb
    succeeds run "$MODELS/functions" --feed 'x=[1,2]' --feed count=2 --outputs y
    assert_contains stdout '{115, 239}'
    fails_with 2 "'count'" "$MODELS/functions" -o out.pb --set cuont=2
}

test_key_belongs_to_the_signature_in_use() {
    succeeds "$MODELS/lookup" -o out.gtxt --outputs color --shape word=5
    assert_contains out.gtxt 'shape=[5]'
    assert_contains out.gtxt 'color_word = Placeholder'
}

test_node_wins_over_a_key() {
    succeeds "$MODELS/functions" -o out.gtxt --outputs scale
    assert_lacks out.gtxt AssignAdd
}

test_string_that_names_a_file_gets_a_warning() {
    printf 'x = Placeholder() dtype=string\ny = Identity(x)\n' >in.gtxt
    succeeds in.gtxt -o out.gtxt --set x=s.npy
    assert_lacks stderr warning
    touch s.npy
    succeeds in.gtxt -o out.gtxt --set x=s.npy
    assert_contains stderr 'write @s.npy'
}
