/* What probes must learn of a module as one process has loaded it. None of its code is run. */
#pragma once

#include "symbol/module.h"

struct loaded_module {
	struct module *module;
	uint64_t bias;
};

/* Where a direct call enters that function, or 0. The address is the file's own. */
uint64_t probe_find_function(struct module *module, const char *name);

/* What the IFUNC has chosen in the thread's process, as struct indirect_function wants it. */
uint64_t probe_find_chosen(struct loaded_module loaded, pid_t tid, uint64_t resolver);

/* Whether the dynamic linker is in the middle of adding or removing libraries. */
bool probe_linker_is_busy(struct loaded_module linker, pid_t tid);
