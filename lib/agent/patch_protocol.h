/*
 * How an agent gets the patches for the modules that its process has just loaded.
 *
 * Only the launcher can read symbols and instructions. So the agent writes a letter that lists the
 * modules, rings the bell, and waits. The launcher adds orders to the letter. The agent carries
 * them out, writes down their results and rings again, until an answer has no orders. The letter
 * lies where a thread's slot would have its table of regions.
 */
#pragma once

#include "agent/protocol.h"

/* A process's `mail`. */
enum mail_state {
	MAIL_NONE,
	MAIL_ASKED,
	MAIL_ANSWERED,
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

struct letter_module {
	uint64_t bias, address; /* the second is any that its file is mapped at */
	uint64_t inode;
	uint32_t is_agent;
	uint32_t may_run; /* it was loaded unnoticed, so a thread may be in its code */
	uint64_t build_id_size;
	uint8_t build_id[AGENT_BUILD_ID];
	char path[2 * PATH_MAX + 8];
};

enum order_kind {
	ORDER_RESOLVE, /* calls the IFUNC at `address`; gives the function */
	ORDER_MAP, /* `size` bytes that start from `low` to `high`, near `address`; gives them, or 0
		    */
	ORDER_PATCH, /* fills those bytes, at `address`, and makes the patches; gives an errno */
};

/* Addresses are the process's. */
struct letter_order {
	uint32_t kind, module;
	uint64_t address, size, low, high;
	uint64_t stubs, patches, patch_count; /* the first two are offsets in the letter */
	uint64_t unwind_entry;                /* an offset in the stubs */
	uint64_t result;
};

struct letter {
	uint32_t step; /* how many answers it has had */
	uint32_t module_count, order_count;
	uint64_t hook;
	uint64_t orders; /* their offset */
	struct letter_module modules[];
};
