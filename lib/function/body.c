#include "function/body.h"

#include "function/pointers.h"

enum {
	LONGEST_PADDING = 256,
	LOCK = 0xf0,
};

static const char undecodable[] = "some of its code cannot be decoded";
static const char disguised[] = "it jumps by a return, as a retpoline does";

struct exploration {
	struct body *body;
	struct code_image *image;
	struct addresses roots;
	struct addresses pointer_jumps; /* they are judged once the code before them is known */
};

static void add_root(struct exploration *work, uint64_t address)
{
	struct body *body = work->body;

	body->bytes[address - body->extent->start] |= BYTE_JOINED;
	if (!(body_byte(body, address) & BYTE_LENGTH))
		vec_push(&work->roots, address);
}

/* glibc jumps over a lock prefix while there is only one thread. */
static bool skips_lock(const struct body *body, uint64_t address)
{
	const uint8_t *prefix = image_bytes(body->extents->image, address, 1);
	const int length = body_byte(body, address) & BYTE_LENGTH;

	return body->extents->image->is_x86 && prefix && *prefix == LOCK && length > 1 &&
	       (body_byte(body, address + 1) & BYTE_LENGTH) == length - 1;
}

/* Any other overlap means that data was taken for code. */
static bool claim(struct body *body, uint64_t address, const struct decoded *instruction)
{
	const unsigned int length = instruction->length, flow = instruction->flow;
	uint8_t *bytes = body->bytes + (address - body->extent->start);
	bool overlaps = *bytes & BYTE_INSIDE;

	if (length > body->extent->end - address)
		return false;
	for (unsigned int i = 1; i < length; i++) {
		overlaps |= bytes[i] & BYTE_LENGTH;
		bytes[i] |= BYTE_INSIDE;
	}
	*bytes |= (uint8_t)length;
	if (flow == FLOW_CALL || flow == FLOW_CALL_POINTER)
		*bytes |= BYTE_CALLS;
	if (flow != FLOW_STOP && flow != FLOW_JUMP && flow != FLOW_JUMP_POINTER &&
	    flow != FLOW_RETURN)
		*bytes |= BYTE_GOES_ON;
	return !overlaps || skips_lock(body, address - 1) || skips_lock(body, address);
}

static void note_operands(struct exploration *work, uint64_t address,
			  const struct decoded *instruction)
{
	const struct unwind_arch *arch = work->image->arch;
	const uint64_t operand = instruction_operand(instruction, address);
	struct body *body = work->body;

	for (size_t i = 0; i < instruction->count; i++) {
		const struct instruction_effect *effect = &instruction->effects[i];

		body->loads_stack |= effect->kind != EFFECT_STORE && effect->slot == arch->sp &&
				     effect->base != arch->sp && effect->base != arch->frame;
	}
	if (!work->image->is_x86)
		return;
	if (!instruction->takes_address && extent_holds(body->extent, operand))
		vec_push(&body->read, operand);
	else if (instruction->relative_at ? instruction->takes_address
					  : operand && !work->image->is_movable)
		vec_push(&body->mentioned, operand);

	/* Where addresses are fixed, one may also be a number, or be added to a register by lea. */
	const uint64_t number = instruction->takes_address && instruction->count
					? (uint32_t)instruction->effects[0].offset
					: instruction->immediate;

	if (!work->image->is_movable && number >= work->image->module->low &&
	    number < work->image->module->high)
		vec_push(&body->mentioned, number);
}

static bool writes_return_address(const struct code_image *image, const struct decoded *instruction)
{
	const struct instruction_effect *effect = instruction->effects;

	return image->is_x86 && instruction->count && effect->kind == EFFECT_STORE &&
	       effect->base == image->arch->sp && (!effect->offset || instruction->count > 1);
}

/* A compiler lets a path that cannot be taken run into anything, and still with its frame. */
static void run_on(struct exploration *work, uint64_t last)
{
	struct body *body = work->body;
	uint64_t address = body->extent->end;

	body->runs_on = true;
	while (!extents_find(body->extents, address) &&
	       address - body->extent->end < LONGEST_PADDING) {
		const struct decoded instruction = image_instruction(work->image, address);

		if (instruction.flow == FLOW_STOP)
			return;
		if (!instruction.is_padding)
			break;
		address += instruction.length;
	}
	if (!image_has_frame(work->image, last) || image_has_frame(work->image, address))
		vec_push(&body->exits, {last, address, EXIT_ONWARD});
}

/* To work round a fault of the Cortex-A53, the linker moves an instruction away, and jumps back. */
static uint64_t pass_veneer(const struct exploration *work, uint64_t target)
{
	const uint64_t second = target + work->image->arch->alignment;

	if (work->image->arch != &unwind_arm64 || extents_find(work->body->extents, target) ||
	    image_instruction(work->image, target).flow != FLOW_NEXT)
		return target;

	const struct decoded jump = image_instruction(work->image, second);
	const uint64_t back = binary_target(&jump, second);

	return jump.flow == FLOW_JUMP && extent_holds(work->body->extent, back) ? back : target;
}

static void note_flow(struct exploration *work, uint64_t address, const struct decoded *instruction)
{
	const uint64_t named = binary_target(instruction, address);
	const uint64_t target = instruction->flow == FLOW_JUMP ? pass_veneer(work, named) : named;
	struct body *body = work->body;
	const bool is_inside = extent_holds(body->extent, target);

	switch (instruction->flow) {
	case FLOW_BRANCH:
	case FLOW_JUMP:
		if (target == body->extent->end && !extents_find(body->extents, target))
			run_on(work, address);
		else
			vec_push(is_inside ? &body->branches : &body->exits,
				 {address, target, EXIT_JUMP});
		break;
	case FLOW_CALL:
		vec_push(&body->callees, target);
		/* A thunk is best left alone: the jump to it serves as well, and is not shared. */
		if (is_inside && address == body->extent->start && work->image->is_x86)
			body->flaw = disguised;
		break;
	case FLOW_JUMP_POINTER:
		vec_push(&work->pointer_jumps, address);
		return;
	case FLOW_RETURN:
	case FLOW_MAY_RETURN:
		vec_push(&body->exits, {address, 0, EXIT_RETURN});
		return;
	default:
		return;
	}
	if (is_inside)
		add_root(work, target);
}

/* A call may never return, so what comes after one need not be code. */
static void decode_from(struct exploration *work, uint64_t address)
{
	struct body *body = work->body;
	bool follows_call = false, is_disguised = false;

	while (address < body->extent->end) {
		if (body_byte(body, address) & BYTE_LENGTH)
			return;

		const struct decoded instruction = image_instruction(work->image, address);

		if (instruction.is_invalid && (follows_call || instruction.length > 1))
			return;
		if (instruction.is_invalid || !claim(body, address, &instruction)) {
			body->flaw = undecodable;
			body->is_garbled = true;
			return;
		}
		body->has_steps = false;
		note_operands(work, address, &instruction);
		note_flow(work, address, &instruction);
		if (is_disguised && instruction.flow == FLOW_RETURN) {
			body->flaw = disguised;
			body->jumps_by_return = true;
		}
		if (!(body_byte(body, address) & BYTE_GOES_ON))
			return;
		is_disguised = writes_return_address(work->image, &instruction);
		follows_call = body_byte(body, address) & BYTE_CALLS ||
			       (follows_call && instruction.is_padding);
		address += instruction.length;
	}
	if (!follows_call)
		run_on(work, body->extent->end - 1);
}

static void decode_roots(struct exploration *work)
{
	while (work->roots.len && !work->body->is_garbled)
		decode_from(work, work->roots.at[--work->roots.len]);
}

static bool is_unknown(const struct body *body, uint64_t address)
{
	return address < body->extent->end &&
	       !(body_byte(body, address) & (BYTE_LENGTH | BYTE_INSIDE));
}

static bool is_read(const struct body *body, uint64_t address)
{
	vec_each(each, &body->read) {
		if (*each == address)
			return true;
	}
	return false;
}

/*
 * Takes what is left of the extent for the cases of a switch, but for padding, tables and
 * constants. On POWER, a word of zeros starts the traceback table that ends a function.
 */
static void sweep(struct exploration *work)
{
	struct body *body = work->body;

	body->is_swept = true;
	for (uint64_t address = body->extent->start;
	     address < body->extent->end && !body->is_garbled;) {
		if (!is_unknown(body, address)) {
			address++;
			continue;
		}

		const struct decoded instruction = image_instruction(work->image, address);
		const uint64_t table = pointers_table_size(body, address);

		if (table) {
			address += table;
		} else if (is_read(body, address) ||
			   (instruction.is_invalid && !work->image->is_x86)) {
			while (is_unknown(body, address))
				address++;
		} else {
			if (!instruction.is_padding)
				add_root(work, address);
			decode_roots(work);
			address += instruction.length;
		}
	}
}

static void explore(struct exploration *work, bool sweeps)
{
	struct body *body = work->body;

	decode_roots(work);
	do {
		const bool has_cases = pointers_judge(body, &work->pointer_jumps);

		work->pointer_jumps.len = 0;
		if (has_cases && !body->has_cases_elsewhere && pointers_reach_partner(body)) {
			body->has_cases_elsewhere = true;
			vec_push(&body->exits, {0, body->extent->partner->start, EXIT_CASES});
		}
		if ((sweeps || has_cases) && !body->is_swept)
			sweep(work);
	} while (work->pointer_jumps.len);
	vec_free(&work->roots);
	vec_free(&work->pointer_jumps);
}

static void add_pads(struct exploration *work)
{
	struct body *body = work->body;
	const struct frame_spans *frames = &body->extents->frames;
	struct addresses pads = {0};

	for (size_t i = count_up_to(frames->at, frames->len, start, body->extent->end - 1);
	     i && frames->at[i - 1].start >= body->extent->start; i--)
		frames_add_pads(work->image, &frames->at[i - 1], &pads);
	vec_each(pad, &pads) {
		if (extent_holds(body->extent, *pad))
			add_root(work, *pad);
		else
			vec_push(&body->exits, {0, *pad, EXIT_ONWARD});
	}
	vec_free(&pads);
}

static struct exploration begin(struct extents *extents, struct code_extent *extent)
{
	struct exploration work = {extent->body, .image = extents->image};

	if (work.body)
		return work;
	work.body = extent->body = xcalloc(1, sizeof(*work.body));
	*work.body = (struct body){{extent->start, .end = extent->end},
				   .extents = extents,
				   .extent = extent,
				   .flaw = extent->flaw,
				   .bytes = xcalloc(extent->end - extent->start, 1)};
	if (binary_is_go(work.image->binary, extent->start)) {
		work.body->flaw = "it is written in Go, whose stacks move";
		work.body->is_garbled = true;
	}
	add_pads(&work);
	add_root(&work, extent->start);
	return work;
}

struct body *body_reach(struct extents *extents, struct code_extent *extent, uint64_t address)
{
	struct exploration work = begin(extents, extent);

	add_root(&work, address);
	explore(&work, false);
	return work.body;
}

struct body *body_sweep(struct extents *extents, struct code_extent *extent)
{
	struct exploration work = begin(extents, extent);

	explore(&work, true);
	return work.body;
}

void body_free(struct body *body)
{
	if (!body)
		return;
	vec_free(&body->code.steps);
	vec_free(&body->exits);
	vec_free(&body->branches);
	vec_free(&body->callees);
	vec_free(&body->mentioned);
	vec_free(&body->read);
	vec_free(&body->sums);
	free(body->bytes);
	free(body);
}
