/* What the patcher needs to know of each instruction around the sites. */
#include "arch/x86/patch_plan.h"

enum {
	LONGEST_PADDING = 4096,
	LONGEST_LOOP = 64, /* in instructions; a longer one hardly notices two more */
};

/* An instruction as the bodies give it. They may overlap, if a function has several entries. */
struct listed_step {
	struct code_step step;
	const struct code_body *body;
};

static int by_address(const void *a, const void *b)
{
	return COMPARE(((const struct listed_step *)a)->step.address,
		       ((const struct listed_step *)b)->step.address);
}

static struct decoded decode_at(const struct patch_job *job, uint64_t address)
{
	const uint8_t *bytes = job->bytes_at(job->arg, address);
	struct decoded instruction = {0};

	if (bytes)
		instruction_x86_64(bytes, &instruction);
	return instruction;
}

static struct piece *last_piece(const struct patch_plan *plan)
{
	return &plan->pieces.at[plan->pieces.len - 1];
}

static struct piece *add_piece(struct patch_plan *plan, struct piece piece)
{
	piece.place = plan->places;
	plan->places += piece.length;
	return vec_push(&plan->pieces, piece);
}

/* What lies between the last piece and `end` is used only if all of it looks like padding. */
static void add_padding(struct patch_plan *plan, const struct code_body *body, uint64_t end)
{
	const struct piece *last = last_piece(plan);
	const size_t count = plan->pieces.len;
	uint64_t address = piece_end(last);

	if (address >= end || end - address > LONGEST_PADDING ||
	    (piece_goes_on(last) && last->flow != FLOW_STOP &&
	     !(piece_calls(last) && address == body->end)))
		return;
	while (address < end) {
		const struct decoded filler = decode_at(plan->job, address);

		if (!filler.is_padding || filler.length > end - address) {
			plan->pieces.len = count;
			return;
		}
		add_piece(plan, (struct piece){.address = address,
					       .length = filler.length,
					       .is_dead = true,
					       .is_outside = address >= body->end});
		address += filler.length;
	}
}

static void add_instruction(struct patch_plan *plan, const struct code_step *step)
{
	const struct decoded decoded = decode_at(plan->job, step->address);
	struct piece *before = last_piece(plan);
	const bool follows = piece_end(before) == step->address;
	const bool is_direct = decoded.flow == FLOW_BRANCH || decoded.flow == FLOW_JUMP ||
			       decoded.flow == FLOW_CALL;
	struct piece piece = {
		.address = step->address,
		.length = decoded.length,
		.flow = decoded.flow,
		.relative_at = decoded.relative_at,
		.kept = decoded.is_landing_mark ? decoded.length : 0,
		.is_dead =
			decoded.is_padding && !step->is_target && follows && !piece_goes_on(before),
	};

	if (is_direct || decoded.relative_at)
		piece.leads_to =
			step->address + (uint64_t)(is_direct ? decoded.distance : decoded.operand);
	/* Code that nothing is known to reach is reached in some other way. */
	piece.is_target = !piece.is_dead && (step->is_target || !follows || !piece_goes_on(before));
	piece.is_fixed =
		step->must_stay ||
		(!piece.is_dead && (decoded.is_fixed || !decoded.length || piece_calls(&piece)));
	/* A branch may skip a prefix, so that two instructions share their bytes. */
	if (piece_end(before) > step->address)
		before->is_fixed = piece.is_fixed = true;
	add_piece(plan, piece);
}

struct piece *patch_plan_find(const struct patch_plan *plan, uint64_t address)
{
	return &plan->pieces.at[count_up_to(plan->pieces.at + 1, plan->pieces.len - 2, address,
					    address)];
}

static struct piece *instruction_at(const struct patch_plan *plan, uint64_t address)
{
	struct piece *piece = patch_plan_find(plan, address);

	return piece->address == address && piece->length && !piece->is_dead ? piece : NULL;
}

static void add_site(struct patch_plan *plan, const struct code_site *site)
{
	struct piece *piece = instruction_at(plan, site->address);

	if (!piece) {
		vec_push(&plan->job->failures,
			 {site->address, "its code cannot be read as instructions"});
		return;
	}
	piece->sites = piece->sites ?: site;
	piece->site_count++;
	piece->needed_by = site->address;
	if (site->code.kind == SITE_ENTRY) {
		piece->is_entry = piece->is_target = true;
		piece->has_loop |= site->has_loop;
		piece->is_fixed &= !piece->kept;
	} else if (site->code.kind == SITE_LOOP) {
		piece->is_loop = true;
	} else {
		piece->has_exit = true;
	}
	piece->must_move = piece->is_entry || piece->has_exit;
}

static void spare_loop(const struct piece *first, struct piece *last)
{
	if (first > last || last - first > LONGEST_LOOP)
		return;
	/* A jump back over a return mostly leads to a shared epilogue. */
	for (const struct piece *piece = first; piece < last; piece++) {
		if (piece->flow == FLOW_RETURN)
			return;
	}
	for (struct piece *piece = last; piece >= first; piece--)
		piece->is_spared = !piece->must_move && !piece->is_dead;
}

/* Gives for each piece how many branches lead to it that could be aimed elsewhere. */
static uint32_t *link_branches(struct patch_plan *plan)
{
	uint32_t *counts = xcalloc(plan->pieces.len, sizeof(*counts));

	vec_each(piece, &plan->pieces) {
		if (piece->flow == FLOW_BRANCH || piece->flow == FLOW_JUMP)
			piece->target = instruction_at(plan, piece->leads_to);
		piece->is_loop &= piece->target && piece->target->is_entry;
		if (!piece->target)
			continue;
		counts[piece->target - plan->pieces.at] += !piece->is_fixed;
		piece->target->is_target = true;
		piece->target->has_loop |= piece->is_loop;
		spare_loop(piece->target, piece);
	}
	return counts;
}

void patch_plan_read(struct patch_plan *plan)
{
	static const struct piece edge = {.is_fixed = true, .is_target = true};
	struct {
		VEC(struct listed_step);
	} steps = {0};
	bool in_order = true;

	vec_each(body, plan->job->bodies) {
		vec_each(step, &(*body)->steps) {
			in_order &=
				!steps.len || steps.at[steps.len - 1].step.address < step->address;
			vec_push(&steps, {*step, *body});
		}
	}
	if (!in_order)
		vec_sort(&steps, by_address);
	add_piece(plan, edge);
	for (size_t i = 0; i < steps.len; i++) {
		struct listed_step *listed = &steps.at[i];
		const uint64_t next = i + 1 < steps.len ? listed[1].step.address : UINT64_MAX;

		if (next == listed->step.address) {
			listed[1].step.is_target |= listed->step.is_target;
			listed[1].step.must_stay |= listed->step.must_stay;
			listed->step.branches = listed[1].step.branches = 0;
			continue;
		}
		add_instruction(plan, &listed->step);
		add_padding(plan, listed->body, MIN(next, listed->body->padded_end));
	}
	add_piece(plan, edge);
	vec_each(site, plan->job->sites)
		add_site(plan, site);

	scoped(freep) uint32_t *counts = link_branches(plan);

	vec_each(listed, &steps) {
		struct piece *piece =
			listed->step.branches ? instruction_at(plan, listed->step.address) : NULL;

		if (piece && !piece->is_fixed && !piece->is_entry)
			piece->may_be_bypassed =
				counts[piece - plan->pieces.at] == listed->step.branches;
	}
	vec_free(&steps);
}
