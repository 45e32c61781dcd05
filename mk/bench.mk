# make bench             prints the tables of docs/performance.md; each part is a target too
# make bench-race        graphopt against cp, Grappler and transform_graph
# make bench-scaling     growth on awkward graphs, and fixed costs; needs no TensorFlow
# make bench-execution   how fast TensorFlow runs graphopt's results and Grappler's
BENCH_MODELS ?= $(BUILD)/bench-models

.PHONY: bench bench-race bench-scaling bench-execution

bench: $(BUILD)/graphopt
	@$(MAKE) --no-print-directory -j1 bench-race bench-scaling bench-execution

$(BENCH_MODELS)/models.json: scripts/bench/models.py
	scripts/tf-python $< $(@D)

bench-race bench-execution: bench-%: $(BUILD)/graphopt $(BENCH_MODELS)/models.json
	@scripts/tf-python scripts/bench/$*.py $< $(BENCH_MODELS)

bench-scaling: $(BUILD)/graphopt
	@python3 -B scripts/bench/scaling.py $<
