# make test                  unit, golden and command-line tests; needs cmocka, but no Python or TensorFlow
# make test ONLY=PATH...     some of them; tests/run describes the paths
# make sanitize              the same under AddressSanitizer and UndefinedBehaviorSanitizer
# make test-integration      packages, docs, completions and schemas; `scripts/bootstrap tools` installs their tools
ONLY ?= tests/cli tests/unit tests/golden

# A file in tests/unit that is no test is a helper, and is linked into each of them.
UNIT_SOURCES := $(sort $(wildcard tests/unit/*.c))
UNIT_HELPERS := $(patsubst %.c,$(BUILD)/%.o,$(filter-out %_test.c,$(UNIT_SOURCES)))
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(filter %_test.c,$(UNIT_SOURCES)))
CHOSEN_UNIT_TESTS := $(filter $(foreach path,$(ONLY:/=),$(BUILD)/$(path:.c=) $(BUILD)/$(path)/%),$(UNIT_TESTS))

SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

.PHONY: test sanitize test-integration

test: $(BUILD)/graphopt $(CHOSEN_UNIT_TESTS)
	@BUILD=$(BUILD) tests/run $(ONLY)

test-integration: all
	@BUILD=$(BUILD) tests/run tests/integration

# SANITIZED tells the tests that limit memory, which the sanitizers cannot run under. No real status is 99.
sanitize:
	@SANITIZED=1 ASAN_OPTIONS=exitcode=99 UBSAN_OPTIONS=exitcode=99:print_stacktrace=1 \
		$(MAKE) --no-print-directory test BUILD=$(BUILD)/sanitize CFLAGS='-O1 -g1 $(SANITIZERS)'

$(BUILD)/tests/unit/%.o: CPPFLAGS += $(shell $(PKG_CONFIG) --cflags cmocka)

$(UNIT_TESTS): %: %.o $(UNIT_HELPERS) $(LIBRARY_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS) $(shell $(PKG_CONFIG) --libs cmocka)

-include $(UNIT_SOURCES:%.c=$(BUILD)/%.d)
