/* Writes the stubs and the patches that a plan asks for. No stub changes a register or a flag. */
#include "arch/x86/patch_plan.h"

#include <string.h>

enum {
	OP_IGNORED = 0x2e, /* a prefix for the code segment, which 64-bit code does without */
	OP_TRAP = 0xcc,
	OP_CALL = 0xe8,
	OP_JUMP = 0xe9,
	OP_SHORT_JUMP = 0xeb,
	OP_POINTER = 0xff,
	WORD = 8,
	NO_CHANGE = -1,
};

#define EMIT(job, ...) emit(job, (const uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__}))

static void store(uint8_t *bytes, uint64_t number, size_t size)
{
	for (size_t i = 0; i < size; i++)
		bytes[i] = (uint8_t)(number >> 8 * i);
}

static void emit(struct patch_job *job, const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		vec_push(&job->code, bytes[i]);
}

static void emit_number(struct patch_job *job, uint64_t number, size_t size)
{
	uint8_t bytes[WORD];

	store(bytes, number, size);
	emit(job, bytes, size);
}

static uint64_t here(const struct patch_job *job)
{
	return job->stubs + job->code.len;
}

/* It must end the instruction. */
static void emit_distance(struct patch_job *job, uint64_t to)
{
	emit_number(job, to - (here(job) + 4), 4);
}

/* Aims the instruction that ends at that offset at what comes next. */
static void aim_here(struct patch_job *job, size_t end)
{
	store(job->code.at + end - 4, job->code.len - end, 4);
}

static uint64_t reach(struct patch_job *job, uint64_t address)
{
	job->lowest = MIN(job->lowest, address);
	job->highest = MAX(job->highest, address);
	return address;
}

static void stand_for(struct patch_job *job, uint64_t address, int32_t pushed)
{
	const struct stub_row row = {(uint32_t)job->code.len, address, pushed, -1};
	const size_t last = job->rows.len - 1;

	if (job->rows.len && job->rows.at[last].offset == row.offset)
		job->rows.at[last] = row;
	else if (!job->rows.len || job->rows.at[last].address != address ||
		 job->rows.at[last].pushed != pushed)
		vec_push(&job->rows, row);
}

static void emit_hook(struct patch_job *job, const struct piece *piece, union site_code code)
{
	code.has_popped = code.kind == SITE_LANDING && piece->flow == FLOW_JUMP_POINTER;
	EMIT(job, 0x48, 0x8d, 0x64, 0x24, (uint8_t)-SITE_RED_ZONE); /* lea -128(%rsp), %rsp */
	stand_for(job, piece->address, SITE_RED_ZONE);
	EMIT(job, 0x68); /* push */
	emit_number(job, code.word, 4);
	stand_for(job, piece->address, SITE_RED_ZONE + WORD);
	EMIT(job, OP_POINTER, 0x15); /* call *hook(%rip) */
	emit_distance(job, job->stubs);
	EMIT(job, 0x48, 0x8d, 0xa4, 0x24); /* lea 136(%rsp), %rsp */
	emit_number(job, SITE_RED_ZONE + WORD, 4);
	stand_for(job, piece->address, 0);
}

static void emit_hooks(struct patch_job *job, const struct piece *piece, bool of_entries)
{
	for (size_t i = 0; i < piece->site_count; i++) {
		const union site_code code = piece->sites[i].code;

		if (code.kind != SITE_LOOP && (code.kind == SITE_ENTRY) == of_entries)
			emit_hook(job, piece, code);
	}
}

static uint64_t destination(struct patch_job *job, const struct piece *branch)
{
	return piece_is_aimed(branch) ? job->stubs + branch->target->doors[piece_door(branch)]
				      : reach(job, branch->leads_to);
}

static void emit_jump(struct patch_job *job, uint64_t to)
{
	EMIT(job, OP_JUMP);
	emit_distance(job, to);
}

/* Gives the copy. */
static uint8_t *emit_copy(const struct patch_plan *plan, const struct piece *piece)
{
	struct patch_job *job = plan->job;

	emit(job, piece_bytes(plan, piece), piece->length);

	uint8_t *copy = job->code.at + job->code.len - piece->length;

	if (piece->relative_at)
		store(copy + piece->relative_at, reach(job, piece->leads_to) - here(job), 4);
	return copy;
}

static void emit_branch(const struct patch_plan *plan, const struct piece *piece)
{
	struct patch_job *job = plan->job;
	const uint8_t *bytes = piece_bytes(plan, piece);
	const size_t size = piece_distance_size(plan, piece);
	const uint8_t opcode = bytes[piece->length - size - 1];

	if (opcode >> 4 == 0xe) {
		/* loop and jrcxz have neither a long form nor an opposite. */
		emit(job, bytes, piece->length - size);
		EMIT(job, LONG_JUMP, OP_JUMP);
	} else {
		/* The lowest bit gives the opposite condition, to skip the hooks. */
		EMIT(job, 0x0f, (uint8_t)(0x80 | ((opcode & 0xf) ^ piece->has_exit)));
		if (!piece->has_exit) {
			emit_distance(job, destination(job, piece));
			return;
		}
	}
	emit_number(job, 0, 4);

	const size_t skip = job->code.len;

	emit_hooks(job, piece, false);
	emit_jump(job, destination(job, piece));
	aim_here(job, skip);
}

/* Puts back the address that the call of the stub has pushed, and jumps. */
static void emit_call(const struct patch_plan *plan, const struct piece *piece)
{
	struct patch_job *job = plan->job;

	EMIT(job, OP_POINTER, 0x35, 0, 0, 0, 0); /* push address(%rip) */

	const size_t push = job->code.len;

	stand_for(job, piece->address, WORD);
	if (piece->flow == FLOW_CALL) {
		emit_jump(job, reach(job, piece->leads_to));
	} else {
		uint8_t *opcode = memchr(emit_copy(plan, piece), OP_POINTER, piece->length);

		opcode[1] ^= (0x2 ^ 0x4) << 3; /* from call to jmp */
	}
	aim_here(job, push);
	emit_number(job, job->bias + piece_end(piece), WORD);
}

static void emit_piece(const struct patch_plan *plan, struct piece *piece)
{
	struct patch_job *job = plan->job;

	stand_for(job, piece->address, 0);
	emit_hooks(job, piece, true);
	piece->doors[DOOR_PAST_ENTRY] = (uint32_t)job->code.len;
	if (piece->flow == FLOW_BRANCH) {
		emit_branch(plan, piece);
		return;
	}
	emit_hooks(job, piece, false);
	if (piece->flow == FLOW_JUMP)
		emit_jump(job, destination(job, piece));
	else if (piece_calls(piece))
		emit_call(plan, piece);
	else if (!piece->kept)
		emit_copy(plan, piece);
}

static void emit_stub(const struct patch_plan *plan, const struct window *window)
{
	struct patch_job *job = plan->job;
	const struct piece *last = window->end - 1;

	for (struct piece *piece = window->first; piece < window->end; piece++) {
		piece->doors[DOOR_FRONT] = (uint32_t)job->code.len;
		if (piece == window->first && last->ends_window) {
			stand_for(job, piece->address, WORD);
			EMIT(job, 0x48, 0x8d, 0x64, 0x24, WORD); /* lea 8(%rsp), %rsp */
		}
		if (!piece->is_dead)
			emit_piece(plan, piece);
	}
	if (piece_goes_on(last) && !last->ends_window) {
		stand_for(job, piece_end(last), 0);
		emit_jump(job, reach(job, piece_end(last)));
	}
}

static void emit_stubs(const struct patch_plan *plan)
{
	struct patch_job *job = plan->job;

	job->code.len = job->rows.len = 0;
	emit_number(job, job->bias + job->hook, WORD);
	for (struct window window = {0}; patch_plan_next(plan, &window);)
		emit_stub(plan, &window);
}

/* `changes` has the new byte for each place, or NO_CHANGE. */
static void change_distance(int16_t *changes, uint64_t distance, size_t size)
{
	for (size_t i = 0; i < size; i++)
		changes[i] = (uint8_t)(distance >> 8 * i);
}

static void change_to_jump(int16_t *changes, uint8_t opcode, uint64_t address, uint64_t to)
{
	const size_t size = opcode == OP_SHORT_JUMP ? SHORT_JUMP : LONG_JUMP;

	changes[0] = opcode;
	change_distance(changes + 1, to - (address + size), size - 1);
}

static void change_window(const struct patch_job *job, const struct window *window,
			  int16_t *changes)
{
	const uint64_t stub = job->stubs + window->first->doors[DOOR_FRONT];
	const bool calls = window->end[-1].ends_window;
	const struct piece *last = window->end - 1;

	while (last->is_dead)
		last--;
	changes += window->first->place + window->first->kept;
	/* Prefixes make one instruction of it, so that no signal comes in the middle. */
	for (size_t i = 0; i < piece_end(last) - window->start; i++)
		changes[i] = calls ? OP_IGNORED : OP_TRAP;
	if (calls)
		change_to_jump(changes + window->room - LONG_JUMP, OP_CALL,
			       piece_end(last) - LONG_JUMP, stub);
	else if (window->room < LONG_JUMP)
		change_to_jump(changes, OP_SHORT_JUMP, window->start, window->first->island);
	else
		change_to_jump(changes, OP_JUMP, window->start, stub);
}

static void change_branch(const struct patch_plan *plan, const struct piece *branch,
			  int16_t *changes)
{
	const size_t size = piece_distance_size(plan, branch);
	const uint64_t to = size == 1 ? branch->island : destination(plan->job, branch);

	change_distance(changes + branch->place + branch->length - size, to - piece_end(branch),
			size);
}

static void add_change(struct patch_job *job, uint64_t address, uint8_t before, uint8_t after)
{
	if (!job->patches.len)
		vec_push(&job->patches, {.address = address});

	struct code_patch *patch = &job->patches.at[job->patches.len - 1];

	if (patch->address + patch->length != address || patch->length == PATCH_LONGEST)
		patch = vec_push(&job->patches, {.address = address});
	patch->before[patch->length] = before;
	patch->after[patch->length++] = after;
	reach(job, address);
}

static int compare_islands(const void *left, const void *right)
{
	const struct stub_island *a = left, *b = right;

	return COMPARE(a->address, b->address);
}

static void make_patches(const struct patch_plan *plan)
{
	struct patch_job *job = plan->job;
	scoped(freep) int16_t *changes = xreallocarray(NULL, plan->places + 1, sizeof(*changes));

	memset(changes, NO_CHANGE, plan->places * sizeof(*changes));
	for (struct window window = {0}; patch_plan_next(plan, &window);) {
		if (window_needs_jump(&window))
			change_window(job, &window, changes);
	}
	vec_each(island, &plan->islands) {
		const uint32_t door = island->to->doors[island->door];

		change_to_jump(changes + island->place, OP_JUMP, island->address,
			       job->stubs + door);
		vec_push(&job->islands, {island->address, door});
	}
	vec_sort(&job->islands, compare_islands);
	vec_each(piece, &plan->pieces) {
		if (piece_is_aimed(piece) && !piece->is_moved)
			change_branch(plan, piece, changes);
		for (size_t i = 0; i < piece->length; i++) {
			if (changes[piece->place + i] != NO_CHANGE)
				add_change(job, piece->address + i, piece_bytes(plan, piece)[i],
					   (uint8_t)changes[piece->place + i]);
		}
	}
}

void patch_x86_64(struct patch_job *job)
{
	struct patch_plan plan = {.job = job};

	job->lowest = UINT64_MAX;
	job->highest = 0;
	patch_plan_read(&plan);
	if (!job->failures.len)
		patch_plan_choose(&plan);
	if (!job->failures.len) {
		/* The first time finds where the doors are, for the branches that lead forwards. */
		emit_stubs(&plan);
		emit_stubs(&plan);
		make_patches(&plan);
	}
	vec_free(&plan.pieces);
	vec_free(&plan.islands);
	free(plan.on_island);
}
