#include "unwind/binary.h"

#include "base/text.h"
#include "symbol/go.h"

#include <string.h>
#include <sys/param.h>

enum {
	BLOCK_SIZE = 1024,
	BLOCKS = 1024,
	OVERLAP = 2 * INSTRUCTION_LONGEST, /* so that no instruction needs a second block */
	LONGEST_CALL = 7,                  /* not counting prefixes */
};

struct binary_block {
	const struct binary *binary;
	uint64_t start;
	size_t first, end; /* the bytes between these are the file's, and the others zeros */
	uint8_t bytes[BLOCK_SIZE + OVERLAP];
};

void binaries_free(struct binaries *binaries)
{
	intern_free(&binaries->rules);
	free(binaries->blocks);
	free(binaries->memos);
}

void binary_free(struct binary *binary)
{
	vec_free(&binary->ranges[0]);
	vec_free(&binary->ranges[1]);
	free(binary);
}

/* Reads from that byte of the block on. */
static void fill_from(struct binary_block *block, size_t first)
{
	memset(block->bytes, 0, sizeof(block->bytes));
	block->first = first;
	block->end = first + module_read(block->binary->module, block->start + first,
					 block->bytes + first, sizeof(block->bytes) - first);
}

static void fill_block(struct binary_block *block, const struct binary *binary, uint64_t address)
{
	const size_t at = address % BLOCK_SIZE;

	block->binary = binary;
	block->start = address - at;
	module_open(binary->module);
	fill_from(block, 0);
	/* The address's segment may start within the block. */
	if (block->end <= at)
		fill_from(block, at);
}

/* OVERLAP bytes, or NULL. They last until the next call. */
static inline const uint8_t *code_at(const struct binary *binary, uint64_t address)
{
	struct binaries *all = binary->all;
	const size_t at = address % BLOCK_SIZE;

	all->blocks = all->blocks ?: xcalloc(BLOCKS, sizeof(*all->blocks));

	struct binary_block *block =
		&all->blocks[(address / BLOCK_SIZE + binary->number * UINT64_C(97)) % BLOCKS];

	if (block->binary != binary || block->start != address - at || at < block->first ||
	    at >= block->end)
		fill_block(block, binary, address);
	return at < block->end ? block->bytes + at : NULL;
}

struct decoded binary_instruction(const struct binary *binary, uint64_t address)
{
	const uint8_t *bytes = code_at(binary, address);
	struct decoded instruction = {0};

	if (bytes)
		binary->all->arch->decode(bytes, &instruction);
	return instruction;
}

/* x86 cannot be read backwards, so each length is tried. The commonest, 5, goes first. */
enum binary_call binary_call_before(const struct binary *binary, uint64_t address, uint64_t *target)
{
	const uint8_t fixed = binary->all->arch->alignment > 1 ? binary->all->arch->alignment : 0;
	const uint8_t lengths[LONGEST_CALL] = {fixed ?: 5, fixed ? 0 : 2, 3, 6, 7, 4};

	if (!code_at(binary, address - 1))
		return CALL_UNREAD;
	for (const uint8_t *length = lengths; *length; length++) {
		const struct decoded call = binary_instruction(binary, address - *length);

		*target = binary_target(&call, address - *length);
		if (call.length == *length && call.flow == FLOW_CALL_POINTER)
			return CALL_POINTER;
		if (call.length == *length && call.flow == FLOW_CALL &&
		    *target >= binary->module->low && *target < binary->module->high)
			return CALL_DIRECT;
	}
	/* Without a decoder, nothing has a length. */
	return binary_instruction(binary, address - 1).length ? CALL_NONE : CALL_UNREAD;
}

struct module_function binary_function(const struct binary *binary, uint64_t address)
{
	return module_open(binary->module) ? module_function(binary->module, address)
					   : (struct module_function){NULL, address};
}

static bool find_go_frame(const struct binary *binary, uint64_t address, struct go_frame *frame)
{
	return module_open(binary->module) && go_frame(module_go(binary->module), address, frame);
}

bool binary_is_go(const struct binary *binary, uint64_t address)
{
	return find_go_frame(binary, address, &(struct go_frame){0});
}

static void set_record(const struct unwind_arch *arch, struct cfi_rule *rule)
{
	cfi_set(&rule->caller, CFI_SAVED, 0, -8);
	cfi_set(cfi_save(rule, arch->frame), CFI_SAVED, 0, -16);
}

uint32_t binaries_chain_rule(struct binaries *binaries)
{
	const struct unwind_arch *arch = binaries->arch;
	union cfi_draft draft = {.room = {0}};
	struct cfi_rule *rule = &draft.rule;

	rule->inferred = true;
	if (arch->return_in_next) {
		cfi_set(&rule->cfa, CFI_POINTED, arch->chain, 0);
		cfi_set(&rule->caller, CFI_SAVED, 0, arch->return_offset);
	} else {
		cfi_set(&rule->cfa, CFI_REGISTER, arch->chain, 16);
		set_record(arch, rule);
		/* On arm64, a record may be anywhere in its frame. */
		rule->loose = arch->link != arch->pc;
	}
	return cfi_rule_add(&binaries->rules, arch, rule);
}

/* Go's scheduler runs under these functions, while their caller may already run elsewhere. */
static bool leaves_goroutine(const struct binary *binary, uint64_t address)
{
	const char *name = go_function(module_go(binary->module), address).name ?: "";

	return text_after(name, "runtime.mcall") || text_after(name, "runtime.morestack") ||
	       text_after(name, "gogo") || text_after(name, "runtime.gogo");
}

static uint32_t add_go_rule(struct binary *binary, uint64_t address, const struct go_frame *frame)
{
	const struct unwind_arch *arch = binary->all->arch;
	const int32_t size = (int32_t)MIN(frame->size, INT32_MAX / 2);
	union cfi_draft draft = {.room = {0}};
	struct cfi_rule *rule = &draft.rule;

	cfi_set(&rule->cfa, CFI_REGISTER, arch->sp, arch->link == arch->pc ? size + 8 : size);
	if (frame->is_top || frame->writes_sp) {
		rule->outermost = frame->is_top || leaves_goroutine(binary, address);
		rule->switches = true;
		rule->framed = size && !arch->return_in_next;
	} else if (arch->link == arch->pc) {
		cfi_set(&rule->caller, CFI_SAVED, 0, -8);
		if (size)
			set_record(arch, rule);
		rule->record = size ? -16 : 0;
	} else if (size) {
		cfi_set(&rule->caller, CFI_SAVED, 0, -size);
		/* On arm64, every frame pointer is a word below its stack pointer. */
		if (!arch->return_in_next) {
			cfi_set(cfi_save(rule, arch->frame), CFI_REGISTER, arch->sp, size - 8);
			rule->record = -size - 8;
		}
	}
	return cfi_rule_add(&binary->all->rules, arch, rule);
}

/* libdw goes through a function's whole table for each address, so it is asked once for a range. */
uint32_t binary_rule(struct binary *binary, uint64_t address, bool with_saves)
{
	struct space *ranges = &binary->ranges[with_saves];
	const struct space_map *known = space_find(ranges, address);
	struct go_frame frame;
	uint64_t end = 0;

	if (known)
		return known->module;
	if (!module_open(binary->module))
		return INTERN_NONE;
	if (find_go_frame(binary, address, &frame))
		return add_go_rule(binary, address, &frame);

	const uint32_t rule = cfi_rule_find(&binary->all->rules, binary->module, binary->all->arch,
					    address, with_saves, &end);

	if (rule != INTERN_NONE && end > address)
		space_add(ranges, (struct space_map){address, end, 0, rule});
	return rule;
}

static bool is_sigreturn(const struct binary *binary, uint64_t address)
{
	const struct unwind_arch *arch = binary->all->arch;
	const uint8_t *bytes = arch->sigreturn.size ? code_at(binary, address) : NULL;

	return bytes && !memcmp(bytes, arch->sigreturn.code, arch->sigreturn.size);
}

uint32_t binary_signal_rule(struct binary *binary, uint64_t address)
{
	const struct unwind_arch *arch = binary->all->arch;

	if (!is_sigreturn(binary, address) &&
	    !is_sigreturn(binary, address - arch->sigreturn.second))
		return INTERN_NONE;

	union cfi_draft draft = {.room = {0}};
	struct cfi_rule *rule = &draft.rule;

	rule->signal = true;
	for (unsigned int slot = 0; slot < arch->count; slot++)
		cfi_set(slot == arch->sp   ? &rule->cfa
			: slot == arch->pc ? &rule->caller
					   : cfi_save(rule, slot),
			CFI_POINTED, arch->sp, arch->sigreturn.place(slot));
	return cfi_rule_add(&binary->all->rules, arch, rule);
}
