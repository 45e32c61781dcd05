# make random      checks random programs against the interpreter; FIRST and PROGRAMS choose the seeds
# make random-tf   the same against TensorFlow, and then programs built with its own API
# make hazards     has TensorFlow run the patterns that its own optimizer gets wrong
# make teeth       shows that random programs notice when a soundness guard is removed
# make coverage    line coverage of passes and graph under `make test` and random programs
FIRST ?= 1
PROGRAMS ?= 5000
GRADIENT_PROGRAMS ?= 200

RANDOM_SOURCES := $(sort $(wildcard tests/random/*.c))
RANDOM_PROGRAMS := $(BUILD)/random-programs
COVERED := $(BUILD)/coverage

.PHONY: random random-tf hazards teeth coverage

# The generator's specs name only the fields that they need.
$(BUILD)/tests/random/%.o: WARNINGS += -Wno-missing-field-initializers

$(RANDOM_PROGRAMS): $(RANDOM_SOURCES:%.c=$(BUILD)/%.o) $(BUILD)/tests/unit/rule_instance.o $(LIBRARY_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

test: $(RANDOM_PROGRAMS)

random: $(RANDOM_PROGRAMS)
	$(RANDOM_PROGRAMS) check $(FIRST) $(PROGRAMS)

# oneDNN's kernels treat the sign of a zero differently from the plain ones, which the interpreter follows.
random-tf: export TF_ENABLE_ONEDNN_OPTS := 0
random-tf: $(RANDOM_PROGRAMS) $(BUILD)/graphopt
	$(RANDOM_PROGRAMS) export $(FIRST) $(PROGRAMS) | scripts/tf-python scripts/random_programs.py
	scripts/tf-python scripts/gradient_programs.py $(FIRST) $(GRADIENT_PROGRAMS) --graphopt $(BUILD)/graphopt

hazards: $(BUILD)/graphopt
	TF_ENABLE_ONEDNN_OPTS=0 scripts/tf-python scripts/check_hazards.py $<
	TF_ENABLE_ONEDNN_OPTS=1 scripts/tf-python scripts/check_hazards.py $<

teeth:
	scripts/teeth

# SANITIZED skips the tests that make allocations fail, which gcov's runtime does not survive.
coverage:
	rm -f $$(find $(COVERED) -name '*.gcda' 2>/dev/null)
	SANITIZED=1 $(MAKE) --no-print-directory test BUILD=$(COVERED) CFLAGS='-O0 --coverage'
	$(COVERED)/random-programs cover 1 500
	scripts/coverage $(COVERED) 90 passes graph

-include $(RANDOM_SOURCES:%.c=$(BUILD)/%.d)
