# pmutool-design(7) lists the targets and variables.

VERSION := 1.2.0

O ?= build
PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib

ifeq ($(origin CC),default)
CC := $(CROSS_COMPILE)$(if $(CROSS_COMPILE),gcc,cc)
endif
ifeq ($(origin AR),default)
AR := $(CROSS_COMPILE)ar
endif
CFLAGS ?= -O2 -g

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SUFFIXES:
.SECONDARY:
MAKEFLAGS += --no-print-directory

# In `make deps check`, nothing else may start, or even look for a compiler, until deps is done.
ifneq ($(filter deps,$(MAKECMDGOALS)),)

LATER := $(filter-out deps,$(MAKECMDGOALS))
.PHONY: deps $(LATER)
deps:
	@.packaging/deps $(LATER)
	$(if $(LATER),@$(MAKE) $(if $(filter -j%,$(MAKEFLAGS)),,-j"$$(nproc)") $(LATER))
$(LATER): deps
	@:

else

TRIPLET := $(shell $(CC) -dumpmachine 2>/dev/null)
MACHINE := $(firstword $(subst -, ,$(TRIPLET)))

# A cross compiler that has no libraries of its own uses the guests'.
ifneq ($(CROSS_COMPILE),)
ifeq ($(SYSROOT)$(filter /%,$(shell $(CC) -print-file-name=libdw.so)),)
SYSROOT := $(shell tests/vm/sysroot $(if $(filter aarch64,$(MACHINE)),arm64,ppc64el))
endif
endif
# With --sysroot alone, Debian's cross compilers still prefer a libc of their own.
SYSROOT_FLAGS := $(if $(SYSROOT),--sysroot=$(SYSROOT) -B$(SYSROOT)/usr/lib/$(TRIPLET) -nostdinc \
	-iwithprefix include -idirafter $(SYSROOT)/usr/include/$(TRIPLET) \
	-idirafter $(SYSROOT)/usr/include)

# Before gcc 11, those two warnings find fault with designated initializers and with small integers.
OLD_GCC := $(filter 8 9 10,$(firstword $(subst ., ,$(shell $(CC) -dumpversion 2>/dev/null))))
WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wundef -Wvla -Wwrite-strings \
	-Wstrict-prototypes -Wmissing-prototypes -Wpointer-arith -Wimplicit-fallthrough \
	$(if $(WERROR),-Werror) $(if $(OLD_GCC),-Wno-missing-field-initializers -Wno-conversion)
SANITIZERS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all \
	-fno-omit-frame-pointer -DPMUTOOL_SANITIZED) $(if $(COVERAGE),--coverage)

# The agent's folder as seen from the binary's, so that an installed tree can be moved.
AGENT_DIR := $(shell realpath -ms --relative-to='$(BINDIR)' '$(LIBDIR)/pmutool')

BASE_CPPFLAGS := -D_GNU_SOURCE -DPMUTOOL_VERSION='"$(VERSION)"' \
	-DPMUTOOL_AGENT_DIR='"$(AGENT_DIR)"' -iquote . -iquote lib
# Without sanitizers: for the agent and the test programs, which run in other processes.
PLAIN_CFLAGS = -std=gnu11 $(SYSROOT_FLAGS) $(BASE_CPPFLAGS) $(CPPFLAGS) $(WARNINGS) $(CFLAGS)
ALL_CFLAGS = $(PLAIN_CFLAGS) $(SANITIZERS)
# The other libraries are loaded on demand; see lib/base/library.h.
LIBS := -Wl,--as-needed -liberty -lm -ldl -pthread

ifeq ($(V),1)
say :=
else
say = @$(if $(findstring s,$(firstword -$(MAKEFLAGS))),,printf '  %-6s %s\n' '$(1)' '$@';)
endif

# Sets AGENT_SOURCES and builds $(O)/libpmutool-agent.so.
-include lib/agent/agent.mk

CMD_SOURCES := $(wildcard cmd/*.c cmd/*/*.c)
LIB_SOURCES := $(filter-out lib/agent/%,$(wildcard lib/*/*.c arch/*.c arch/*/*.c))
objects = $(patsubst %.c,$(O)/obj/%.o,$(1))

.PHONY: all clean man demo FORCE
all: $(O)/pmutool

# Everything depends on this file, which changes only when the compiler or its flags do.
BUILD_FLAGS := $(subst ','\'',$(CC) $(ALL_CFLAGS) $(LDFLAGS) $(LDLIBS))
$(O)/flags: FORCE
	@mkdir -p $(@D)
	@echo '$(BUILD_FLAGS)' | cmp -s - $@ || echo '$(BUILD_FLAGS)' >$@

$(O)/obj/%.o: %.c $(O)/flags
	@mkdir -p $(@D)
	$(call say,CC)$(CC) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

# The compiler's dependency lists miss what .incbin reads.
$(O)/obj/lib/render/flame.o: $(wildcard lib/render/flame.js lib/render/flame.css)
$(O)/obj/lib/metric/definition.o: lib/metric/own.json lib/metric/slots.json

$(O)/libpmutool.a: $(call objects,$(LIB_SOURCES))
	$(call say,AR)rm -f $@ && $(AR) rcs $@ $^

link = $(call say,LD)mkdir -p $(@D) && $(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(1) $(LIBS) $(LDLIBS)

$(O)/pmutool: $(call objects,$(CMD_SOURCES)) $(O)/libpmutool.a
	$(call link)

MAN_PAGES := $(patsubst man/%.scd,$(O)/man/%,$(wildcard man/*.scd))
man: $(MAN_PAGES)
$(O)/man/%: man/%.scd
	$(call say,MAN)mkdir -p $(@D) && scdoc <$< >$@

clean:
	rm -rf $(O)

include .packaging/tables.mk
include tests/tests.mk
-include .packaging/packaging.mk
-include $(shell find $(O)/obj -name '*.d' 2>/dev/null)

endif
