# `make` builds build/graphopt. mk/ holds the other targets: tests, lint, packaging, benchmarks.
BUILD ?= build
PKG_CONFIG ?= pkg-config
PROTOC_C ?= protoc-c
CFLAGS ?= -O2 -g

PACKAGES := libprotobuf-c jansson minizip libpcre2-8
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wvla -Wundef
# Contraction would make results depend on the CPU.
LANGUAGE := -std=c11 -D_GNU_SOURCE -ffp-contract=off -fno-math-errno -pthread
INCLUDES := -I. -isystem $(BUILD)/gen $(shell $(PKG_CONFIG) --cflags $(PACKAGES))
LIBS := $(shell $(PKG_CONFIG) --libs $(PACKAGES)) -lm -pthread
COMPILE = $(CC) $(LANGUAGE) $(INCLUDES) $(CPPFLAGS) $(CFLAGS)

SCHEMAS := $(sort $(wildcard proto/*.proto))
GENERATED := $(SCHEMAS:%.proto=$(BUILD)/gen/%.pb-c.c)
LAYERS := base proto graph formats ops eval passes lib cli
SOURCES := $(sort $(wildcard $(LAYERS:=/*.c) $(LAYERS:=/*/*.c)))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o) $(GENERATED:.c=.o)
LIBRARY_OBJECTS := $(filter-out $(BUILD)/cli/main.o,$(OBJECTS))

.PHONY: all clean
.DELETE_ON_ERROR:
.SECONDARY: $(GENERATED)

all: $(BUILD)/graphopt

$(BUILD)/graphopt: $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

$(BUILD)/gen/%.pb-c.c $(BUILD)/gen/%.pb-c.h: %.proto
	@mkdir -p $(@D)
	$(PROTOC_C) -I. --c_out=$(BUILD)/gen $<

$(BUILD)/gen/%.o: $(BUILD)/gen/%.c | $(GENERATED)
	$(COMPILE) -c -o $@ $<

# Kernels are plain loops that rely on the vectorizer.
$(BUILD)/ops/%.o $(BUILD)/graph/value/tensor.o: VECTORIZE := -ftree-vectorize

$(BUILD)/%.o: %.c $(GENERATED)
	@mkdir -p $(@D)
	$(COMPILE) $(VECTORIZE) $(WARNINGS) -MMD -MP -c -o $@ $<

clean:
	rm -rf $(BUILD)

include $(sort $(wildcard mk/*.mk))
-include $(OBJECTS:.o=.d)
