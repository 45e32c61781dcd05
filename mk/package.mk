# make install, uninstall   honour PREFIX and DESTDIR
# make dist                 a source tarball of the files that git tracks
# make deb                  a Debian package
# make static               one file without run-time dependencies: build/static/graphopt
# make generated            rewrites the files that are made from the option tables
PREFIX ?= /usr/local
VERSION := $(shell sed -n 's/.*GRAPHOPT_VERSION "\(.*\)"/\1/p' lib/graphopt.h)
SHARE = $(DESTDIR)$(PREFIX)/share
BIN = $(DESTDIR)$(PREFIX)/bin
ZSH_FOLDER ?= zsh/site-functions
STRIP ?= strip

.PHONY: install uninstall dist deb static generated

generated: $(BUILD)/graphopt
	$< generate man > man/graphopt.1
	$< generate bash > completions/graphopt.bash
	$< generate zsh > completions/_graphopt
	$< generate config-schema > schemas/config.schema.json

install: $(BUILD)/graphopt
	install -D -m 755 $< "$(BIN)/graphopt"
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
	rm -rf "$(SHARE)/graphopt" "$(SHARE)/doc/graphopt"

dist:
	@mkdir -p $(BUILD)
	git archive --prefix=graphopt-$(VERSION)/ -o $(BUILD)/graphopt-$(VERSION).tar.gz HEAD

deb: $(BUILD)/graphopt
	rm -rf $(BUILD)/deb
	$(MAKE) install DESTDIR=$(BUILD)/deb/debian/graphopt PREFIX=/usr ZSH_FOLDER=zsh/vendor-completions
	scripts/make-deb $(BUILD)/deb $(VERSION) $(BUILD)

static: $(BUILD)/static/graphopt

$(BUILD)/static/graphopt: $(OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -static -o $@ $^ $(LIBS) $(shell $(PKG_CONFIG) --static --libs $(PACKAGES))
	$(STRIP) $@
