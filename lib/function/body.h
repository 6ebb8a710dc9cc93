/*
 * The instructions of one extent, and the ways out of it. Only what can be reached is decoded,
 * since an extent may also hold data. So a body grows as further ways into it are found.
 */
#pragma once

#include "arch/patch.h"
#include "function/extents.h"

enum body_exit_kind {
	EXIT_RETURN,
	EXIT_JUMP,    /* to `target`, perhaps on a condition */
	EXIT_SLOT,    /* a jump through the word at `target` */
	EXIT_POINTER, /* a jump to somewhere unknown, which may be a tail call */
	EXIT_SWITCH,  /* a jump that stays in the function */
	/* These two have no instruction of their own. */
	EXIT_ONWARD, /* it runs on into `target`, or has a landing pad there */
	EXIT_CASES,  /* a switch may lead to anywhere in the extent that starts at `target` */
};

struct body_exit {
	uint64_t address, target;
	enum body_exit_kind kind;
};

struct body_exits {
	VEC(struct body_exit);
};

/* What is known of each byte. */
enum {
	BYTE_LENGTH = 0x0f, /* of the instruction that starts there, or 0 */
	BYTE_INSIDE = 0x10, /* an instruction that starts earlier */
	BYTE_JOINED = 0x20, /* something jumps there */
	BYTE_GOES_ON = 0x40,
	BYTE_CALLS = 0x80,
};

struct body {
	struct code_body code; /* targets.h fills in its steps */
	bool has_steps;
	struct extents *extents;
	struct code_extent *extent;
	const char *flaw; /* why its calls cannot be followed, or NULL */
	bool is_garbled;  /* not even what was decoded can be trusted */
	uint8_t *bytes;
	struct body_exits exits;
	struct body_exits branches; /* the direct jumps that stay inside */
	struct addresses callees;
	struct addresses mentioned; /* on x86, the addresses that its instructions work with */
	struct addresses read;      /* and those inside it that they read */
	bool jumps_by_return;
	bool runs_on; /* past its end */
	bool is_swept, has_cases_elsewhere;
	/* It sets the stack pointer to something that may be no frame of its own. */
	bool loads_stack;
	struct addresses sums; /* for each jump to a sum, the base of that, or 0 */
	size_t untraced;       /* how many jump through a pointer of unknown origin */

	/* For follow.c. */
	uint64_t walk;
	size_t followed;
	bool is_active;
};

/* The extent's body, with all that can be reached from its start and from that address. */
struct body *body_reach(struct extents *extents, struct code_extent *extent, uint64_t address);
/* The same, with all that a switch may lead to. */
struct body *body_sweep(struct extents *extents, struct code_extent *extent);
void body_free(struct body *body);

static inline uint8_t body_byte(const struct body *body, uint64_t address)
{
	return extent_holds(body->extent, address) ? body->bytes[address - body->extent->start] : 0;
}

/* Whether an instruction starts there that overlaps no other. One that does must stay as it is. */
static inline bool body_has_step(const struct body *body, uint64_t address)
{
	const uint8_t byte = body_byte(body, address), length = byte & BYTE_LENGTH;

	return length && !(byte & BYTE_INSIDE) &&
	       (length == 1 || !(body_byte(body, address + 1) & BYTE_LENGTH));
}
