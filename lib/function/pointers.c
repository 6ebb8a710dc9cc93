#include "function/pointers.h"

#include <string.h>

enum {
	LONGEST_RUN = 24,
	LONGEST_STUB = 8,
	LONGEST_TABLE = 1 << 16,
	MOST_BASES = 64, /* labels from which others may be measured */
	ENTRY = sizeof(int32_t),
};

/* Instructions that run one after the other. The last is the jump. */
struct pointer_run {
	size_t first, joined; /* other paths may come in up to `joined` */
	uint64_t addresses[LONGEST_RUN];
	struct decoded instructions[LONGEST_RUN];
};

struct pointer_origin {
	enum {
		ORIGIN_UNKNOWN,
		ORIGIN_SLOT,
		ORIGIN_SUM,
		ORIGIN_ELEMENT,
	} kind;
	uint64_t address; /* of the slot; or of the base or the array, if that is known */
};

/* Moves *at back to the instruction that last set the register. */
static const struct instruction_effect *find_write(const struct pointer_run *run, size_t *at,
						   unsigned int slot)
{
	while (*at > run->first) {
		const struct decoded *instruction = &run->instructions[--*at];

		for (size_t i = instruction->count; i--;) {
			const struct instruction_effect *effect = &instruction->effects[i];

			if (effect->slot == slot && effect->kind != EFFECT_STORE)
				return effect;
		}
	}
	return NULL;
}

static uint64_t operand_of(const struct pointer_run *run, size_t at)
{
	return instruction_operand(&run->instructions[at], run->addresses[at]);
}

/* The address that was taken last before that instruction, or 0. */
static uint64_t find_base(const struct pointer_run *run, size_t at)
{
	while (at-- > run->first) {
		if (run->instructions[at].takes_address && run->instructions[at].relative_at)
			return operand_of(run, at);
	}
	return 0;
}

static struct pointer_origin trace(const struct pointer_run *run)
{
	size_t at = LONGEST_RUN - 1;
	const struct decoded *source = &run->instructions[at];
	const struct instruction_effect *effect = NULL;

	if (source->relative_at)
		return (struct pointer_origin){ORIGIN_SLOT, operand_of(run, at)};
	for (unsigned int slot = source->pointer; slot;) {
		effect = find_write(run, &at, slot - 1);
		if (!effect)
			return (struct pointer_origin){0};
		source = &run->instructions[at];
		slot = effect->kind == EFFECT_SET && !effect->offset ? effect->base + 1U : 0;
	}
	if (source->is_sum || (source->takes_address && effect && effect->offset))
		return (struct pointer_origin){ORIGIN_SUM, find_base(run, at)};
	if (source->is_indexed)
		return (struct pointer_origin){ORIGIN_ELEMENT, operand_of(run, at)};
	if (source->is_relative && !source->takes_address && at >= run->joined)
		return (struct pointer_origin){ORIGIN_SLOT, operand_of(run, at)};
	if (effect && effect->kind == EFFECT_LOAD && find_write(run, &at, effect->base) &&
	    run->instructions[at].page_bits && at >= run->joined)
		return (struct pointer_origin){ORIGIN_SLOT,
					       operand_of(run, at) + (uint64_t)effect->offset};
	return (struct pointer_origin){0};
}

/* The instruction that runs on into that address and is no call, or 0. */
static uint64_t step_back(const struct body *body, uint64_t address)
{
	for (unsigned int length = 1; length <= INSTRUCTION_LONGEST; length++) {
		if ((body_byte(body, address - length) &
		     (BYTE_LENGTH | BYTE_GOES_ON | BYTE_CALLS)) == (length | BYTE_GOES_ON))
			return address - length;
	}
	return 0;
}

static struct pointer_origin origin_of(const struct body *body, uint64_t address)
{
	struct pointer_run run = {.first = LONGEST_RUN};

	do {
		run.addresses[--run.first] = address;
		run.instructions[run.first] = image_instruction(body->extents->image, address);
		if (!run.joined && body_byte(body, address) & BYTE_JOINED)
			run.joined = run.first;
	} while (run.first && (address = step_back(body, address)));
	return trace(&run);
}

uint64_t pointers_stub_slot(struct code_image *image, uint64_t address)
{
	struct pointer_run run = {.first = LONGEST_RUN};
	uint64_t end = address;
	struct decoded last;

	do {
		last = image_instruction(image, end);
		end += last.length;
	} while (--run.first > LONGEST_RUN - LONGEST_STUB && last.flow == FLOW_NEXT);
	if (last.flow != FLOW_JUMP_POINTER)
		return 0;
	for (size_t at = run.first; at < LONGEST_RUN; address += run.instructions[at++].length) {
		run.addresses[at] = address;
		run.instructions[at] = image_instruction(image, address);
	}

	const struct pointer_origin origin = trace(&run);

	return origin.kind == ORIGIN_SLOT ? origin.address : 0;
}

/* How many entries at `table` are distances from `base` to the function's labels. */
static size_t count_entries(const struct body *body, uint64_t table, uint64_t base)
{
	struct code_image *image = body->extents->image;
	size_t count = 0;

	for (; count < LONGEST_TABLE; count++) {
		const uint64_t target = image_offset_target(image, table + count * ENTRY, base);

		if (!extent_may_label(body->extent, target) || target % image->arch->alignment ||
		    (target >= table && target < table + (count + 1) * ENTRY))
			break;
	}
	return count;
}

uint64_t pointers_table_size(const struct body *body, uint64_t address)
{
	const struct code_image *image = body->extents->image;

	if (image->arch == &unwind_ppc64)
		return ENTRY * count_entries(body, address, address);
	vec_each(each, &body->mentioned) {
		if (*each == address)
			return ENTRY * count_entries(body, address, address);
	}
	return 0;
}

/* The addresses that a function's parts work with, by what is there. Each is listed once. */
struct pointer_survey {
	struct addresses tables, labels, others;
	uint64_t start; /* if it takes its own address, which is a label only as part of a sum */
};

static void survey_free(struct pointer_survey *survey)
{
	vec_free(&survey->tables);
	vec_free(&survey->labels);
	vec_free(&survey->others);
}

static int compare_addresses(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static struct pointer_survey survey_of(const struct body *body)
{
	const struct code_extent *extent = body->extent, *partner = extent->partner;
	struct pointer_survey survey = {0};
	struct addresses all = {0};

	vec_each(each, &body->mentioned)
		vec_push(&all, *each);
	for (size_t i = 0; partner && partner->body && i < partner->body->mentioned.len; i++)
		vec_push(&all, partner->body->mentioned.at[i]);
	vec_sort(&all, compare_addresses);
	vec_each(each, &all) {
		const struct code_extent *home = extent_holds(partner, *each) ? partner : extent;

		if (each > all.at && each[-1] == *each)
			continue;
		if (count_entries(body, image_first_entry(body->extents->image, *each), *each))
			vec_push(&survey.tables, *each);
		else if (!extent_holds(home, *each))
			vec_push(&survey.others, *each);
		else if (*each != home->start || home->is_cold)
			vec_push(&survey.labels, *each);
		else
			survey.start = *each;
	}
	vec_free(&all);
	return survey;
}

static bool has_stored_labels(const struct body *body)
{
	const struct code_extent *extent = body->extent;

	extents_read_stored(body->extents);
	return extent->has_labels || (extent->partner && extent->partner->has_labels &&
				      (extent->is_cold || extent->partner->is_cold));
}

bool pointers_have_labels(const struct body *body)
{
	scoped(survey_free) struct pointer_survey survey = survey_of(body);

	return survey.tables.len || survey.labels.len || has_stored_labels(body);
}

static bool holds_functions(const struct body *body, uint64_t array)
{
	const uint8_t *bytes =
		array ? image_bytes(body->extents->image, array, sizeof(array)) : NULL;
	uint64_t first = 0;

	if (bytes)
		memcpy(&first, bytes, sizeof(first));

	const struct code_extent *extent = extents_find(body->extents, first);

	return extent && extent->start == first && !extent_may_label(body->extent, first);
}

/* gcc puts POWER's tables right after their jumps. */
static bool is_before_table(const struct body *body, uint64_t address)
{
	struct code_image *image = body->extents->image;

	if (image->arch != &unwind_ppc64)
		return false;
	do
		address += image->arch->alignment;
	while (image_instruction(image, address).is_padding);
	return pointers_table_size(body, address);
}

static bool is_switch(const struct body *body, uint64_t address, struct pointer_origin origin,
		      const struct pointer_survey *survey)
{
	struct code_image *image = body->extents->image;

	if (origin.kind == ORIGIN_SUM &&
	    (!image->is_x86 || survey->tables.len || survey->labels.len || survey->start))
		return true;
	if (origin.kind == ORIGIN_ELEMENT && has_stored_labels(body) &&
	    !holds_functions(body, origin.address))
		return true;
	/*
	 * Except on x86, clang's tables still show a frame after an epilogue. Taking a switch for a
	 * tail call costs only time if there is a frame, since no call ends there.
	 */
	return is_before_table(body, address) ||
	       (image_has_frame(image, address) && (image->is_x86 || has_stored_labels(body)));
}

/* clang may repeat a switch's jump, with the same table. */
static void add_sum(struct body *body, uint64_t base)
{
	vec_each(each, &body->sums) {
		if (base && *each == base)
			return;
	}
	vec_push(&body->sums, base);
}

bool pointers_judge(struct body *body, const struct addresses *jumps)
{
	struct code_image *image = body->extents->image;
	bool may_stay = false;

	if (!jumps->len)
		return false;

	scoped(survey_free) struct pointer_survey survey = survey_of(body);

	vec_each(jump, jumps) {
		const struct pointer_origin origin = origin_of(body, *jump);

		if (origin.kind == ORIGIN_SLOT && image_slot(image, origin.address)) {
			vec_push(&body->exits, {*jump, origin.address, EXIT_SLOT});
			continue;
		}

		const bool stays = is_switch(body, *jump, origin, &survey);

		vec_push(&body->exits, {*jump, 0, stays ? EXIT_SWITCH : EXIT_POINTER});
		if (origin.kind == ORIGIN_SUM)
			add_sum(body, origin.address);
		body->untraced += origin.kind == ORIGIN_UNKNOWN;
		may_stay = may_stay || stays || survey.tables.len || survey.labels.len ||
			   has_stored_labels(body) || image_has_frame(image, *jump);
	}
	return may_stay;
}

bool pointers_reach_partner(struct body *body)
{
	const struct code_extent *partner = body->extent->partner;

	if (!partner)
		return false;
	extents_read_stored(body->extents);
	if (partner->is_cold || body->extent->is_cold || partner->has_labels)
		return true;

	scoped(survey_free) struct pointer_survey survey = survey_of(body);

	vec_each(table, &survey.tables) {
		const uint64_t first = image_first_entry(body->extents->image, *table);

		for (size_t i = count_entries(body, first, *table); i--;) {
			if (extent_holds(partner, image_offset_target(body->extents->image,
								      first + i * ENTRY, *table)))
				return true;
		}
	}
	return false;
}

/* Gives whether the table looks like one of distances from that label, as in glibc's printf(). */
static bool add_distances(const struct body *body, uint64_t table, uint64_t base,
			  struct addresses *labels)
{
	const size_t count = count_entries(body, table, base);
	size_t distant = 0;

	for (size_t i = 0; i < count; i++) {
		const uint64_t label =
			image_offset_target(body->extents->image, table + i * ENTRY, base);
		const struct code_extent *home = extents_find(body->extents, label);

		if (home && home->body &&
		    (body_byte(home->body, label) & (BYTE_LENGTH | BYTE_INSIDE)) == BYTE_INSIDE)
			break;
		vec_push(labels, label);
		distant += label != base;
	}
	return distant;
}

bool pointers_add_labels(const struct body *body, struct addresses *labels)
{
	const struct body *other = body->extent->partner ? body->extent->partner->body : NULL;
	const size_t sums = body->sums.len + (other ? other->sums.len : 0);
	const size_t untraced = body->untraced + (other ? other->untraced : 0);
	bool has_distances = false;

	if (!sums && !untraced)
		return true;

	scoped(survey_free) struct pointer_survey survey = survey_of(body);

	if (sums && survey.start)
		vec_push(&survey.labels, survey.start);
	for (size_t i = 0; survey.labels.len <= MOST_BASES && i < survey.labels.len; i++) {
		vec_each(table, &survey.others)
			has_distances |= add_distances(body, *table, survey.labels.at[i], labels);
	}
	if (has_distances)
		return true;
	return sums + (survey.labels.len && !has_stored_labels(body) ? untraced : 0) <=
	       survey.tables.len;
}
