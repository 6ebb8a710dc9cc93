# The tests know these programs' stacks and lines, so CFLAGS must not change how they are built.
CALLS_FLAGS := -O2 -g -fomit-frame-pointer
$(O)/tests/bin/libcalls.so: private PROGRAM_FLAGS = $(CALLS_FLAGS) -Wl,-soname,libcalls.so
$(O)/tests/bin/calls: private PROGRAM_FLAGS = $(CALLS_FLAGS)
$(O)/tests/bin/calls: private PROGRAM_LIBS = $(O)/tests/bin/libcalls.so -Wl,-rpath,'$$ORIGIN'
$(O)/tests/bin/calls: $(O)/tests/bin/libcalls.so
$(O)/tests/bin/maze: private PROGRAM_FLAGS = -O1 -fno-omit-frame-pointer

# Needs chromium, which is too large a download for `make deps check`.
.PHONY: check-flame
check-flame: all $(O)/tests/bin/make-profile
	BUILD='$(O)' tests/browser/flame
