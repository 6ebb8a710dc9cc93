# A watchpoint needs an address that is the same in each run.
$(O)/tests/bin/faults: private PROGRAM_FLAGS = -O2 -g -no-pie
