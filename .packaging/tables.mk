# Compiles the vendor tables in TABLES, or those that `make deps` left in the cache, to one index.

TABLES ?= $(wildcard $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/pmutool/pmu-events)
INDEX := $(O)/pmu-events.index
NOTICE := $(O)/pmu-events.notice

# The index suits any machine, but its compiler has to run on this one.
ifeq ($(MACHINE)$(SYSROOT),$(subst ppc64le,powerpc64le,$(shell uname -m)))
CC_FOR_BUILD ?= $(CC) $(CPPFLAGS)
LDFLAGS_FOR_BUILD ?= $(filter -L% -Wl%,$(LDFLAGS))
endif
CC_FOR_BUILD ?= cc

INDEX_SOURCES := .packaging/compile-tables.c $(wildcard lib/pmu/vendor_*.c) \
	$(addprefix lib/pmu/,cpuid.c listfile.c) \
	$(addprefix lib/base/,cpuset.c encoding.c error.c file.c intern.c library.c mem.c number.c pattern.c \
		sysroot.c text.c vec.c)

$(O)/obj/for-build/%.o: %.c
	@mkdir -p $(@D)
	$(call say,CC)$(CC_FOR_BUILD) -std=gnu11 -O1 $(BASE_CPPFLAGS) $(WARNINGS) -MMD -MP -c -o $@ $<

$(O)/compile-tables: $(patsubst %.c,$(O)/obj/for-build/%.o,$(INDEX_SOURCES))
	$(call say,LD)$(CC_FOR_BUILD) $(LDFLAGS_FOR_BUILD) -o $@ $^ -ldl

test-programs: $(O)/compile-tables

ifneq ($(TABLES),)
all: $(INDEX) $(NOTICE)

# It changes when any file of the tables does, or goes.
$(O)/pmu-events.stamp: FORCE
	@mkdir -p $(@D)
	@sum=$$(find -L '$(TABLES)' -type f -printf '%p %s %T@\n' | cksum); \
		echo "$$sum" | cmp -s - $@ || echo "$$sum" >$@

# By a rename, since a running pmutool may have the old one mapped.
$(INDEX): $(O)/compile-tables $(O)/pmu-events.stamp
	$(call say,INDEX)$< '$(TABLES)' >$@.new && mv $@.new $@

$(NOTICE): .packaging/tables.notice $(O)/pmu-events.stamp
	@{ cat $< && printf '\nThis copy was made from: ' && \
		{ cat '$(TABLES)/ORIGIN' 2>/dev/null || echo 'a folder given to the build'; }; } >$@

# `sudo make install` has another cache, and keeps what `make` compiled. `make TABLES=` does not.
else ifneq ($(origin TABLES)$(wildcard $(INDEX)),file$(INDEX))
INDEX :=
.PHONY: no-tables
all: no-tables
no-tables:
	@rm -f $(O)/pmu-events.*
	@echo "Building without the vendor tables: 'make deps install' fetches them, or set TABLES=DIR."
endif
