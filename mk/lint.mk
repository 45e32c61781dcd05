# make lint      every check below; each is a target too, and -j runs them side by side
# make format    rewrites the C files in the project's style
LINT_FOLDERS := $(wildcard $(LAYERS) python tests scripts .ci)
C_FILES = $(sort $(shell find $(LINT_FOLDERS) -name '*.[ch]'))
PYTHON_FILES = $(sort $(shell find $(LINT_FOLDERS) -name '*.py'))
SHELL_FILES = $(sort $(shell grep -rlE '^(.!/usr/bin/env bash|.!/bin/sh|. shellcheck shell=)' $(LINT_FOLDERS)))
TIDY_STAMPS := $(patsubst %.c,$(BUILD)/lint/%.tidy,$(SOURCES) $(wildcard tests/*/*.c))

LINT_CHECKS := lint-format lint-includes lint-shell lint-python lint-warnings lint-tidy
.PHONY: lint format $(LINT_CHECKS)

lint: $(LINT_CHECKS)

format:
	@clang-format -i $(C_FILES)

lint-format:
	@clang-format --dry-run --Werror $(C_FILES)

lint-includes:
	@scripts/check-includes

lint-shell:
	@shellcheck --external-sources --source-path=SCRIPTDIR $(SHELL_FILES)

lint-python:
	@ruff check --quiet --output-format=concise $(PYTHON_FILES)
	@mypy --no-error-summary $(filter-out tests/%,$(PYTHON_FILES))

# A real build, since some warnings come from the optimizer.
lint-warnings:
	@$(MAKE) --silent --no-print-directory BUILD=$(BUILD)/lint WARNINGS='$(WARNINGS) -Werror'

lint-tidy: $(TIDY_STAMPS)

$(BUILD)/lint/%.tidy: %.c .clang-tidy $(GENERATED)
	@mkdir -p $(@D)
	@$(COMPILE) -MM -MP -MT $@ -MF $@.d $<
	@clang-tidy --quiet $< -- $(LANGUAGE) $(INCLUDES) -fno-caret-diagnostics
	@touch $@

-include $(TIDY_STAMPS:=.d)
