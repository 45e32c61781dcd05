# Completion for bash, from `graphopt generate bash`.
_graphopt() {
    local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
    local options choices=''
    # Bash splits --option=value into three words.
    [[ $word != = ]] || word=''
    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
    case ${COMP_WORDS[1]} in
    inspect)
        options='--json --tags --signature --follow-links --quiet --help --version'
        ;;
    print)
        options='--full --format --around --radius --depth --tags --signature --follow-links --quiet --help --version'
        [[ $previous != --format ]] || choices='gtxt dot'
        ;;
    check)
        options='--target --outputs --inputs --keep --set --shape --cut --tags --signature --follow-links --config --quiet --help --version'
        [[ $previous != --target ]] || choices='tensorflow opencv openvino tfjs tflite'
        ;;
    diff)
        options='--tolerance --format --tags --signature --follow-links --quiet --help --version'
        [[ $previous != --format ]] || choices='text dot'
        ;;
    verify)
        options='--feed --feeds --max-steps --max-memory --trials --seed --tolerance --outputs --inputs --keep --set --shape --cut --tags --signature --follow-links --freeze --checkpoint --state --quiet --help --version'
        [[ $previous != --state ]] || choices='keep explicit'
        ;;
    run)
        options='--feed --feeds --max-steps --max-memory --out-dir --outputs --inputs --keep --set --shape --cut --tags --signature --follow-links --freeze --checkpoint --state --quiet --help --version'
        [[ $previous != --state ]] || choices='keep explicit'
        ;;
    batch)
        options='--out-dir --root --jobs --check --format --report --timings --outputs --inputs --keep --set --shape --cut --signature-names --rename --tags --signature --follow-links --freeze --checkpoint --state --fold-variables --target --level --passes --skip --rules --once --verify-each --max-rewrites --max-const-bytes --max-loop-steps --fold-quantized --max-inlined-nodes --keep-xla-functions --max-unrolled-trips --weights --verify --forbid-ops --feed --feeds --max-steps --max-memory --trials --seed --tolerance --config --quiet --help --version'
        [[ $previous != --format ]] || choices='pb pbtxt gtxt meta saved-model tfjs'
        [[ $previous != --state ]] || choices='keep explicit'
        [[ $previous != --target ]] || choices='tensorflow opencv openvino tfjs tflite'
        [[ $previous != --passes ]] || choices='default prune repair user-rules strip-debug inline library functional-branch dead-branch stack-push constant-fold identity cse arithmetic fold-weights dependency loop-variables single-trip unroll loop-invariant functional-loop functional-unroll unpack-lists select nhwc float32 lists recurrent vectorize convolution sideways layout idioms scales products static-shapes lower opencv tfjs ref-reads strip-devices strip-defaults spell-defaults'
        [[ $previous != --skip ]] || choices='prune repair user-rules strip-debug inline library functional-branch dead-branch stack-push constant-fold identity cse arithmetic fold-weights dependency loop-variables single-trip unroll loop-invariant functional-loop functional-unroll unpack-lists select nhwc float32 lists recurrent vectorize convolution sideways layout idioms scales products static-shapes lower opencv tfjs ref-reads strip-devices strip-defaults spell-defaults'
        [[ $previous != --weights ]] || choices='f32 f16 int8'
        ;;
    transform)
        options='--in_graph --out_graph --inputs --outputs --transforms --output_as_text --quiet --help --version'
        ;;
    generate)
        options='--quiet --help --version'
        ;;
    *)
        options='--out --format --report --timings --outputs --inputs --keep --set --shape --cut --signature-names --rename --tags --signature --follow-links --freeze --checkpoint --state --fold-variables --target --level --passes --skip --rules --once --verify-each --max-rewrites --max-const-bytes --max-loop-steps --fold-quantized --max-inlined-nodes --keep-xla-functions --max-unrolled-trips --weights --verify --forbid-ops --feed --feeds --max-steps --max-memory --trials --seed --tolerance --explain --estimate --print-changed --list-passes --config --quiet --help --version'
        [[ $previous != --format ]] || choices='pb pbtxt gtxt meta saved-model tfjs'
        [[ $previous != --state ]] || choices='keep explicit'
        [[ $previous != --target ]] || choices='tensorflow opencv openvino tfjs tflite'
        [[ $previous != --passes ]] || choices='default prune repair user-rules strip-debug inline library functional-branch dead-branch stack-push constant-fold identity cse arithmetic fold-weights dependency loop-variables single-trip unroll loop-invariant functional-loop functional-unroll unpack-lists select nhwc float32 lists recurrent vectorize convolution sideways layout idioms scales products static-shapes lower opencv tfjs ref-reads strip-devices strip-defaults spell-defaults'
        [[ $previous != --skip ]] || choices='prune repair user-rules strip-debug inline library functional-branch dead-branch stack-push constant-fold identity cse arithmetic fold-weights dependency loop-variables single-trip unroll loop-invariant functional-loop functional-unroll unpack-lists select nhwc float32 lists recurrent vectorize convolution sideways layout idioms scales products static-shapes lower opencv tfjs ref-reads strip-devices strip-defaults spell-defaults'
        [[ $previous != --weights ]] || choices='f32 f16 int8'
        ;;
    esac
    if [[ $choices ]]; then
        mapfile -t COMPREPLY < <(compgen -P "${word%"${word##*,}"}" -W "$choices" -- "${word##*,}")
    elif [[ $word == -* ]]; then
        mapfile -t COMPREPLY < <(compgen -W "$options" -- "$word")
    elif ((COMP_CWORD == 1)); then
        mapfile -t COMPREPLY < <(compgen -f -W 'optimize inspect print check diff verify run batch transform generate' -- "$word")
    fi
}
complete -o filenames -o default -F _graphopt graphopt
