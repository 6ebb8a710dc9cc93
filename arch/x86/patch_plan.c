/*
 * The plan starts with what disturbs the program least. Each site that finds no room then loosens
 * one thing near it, and the plan is made again.
 */
#include "arch/x86/patch_plan.h"

#include <string.h>

enum {
	MOST_ROUNDS = 24,
	REACH = 128,         /* of a short jump, backwards from its end; one less forwards */
	NEARBY_ISLANDS = 16, /* the latest, among which a branch looks for one to share */
	NO_ISLAND = INT32_MAX,
};

static bool is_free_to_move(const struct piece *piece)
{
	return !piece->is_fixed && !piece->is_spared;
}

/* Whether it may be in one window with the piece before. */
static bool joins(const struct piece *piece)
{
	return piece_end(piece - 1) == piece->address && !piece->is_target &&
	       is_free_to_move(piece - 1) && (is_free_to_move(piece) || piece->ends_window);
}

static bool is_vacated(const struct piece *piece)
{
	return piece->is_moved || piece->is_dead;
}

static struct window window_around(struct piece *moved)
{
	struct window window = {.first = moved, .end = moved + 1};

	for (struct piece *piece = moved; joins(piece) && is_vacated(piece - 1); piece--)
		window.first = piece[-1].is_moved ? piece - 1 : window.first;
	while (joins(window.end) && is_vacated(window.end))
		window.end++;
	window.start = window.first->address + window.first->kept;
	window.room = piece_end(window.end - 1) - window.start;
	return window;
}

bool patch_plan_next(const struct patch_plan *plan, struct window *window)
{
	for (struct piece *piece = window->end ?: plan->pieces.at;
	     piece < plan->pieces.at + plan->pieces.len; piece++) {
		if (piece->is_moved) {
			*window = window_around(piece);
			return true;
		}
	}
	return false;
}

static bool is_run_into(const struct piece *piece)
{
	return piece_end(piece - 1) >= piece->address && piece_goes_on(piece - 1);
}

bool window_needs_jump(const struct window *window)
{
	return !window->first->is_bypassed || is_run_into(window->first);
}

static bool is_cramped(const struct window *window)
{
	return window->first->is_fixed ? !window->first->ends_window
				       : window->room < LONG_JUMP && window_needs_jump(window);
}

/* Backwards first: those instructions run anyway before the site, so they cost no further jump. */
static void grow(struct window *window)
{
	while (is_cramped(window)) {
		struct piece *more = joins(window->first) ? window->first - 1
				     : joins(window->end) ? window->end
							  : NULL;

		if (!more)
			return;
		more->is_moved = true;
		more->needed_by = more->needed_by ?: window->first->needed_by;
		*window = window_around(more);
	}
}

/* The stub's own call moves the stack pointer, so an operand on the stack would be another. */
static bool calls_through_stack(const struct patch_plan *plan, const struct piece *call)
{
	if (call->flow == FLOW_CALL)
		return false;

	const uint8_t *opcode = memchr(piece_bytes(plan, call), 0xff, call->length);

	return opcode[1] >> 6 != 3 && (opcode[1] & 7) == 4 && (opcode[2] & 7) == 4;
}

/*
 * The call of the stub writes below the stack pointer, which is free only at an entry. Every way
 * through the stub must then come to the callee, or a shadow stack would keep that address.
 */
static bool take_in_call(const struct patch_plan *plan, struct window *window)
{
	struct piece *call = window->first->is_fixed ? window->first : window->end;
	const uint64_t size = piece_end(call) - window->start;

	if (!window->first->is_entry || window->first->has_loop || !piece_calls(call) ||
	    (call->is_target && call != window->first) || size < LONG_JUMP ||
	    size > INSTRUCTION_LONGEST || piece_end(call) > call[1].address ||
	    calls_through_stack(plan, call))
		return false;
	for (const struct piece *piece = window->first; piece < call; piece++) {
		if (piece->flow != FLOW_NEXT || piece->is_bypassed)
			return false;
	}
	call->is_moved = call->ends_window = true;
	*window = window_around(window->first);
	return true;
}

/* The pieces that must be vacated for an island, and for the jump before it if they are live. */
struct island_ground {
	struct piece *first, *last;
	uint64_t address;
	uint32_t place;
};

/*
 * Gives the cost, by how many instructions would have to move. Of equals, the room between
 * functions is best: there no unwind table describes the island wrongly.
 */
static int survey(const struct patch_plan *plan, struct piece *piece, uint64_t address,
		  struct island_ground *ground)
{
	const struct piece *live = piece;
	bool all_dead = piece->is_dead;
	int cost = !piece->is_outside;

	*ground = (struct island_ground){piece, piece, address,
					 piece->place + (uint32_t)(address - piece->address)};
	while (piece_end(ground->last) < address + LONG_JUMP) {
		if (!joins(++ground->last))
			return NO_ISLAND;
		all_dead &= ground->last->is_dead;
	}
	if (memchr(plan->on_island + ground->place, true, LONG_JUMP))
		return NO_ISLAND;
	while (all_dead && live->is_dead && joins(live))
		live--;
	if (all_dead && !live->is_moved)
		return cost;
	while (ground->first->address + ground->first->kept + LONG_JUMP > address) {
		if (!joins(ground->first--))
			return NO_ISLAND;
	}
	for (piece = ground->first; piece <= ground->last; piece++) {
		if (!is_free_to_move(piece))
			return NO_ISLAND;
		cost += is_vacated(piece) ? 0 : 2;
	}
	return cost;
}

static bool is_in_reach(uint64_t from, uint64_t to)
{
	return to - from + REACH < UINT64_C(2) * REACH;
}

/* For a short jump that ends at `from`. Gives its address, or 0. */
static uint64_t find_island(struct patch_plan *plan, uint64_t from, const struct piece *to,
			    enum piece_door door)
{
	struct island_ground best = {0}, ground;
	int least = NO_ISLAND;

	for (size_t i = plan->islands.len - MIN(plan->islands.len, NEARBY_ISLANDS);
	     i < plan->islands.len; i++) {
		const struct island *island = &plan->islands.at[i];

		if (island->to == to && island->door == door && is_in_reach(from, island->address))
			return island->address;
	}
	for (struct piece *piece = patch_plan_find(plan, from - MIN(from, REACH));
	     least && piece < plan->pieces.at + plan->pieces.len && piece->address < from + REACH;
	     piece++) {
		for (uint64_t address = piece->address; address < piece_end(piece); address++) {
			const int cost = is_in_reach(from, address)
						 ? survey(plan, piece, address, &ground)
						 : NO_ISLAND;

			if (cost < least) {
				least = cost;
				best = ground;
			}
		}
	}
	if (least == NO_ISLAND)
		return 0;
	for (struct piece *piece = best.first; piece <= best.last; piece++)
		piece->is_moved = !piece->is_dead;
	memset(plan->on_island + best.place, true, LONG_JUMP);
	vec_push(&plan->islands, {best.address, best.place, to, door});
	return best.address;
}

/* These three loosen something, and give whether there was anything to loosen. */
static bool stop_sparing(struct piece *piece)
{
	const bool was_spared = piece->is_spared;

	piece->is_spared = false;
	return was_spared;
}

static bool stop_sparing_near(const struct patch_plan *plan, uint64_t address)
{
	bool any = false;

	for (struct piece *piece = patch_plan_find(plan, address - MIN(address, REACH));
	     piece < plan->pieces.at + plan->pieces.len && piece->address < address + REACH;
	     piece++)
		any |= stop_sparing(piece);
	return any;
}

static bool bypass(struct piece *piece, uint64_t site)
{
	if (!piece->may_be_bypassed || piece->is_bypassed ||
	    (piece[-1].is_fixed && is_run_into(piece)))
		return false;
	piece->is_bypassed = piece->must_move = true;
	piece->is_target = piece->is_spared = false;
	piece->needed_by = piece->needed_by ?: site;
	return true;
}

static bool loosen(const struct patch_plan *plan, const struct window *window)
{
	const uint64_t site = window->first->needed_by;

	return !window->first->is_fixed &&
	       ((!window->first->is_target && stop_sparing(window->first - 1)) ||
		(!window->end->is_target && stop_sparing(window->end)) ||
		(window->room >= SHORT_JUMP && stop_sparing_near(plan, window->start)) ||
		bypass(window->first, site) ||
		(piece_end(window->end - 1) == window->end->address && bypass(window->end, site)));
}

static void fail(const struct patch_plan *plan, uint64_t address)
{
	const struct piece *site = patch_plan_find(plan, address);
	const char *reason = "there is no room for a jump at one of its branches";

	if (site->is_fixed)
		reason = site->is_entry ? "its first instruction cannot be moved"
					: "an instruction by which it ends cannot be moved";
	else if (site->is_entry)
		reason = "there is no room for a jump at its entry";
	else if (site->flow == FLOW_RETURN)
		reason = "there is no room for a jump at one of its returns";
	vec_push(&plan->job->failures, {address, reason});
}

static bool place_window(struct patch_plan *plan, struct window *window)
{
	if (!is_cramped(window) || take_in_call(plan, window))
		return false;
	if (window->room >= SHORT_JUMP && !window->first->is_fixed)
		window->first->island =
			find_island(plan, window->start + SHORT_JUMP, window->first, DOOR_FRONT);
	if (window->first->island)
		return false;
	fail(plan, window->first->needed_by);
	return loosen(plan, window);
}

/* A branch that stays in its place costs nothing when it is not taken. */
static bool place_branch(struct patch_plan *plan, struct piece *branch)
{
	if (!piece_is_aimed(branch) || branch->is_moved ||
	    (!branch->is_fixed && piece_distance_size(plan, branch) > 1))
		return false;
	if (!branch->is_fixed)
		branch->island =
			find_island(plan, piece_end(branch), branch->target, piece_door(branch));
	if (branch->island)
		return false;
	branch->needed_by = branch->needed_by ?: branch->target->needed_by;
	fail(plan, branch->needed_by);
	branch->must_move = true;
	branch->is_spared = false;
	return true;
}

/* Gives whether another round may do better. */
static bool try_plan(struct patch_plan *plan)
{
	bool loosened = false;

	plan->job->failures.len = plan->islands.len = 0;
	memset(plan->on_island, false, plan->places);
	vec_each(piece, &plan->pieces) {
		piece->is_moved = piece->must_move;
		piece->ends_window = false;
		piece->island = 0;
	}
	for (struct window window = {0}; patch_plan_next(plan, &window);)
		grow(&window);
	for (struct window window = {0}; patch_plan_next(plan, &window);)
		loosened |= place_window(plan, &window);
	vec_each(piece, &plan->pieces)
		loosened |= place_branch(plan, piece);
	return loosened;
}

void patch_plan_choose(struct patch_plan *plan)
{
	plan->on_island = xcalloc(plan->places + 1, sizeof(bool));
	for (int left = MOST_ROUNDS; left-- && try_plan(plan);)
		continue;
}
