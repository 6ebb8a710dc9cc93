# Lazy binding would need more stack than the scenarios leave.
$(O)/tests/bin/signalled: PROGRAM_FLAGS = -Wl,-z,now
$(O)/tests/bin/sampled: PROGRAM_FLAGS = -Wl,--enable-new-dtags,-rpath,'$$ORIGIN'

PROGRAMS += $(O)/tests/bin/split-static $(O)/tests/bin/split-like-go $(O)/tests/bin/libdeepest.so
$(O)/tests/bin/split-static: tests/programs/split.c $(O)/flags
	$(call program,-static)
$(O)/tests/bin/libdeepest.so: lib/agent/example/deepest.c $(O)/flags
	$(call program,-shared -fPIC -Ilib/agent)
$(O)/tests/bin/split-like-go: PROGRAM_FLAGS = -rdynamic -Wl,--defsym=_cgo_topofstack=heavy
$(O)/tests/bin/split-like-go: tests/programs/split.c $(O)/flags
	$(call program)

$(O)/tests/bin/limits: PROGRAM_FLAGS = -Wl,--enable-new-dtags,-rpath,'$$ORIGIN'
$(O)/tests/bin/gaps: $(O)/tests/bin/libpidfd.so
$(O)/tests/bin/gaps: private PROGRAM_LIBS = -L$(@D) -Wl,--no-as-needed,-rpath,'$$ORIGIN' -lpidfd -ldl

# Its dynamic linker is whatever a test puts in the current folder.
PROGRAMS += $(O)/tests/bin/split-own-linker
$(O)/tests/bin/split-own-linker: PROGRAM_FLAGS = -Wl,--dynamic-linker=./ld-linux-own.so
$(O)/tests/bin/split-own-linker: tests/programs/split.c $(O)/flags
	$(call program)
