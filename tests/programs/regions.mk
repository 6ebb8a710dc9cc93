$(O)/tests/bin/pair_cost: PROGRAM_LIBS = -ldl
