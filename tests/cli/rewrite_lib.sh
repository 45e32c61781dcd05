# shellcheck shell=bash
# For tests of one rewrite: a model that it fires on, and edits of that model that it must leave alone. Every result
# is verified against its input.
# shellcheck source=lib.sh
. "$ROOT/tests/cli/lib.sh"

# model reads a listing in which <i32[]{1}> is a constant, and <3,4> one of that shape with arbitrary floats.
model() {
    cat >model.in
}

expand_constants() {
    awk 'BEGIN { print "versions { producer: 1000 }" }
         function floats(dims,   sizes, count, i, text) {
             count = 1
             for (i = split(dims, sizes, ","); i > 0; i--) count *= sizes[i]
             for (i = 0; i < count; i++) text = text (i ? ", " : "") sprintf("%.3f", sin(++seed * 12.9898) / 2)
             return "f32[" dims "]{" text "}"
         }
         {
             while (match($0, /<[^<>]*>/)) {
                 value = substr($0, RSTART + 1, RLENGTH - 2)
                 $0 = substr($0, 1, RSTART - 1) "c" ++constants substr($0, RSTART + RLENGTH)
                 print "c" constants " = Const() value=" (value ~ /\{/ ? value : floats(value))
             }
             print
         }'
}

# optimize_edited SED_SCRIPT OPTION... leaves out.gtxt and report.json.
optimize_edited() {
    sed -E "$1" model.in >edited.in
    [[ -z $1 ]] || ! cmp -s model.in edited.in || fail "'$1' changes nothing"
    expand_constants <edited.in >in.gtxt
    succeeds in.gtxt -o out.gtxt --outputs=y -O3 --verify-each --verify --report=report.json "${@:2}"
    succeeds out.gtxt -o again.gtxt --outputs=y -O3 "${@:2}"
    assert_same out.gtxt again.gtxt
}

# fires RULE [SED_SCRIPT [OPTION]...]
fires() {
    optimize_edited "${2-}" "${@:3}"
    grep -q "\"$1\": [1-9]" report.json || fail "$1 does not fire after '${2-}':"$'\n'"$(grep reason report.json)"
}

# stays RULE SED_SCRIPT [REASON [OPTION]...]
stays() {
    optimize_edited "$2" "${@:4}"
    ! grep -q "\"$1\": [1-9]" report.json || fail "$1 fires after '$2'"
    grep -qF -- "${3-}" report.json || fail "no reason is '$3' after '$2':"$'\n'"$(grep reason report.json)"
}
