# The tests know these programs' tail calls, so CFLAGS must not change how they are built. Their
# branches are protected, and the watchpoint needs an address that is known beforehand.
COUNTED_FLAGS := -O2 -g $(if $(filter x86_64,$(MACHINE)),-fcf-protection) \
	$(if $(filter aarch64,$(MACHINE)),-mbranch-protection=standard)
$(O)/tests/bin/libcounted.so $(O)/tests/bin/arguments: private PROGRAM_FLAGS = $(COUNTED_FLAGS)
$(O)/tests/bin/counted $(O)/tests/bin/hazards: private PROGRAM_FLAGS = $(COUNTED_FLAGS) -no-pie -Wl,-z,now,-rpath,'$$ORIGIN'

test-programs: $(if $(shell command -v clang),$(O)/tests/bin/thrower)
$(O)/tests/bin/thrower: tests/programs/thrower.cc $(O)/flags
	$(call say,CC)mkdir -p $(@D) && clang --target=$(TRIPLET) -std=c++17 -O2 -g -Wall -Werror \
		$(filter --sysroot=% -B%,$(SYSROOT_FLAGS)) -o $@ $< -l:libstdc++.so.6
