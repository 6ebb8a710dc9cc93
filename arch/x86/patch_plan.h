/*
 * Where the jumps to the stubs go, in code whose instructions may be shorter than a jump.
 *
 * A window is a row of instructions that move to a stub, with any dead padding among and after
 * them. Only its first may be a target, and that is replaced by a jump of five bytes. If the window
 * cannot grow so far, there are three other ways:
 *
 * - Two bytes hold a short jump to an island: five spare bytes nearby, which hold the long jump.
 *   They are dead padding, or the rest of another window, which may be made for the purpose.
 * - At an entry, the window takes in a call, and becomes a call of the stub that ends where the old
 *   one did. The return address is then the same, also on a shadow stack.
 * - A target is bypassed: each branch to it is aimed at its copy, so the window can grow over it.
 */
#pragma once

#include "arch/patch.h"

#include <sys/param.h>

enum {
	SHORT_JUMP = 2,
	LONG_JUMP = 5,
};

/* Where a jump can enter an instruction's copy. */
enum piece_door {
	DOOR_FRONT,
	DOOR_PAST_ENTRY, /* after the entry's hook */
};

/* An instruction, or some dead padding. */
struct piece {
	uint64_t address;
	uint64_t leads_to; /* of a direct branch or call, or an operand that is relative to rip */
	struct piece *target; /* of a direct branch, if it is known */
	const struct code_site *sites;
	uint32_t site_count;
	uint32_t place; /* of its first byte, among those of all pieces */
	uint8_t length, flow, relative_at;
	uint8_t kept; /* all the bytes of an entry's landing mark, which stays before the jump */
	bool is_target, is_fixed, is_dead, is_outside /* of every function */;
	bool is_entry, has_loop;
	bool is_loop;  /* a SITE_LOOP */
	bool has_exit; /* a site that is neither an entry nor that */
	bool may_be_bypassed;

	/* What has been decided. */
	bool is_spared; /* it is in a loop, where a detour would be taken many times in a call */
	bool is_bypassed, must_move;
	uint64_t needed_by; /* the site for whose sake it changes */

	/* What follows from that. */
	bool is_moved;
	bool ends_window;  /* a call */
	uint64_t island;   /* of a window's short jump, or of a short branch that is aimed anew */
	uint32_t doors[2]; /* in the stubs */
};

struct island {
	uint64_t address;
	uint32_t place;
	const struct piece *to;
	enum piece_door door;
};

struct patch_plan {
	struct patch_job *job;
	/* In order. The first and the last are empty and fixed, so all others have neighbours. */
	struct {
		VEC(struct piece);
	} pieces;
	struct {
		VEC(struct island);
	} islands;
	uint32_t places;
	bool *on_island; /* for each place */
};

struct window {
	struct piece *first, *end;
	uint64_t start; /* of its jump */
	size_t room;    /* from there on */
};

static inline uint64_t piece_end(const struct piece *piece)
{
	return piece->address + piece->length;
}

static inline bool piece_goes_on(const struct piece *piece)
{
	return !piece->is_dead && piece->flow != FLOW_JUMP && piece->flow != FLOW_JUMP_POINTER &&
	       piece->flow != FLOW_RETURN;
}

static inline bool piece_calls(const struct piece *piece)
{
	return piece->flow == FLOW_CALL || piece->flow == FLOW_CALL_POINTER;
}

/* Whether it is a branch that must lead into the stubs. */
static inline bool piece_is_aimed(const struct piece *piece)
{
	return piece->target && (piece->is_loop || piece->target->is_bypassed);
}

static inline enum piece_door piece_door(const struct piece *branch)
{
	return branch->is_loop ? DOOR_PAST_ENTRY : DOOR_FRONT;
}

static inline const uint8_t *piece_bytes(const struct patch_plan *plan, const struct piece *piece)
{
	return plan->job->bytes_at(plan->job->arg, piece->address);
}

/* How many of a direct branch's last bytes give its distance. No prefix has these values. */
static inline size_t piece_distance_size(const struct patch_plan *plan, const struct piece *branch)
{
	const uint8_t *end = piece_bytes(plan, branch) + branch->length;

	return branch->length >= LONG_JUMP && (end[-5] == 0xe9 || end[-5] >> 4 == 8) ? 4 : 1;
}

/* Makes the pieces from the job's bodies and sites. */
void patch_plan_read(struct patch_plan *plan);
/* The last piece that starts at or before the address. */
struct piece *patch_plan_find(const struct patch_plan *plan, uint64_t address);

/* Chooses the windows and islands, or adds to the job's failures. */
void patch_plan_choose(struct patch_plan *plan);
/* Goes on to the next window, from one that was zeroed. False after the last. */
bool patch_plan_next(const struct patch_plan *plan, struct window *window);
/* Whether anything still comes to the window's old place. */
bool window_needs_jump(const struct window *window);
