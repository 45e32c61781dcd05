# shellcheck shell=bash
# The Python module, from the build folder.
# shellcheck source=../cli/lib.sh
. "$ROOT/tests/cli/lib.sh"

test_module() {
    need python3
    cp -R "$TESTDATA/." .
    PYTHONPATH=${GRAPHOPT%/*}/python python3 -B "$ROOT/tests/integration/python_module.py"
}
