# shellcheck shell=bash
# What inspect and pictures make of models as they are exported.
# shellcheck source=lib.sh
. "$ROOT/tests/cli/lib.sh"

test_the_size_of_text_is_that_of_its_file() {
    write_branching_model
    succeeds branch.gtxt -o branch.pbtxt -O0
    for file in branch.gtxt branch.pbtxt; do
        succeeds inspect "$file" --json
        assert_json stdout .bytes "$(wc -c <"$file")"
    done
}

# write_saved_model SIGNATURES: y reads w, which the export also holds as `copy`, initialized from `seed`.
write_saved_model() {
    local name
    mkdir -p model
    {
        echo 'meta_graphs { meta_info_def { tags: "serve" } graph_def {'
        for name in w copy seed; do
            echo "node { name: '$name' op: 'VarHandleOp' attr { key: 'dtype' value { type: DT_FLOAT } }
                attr { key: 'shared_name' value { s: '$name' } }
                attr { key: 'shape' value { shape { dim { size: 7 } } } } }"
        done
        local type="attr { key: 'dtype' value { type: DT_FLOAT } }"
        echo "node { name: 'y' op: 'ReadVariableOp' input: 'w' $type }
            node { name: 'first' op: 'ReadVariableOp' input: 'seed' $type }
            node { name: 'assign' op: 'AssignVariableOp' input: 'copy' input: 'first' $type } } $1 }"
    } >model/saved_model.pbtxt
}

test_parameters_are_those_that_a_signature_reads() {
    write_saved_model 'signature_def { key: "s" value { outputs { key: "y" value { name: "y:0" } } } }'
    succeeds inspect model --json
    assert_json stdout '[.parameters.in_variables, .advice]' '[7,[]]'
}

test_a_saved_model_without_signatures_gets_advice() {
    write_saved_model ''
    succeeds inspect model
    assert_contains stdout 'model.export('
    assert_contains stdout '14 in variables'
}

test_a_constant_that_was_traced_twice_counts_once() {
    for name in f g; do
        printf '%s\n' "function $name() -> (r: f32) {" 'w = Const() value=f32[3]{1, 2, 3}' 'return r = w' '}'
    done >twice.gtxt
    succeeds inspect twice.gtxt --json
    assert_json stdout .parameters.in_constants 3
}

# write_chain FORMAT names node I of 1,200 by printf FORMAT with I/100, I/10 and I.
write_chain() {
    awk -v format="$1" 'BEGIN {
        print (last = "x") " = Placeholder() dtype=f32"
        for (i = 0; i < 1200; i++) {
            name = sprintf(format, i / 100, i / 10, i)
            print name " = Neg(" last ")"
            last = name
        }
    }' >chain.gtxt
}

assert_boxes_and_edges() {
    assert_equal "$(grep -cE '^n[0-9_]+ \[' stdout) $(grep -c ' -> ' stdout)" "$1 $2"
}

test_a_large_picture_is_grouped_by_scope() {
    write_chain 'block%d/layer%d/op%d'
    succeeds print chain.gtxt --format=dot
    assert_boxes_and_edges 121 120
    assert_contains stdout 'label="layer7/\n10 nodes"'
    succeeds print chain.gtxt --format=dot --depth=1
    assert_boxes_and_edges 13 12
    succeeds print chain.gtxt --format=dot --full
    assert_boxes_and_edges 1201 1200
}

test_a_large_picture_without_scopes_is_grouped_by_op() {
    write_chain 'n%d_%d_%d'
    succeeds print chain.gtxt --format=dot
    assert_boxes_and_edges 2 1
    assert_contains stdout 'label="Neg\n1200 nodes"'
}
