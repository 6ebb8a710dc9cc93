# The preloaded library. It never has sanitizers or coverage, since it runs in other programs.

AGENT_EBB := $(addprefix arch/powerpc/,ebb.c ebb_defer.c ebb_entry.S ebb_kill.c ebb_sample.c \
	ebb_signals.c ebb_syscall.S)
AGENT_VERSIONS := $(if $(filter powerpc64le,$(MACHINE)),arch/powerpc/ebb_kill.map)
AGENT_SOURCES := $(wildcard lib/agent/*.c) $(AGENT_EBB)
AGENT_OBJECTS := $(patsubst %,$(O)/obj/agent/%.o, \
	$(filter-out $(if $(filter powerpc64le,$(MACHINE)),,$(AGENT_EBB)),$(AGENT_SOURCES)))

$(O)/obj/agent/%.o: % $(O)/flags
	@mkdir -p $(@D)
	$(call say,CC)$(CC) $(PLAIN_CFLAGS) -fPIC -fvisibility=hidden -fno-lto -MMD -MP -c -o $@ $<

# Lazy binding would run the dynamic linker inside a handler.
$(O)/libpmutool-agent.so: $(AGENT_OBJECTS) $(AGENT_VERSIONS)
	$(call say,LD)$(CC) $(PLAIN_CFLAGS) $(LDFLAGS) -shared -Wl,-z,now,-z,defs,-z,nodelete \
		$(AGENT_VERSIONS:%=-Wl,--version-script=%) -o $@ $(AGENT_OBJECTS)

all: $(O)/libpmutool-agent.so

# The launcher decides as the agent does which programs can be preloaded.
$(O)/libpmutool.a: $(O)/obj/lib/agent/preload.o
