# shellcheck shell=bash
# --rules: a user's own rewrites.
# shellcheck source=lib.sh
. "$ROOT/tests/cli/lib.sh"

write_custom_model() {
    printf '%s\n' 'x = Placeholder() dtype=f32 shape=[?,2]' 's = MySwish(x) T=f32 beta=2.0' 'y = Neg(s) T=f32' >in.gtxt
    printf '%s\n' '# Our own op.' 'swish  -O1  MySwish(x, beta=b) => Mul(x, Sigmoid(Mul(x, b)))' >own.rules
}

test_a_rule_replaces_a_custom_op() {
    write_custom_model
    succeeds in.gtxt -o out.gtxt --rules=own.rules --report=report.json
    assert_lacks out.gtxt MySwish
    assert_json report.json '.passes[] | select(.name == "user-rules") | .rules' '{"swish":1}'
    succeeds run out.gtxt --feed 'x=[[0,100]]'
    assert_contains stdout '-100'
}

test_a_rule_replaces_a_custom_op_that_is_the_guessed_output() {
    write_custom_model
    head -n 2 in.gtxt >last.gtxt
    succeeds last.gtxt -o out.gtxt --rules=own.rules
    assert_contains out.gtxt 's = Mul(x, '
}

test_rules_apply_with_any_choice_of_passes_and_from_a_config() {
    write_custom_model
    echo '{"rules": "own.rules"}' >config.json
    for options in '--rules=own.rules -O0' '--rules=own.rules --passes=prune' --config=config.json; do
        # shellcheck disable=SC2086
        succeeds in.gtxt -o out.gtxt $options
        assert_contains out.gtxt Sigmoid
    done
}

test_a_file_of_rules_may_be_saved_in_any_usual_way() {
    write_custom_model
    succeeds in.gtxt -o clean.gtxt --rules=own.rules
    sed 's/$/\r/' own.rules | iconv -t UTF-16 >windows.rules
    succeeds in.gtxt -o out.gtxt --rules=windows.rules
    assert_same clean.gtxt out.gtxt
}

test_a_bad_rule_is_named_by_its_line() {
    printf '%s\n' 'x = Placeholder() dtype=f32' 'y = Neg(x)' >in.gtxt
    printf '%s\n' '' 'bad  -O1  Neg(x) => Abs(y)' >bad.rules
    fails_with 2 'bad.rules: line 2' in.gtxt -o out.gtxt --rules=bad.rules
    printf '%s\n' '' '' 'wide  -O1  Neg(x) => Cast(x, DstT=f64)' >bad.rules
    fails_with 2 'bad.rules:3: the rule wide does not fit' in.gtxt -o out.gtxt --rules=bad.rules
    echo 'again  -O1  Neg(x) => Neg(Abs(x))' >bad.rules
    fails_with 2 'never ends' in.gtxt -o out.gtxt --rules=bad.rules
    fails_with 4 absent.rules in.gtxt -o out.gtxt --rules=absent.rules
    assert_absent out.gtxt
}

test_a_file_without_rules_is_an_error() {
    write_custom_model
    : >own.rules
    expect_status 2 "$GRAPHOPT" in.gtxt -o out.gtxt --rules=own.rules
    assert_contains stderr 'own.rules has no rules'
}
