# make install, uninstall   honour PREFIX, LIBDIR, PYTHONDIR and DESTDIR
# make dist                 a source tarball of the files that git tracks
# make deb                  a Debian package
# make wheel                a Python wheel with the module and the command
# make static               one file without run-time dependencies: build/static/graphopt
# make generated            rewrites the files that are made from the option tables
PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
PYTHON ?= python3
PYTHONDIR ?= $(or $(shell $(PYTHON) python/site_folder.py "$(PREFIX)" 2>/dev/null),$(PREFIX)/lib/python3/dist-packages)
SHARE = $(DESTDIR)$(PREFIX)/share
BIN = $(DESTDIR)$(PREFIX)/bin
LIB = $(DESTDIR)$(LIBDIR)
INCLUDE = $(DESTDIR)$(PREFIX)/include
MODULE = $(DESTDIR)$(PYTHONDIR)/graphopt
# So that a program finds the library wherever it was installed, and without ldconfig.
RPATH = $(if $(filter /usr/lib%,$(LIBDIR)),,-Wl,-rpath,$${libdir})
STATIC_LIBS = $(LIBS) $(shell $(PKG_CONFIG) --static --libs $(PACKAGES))
ZSH_FOLDER ?= zsh/site-functions
STRIP ?= strip

.PHONY: install uninstall dist deb wheel static generated

generated: $(BUILD)/graphopt
	$< generate man > man/graphopt.1
	$< generate bash > completions/graphopt.bash
	$< generate zsh > completions/_graphopt
	$< generate config-schema > schemas/config.schema.json

install: $(BUILD)/graphopt library
	install -D -m 755 $< "$(BIN)/graphopt"
	install -D -m 644 -t "$(INCLUDE)" lib/graphopt.h
	install -D -m 644 -t "$(LIB)" $(BUILD)/$(SONAME) $(BUILD)/libgraphopt.a
	ln -sf $(SONAME) "$(LIB)/libgraphopt.so"
	sed -e 's|@PREFIX@|$(PREFIX)|; s|@LIBDIR@|$(LIBDIR)|; /^[a-z]*=/s| |\\ |g' -e 's|@VERSION@|$(VERSION)|' \
		-e 's|@RPATH@|$(RPATH)|; s|@PRIVATE_LIBS@|$(STATIC_LIBS)|' lib/graphopt.pc.in \
		| install -D -m 644 /dev/stdin "$(LIB)/pkgconfig/graphopt.pc"
	install -D -m 644 -t "$(MODULE)" $(PYTHON_SOURCES)
	ln -sfr "$(LIB)/$(SONAME)" "$(MODULE)/$(SONAME)"
	install -D -m 644 man/graphopt.1 "$(SHARE)/man/man1/graphopt.1"
	install -D -m 644 completions/graphopt.bash "$(SHARE)/bash-completion/completions/graphopt"
	install -D -m 644 completions/_graphopt "$(SHARE)/$(ZSH_FOLDER)/_graphopt"
	install -D -m 644 -t "$(SHARE)/graphopt" schemas/*.json
	install -D -m 755 -t "$(SHARE)/graphopt" scripts/golden
	mkdir -p "$(SHARE)/graphopt/examples" "$(SHARE)/doc/graphopt"
	cp -R testdata/. "$(SHARE)/graphopt/examples"
	cp -R $(wildcard *.md LICENSE*) docs "$(SHARE)/doc/graphopt"

uninstall:
	rm -f "$(BIN)/graphopt" "$(SHARE)/man/man1/graphopt.1" "$(SHARE)/bash-completion/completions/graphopt" \
		"$(SHARE)/$(ZSH_FOLDER)/_graphopt"
	rm -f "$(INCLUDE)/graphopt.h" "$(LIB)/$(SONAME)" "$(LIB)/libgraphopt.so" "$(LIB)/libgraphopt.a" \
		"$(LIB)/pkgconfig/graphopt.pc"
	rm -rf "$(SHARE)/graphopt" "$(SHARE)/doc/graphopt" "$(MODULE)"

dist:
	@mkdir -p $(BUILD)
	git archive --prefix=graphopt-$(VERSION)/ -o $(BUILD)/graphopt-$(VERSION).tar.gz HEAD

deb: all
	rm -rf $(BUILD)/deb
	$(MAKE) install DESTDIR=$(BUILD)/deb/debian/graphopt PREFIX=/usr ZSH_FOLDER=zsh/vendor-completions \
		LIBDIR=/usr/lib/$$(dpkg-architecture -qDEB_HOST_MULTIARCH) PYTHONDIR=/usr/lib/python3/dist-packages
	scripts/make-deb $(BUILD)/deb $(VERSION) $(BUILD)

wheel:
	BUILD=$(BUILD) $(PYTHON) python/build_backend.py $(BUILD)

static: $(BUILD)/static/graphopt

$(BUILD)/static/graphopt: $(OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -static -o $@ $^ $(STATIC_LIBS)
	$(STRIP) $@
