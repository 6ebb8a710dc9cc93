# The preloaded library. It never has sanitizers or coverage, since it runs in other programs.

AGENT_EBB := $(wildcard arch/powerpc/agent/*.[cS])
AGENT_VERSIONS := $(if $(filter powerpc64le,$(MACHINE)),arch/powerpc/agent/ebb_kill.map)
AGENT_SOURCES := $(wildcard lib/agent/*.c) lib/python/capture.c lib/python/layout.c $(AGENT_EBB)
AGENT_OBJECTS := $(patsubst %,$(O)/obj/agent/%.o, \
	$(filter-out $(if $(filter powerpc64le,$(MACHINE)),,$(AGENT_EBB)),$(AGENT_SOURCES)))

$(O)/obj/agent/%.o: % $(O)/flags
	@mkdir -p $(@D)
	$(call say,CC)$(CC) $(PLAIN_CFLAGS) -fPIC -fvisibility=hidden -fno-lto $(OWN_FLAGS) -MMD -MP -c -o $@ $<

# Moving four counts to vector registers and back takes longer than adding them.
$(O)/obj/agent/arch/powerpc/agent/ebb_region.c.o: OWN_FLAGS := -fno-tree-vectorize

# The full entry leaves the floating-point and vector registers live for these files, so they must
# use none, nor call memcpy().
ifeq ($(MACHINE),powerpc64le)
$(patsubst %,$(O)/obj/agent/%.c.o,arch/powerpc/agent/ebb_sample lib/agent/python lib/python/capture): \
	OWN_FLAGS := -O2 -fno-unroll-loops -ffreestanding -msoft-float -mno-altivec -mno-vsx \
	-mlong-double-64
endif

# Lazy binding would run the dynamic linker inside a handler.
$(O)/libpmutool-agent.so: $(AGENT_OBJECTS) $(AGENT_VERSIONS)
	$(call say,LD)$(CC) $(PLAIN_CFLAGS) $(LDFLAGS) -shared -Wl,-z,now,-z,defs,-z,nodelete \
		$(AGENT_VERSIONS:%=-Wl,--version-script=%) -o $@ $(AGENT_OBJECTS) \
		-pthread -Wl,--as-needed -ldl

all: $(O)/libpmutool-agent.so

# The launcher decides as the agent does which programs can be preloaded.
$(O)/libpmutool.a: $(O)/obj/lib/agent/preload.o
