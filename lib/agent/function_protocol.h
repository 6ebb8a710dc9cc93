/*
 * What the launcher and the agents share about counted functions.
 *
 * A call is seen at its sites: the function's first instruction, and each instruction by which it
 * can end. No return address is ever changed, so exceptions and backtraces find the stack as it
 * always was. A call is known by its frame: the stack pointer at its entry, which is the same again
 * at its return, also if it has gone on to other functions by tail calls.
 */
#pragma once

#define SITE_FUNCTION_BITS 12

/*
 * How far a stub moves the stack pointer, past all that a function may keep below it; and where it
 * then saves the link register. On x86-64 it goes on to push the site's code.
 */
#define SITE_RED_ZONE 128
#define SITE_ARM64_FRAME 32
#define SITE_ARM64_LINK 16
#define SITE_POWER_FRAME 352
#define SITE_POWER_LINK 48

#ifndef __ASSEMBLER__

#include <stdbool.h>
#include <stdint.h>

enum {
	FUNCTIONS_MAX = 1 << SITE_FUNCTION_BITS
};

/* All but an entry take effect only if their instruction does jump. */
enum site_kind {
	SITE_ENTRY,
	SITE_RETURN, /* ends the calls with this frame */
	SITE_LEAVE,  /* so does a tail call that cannot be followed, as one through a pointer */
	/* The last jump of longjmp() or of the unwinder. It ends the calls that it has left. */
	SITE_LANDING,
	/* A function's branch to its own entry, which is no call. The agent is not told of it. */
	SITE_LOOP,
};

/* What a site tells the agent. It fits in 24 bits. */
union site_code {
	uint32_t word;
	struct {
		uint32_t function : SITE_FUNCTION_BITS; /* of an entry */
		uint32_t kind : 3;
		uint32_t is_jumped_to : 1; /* a counted call may tail-call this entry */
		uint32_t serves_agent : 1; /* libc's: calls from the agent are not the program's */
		/*
		 * It may start a child that borrows the thread's memory, as vfork() does, or put
		 * another file in the place of the agent's, as dup2() does.
		 */
		uint32_t is_hazard : 1;
		uint32_t is_uncounted : 1; /* the site is there only because it is a hazard */
		uint32_t : 4;
		uint32_t has_popped : 1; /* a landing by a jump: the return address is gone */
	};
};

#endif
