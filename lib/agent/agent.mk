# The launcher decides as the agent does which programs can be preloaded.
$(O)/libpmutool.a: $(O)/obj/lib/agent/preload.o
