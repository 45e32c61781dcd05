# make readers        runs one small model through TFLite, OpenCV and OpenVINO, before and after --target
# make readers-ops    the same for READER_CASES models of one node for each op; compares the .target files with the readers
READERS ?= tflite opencv openvino
READER_CASES ?= 3
RUN_READERS = PYTHONPATH=scripts TF_ENABLE_ONEDNN_OPTS=0 scripts/tf-python -m readers --graphopt $(BUILD)/graphopt

.PHONY: readers readers-ops

readers: $(BUILD)/graphopt
	@for reader in $(READERS); do $(RUN_READERS) $$reader testdata/readers --all-run || exit; done

readers-ops: $(BUILD)/graphopt
	@status=0; for reader in $(READERS); do $(RUN_READERS) $$reader --ops $(READER_CASES) || status=1; done; exit $$status
