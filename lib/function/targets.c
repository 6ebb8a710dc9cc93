/*
 * Decoding a whole module would take too long, and would go astray in data. So every byte that
 * looks like the start of a far branch, or of the taking of an address, is believed.
 */
#include "function/targets.h"

#include "function/pointers.h"

#include <linux/rseq.h>
#include <string.h>
#include <sys/param.h>

enum {
	/* A byte's mark is how many direct jumps lead there, or one of these two. */
	MARK_OTHER = UINT8_MAX - 1, /* something else may lead there too */
	MARK_STAYS,                 /* the same, and it must not be changed or moved */
	RSEQ_SIGNATURE = 7, /* bytes before a sequence's way out, with the opcode that hides them */
	SHORT_REACH = 130,  /* of a short jump, from its start */
	LONGEST_PADDING = 64,
};

enum {
	CALL = 0xe8,
	JMP = 0xe9,
	TWO_BYTES = 0x0f,
	JCC = 0x80, /* after that, plus the condition */
	LEA = 0x8d,
	FROM_RIP = 0x05, /* after that, plus eight times the register */
};

struct target_table {
	uint64_t address, user;
};

struct target_tables {
	VEC(struct target_table);
};

static bool is_code(const struct code_image *image, uint64_t address)
{
	return address - image->code_start <= image->code_end - image->code_start;
}

static uint8_t *mark_at(const struct extents *extents, uint64_t address)
{
	return &extents->marks[address - extents->image->code_start];
}

static void mark(const struct extents *extents, uint64_t address)
{
	if (is_code(extents->image, address))
		*mark_at(extents, address) = MAX(*mark_at(extents, address), MARK_OTHER);
}

static void count_jump(uint8_t *count)
{
	if (*count < MARK_OTHER)
		++*count;
}

/* The bytes at that address may be the last two of an opcode, and then a distance of 32 bits. */
static void scan_opcode(const struct extents *extents, const uint8_t *bytes, uint64_t address,
			struct target_tables *tables)
{
	struct code_image *image = extents->image;
	int32_t distance;

	memcpy(&distance, bytes + 2, sizeof(distance));

	const uint64_t target = address + 2 + sizeof(distance) + (uint64_t)(int64_t)distance;

	if (bytes[1] != JMP && (bytes[1] & 0xf0) != JCC)
		mark(extents, target);
	else if (is_code(image, target))
		count_jump(mark_at(extents, target));
	if (bytes[0] == LEA &&
	    is_code(image, image_offset_target(image, image_first_entry(image, target), target)))
		vec_push(tables, {target, address});
}

/* Looks at 16 places at once, since few bytes are such opcodes. */
static void scan_opcodes(const struct extents *extents, const uint8_t *bytes,
			 const struct range *section, struct target_tables *tables)
{
	uint8_t __attribute__((vector_size(16))) first, second;
	uint64_t halves[2];

	for (uint64_t at = 0; at < section->end - section->start; at += sizeof(first)) {
		memcpy(&first, bytes + at, sizeof(first));
		memcpy(&second, bytes + at + 1, sizeof(second));

		const __auto_type found = (second == CALL) | (second == JMP) |
					  ((first == TWO_BYTES) & ((second & 0xf0) == JCC)) |
					  ((first == LEA) & ((second & 0xc7) == FROM_RIP)) |
					  ((first == 0xc7) & (second == 0xf8)); /* xbegin */

		memcpy(halves, &found, sizeof(halves));
		for (size_t half = 0; half < ARRAY_LEN(halves); half++) {
			for (uint64_t bits = halves[half] & 0x0101010101010101; bits;
			     bits &= bits - 1) {
				const uint64_t place =
					at + 8 * half + (size_t)__builtin_ctzll(bits) / 8;

				scan_opcode(extents, bytes + place, section->start + place, tables);
			}
		}
	}
}

/* The commonest opcodes with a memory operand, and the ModRM byte of one that is beside rip. */
static bool is_beside_rip(uint8_t opcode, uint8_t modrm)
{
	return (opcode >> 4 == 8 || (opcode & 0xfc) == 0x38) && (modrm & 0xc7) == FROM_RIP;
}

/* Where addresses are fixed, any four bytes may be one, unless they are a distance to the data. */
static void scan_numbers(const struct extents *extents, const uint8_t *bytes, uint64_t size)
{
	const uint64_t start = extents->image->code_start, span = extents->image->code_end - start;
	uint32_t number;

	for (uint64_t at = 0; at < size; at++) {
		memcpy(&number, bytes + at, sizeof(number));
		if (number - start <= span &&
		    (at < 2 || !is_beside_rip(bytes[at - 2], bytes[at - 1])))
			mark(extents, number);
	}
}

static void scan_section(const struct extents *extents, const struct range *section,
			 struct target_tables *tables)
{
	const uint64_t size = section->end - section->start;
	const uint8_t *bytes = image_bytes(extents->image, section->start, size);

	if (!bytes)
		return;
	if (*bytes == CALL || *bytes == JMP) /* with no byte before it */
		mark(extents,
		     image_offset_target(extents->image, section->start + 1, section->start + 5));
	scan_opcodes(extents, bytes, section, tables);
	if (!extents->image->is_movable)
		scan_numbers(extents, bytes, size);
}

static int compare_tables(const void *left, const void *right)
{
	const struct target_table *a = left, *b = right;

	return COMPARE(a->address, b->address);
}

/*
 * Nothing says where a table ends. Where the next seems to start, that may be only the address of
 * an array less some offset, so it goes on while it leads into the function that uses it.
 */
static void mark_tables(const struct extents *extents, const struct target_tables *tables)
{
	const struct target_table *next = tables->at, *end = next ? next + tables->len : NULL;

	vec_each(table, tables) {
		const struct code_extent *user = extents_find(extents, table->user);

		while (next < end && next->address <= table->address)
			next++;
		for (uint64_t entry = image_first_entry(extents->image, table->address);;
		     entry += sizeof(int32_t)) {
			const uint64_t target =
				image_offset_target(extents->image, entry, table->address);

			if (next < end && entry >= next->address ? !extent_may_label(user, target)
								 : !is_code(extents->image, target))
				break;
			mark(extents, target);
		}
	}
}

static void mark_all(const struct extents *extents, const struct addresses *addresses)
{
	vec_each(address, addresses)
		mark(extents, *address);
}

static void mark_staying(const struct extents *extents, uint64_t start, uint64_t size)
{
	if (is_code(extents->image, start) && size <= extents->image->code_end - start)
		memset(mark_at(extents, start), MARK_STAYS, size);
}

/*
 * The kernel restarts such a sequence (rseq) only if it interrupts the thread between the listed
 * addresses. In a stub, an instruction of one could write to the data of a CPU that the thread has
 * left. The data must have been relocated.
 */
static void mark_restartable(const struct extents *extents)
{
	struct rseq_cs sequence;
	GElf_Shdr section;

	if (!module_section(extents->image->module, "__rseq_cs", &section))
		return;

	const uint8_t *bytes = image_bytes(extents->image, section.sh_addr, section.sh_size);

	for (uint64_t at = 0; bytes && at + sizeof(sequence) <= section.sh_size;
	     at += sizeof(sequence)) {
		memcpy(&sequence, bytes + at, sizeof(sequence));
		mark_staying(extents, sequence.start_ip, sequence.post_commit_offset);
		mark_staying(extents, sequence.abort_ip - RSEQ_SIGNATURE, RSEQ_SIGNATURE);
	}
}

static void mark_module(struct extents *extents)
{
	const struct code_image *image = extents->image;
	struct target_tables tables = {0};
	struct addresses pads = {0};

	extents->marks = xcalloc(image->code_end - image->code_start + 1, 1);
	vec_each(section, &image->code)
		scan_section(extents, section, &tables);
	vec_sort(&tables, compare_tables);
	mark_tables(extents, &tables);
	vec_each(entry, &extents->frames)
		frames_add_pads(extents->image, entry, &pads);
	mark_all(extents, &pads);
	mark_all(extents, &extents->named);
	extents_read_stored(extents);
	mark_all(extents, &extents->stored);
	mark_restartable(extents);
	vec_free(&tables);
	vec_free(&pads);
}

/* Where the padding at that address ends. It does not go past `limit`. */
static uint64_t skip_padding(struct code_image *image, uint64_t address, uint64_t limit)
{
	while (address < limit) {
		const struct decoded instruction = image_instruction(image, address);

		if (!instruction.is_padding || instruction.length > limit - address)
			break;
		address += instruction.length;
	}
	return address;
}

/* Whether a short jump may start at that byte, which is in no instruction of the body. */
static bool may_start_jump(const struct body *body, uint64_t address)
{
	const struct code_extent *extent = extents_find(body->extents, address);

	if (!extent || extent == body->extent)
		return true;
	for (uint64_t at = extent->start;;) {
		const struct decoded instruction = image_instruction(body->extents->image, at);

		at += instruction.length;
		if (instruction.is_invalid || at > address)
			return instruction.is_invalid ||
			       (at == address + 2 &&
				(instruction.flow == FLOW_JUMP || instruction.flow == FLOW_BRANCH));
	}
}

/* Adds the short jumps to `marks`, which are those of the body and its padding. */
static void count_short_jumps(const struct body *body, uint8_t *marks)
{
	const struct code_body *code = &body->code;
	const uint64_t size = code->padded_end - code->start;
	struct code_image *image = body->extents->image;

	for (int list = 0; list < 2; list++) {
		vec_each(jump, list ? &body->exits : &body->branches) {
			/* Those with a field of 32 bits are longer. */
			if (jump->kind == EXIT_JUMP && jump->target - code->start < size &&
			    (body_byte(body, jump->address) & BYTE_LENGTH) <= sizeof(int32_t))
				count_jump(&marks[jump->target - code->start]);
		}
	}
	for (uint64_t at = code->start - MIN(code->start, SHORT_REACH);
	     at < code->padded_end + SHORT_REACH; at++) {
		if (body_byte(body, at) & (BYTE_LENGTH | BYTE_INSIDE))
			continue;

		const uint8_t *bytes = image_bytes(image, at, 2);
		const uint64_t target = bytes ? at + 2 + (uint64_t)(int8_t)bytes[1] : 0;

		if (bytes && target - code->start < size &&
		    (*bytes == 0xeb || (*bytes & 0xf0) == 0x70 || (*bytes & 0xfc) == 0xe0) &&
		    !(body_byte(body, target) & BYTE_INSIDE) && may_start_jump(body, at))
			count_jump(&marks[target - code->start]);
	}
}

/* Gives whether the last step ends the body, and nothing runs on from it. */
static bool list_steps(struct body *body)
{
	struct code_body *code = &body->code;
	struct code_image *image = body->extents->image;
	/*
	 * What comes before: an instruction that goes on or not, or something unknown. Nothing runs
	 * into a cold part.
	 */
	bool is_unknown = !body->extent->is_second, goes_on = false;

	code->steps.len = 0;
	for (uint64_t address = code->start; address < code->end;) {
		const uint8_t byte = body_byte(body, address);
		uint64_t end = address + (byte & BYTE_LENGTH);

		if (body_has_step(body, address)) {
			vec_push(&code->steps,
				 {address, is_unknown || !goes_on, .branches = !is_unknown});
			is_unknown = byte & BYTE_CALLS;
			goes_on = byte & BYTE_GOES_ON;
			address = end;
			continue;
		}
		while (end < code->end && !(body_byte(body, end) & BYTE_LENGTH))
			end++;
		is_unknown |= byte & BYTE_LENGTH || skip_padding(image, address, end) != end;
		for (; !is_unknown && address < end;
		     address += image_instruction(image, address).length)
			vec_push(&code->steps, {address, .branches = true});
		address = end;
	}
	return !is_unknown && !goes_on;
}

static uint64_t find_padded_end(const struct body *body)
{
	const struct extents *extents = body->extents;
	const struct code_extent *next = body->extent + 1;
	const struct range *section = ranges_find(&extents->image->code, body->code.start);
	const uint64_t limit = MIN(((body->code.end - 1) | (LONGEST_PADDING - 1)) + 1,
				   section ? section->end : body->code.end);

	return skip_padding(extents->image, body->code.end,
			    next < extents->at + extents->len ? MIN(limit, next->start) : limit);
}

/* Until now, a step's `branches` only says whether they may be all that leads to it. */
static void mark_steps(struct body *body)
{
	struct code_body *code = &body->code;
	const uint64_t size = code->padded_end - code->start;
	struct addresses labels = {0};
	const bool is_understood = pointers_add_labels(body, &labels);

	if (!body->extents->marks)
		mark_module(body->extents);
	mark_all(body->extents, &labels);
	mark_all(body->extents, &body->mentioned);
	vec_free(&labels);

	scoped(freep) uint8_t *marks = xmemdup(mark_at(body->extents, code->start), size);

	count_short_jumps(body, marks);
	vec_each(step, &code->steps) {
		const uint8_t count =
			is_understood ? marks[step->address - code->start] : MARK_OTHER;

		step->is_target |= count;
		step->branches = step->branches && count < MARK_OTHER ? count : 0;
		step->must_stay = marks[step->address - code->start] == MARK_STAYS;
	}
	for (uint64_t at = code->end; at < code->start + size; at++) {
		if (marks[at - code->start] || !is_understood) {
			code->padded_end = skip_padding(body->extents->image, code->end, at);
			break;
		}
	}
}

const struct code_body *targets_describe(struct body *body)
{
	struct code_body *code = &body->code;

	/* The partner's growth may have shown further labels. */
	if (body->has_steps && !body->extent->partner)
		return code;
	body->has_steps = true;
	code->padded_end = list_steps(body) && !body->runs_on ? find_padded_end(body) : code->end;
	if (body->extents->image->is_x86) {
		mark_steps(body);
		return code;
	}
	vec_each(step, &code->steps)
		*step = (struct code_step){step->address, .is_target = true};
	return code;
}
