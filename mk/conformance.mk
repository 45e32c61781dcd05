# make conformance           draws cases, runs them in TensorFlow and compares; FAMILY=, OP= and SEED= vary it
# make conformance IMPORTS=1 asks the importer instead of the kernels
# make conformance-again     compares with the answers of the last run, without TensorFlow
# make conformance-record    also rewrites the subset that `make test` checks; takes FAMILY=
# make docs                  regenerates docs/ops.md from the op table
# make bench-inference       times `graphopt run` against TensorFlow on ResNet-50, or on MODEL=
CONFORMANCE_CASES := $(BUILD)/conformance
CONFORMANCE_CHECKER := $(BUILD)/check-conformance
CONFORMANCE_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(filter-out %_main.c,$(wildcard tests/conformance/*.c)))

.PHONY: conformance conformance-again conformance-record docs bench-inference

conformance-record: CONFORMANCE_FLAGS := --subset testdata/conformance
conformance conformance-record: $(CONFORMANCE_CHECKER)
	rm -rf $(CONFORMANCE_CASES)
	PYTHONPATH=scripts TF_ENABLE_ONEDNN_OPTS=0 scripts/tf-python -m conformance $(CONFORMANCE_CASES) \
		--family '$(FAMILY)' --op '$(OP)' --seed $(or $(SEED),0) $(if $(IMPORTS),--imports) $(CONFORMANCE_FLAGS)
	$< $(if $(FAMILY)$(OP)$(IMPORTS),,--complete) $(CONFORMANCE_CASES)/*.cases

conformance-again: $(CONFORMANCE_CHECKER)
	$< $(CONFORMANCE_CASES)/*.cases

bench-inference: $(BUILD)/graphopt
	scripts/tf-python scripts/bench/inference.py $< $(or $(MODEL),$(BUILD)/resnet50.pb)

docs: $(BUILD)/op-table-page
	$< > docs/ops.md

$(CONFORMANCE_CHECKER): $(BUILD)/tests/conformance/check_main.o
$(BUILD)/op-table-page: $(BUILD)/tests/conformance/op_table_main.o
$(CONFORMANCE_CHECKER) $(BUILD)/op-table-page: $(CONFORMANCE_OBJECTS) $(LIBRARY_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

$(BUILD)/tests/unit/conformance_test $(BUILD)/tests/unit/hostile_inputs_test: $(CONFORMANCE_OBJECTS)

-include $(wildcard $(BUILD)/tests/conformance/*.d)
