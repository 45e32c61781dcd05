# The .rules and .target files under passes/ become C, which passes/compiled_rules.c includes.
# make docs      also brings the tables of rules in docs/ up to date
RULE_FILES := $(sort $(wildcard passes/*.rules passes/*/*.rules passes/*/*.target))
RULE_COMPILER := $(BUILD)/compile-rules
RULE_COMPILER_SOURCES := $(wildcard scripts/rule_compiler/*.c base/*.c proto/*.c graph/value/*.c) \
	graph/ir/signature.c $(addprefix passes/rules/,parse.c term.c literal.c signature_check.c)

$(RULE_COMPILER): $(RULE_COMPILER_SOURCES:%.c=$(BUILD)/%.o) $(GENERATED:.c=.o)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

$(BUILD)/gen/compiled_rules.inc: $(RULE_COMPILER) $(RULE_FILES)
	$(RULE_COMPILER) $(RULE_FILES) > $@

$(BUILD)/passes/compiled_rules.o $(BUILD)/lint/passes/compiled_rules.tidy: $(BUILD)/gen/compiled_rules.inc

.PHONY: rule-tables
docs: rule-tables
rule-tables: $(RULE_COMPILER)
	@for page in $$(grep -l '^<!-- table: ' docs/*.md); do \
		$(RULE_COMPILER) --page $$page $(RULE_FILES) > $(BUILD)/page.md && cp $(BUILD)/page.md $$page || exit; \
	done

-include $(wildcard $(BUILD)/scripts/rule_compiler/*.d)
