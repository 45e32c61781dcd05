# shellcheck shell=bash
# Formats are told from content, convert without loss, and survive the ways in which people save text.
# shellcheck source=lib.sh
. "$ROOT/tests/cli/lib.sh"

test_conversions_lose_nothing() {
    local format
    succeeds "$TESTDATA/classifier.pb" -O0 -o direct.gtxt
    for format in pb pbtxt gtxt meta; do
        succeeds "$TESTDATA/classifier.pb" -O0 -o "model.$format"
        mv "model.$format" misnamed.pb
        succeeds misnamed.pb -O0 -o again.gtxt
        assert_same again.gtxt direct.gtxt
    done
}

test_unknown_fields_survive_every_format() {
    printf '%s\n' 'x = Custom() a={ i: 1 20: 2 } { 99: "new" }' '15 { 1: 0x00000002 }' >in.gtxt
    succeeds in.gtxt -O0 -o a.pb
    succeeds a.pb -O0 -o b.pbtxt
    succeeds b.pbtxt -O0 -o c.gtxt
    assert_same c.gtxt in.gtxt
}

test_text_as_people_save_it() {
    local format variant
    printf '%s\n' '# café' 'x = Const() value=f32[2]{0.5, 1e3}' 'y = Neg(x)' >clean.gtxt
    succeeds clean.gtxt -O0 -o clean.pbtxt
    succeeds clean.gtxt -O0 -o expected.pb
    for format in gtxt pbtxt; do
        sed 's/$/\r/' "clean.$format" >crlf
        tr '\n' '\r' <"clean.$format" >cr
        { printf '\xef\xbb\xbf' && cat crlf; } >marked
        iconv -f UTF-8 -t UTF-16LE marked >powershell
        iconv -f UTF-8 -t UTF-16BE marked >big-endian
        iconv -f UTF-8 -t UTF-16LE crlf >unmarked
        printf '\n\n%s' "$(<"clean.$format")" >unfinished
        for variant in crlf cr marked powershell big-endian unmarked unfinished; do
            LC_ALL=de_DE.UTF-8 succeeds "$variant" -O0 -o out.pb
            assert_same out.pb expected.pb
        done
    done 2>/dev/null
    head -c 41 powershell >half
    fails_with 3 "UTF-16 text is cut off" half -o out.pb
}

test_text_with_a_control_character() {
    printf 'node { name: "x" op: "NoOp" device: "\1" }' >in.pbtxt
    succeeds print in.pbtxt
    assert_contains stdout '@"\001"'
}

test_text_containers() {
    local graph='graph_def { node { name: "x" op: "NoOp" } }'
    echo "$graph" >meta
    echo "meta_graphs { meta_info_def { tags: 'serve' } $graph }" >saved
    succeeds print meta
    assert_contains stdout "x = NoOp()"
    succeeds print saved
    assert_contains stdout "x = NoOp()"
}

# refuses MESSAGE takes the file on standard input.
refuses() {
    cat >model.pb
    fails_with 3 "$1" model.pb -o out.pb
    assert_contains stderr "model.pb: "
    assert_equal "$(wc -l <stderr)" 1
    assert_absent out.pb
}

test_files_that_are_no_graph() {
    refuses "the file is empty" </dev/null
    printf '\n# nothing\n' | refuses "the file is empty"
    gzip <"$TESTDATA/classifier.pb" | refuses "compressed with gzip"
    head -c 1000 "$TESTDATA/classifier.pb" | refuses "cut off"
    printf 'node {\n  name: "x"\n' | refuses "line 3, column 1: expected a field or '}', but the text ends"
    printf 'PK\3\4%026dmetadata.json' 0 | refuses ".keras"
    printf '\x89HDF\r\n\x1a\n\0' | refuses ".h5"
    printf '\x1c\0\0\0TFL3\0\0' | refuses "TensorFlow Lite"
    printf '\x08\x07\x12\x07pytorch\x3a\x02\x0a\x00' | refuses "ONNX"
    printf 'version https://git-lfs.github.com/spec/v1\nsize 9\n' | refuses "git lfs pull"
    printf '<!DOCTYPE html>\n' | refuses "HTML"
    printf '\033[1mx\033[0m = NoOp()\n' | refuses "colour codes"
    printf '\x50\x01' | refuses "none of a GraphDef's fields"
    printf '\x0a\x05\x12\x01N\x2a\x09' | refuses "byte 5: malformed protobuf"
}

# The file is sparse, and its constants are never read.
test_input_past_the_protobuf_limit() {
    printf '\x7a\x80\x80\x80\x80\x08' >huge.pb
    truncate -s $((6 + (1 << 31))) huge.pb
    printf '\x12\x00' >>huge.pb
    fails_with 3 "limit is 2 GiB" huge.pb -o out.pb
}
