# A watchpoint needs an address that is the same in each run, and lazy binding would take faults.
PROGRAMS += $(O)/tests/bin/probed-static
$(O)/tests/bin/probed: private PROGRAM_FLAGS = -O2 -g -no-pie -Wl,-z,now
$(O)/tests/bin/probed-static: private PROGRAM_FLAGS = -O2 -g -DSTATIC
$(O)/tests/bin/probed-static: tests/programs/probed.c $(O)/flags
	$(call program,-static)
