# shellcheck shell=bash
# Arrays as NumPy saves them, and values as people type them.
# shellcheck source=lib.sh
. "$ROOT/tests/cli/lib.sh"

# write_model TYPE_OF_X TYPE_OF_IDS
write_model() {
    printf '%s\n' "x = Placeholder() dtype=$1 shape=[?,2]" "ids = Placeholder() dtype=$2" 'y = Neg(x)' \
        'z = Identity(ids)' >m.gtxt
}

test_an_npz_file_feeds_every_input() {
    write_model f32 i32
    for file in "$TESTDATA"/feeds/{plain,compressed}.npz; do
        succeeds run m.gtxt --feeds "$file"
        assert_contains stdout 'y = f32[1,2]{-0.1, 2}'
        assert_contains stdout 'z = i32[2]{1, 300}'
    done
    succeeds run m.gtxt --feeds "$file" --feed ids=7
    assert_contains stdout 'z = i32[]{7}'
}

test_verifying_takes_an_npz_file() {
    write_model f32 i32
    sed 's/^z = .*/z = Abs(ids)/' m.gtxt >other.gtxt
    expect_status 1 "$GRAPHOPT" verify m.gtxt other.gtxt --feed 'ids=[-1]'
    succeeds verify m.gtxt other.gtxt --feeds "$TESTDATA/feeds/plain.npz"
    succeeds m.gtxt -o out.pb --verify --feeds "$TESTDATA/feeds/plain.npz"
}

test_only_integers_that_do_not_fit_are_refused() {
    write_model f16 u8
    fails_with 2 'element 1 is 300, which does not fit in u8' run m.gtxt --feeds "$TESTDATA/feeds/plain.npz"
    fails_with 2 'does not fit in u8' m.gtxt -o out.pb --set "ids=@$TESTDATA/feeds/ids.npy"
    write_model i32 i32
    fails_with 2 'element 0 is 0.1' run m.gtxt --feeds "$TESTDATA/feeds/plain.npz"
    for type in i16 f32 bf16; do
        write_model f32 $type
        succeeds m.gtxt -o out.gtxt --set "ids=@$TESTDATA/feeds/ids.npy"
        assert_contains out.gtxt "${type}[2]{1, 300}"
    done
}

test_a_bad_npz_file_is_named_for_what_it_is() {
    write_model f32 i32
    head -c 300 "$TESTDATA/feeds/compressed.npz" >cut.npz
    fails_with 2 'cut off or damaged' run m.gtxt --feeds cut.npz
    LC_ALL=C sed 's/(1, 2)/(2, 1)/' "$TESTDATA/feeds/plain.npz" >checksum.npz
    fails_with 2 'cut off or damaged' run m.gtxt --feeds checksum.npz
    fails_with 2 'numpy.savez' run m.gtxt --feeds "$TESTDATA/feeds/ids.npy"
    fails_with 4 absent.npz run m.gtxt --feeds absent.npz
    sed -i 's/ids/id/g' m.gtxt
    fails_with 2 "did you mean 'id'" run m.gtxt --feeds "$TESTDATA/feeds/plain.npz"
}

test_values_as_people_type_them() {
    local type typed expected
    while read -r type typed expected; do
        echo "x = Placeholder() dtype=$type" >m.gtxt
        succeeds run m.gtxt --outputs=x --feed "x=$typed"
        assert_contains stdout "$expected"
    done <<'END'
i32 [010,-08,+3,0,0x10,] {10, -8, 3, 0, 16}
f32 [+1e+03,00.5,1.05] {1000, 0.5, 1.05}
bool [TRUE,False] {true, false}
string 007+A {"007+A"}
END
}
