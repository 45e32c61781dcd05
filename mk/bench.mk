# make bench             prints the tables of docs/performance.md; each part is a target too
# make bench-serving     what -O3 gains when TensorFlow serves the result, and how well that is estimated
# make calibrate         measures the constants of the cost model anew
# make bench-race        graphopt against cp, Grappler and transform_graph
# make bench-scaling     growth on awkward graphs, and fixed costs; needs no TensorFlow
# make bench-execution   how fast TensorFlow runs graphopt's results and Grappler's
BENCH_MODELS ?= $(BUILD)/bench-models
BENCH_ZOO ?= $(BUILD)/bench-zoo

.PHONY: calibrate bench bench-serving bench-race bench-scaling bench-execution

bench: $(BUILD)/graphopt
	@$(MAKE) --no-print-directory -j1 bench-serving bench-race bench-scaling bench-execution

$(BENCH_MODELS)/models.json: scripts/bench/models.py
	scripts/tf-python $< $(@D)

bench-race bench-execution: bench-%: $(BUILD)/graphopt $(BENCH_MODELS)/models.json
	@scripts/tf-python scripts/bench/$*.py $< $(BENCH_MODELS)

bench-scaling: $(BUILD)/graphopt
	@python3 -B scripts/bench/scaling.py $<

bench-serving: $(BUILD)/graphopt
	@scripts/tf-python scripts/bench/zoo.py $(BENCH_ZOO)
	@scripts/tf-python scripts/bench/serving.py $< $(BENCH_ZOO)

calibrate:
	@mkdir -p $(BUILD)
	TF_ENABLE_ONEDNN_OPTS=0 scripts/tf-python scripts/bench/calibrate.py > $(BUILD)/constants.h
	cp $(BUILD)/constants.h eval/cost/constants.h
