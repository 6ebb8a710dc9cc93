# A watchpoint needs an address that is the same in each run.
$(O)/tests/bin/faults: PROGRAM_FLAGS := -no-pie
