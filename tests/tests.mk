# Test programs, the suites and the benchmarks.

SUPPORT := $(call objects,$(filter-out %/replay.c,$(wildcard tests/support/*.c)))
UNIT_TESTS := $(patsubst %.c,$(O)/%,$(wildcard tests/unit/*.c))
FUZZ_TARGETS := $(patsubst %.c,$(O)/%,$(wildcard tests/fuzz/*.c))

$(O)/tests/support.a: $(SUPPORT)
	$(call say,AR)mkdir -p $(@D) && rm -f $@ && $(AR) rcs $@ $^

$(O)/tests/unit/%: $(O)/obj/tests/unit/%.o $(O)/tests/support.a $(O)/libpmutool.a
	$(call link,-lcmocka)

$(O)/tests/fuzz/%: $(O)/obj/tests/fuzz/%.o $(O)/tests/support.a $(O)/libpmutool.a
	$(call link,-fsanitize=fuzzer)

$(O)/tests/replay/%: $(O)/obj/tests/fuzz/%.o $(O)/obj/tests/support/replay.o $(O)/tests/support.a \
	$(O)/libpmutool.a
	$(call link)

# tests/tools/NAME.c drives the library directly, on the host or in a guest.
TOOLS := $(patsubst tests/tools/%.c,$(O)/tests/bin/%,$(wildcard tests/tools/*.c))
$(TOOLS): $(O)/tests/bin/%: $(O)/obj/tests/tools/%.o $(O)/libpmutool.a
	$(call link)

# tests/programs/ holds the programs that get measured: NAME.c, libNAME.c for a shared library, and
# MACHINE/NAME.c for one architecture's. A .mk file there may set PROGRAM_FLAGS and PROGRAM_LIBS.
PROGRAM_DIRS := tests/programs tests/programs/$(MACHINE)
PROGRAM_NAMES := $(basename $(notdir $(wildcard $(addsuffix /*.c,$(PROGRAM_DIRS)))))
PROGRAMS := $(addprefix $(O)/tests/bin/,$(filter-out lib%,$(PROGRAM_NAMES)) \
	$(addsuffix .so,$(filter lib%,$(PROGRAM_NAMES))))

program = $(call say,CC)mkdir -p $(@D) $(O)/obj/programs && $(CC) $(PLAIN_CFLAGS) -pthread $(1) \
	$(PROGRAM_FLAGS) -MMD -MP -MF $(O)/obj/programs/$(@F).d $(LDFLAGS) -o $@ $< $(PROGRAM_LIBS) \
	-Wl,--as-needed -ldl -lrt
define program_rules
$(O)/tests/bin/%.so: $(1)/%.c $(O)/flags
	$$(call program,-shared -fPIC)
$(O)/tests/bin/%: $(1)/%.c $(O)/flags
	$$(call program)
endef
$(foreach dir,$(PROGRAM_DIRS),$(eval $(call program_rules,$(dir))))
include $(wildcard tests/programs/*.mk)

.PHONY: test-programs unit-tests fuzz-targets print-flags
test-programs: $(PROGRAMS) $(TOOLS)
unit-tests: $(UNIT_TESTS) $(subst /tests/fuzz/,/tests/replay/,$(FUZZ_TARGETS))
fuzz-targets: $(FUZZ_TARGETS)
print-flags:
	@printf '%s\n' -std=gnu11 $(BASE_CPPFLAGS)

.PHONY: check check-host check-hardware lint fuzz bench coverage
# The scripts run make themselves, in folders of their own under $(O).
script = +@O='$(O)' $(1)
check:
	$(call script,tests/run lint host guests)
check-host:
	$(call script,tests/run host)
lint:
	$(call script,tests/run lint)
fuzz:
	$(call script,tests/fuzz/run $(FUZZ))
coverage:
	$(call script,tests/coverage)
check-hardware: all test-programs
	$(call script,tests/vm/check-native)
bench: all test-programs
	$(call script,tests/bench/run $(BENCH))
demo:
	@echo 'Building $(O)/pmutool...'
	@$(MAKE) -s all
	$(call script,tests/demo)
