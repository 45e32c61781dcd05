# shellcheck shell=bash
# Options as people really give them.
# shellcheck source=lib.sh
. "$ROOT/tests/cli/lib.sh"

test_help_gives_each_default_once() {
    local command
    for command in optimize batch verify run print diff; do
        succeeds "$command" --help
        tr -s ' \n' ' ' <stdout >words
        if grep -oE 'default [0-9][^ ]* \(default' words; then fail "$command repeats a default"; fi
    done
    succeeds verify --help
    assert_contains stdout 'default 6'
}

test_an_empty_list_file_is_an_error() {
    write_branching_model
    local option contents
    for contents in '' '\r\n\r\n' '\xef\xbb\xbf' ' , \n'; do
        printf '%b' "$contents" >names.txt
        for option in outputs inputs keep skip forbid-ops; do
            fails_with 2 "--$option: names.txt lists nothing" branch.gtxt -o out.pb "--$option=@names.txt"
        done
    done
    echo '{"outputs": "@names.txt"}' >config.json
    fails_with 2 "names.txt lists nothing" branch.gtxt -o out.pb --config=config.json
    assert_absent out.pb
}

test_a_name_that_promises_another_format_gets_a_warning() {
    write_branching_model
    succeeds branch.gtxt -o out.pb
    assert_lacks stderr warning
    local extension
    for extension in onnx tflite json gz ONNX; do
        succeeds branch.gtxt -o "out.$extension" --quiet --report=report
        assert_contains stderr "warning: the output is a binary GraphDef, although its name ends in .$extension"
        assert_json report '.warnings | length' 1
        cmp out.pb "out.$extension"
    done
    succeeds branch.gtxt -o meant.onnx --format=pb
    assert_lacks stderr warning
}
