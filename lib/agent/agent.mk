# The preloaded library. It never has sanitizers or coverage, since it runs in other programs.

AGENT_ARCH := $(if $(filter x86_64,$(MACHINE)),x86,$(if $(filter aarch64,$(MACHINE)),arm64,powerpc))
AGENT_VERSIONS := $(wildcard arch/$(AGENT_ARCH)/agent/*.map)
AGENT_SOURCES := $(wildcard lib/agent/*.c arch/$(AGENT_ARCH)/agent/*.[cS]) \
	lib/python/capture.c lib/python/layout.c
AGENT_OBJECTS := $(AGENT_SOURCES:%=$(O)/obj/agent/%.o)

# Arm's call stubs have no unwind tables, and a signal handler may walk the stack from inside us.
AGENT_FLAGS := -fPIC -fvisibility=hidden -fno-lto $(if $(filter arm64,$(AGENT_ARCH)),-fno-plt)

$(O)/obj/agent/%.o: % $(O)/flags
	@mkdir -p $(@D)
	$(call say,CC)$(CC) $(PLAIN_CFLAGS) $(AGENT_FLAGS) $(OWN_FLAGS) -MMD -MP -c -o $@ $<

# Moving four counts to vector registers and back takes longer than adding them.
$(O)/obj/agent/arch/powerpc/agent/ebb_region.c.o: OWN_FLAGS := -fno-tree-vectorize

# EBB's full entry and the hook of functions leave the floating-point and vector registers live for
# these files, so they must use none, nor call memcpy(). __NO_INLINE__ keeps glibc from
# defining atof() inline, which gcc 9 refuses even if it is never called.
NO_VECTORS := lib/agent/function_quick \
	$(if $(filter powerpc,$(AGENT_ARCH)),arch/powerpc/agent/ebb_sample lib/agent/python lib/python/capture)
$(NO_VECTORS:%=$(O)/obj/agent/%.c.o): OWN_FLAGS := -O2 -fno-unroll-loops -ffreestanding -D__NO_INLINE__ \
	$(if $(filter powerpc,$(AGENT_ARCH)),-msoft-float -mno-altivec -mno-vsx -mlong-double-64,-mgeneral-regs-only)

# gcc would load early, run out of registers, and save seven more at each call.
$(O)/obj/agent/lib/agent/function_quick.c.o: OWN_FLAGS += -fno-schedule-insns \
	-Wno-ignored-optimization-argument

# Lazy binding would run the dynamic linker inside a handler.
$(O)/libpmutool-agent.so: $(AGENT_OBJECTS) $(AGENT_VERSIONS)
	$(call say,LD)$(CC) $(PLAIN_CFLAGS) $(LDFLAGS) -shared -Wl,-z,now,-z,defs,-z,nodelete \
		$(AGENT_VERSIONS:%=-Wl,--version-script=%) -o $@ $(AGENT_OBJECTS) \
		-pthread -Wl,--as-needed -ldl

all: $(O)/libpmutool-agent.so

# The launcher decides as the agent does which programs can be preloaded.
$(O)/libpmutool.a: $(O)/obj/lib/agent/preload.o
