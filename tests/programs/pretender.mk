PROGRAMS += $(O)/tests/bin/pretender-3.99
$(O)/tests/bin/pretender: private PROGRAM_FLAGS = -rdynamic
$(O)/tests/bin/pretender-3.99: private PROGRAM_FLAGS = -rdynamic -DPRETENDED=0x036300f0
$(O)/tests/bin/pretender-3.99: tests/programs/pretender.c $(O)/flags
	$(call program)
