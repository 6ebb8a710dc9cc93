/*
 * Where the calls of the wanted functions begin and end (agent/function_protocol.h).
 *
 * The code is followed from each entry, through cold parts and tail calls, also into other modules.
 * Every return on the way is a site. The agent patches the sites, and the kernel probes them.
 */
#pragma once

#include "arch/patch.h"
#include "function/names.h"

/* What has been learnt of each file, so that the next process that maps it costs little. */
struct site_finder;

/* An IFUNC, and the function that it chooses. Addresses are the file's own. */
struct indirect_function {
	uint64_t resolver;
	uint64_t chosen; /* 0 until the caller has filled it in, and UINT64_MAX if it cannot */
};

/* One module's sites. The caller gives the module, and the finder fills in the lists. */
struct module_sites {
	struct module *module; /* open; it must last as long as the finder */
	struct code_sites sites;
	struct code_bodies bodies; /* that hold the sites; they are the finder's */
	struct {
		VEC(struct indirect_function);
	} indirect;
	struct {
		VEC(struct patch_failure);
	} barred; /* the caller adds the instructions that it cannot use as sites */
	/* The caller adds those at which it lacks room. `bodies` then has their neighbours too. */
	struct addresses cramped;
	/* If the caller sets it, the module can have no site. Its exports still hide later ones. */
	const char *refusal;
	bool is_agent; /* the same, but none of its functions is wanted */
};

/* The modules that a process has just loaded, in the order in which symbols are sought. */
struct modules_sites {
	VEC(struct module_sites);
};

struct site_finder *site_finder_new(struct function_names *names);
void site_finder_free(struct site_finder *finder);
/* The sites are for the agent, which cannot count a few functions that probes can. */
void site_finder_serve_agent(struct site_finder *finder);

/*
 * Finds the sites anew. It gives false if it has added to some `indirect`, and must be called again
 * once those are filled in. A function that needs a barred site is refused. If the site is only in
 * the code that it goes on to by a tail call, that jump becomes a SITE_LEAVE.
 */
bool site_finder_find(struct site_finder *finder, struct modules_sites *modules);
void modules_sites_free(struct modules_sites *modules);

/* For struct patch_job. */
const uint8_t *site_finder_bytes(struct site_finder *finder, struct module *module,
				 uint64_t address);
