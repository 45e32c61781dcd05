# make library            libgraphopt.so and libgraphopt.a, and the Python package in build/python
# make sanitize-threads   runs sessions side by side under ThreadSanitizer
VERSION := $(shell sed -n 's/.*GRAPHOPT_VERSION "\(.*\)"/\1/p' lib/graphopt.h)
SONAME := libgraphopt.so.1
OBJCOPY ?= objcopy

PRODUCT_OBJECTS := $(filter-out $(BUILD)/cli/%,$(OBJECTS))
PYTHON_SOURCES := $(wildcard python/graphopt/*.py) python/graphopt/py.typed
PYTHON_PACKAGE := $(addprefix $(BUILD)/,$(PYTHON_SOURCES) python/graphopt/$(SONAME))

# One set of objects serves the command and both libraries. Only graphopt.h makes a name visible.
COMPILE += -fPIC -fvisibility=hidden
$(OBJECTS): mk/library.mk

.PHONY: library
all: library
library: $(BUILD)/libgraphopt.so $(BUILD)/libgraphopt.a $(PYTHON_PACKAGE)

$(BUILD)/$(SONAME): $(PRODUCT_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(SONAME) -Wl,--exclude-libs,ALL -o $@ $^ $(LIBS)

$(BUILD)/libgraphopt.so: $(BUILD)/$(SONAME)
	ln -sf $(SONAME) $@

# Joined into one object, the inner names can be made local, and cannot clash with a program's own.
$(BUILD)/libgraphopt.a: $(PRODUCT_OBJECTS)
	$(CC) -r -nostdlib -o $(@:.a=.o) $^
	$(OBJCOPY) --localize-hidden $(@:.a=.o)
	$(AR) rcsD $@ $(@:.a=.o)

$(BUILD)/python/graphopt/$(SONAME): $(BUILD)/$(SONAME)
	@mkdir -p $(@D)
	ln -sfr $< $@

$(BUILD)/python/%: python/%
	install -D -m 644 $< $@

LIBRARY_CLIENTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/library/*.c))
$(LIBRARY_CLIENTS): %: %.o $(BUILD)/libgraphopt.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

test: $(BUILD)/libgraphopt.so $(LIBRARY_CLIENTS)

.PHONY: sanitize-threads
sanitize-threads:
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/threads CFLAGS='-O1 -g1 -fsanitize=thread' \
		$(BUILD)/threads/graphopt $(BUILD)/threads/tests/library/threads
	@BUILD=$(BUILD)/threads setarch -R tests/run tests/cli/library.sh:test_threads_share_nothing

-include $(LIBRARY_CLIENTS:=.d)
