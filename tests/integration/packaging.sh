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

# example LANGUAGE prints that example of the library's page.
example() {
    awk -v start='```'"$1" '/^```/ { inside = $0 == start; next } inside' "$ROOT/docs/library.md"
}

# Runs an example among the bundled models, where it must write what the command does.
assert_example_works() {
    rm -f small.pb
    cp "$TESTDATA/classifier.pb" .
    "$@"
    succeeds classifier.pb -o expected.pb --outputs=scores --set is_training=false
    cmp small.pb expected.pb
}

assert_library_works() {
    need cc pkg-config python3
    example c >example.c
    example python >example.py
    # shellcheck disable=SC2046
    cc -Wall -Werror -o example example.c $(PKG_CONFIG_PATH=$1/lib/pkgconfig pkg-config --cflags --libs graphopt)
    assert_example_works ./example
    assert_example_works env PYTHONPATH="$(dirname "$(find "$1" -name __init__.py -printf %h)")" python3 example.py
}

assert_pip_installs() {
    need /usr/bin/python3
    /usr/bin/python3 -m venv environment
    MAKEFLAGS='' CFLAGS=-O0 BUILD=build environment/bin/pip install --quiet --no-index "$1"
    example python >example.py
    assert_example_works environment/bin/python example.py
    assert_optimizes environment/bin/graphopt classifier.pb
}

test_wheel() {
    assert_pip_installs "$(cd "$ROOT" && realpath "$(checkout_make wheel)")"
}

test_pip_from_git() {
    need git
    assert_pip_installs "git+file://$ROOT"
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
    ls root/usr/{include/graphopt.h,lib/*/libgraphopt.{so.1,a},lib/*/pkgconfig/graphopt.pc,lib/python3/*/graphopt/py.typed}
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
    assert_library_works "$PWD/prefix"
}

test_static() {
    checkout_make static
    (cd "$ROOT" && cat "$BUILD/static/graphopt") >graphopt
    chmod +x graphopt
    readelf --program-headers graphopt >headers
    assert_lacks headers INTERP
    assert_optimizes ./graphopt "$TESTDATA/classifier.pb"
}
