# make fuzz [FUZZ=binary] [FUZZ_SECONDS=600]    runs libFuzzer targets, one after another; needs clang
FUZZ_TARGETS := $(sort $(patsubst tests/fuzz/%_fuzz.c,%,$(wildcard tests/fuzz/*_fuzz.c)))
FUZZ ?= $(FUZZ_TARGETS)
FUZZ_SECONDS ?= 60
FUZZ_CC ?= clang

.PHONY: fuzz fuzz-programs

fuzz: $(BUILD)/graphopt
	@$(MAKE) --no-print-directory fuzz-programs BUILD=$(BUILD)/fuzz CC='$(FUZZ_CC)' \
		CFLAGS='-O1 -g1 -fsanitize=fuzzer-no-link $(SANITIZERS)'
	@tests/fuzz/run $(BUILD) $(FUZZ_SECONDS) $(FUZZ)

fuzz-programs: $(FUZZ:%=$(BUILD)/tests/fuzz/%_fuzz)

$(FUZZ_TARGETS:%=$(BUILD)/tests/fuzz/%_fuzz): %: %.o $(BUILD)/tests/fuzz/harness.o $(LIBRARY_OBJECTS)
	$(CC) $(CFLAGS) -fsanitize=fuzzer $(LDFLAGS) -o $@ $^ $(LIBS)

-include $(wildcard $(BUILD)/tests/fuzz/*.d)
