/*
 * How an agent gets the patches for the modules that its process has just loaded.
 *
 * Only the launcher can read symbols and instructions. So the agent writes a request that lists the
 * modules, wakes the launcher through the header's `doorbell`, and waits. The launcher adds orders
 * to the request. The agent carries them out, writes down their results and asks again, until an
 * answer has no orders. A process's slot has no table of regions, so the request lies there.
 */
#pragma once

#include "agent/protocol.h"

/* Of a process's slot. */
enum request_state {
	REQUEST_NONE,
	REQUEST_ASKED,
	REQUEST_ANSWERED,
};

enum {
	PATCH_LONGEST = 22
};

struct code_patch {
	uint64_t address;
	uint8_t length;
	uint8_t before[PATCH_LONGEST], after[PATCH_LONGEST];
};

/*
 * A jump to the stubs that is not in the place of what it stands for, so the module's unwind tables
 * are wrong about it.
 */
struct stub_island {
	uint64_t address;
	uint64_t offset; /* in the stubs, of where it leads */
};

/* These follow the stubs' frame description, in the order of their addresses. */
struct stub_islands {
	uint64_t count;
	struct stub_island at[];
};

struct request_module {
	uint64_t bias, address; /* the second is any that its file is mapped at */
	uint64_t inode;
	uint32_t is_agent;
	uint32_t may_run; /* it was loaded unnoticed, so a thread may be in its code */
	uint64_t build_id_size;
	uint8_t build_id[AGENT_BUILD_ID];
	char path[2 * PATH_MAX + 8];
};

enum order_kind {
	/* Call the IFUNC at `address`. The result is the function that it chooses. */
	ORDER_RESOLVE,
	/* Map `size` bytes near `address`, starting from `low` to `high`. The result is where. */
	ORDER_MAP,
	/* Copy the stubs to `address`, and make the patches. The result is 0 or an errno. */
	ORDER_PATCH,
};

/* Addresses are the process's. */
struct patch_order {
	uint32_t kind, module;
	uint64_t address, size, low, high;
	uint64_t stubs, patches, patch_count; /* the first two are offsets in the request */
	uint64_t unwind_entry;                /* an offset in the stubs */
	uint64_t result;
};

struct patch_request {
	uint32_t step; /* how many answers it has had */
	uint32_t module_count, order_count;
	uint64_t hook;
	uint64_t orders; /* their offset */
	struct request_module modules[];
};
