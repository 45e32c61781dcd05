# make random             checks random programs against the interpreter; FIRST, PROGRAMS and GENRE choose them
# make random-tf          the same against TensorFlow, and then programs built with its own API
# make random-models      has TensorFlow judge layer programs at -O3; each of that level's rules must fire
# make random-containers  has TensorFlow use random SavedModels
# make golden-tf          has TensorFlow run each golden test and each rule's pattern, before and after
# make hazards            has TensorFlow run the patterns that its own optimizer gets wrong
# make verdicts           runs --verify on the models in the folders MODELS, at -O2 and -O3
# make teeth              shows that the generators notice when a fault is put back
# make coverage           line coverage of passes and graph under `make test` and random programs
FIRST ?= 1
PROGRAMS ?= 5000
GENRE ?= mixed
GRADIENT_PROGRAMS ?= 200
MODEL_PROGRAMS ?= 1000
CONTAINERS ?= 40

RANDOM_SOURCES := $(sort $(wildcard tests/random/*.c))
RANDOM_PROGRAMS := $(BUILD)/random-programs
COVERED := $(BUILD)/coverage

.PHONY: random random-tf random-models random-containers golden-tf hazards verdicts teeth coverage

# The generator's specs name only the fields that they need.
$(BUILD)/tests/random/%.o: WARNINGS += -Wno-missing-field-initializers

$(RANDOM_PROGRAMS): $(RANDOM_SOURCES:%.c=$(BUILD)/%.o) $(BUILD)/tests/unit/rule_instance.o $(LIBRARY_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

test: $(RANDOM_PROGRAMS)

random: $(RANDOM_PROGRAMS)
	$(RANDOM_PROGRAMS) check $(FIRST) $(PROGRAMS) $(GENRE)

# $(call judge_programs,FIRST COUNT GENRE) runs them with TensorFlow's plain kernels, and then with oneDNN's.
judge_programs = for onednn in 0 1; do \
	$(RANDOM_PROGRAMS) export $(1) | TF_ENABLE_ONEDNN_OPTS=$$onednn scripts/tf-python scripts/random_programs.py || exit; done

random-tf: $(RANDOM_PROGRAMS) $(BUILD)/graphopt
	$(call judge_programs,$(FIRST) $(PROGRAMS) $(GENRE))
	TF_ENABLE_ONEDNN_OPTS=0 scripts/tf-python scripts/gradient_programs.py $(FIRST) $(GRADIENT_PROGRAMS) \
		--graphopt $(BUILD)/graphopt

golden-tf: $(RANDOM_PROGRAMS)
	$(call judge_programs,0 100000 pattern)

random-models: $(BUILD)/graphopt
	scripts/tf-python scripts/model_programs.py $(FIRST) $(MODEL_PROGRAMS) --graphopt $< --reach

random-containers: $(BUILD)/graphopt
	scripts/tf-python scripts/container_programs.py $(FIRST) $(CONTAINERS) --graphopt $<

verdicts: $(BUILD)/graphopt
	python3 scripts/check_verdicts.py $(MODELS) --graphopt $< --flags=-O2
	python3 scripts/check_verdicts.py $(MODELS) --graphopt $< --flags=-O3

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
