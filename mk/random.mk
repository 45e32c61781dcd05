# make random      checks random programs against the interpreter; FIRST and PROGRAMS choose the seeds
# make random-tf   the same against TensorFlow, and then programs built with its own API
# make teeth       shows that random programs notice when a soundness guard is removed
# make coverage    line coverage of src/passes and src/graph under `make test` and random programs
FIRST ?= 1
PROGRAMS ?= 5000

RANDOM_SOURCES := $(sort $(wildcard tests/random/*.c))
RANDOM_PROGRAMS := $(BUILD)/random-programs

.PHONY: random random-tf teeth coverage

# The generator's specs name only the fields that they need.
$(BUILD)/tests/random/%.o: WARNINGS += -Wno-missing-field-initializers

$(RANDOM_PROGRAMS): $(RANDOM_SOURCES:%.c=$(BUILD)/%.o) $(LIBRARY_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

test: $(RANDOM_PROGRAMS)

random: $(RANDOM_PROGRAMS)
	$(RANDOM_PROGRAMS) check $(FIRST) $(PROGRAMS)

-include $(RANDOM_SOURCES:%.c=$(BUILD)/%.d)
