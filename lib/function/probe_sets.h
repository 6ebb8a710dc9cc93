/*
 * From a process's modules to the probes on their sites. The modules that it loads together get one
 * set, which is one event of the kernel's. Processes that need the same probes share it.
 */
#pragma once

#include "arch/probe.h"
#include "base/intern.h"
#include "function/probe_events.h"
#include "function/probe_symbols.h"
#include "function/sites.h"

enum {
	PROBE_SITES = 4
};

/* One instruction. */
struct uprobe {
	struct probe_place place;
	struct probed_instruction instruction;
	uint32_t count;
	struct probe_site {
		union site_code code;
		bool has_loop;
	} sites[PROBE_SITES];
};

struct probe_list {
	VEC(struct uprobe);
};

struct prober {
	/* The caller gives these. */
	struct function_names *names;
	struct probe_events *events;

	struct site_finder *finder;
	struct intern file_keys;
	struct {
		VEC(struct probed_file *);
	} files;
	struct strings warnings;

	/* Of the round. */
	struct probe_list probes; /* by the numbers in their samples */
	struct intern set_keys;
	struct {
		VEC(struct probe_event);
	} sets;
};

/* A zeroed one has just begun to run its program. */
struct probed_process {
	struct {
		VEC(struct probed_file *);
	} files; /* whose sites have been sought */
	struct {
		VEC(uint64_t);
	} sets;                      /* their events' ids */
	struct loaded_module linker; /* or the static program itself */
	struct probe_hooks hooks;
};

enum probe_moment {
	MOMENT_EXECUTED, /* nothing has been relocated yet */
	MOMENT_AT_HOOK,
	MOMENT_RUNNING,
};

/* Adds a set for the modules that are new to the process, if they have sites. */
void prober_update(struct prober *prober, struct probed_process *process, pid_t tid,
		   enum probe_moment moment);
/* Puts the probes at those addresses of our own program, and gives their set's event, or 0. */
uint64_t prober_probe_self(struct prober *prober, const uintptr_t *addresses, struct uprobe *probes,
			   size_t count);
void probed_process_free(struct probed_process *process);

void prober_end_round(struct prober *prober);
void prober_free(struct prober *prober);
