/* The project's .rules and .target files, as mk/rules.mk compiles them. */
#include <compiled_rules.inc>
