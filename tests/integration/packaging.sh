# shellcheck shell=bash
# Each way of installing gives a program that works outside the checkout. The source packages hold HEAD.
# shellcheck source=../cli/lib.sh
. "$ROOT/tests/cli/lib.sh"

checkout_make() {
    MAKEFLAGS='' make -s -C "$ROOT" BUILD="$BUILD" "$@"
}

# Installs the source tree in FOLDER under ./prefix and removes the tree. Unoptimized, which is quicker.
install_from() {
    MAKEFLAGS='' make -s -C "$1" -j"$(nproc)" BUILD=build CFLAGS=-O0 install PREFIX="$PWD/prefix"
    rm -rf "$1"
}

# The program must give the same bytes as the one under test, however it was compiled.
assert_optimizes() {
    local options=(--outputs=scores --set is_training=false)
    "$1" "$2" -o installed.pb "${options[@]}"
    succeeds "$TESTDATA/classifier.pb" -o expected.pb "${options[@]}"
    cmp installed.pb expected.pb
}

assert_installed() {
    assert_optimizes "$1/bin/graphopt" "$1/share/graphopt/examples/classifier.pb"
    ls "$1"/share/{man/man1/graphopt.1*,bash-completion/completions/graphopt,zsh/*/_graphopt,doc/graphopt/docs/usage.md}
}

test_install_and_uninstall_with_destdir() {
    checkout_make install DESTDIR="$PWD/a stage" PREFIX=/opt/graphopt
    assert_installed "a stage/opt/graphopt"
    checkout_make uninstall DESTDIR="$PWD/a stage" PREFIX=/opt/graphopt
    assert_equal "$(find 'a stage' -type f)" ''
}

test_deb() {
    need dpkg-deb dpkg-shlibdeps
    checkout_make deb
    local package
    package=$(cd "$ROOT" && realpath "$BUILD"/graphopt_"$("$GRAPHOPT" --version | cut -d' ' -f2)"_*.deb)
    dpkg-deb --field "$package" Depends >depends
    assert_contains depends libprotobuf-c
    assert_contains depends libjansson
    # An empty root has none of the dependencies; the program finds those of this machine.
    mkdir root
    dpkg --root=root --log=dpkg.log --force-depends,not-root,bad-path --install "$package"
    assert_installed root/usr
}

test_tarball() {
    need git
    checkout_make dist
    (cd "$ROOT" && cat "$BUILD/graphopt-$("$GRAPHOPT" --version | cut -d' ' -f2).tar.gz") | tar -xz
    install_from graphopt-*
    assert_installed prefix
}

test_clone() {
    need git
    git clone -q "file://$ROOT" clone
    install_from clone
    assert_installed prefix
}

test_static() {
    checkout_make static
    (cd "$ROOT" && cat "$BUILD/static/graphopt") >graphopt
    chmod +x graphopt
    readelf --program-headers graphopt >headers
    assert_lacks headers INTERP
    assert_optimizes ./graphopt "$TESTDATA/classifier.pb"
}
