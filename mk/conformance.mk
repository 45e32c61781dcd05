# make conformance           draws cases, runs them in TensorFlow and compares; FAMILY=, OP= and SEED= vary it
# make conformance-again     compares with the answers of the last run, without TensorFlow
# make conformance-record    also rewrites the subset that `make test` checks; takes FAMILY=
CONFORMANCE_CASES := $(BUILD)/conformance
CONFORMANCE_CHECKER := $(BUILD)/check-conformance
CONFORMANCE_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(filter-out %/main.c,$(wildcard tests/conformance/*.c)))

.PHONY: conformance conformance-again conformance-record

conformance-record: CONFORMANCE_FLAGS := --subset testdata/conformance
conformance conformance-record: $(CONFORMANCE_CHECKER)
	rm -rf $(CONFORMANCE_CASES)
	PYTHONPATH=scripts TF_ENABLE_ONEDNN_OPTS=0 scripts/tf-python -m conformance $(CONFORMANCE_CASES) \
		--family '$(FAMILY)' --op '$(OP)' --seed $(or $(SEED),0) $(CONFORMANCE_FLAGS)
	$< $(if $(FAMILY)$(OP),,--complete) $(CONFORMANCE_CASES)/*.cases

conformance-again: $(CONFORMANCE_CHECKER)
	$< $(CONFORMANCE_CASES)/*.cases

$(CONFORMANCE_CHECKER): $(BUILD)/tests/conformance/main.o $(CONFORMANCE_OBJECTS) $(LIBRARY_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

$(BUILD)/tests/unit/conformance_test: $(CONFORMANCE_OBJECTS)

-include $(wildcard $(BUILD)/tests/conformance/*.d)
