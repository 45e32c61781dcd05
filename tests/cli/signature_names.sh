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

test_nodes_take_their_keys() {
    succeeds "$MODELS/functions" -o out.gtxt --freeze --signature-names --verify --feed count=2 --report=report.json
    assert_json report.json '[.inputs, .outputs]' '[["count","x"],["y"]]'
    assert_lacks out.gtxt serving_default_
    succeeds run out.gtxt --feed 'x=[1,2]' --feed count=2 --outputs y
    assert_contains stdout '{115, 239}'
    succeeds out.gtxt -o again.gtxt --outputs y
    assert_same out.gtxt again.gtxt
    fails_with 2 'the model has no signatures' out.gtxt -o none.pb --signature-names
    assert_absent none.pb
}

test_rename_follows_signature_names() {
    succeeds "$MODELS/functions" -o out.pb --freeze --signature-names --rename y=sum --rename x=count --rename count=x
    succeeds run out.pb --feed 'count=[1,2]' --feed x=2 --outputs sum
    assert_contains stdout '{115, 239}'
}

# The key `scale` is also the name of a variable, which can step aside.
test_other_node_makes_room() {
    succeeds "$MODELS/functions" -o out.gtxt --signature train --signature-names
    assert_contains out.gtxt 'scale_1 = VarHandleOp'
    assert_contains out.gtxt 'scale = Identity'
}

write_split() {
    printf '%s\n' 'x = Placeholder() dtype=f32 shape=[2]' 'n = Neg(x)' 'u = Unpack(n) num=2' 'y = Abs(u:1)' >in.gtxt
}

test_each_renamed_tensor_gets_a_node_of_its_own() {
    write_split
    succeeds in.gtxt -o out.gtxt --outputs u,u:1,x --rename u=first --rename u:1=u --rename x=n --verify
    succeeds run out.gtxt --feed 'n=[1,2]' --outputs first,u
    assert_contains stdout 'first = f32[]{-1}'
    assert_contains stdout 'u = f32[]{-2}'
    succeeds in.gtxt -o out.gtxt --inputs u:1 --outputs y --rename u:1=half
    succeeds run out.gtxt --feed half=-4 --outputs y
    assert_contains stdout '{4}'
}

test_bad_renaming_writes_nothing() {
    write_split
    fails_with 2 "'n' is neither an input nor an output" in.gtxt -o out.pb --rename n=m
    fails_with 2 'expected NAME=VALUE' in.gtxt -o out.pb --rename y
    fails_with 2 "does not accept 'a b'" in.gtxt -o out.pb --rename 'y=a b'
    fails_with 2 "does not accept ''" in.gtxt -o out.pb --rename y=
    fails_with 2 'renamed twice' in.gtxt -o out.pb --rename y=a --rename y:0=b
    fails_with 2 "two tensors would be named 'a'" in.gtxt -o out.pb --rename y=a --rename x=a
    fails_with 2 "the name 'x' belongs to a node" in.gtxt -o out.pb --rename y=x
    fails_with 2 "two inputs with the key 'count'" "$MODELS/functions" -o out --rename x=count
    assert_absent out.pb
    assert_absent out
}

test_rename_reaches_the_signature() {
    local freeze
    for freeze in false true; do
        succeeds "$MODELS/functions" -o out --rename count=z --rename y=sum --freeze=$freeze --signature serving_default
        succeeds inspect out
        assert_contains stdout 'z:0 '
        assert_contains stdout 'as "sum"'
        succeeds run out --feed 'x=[1,2]' --feed z=2 --outputs sum
        assert_contains stdout '{115, 239}'
    done
}

test_names_from_a_config() {
    echo '{"freeze": true, "signature-names": true, "rename": {"y": "sum"}}' >config.json
    succeeds "$MODELS/functions" -o out.gtxt --config config.json
    assert_contains out.gtxt 'sum = '
}
