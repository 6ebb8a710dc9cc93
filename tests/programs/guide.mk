# The first program of pmutool-guide(7), with the rates that the x86 register model is to give it.
ifeq ($(MACHINE),x86_64)
PROGRAMS += $(O)/tests/bin/columns $(O)/tests/bin/columns.rates

$(O)/tests/bin/columns: man/examples/columns.c $(O)/flags
	$(call program,-O2 -g -no-pie -Xlinker -Ttext-segment=0x30000000 -Wno-missing-prototypes)

$(O)/tests/bin/columns.rates: $(O)/tests/bin/columns tests/programs/guide.mk
	@nm -S $< | while read -r start size _ name; do \
		case $$name in \
		add_columns) rates='instructions=300 topdown=7,4,10,79,2,2,6,64' ;; \
		fill) rates='instructions=1500 topdown=36,14,30,20,6,10,18,5' ;; \
		*) continue ;; \
		esac; \
		printf '%s %x %x 1 %s\n' "$$name" "0x$$start" "$$((0x$$start + 0x$$size))" "$$rates"; \
	done >$@
endif
