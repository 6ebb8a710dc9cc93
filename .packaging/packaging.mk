# Installation, the source archive and the Debian package.

DATADIR ?= $(PREFIX)/share
INCLUDEDIR ?= $(PREFIX)/include
MANDIR ?= $(DATADIR)/man
DOCDIR ?= $(DATADIR)/doc/pmutool
ZSHDIR ?= $(DATADIR)/zsh/site-functions

AGENT_HEADER := lib/agent/pmutool.h
EXAMPLES := $(wildcard lib/agent/example/* man/examples/*)

define newline


endef

# Calls $(1) with each installed file's mode, source and destination.
define each_installed
$(call $(1),755,$(O)/pmutool,$(BINDIR)/pmutool)
$(call $(1),644,$(O)/libpmutool-agent.so,$(LIBDIR)/pmutool/libpmutool-agent.so)
$(call $(1),644,$(AGENT_HEADER),$(INCLUDEDIR)/$(notdir $(AGENT_HEADER)))
$(call $(1),644,lib/agent/pmutool.f90,$(INCLUDEDIR)/pmutool.f90)
$(call $(1),644,completion/pmutool.bash,$(DATADIR)/bash-completion/completions/pmutool)
$(call $(1),644,completion/pmutool.zsh,$(ZSHDIR)/_pmutool)
$(call $(1),644,completion/pmutool.fish,$(DATADIR)/fish/vendor_completions.d/pmutool.fish)
$(call $(1),644,README.md,$(DOCDIR)/README.md)
$(call $(1),644,.packaging/libiberty.notice,$(DOCDIR)/libiberty.notice)
$(foreach file,$(EXAMPLES),$(call $(1),644,$(file),$(DOCDIR)/examples/$(notdir \
	$(file)))$(newline))
$(foreach page,$(MAN_PAGES),$(call $(1),644,$(page),$(MANDIR)/man$(subst .,,$(suffix \
	$(page)))/$(notdir $(page)))$(newline))
endef
define each_table_file
$(call $(1),644,$(INDEX),$(LIBDIR)/pmutool/pmu-events.index)
$(call $(1),644,$(NOTICE),$(LIBDIR)/pmutool/pmu-events.notice)
endef
install_file = install -D -m $(1) $(2) '$(DESTDIR)$(3)'
remove_file = rm -f '$(DESTDIR)$(3)'

.PHONY: install uninstall dist deb check-fresh
install: all man
	$(call each_installed,install_file)
	$(if $(INDEX),$(call each_table_file,install_file))

uninstall:
	$(call each_installed,remove_file)
	$(call each_table_file,remove_file)
	@for folder in '$(DESTDIR)$(LIBDIR)/pmutool' '$(DESTDIR)$(DOCDIR)/examples' \
		'$(DESTDIR)$(DOCDIR)'; do \
		[ ! -d "$$folder" ] || rmdir --ignore-fail-on-non-empty "$$folder" || exit; done

ARCHIVE := $(O)/pmutool-$(VERSION).tar.gz
dist:
	@mkdir -p $(O)
	.packaging/dist $(ARCHIVE)

deb: dist
	+TABLES='$(abspath $(TABLES))' .packaging/deb $(ARCHIVE) $(O)

check-fresh: dist
	.packaging/check-fresh $(ARCHIVE) $(FRESH)
