# Programs that keep their own record of their stacks; see tangle/main.c. The guests have no
# compiler, so they get one from clang too, whose tables are wrong there in prologues and epilogues.
TANGLE := tests/programs/tangle
TANGLES := $(O)/tests/bin/tangle \
	$(if $(filter-out x86_64,$(MACHINE)),$(if $(shell command -v clang),$(O)/tests/bin/tangle-clang))
test-programs: $(TANGLES)
$(TANGLES): $(wildcard $(TANGLE)/*) $(O)/flags

$(O)/tests/bin/tangle:
	$(call say,CC)$(TANGLE)/build 1 $@ $(CC) $(SYSROOT_FLAGS) -O2 -fno-omit-frame-pointer
$(O)/tests/bin/tangle-clang:
	$(call say,CC)$(TANGLE)/build 2 $@ clang --target=$(TRIPLET) -O2 \
		$(filter --sysroot=% -B%,$(SYSROOT_FLAGS))
