$(O)/tests/bin/pair_cost: PROGRAM_LIBS = -ldl
$(O)/tests/bin/openmp: PROGRAM_FLAGS = -fopenmp
