#include "unwind/cfi.h"

#include "symbol/discarded.h"
#include "symbol/guard.h"

#include <dwarf.h>
#include <string.h>

enum {
	MOST_OPS = 128, /* in one rule; a signal's frame takes a few for each register */
	RED_ZONE = 512, /* no function uses more of the stack below its pointer */
};

struct rule_builder {
	const struct unwind_arch *arch;
	size_t op_count;
	Dwarf_Op ops[MOST_OPS];
	union {
		struct cfi_rule rule;
		char room[sizeof(struct cfi_rule) + UNWIND_MAX_REGS * sizeof(struct cfi_place) +
			  MOST_OPS * sizeof(Dwarf_Op)];
	};
};

/*
 * .debug_frame costs a load of all the DWARF, while samples are waiting. It is worth a search for
 * a debug file only if .eh_frame is so small that it covers just the start-up code.
 */
static bool may_have_debug_frame(const struct module *module)
{
	GElf_Shdr header;

	return module_section(module, ".debug_frame", &header) ||
	       module_section(module, ".zdebug_frame", &header) ||
	       !module_section(module, ".eh_frame", &header) || header.sh_size < 1024;
}

static Dwarf_CFI *read_debug_frame(struct module *module, Dwarf_Addr *bias)
{
	Dwarf *dwarf = dwfl_module_getdwarf(module->handle, bias);

	if (dwarf && !module->debug_frame_mended)
		discarded_move_frames(dwarf);
	module->debug_frame_mended = true;
	return dwfl_module_dwarf_cfi(module->handle, bias);
}

static Dwarf_Frame *find_frame(struct module *module, uint64_t address, Dwarf_Addr *bias)
{
	GUARD_LIBDW(module);
	Dwarf_Frame *frame = NULL;
	Dwarf_CFI *cfi = dwfl_module_eh_cfi(module->handle, bias);

	if (cfi && dwarf_cfi_addrframe(cfi, address - *bias, &frame) == 0)
		return frame;
	cfi = may_have_debug_frame(module) ? read_debug_frame(module, bias) : NULL;
	return cfi && dwarf_cfi_addrframe(cfi, address - *bias, &frame) == 0 ? frame : NULL;
}

/* The dynamic linker's entry code has no rules, and every library's constructors run under it. */
static bool is_entry_code(const struct module *module, uint64_t address)
{
	enum {
		ENTRY_SIZE = 128
	};
	GElf_Ehdr header;

	return gelf_getehdr(module->elf, &header) && header.e_entry &&
	       address - header.e_entry < ENTRY_SIZE;
}

static bool fits(uint64_t offset)
{
	return (int64_t)offset == (int32_t)offset;
}

/* Rules are compared as bytes, so a place is made in zeroed memory. */
static void set_place(struct rule_builder *builder, struct cfi_place *place, const Dwarf_Op *ops,
		      size_t count)
{
	const uint8_t *slot =
		count == 1 && (ops->atom == DW_OP_bregx || ops->atom == DW_OP_regx) &&
				ops->number < UNWIND_NO_COLUMN
			? memchr(builder->arch->columns, (int)ops->number, builder->arch->count)
			: NULL;

	if (count && ops->atom == DW_OP_call_frame_cfa &&
	    (count == 1 ||
	     (count == 2 && ops[1].atom == DW_OP_plus_uconst && fits(ops[1].number)))) {
		place->kind = CFI_SAVED;
		place->offset = count == 2 ? (int32_t)ops[1].number : 0;
	} else if (slot && (ops->atom == DW_OP_regx ||
			    (place == &builder->rule.cfa && fits(ops->number2)))) {
		place->kind = CFI_REGISTER;
		place->base = (uint8_t)(slot - builder->arch->columns);
		place->offset = ops->atom == DW_OP_bregx ? (int32_t)ops->number2 : 0;
	} else if (count) {
		/* One that is too long is left empty, and then fails when it is run. */
		place->kind = CFI_EXPRESSION;
		place->base = count <= MOST_OPS - builder->op_count ? (uint8_t)count : 0;
		place->offset = (int32_t)(builder->op_count * sizeof(*ops));
		for (size_t i = 0; i < place->base; i++) {
			Dwarf_Op *op = memset(&builder->ops[builder->op_count++], 0, sizeof(*op));

			op->atom = ops[i].atom;
			op->number = ops[i].number;
			op->number2 = ops[i].number2;
		}
	}
}

/* Gives whether the register is lost. Its place is then the same as that of an unchanged one. */
static bool set_column(struct rule_builder *builder, struct cfi_place *place, Dwarf_Frame *frame,
		       int column)
{
	Dwarf_Op room[3];
	Dwarf_Op *ops = room;
	size_t count = 0;

	/* What libdw cannot decode becomes an empty expression, which fails when it is run. */
	if (dwarf_frame_register(frame, column, room, &ops, &count)) {
		place->kind = CFI_EXPRESSION;
		return false;
	}
	if (count)
		set_place(builder, place, ops, count);
	return !count && ops;
}

/*
 * A record is the frame pointer, saved just below the return address. On x86 any function that
 * uses rbp may push it first, but the tables tell them apart by the base of the CFA.
 */
static void find_record(const struct unwind_arch *arch, struct cfi_rule *rule)
{
	const bool by_pointer =
		arch->link != arch->pc || rule->inferred || rule->cfa.base == arch->frame;

	for (const struct cfi_place *save = rule->saves; save < rule->saves + rule->count; save++) {
		if (save->slot != arch->frame || arch->return_in_next || rule->signal)
			continue;
		if (save->kind == CFI_SAVED && rule->caller.kind == CFI_SAVED && by_pointer &&
		    (int64_t)save->offset + arch->return_offset == rule->caller.offset)
			rule->record = save->offset;
		/* A function that realigns the stack has a copy of its return address there. */
		rule->framed = rule->record || save->kind == CFI_EXPRESSION;
	}
}

uint32_t cfi_rule_add(struct intern *rules, const struct unwind_arch *arch, struct cfi_rule *rule)
{
	find_record(arch, rule);
	return intern_add(rules, rule, sizeof(*rule) + rule->count * sizeof(*rule->saves));
}

/* Puts the operations after the last place. */
static uint32_t add_rule(struct intern *rules, struct rule_builder *builder)
{
	struct cfi_rule *rule = &builder->rule;
	const size_t size = sizeof(*rule) + rule->count * sizeof(*rule->saves);

	find_record(builder->arch, rule);
	for (int i = -2; builder->op_count && i < rule->count; i++) {
		struct cfi_place *place = i >= 0    ? &rule->saves[i]
					  : i == -1 ? &rule->caller
						    : &rule->cfa;

		place->offset += place->kind == CFI_EXPRESSION ? (int32_t)size : 0;
	}
	memcpy(builder->room + size, builder->ops, builder->op_count * sizeof(*builder->ops));
	return intern_add(rules, rule, size + builder->op_count * sizeof(*builder->ops));
}

uint32_t cfi_rule_find(struct intern *rules, struct module *module, const struct unwind_arch *arch,
		       uint64_t address, bool with_saves, uint64_t *end)
{
	Dwarf_Addr bias = 0;
	scoped(freep) Dwarf_Frame *frame = find_frame(module, address, &bias);
	struct rule_builder builder;
	struct cfi_rule *rule = &builder.rule;
	Dwarf_Op *ops = NULL;
	size_t count = 0;

	builder.arch = arch;
	builder.op_count = 0;
	memset(builder.room, 0, sizeof(*rule) + UNWIND_MAX_REGS * sizeof(*rule->saves));
	*end = address + 1;
	rule->outermost = !frame && is_entry_code(module, address);
	if (rule->outermost)
		return add_rule(rules, &builder);
	if (!frame || gelf_getclass(module->elf) != ELFCLASS64 ||
	    dwarf_frame_cfa(frame, &ops, &count) || !count)
		return INTERN_NONE;

	/* libdw's start of the range is too low after DW_CFA_restore_state, so it is not used. */
	const int return_column = dwarf_frame_info(frame, NULL, end, &rule->signal);

	*end += bias;
	set_place(&builder, &rule->cfa, ops, count);
	rule->outermost = set_column(&builder, &rule->caller, frame, return_column);
	for (uint8_t slot = 0; with_saves && slot < (uint8_t)arch->count; slot++) {
		struct cfi_place *place = &rule->saves[rule->count];
		const int column = arch->columns[slot];

		/* "Lost" is taken as "unchanged": libdw 0.188 wrongly says it of x86's rbx. */
		if (column != UNWIND_NO_COLUMN && column != return_column)
			set_column(&builder, place, frame, column);
		if (place->kind != CFI_UNCHANGED) {
			place->slot = slot;
			rule->count++;
		}
	}
	return add_rule(rules, &builder);
}

bool cfi_read(struct cfi_state *state, uint64_t address, uint64_t *value)
{
	const uint64_t offset = address - state->stack_start;

	if (offset >= state->stack_size || state->stack_size - offset < sizeof(*value)) {
		state->ran_out = offset < UNWIND_MOST_STACK;
		return false;
	}
	memcpy(value, state->stack + offset, sizeof(*value));
	return true;
}

static inline bool locate(const struct cfi_rule *rule, struct cfi_place place,
			  struct cfi_state *state, uint64_t cfa, uint64_t *result, bool *is_address)
{
	*is_address = place.kind != CFI_REGISTER;
	if (place.kind == CFI_EXPRESSION)
		return cfi_evaluate(
			(struct cfi_expression){(const void *)((const char *)rule + place.offset),
						place.base},
			state, cfa, result, is_address);
	*result = (place.kind == CFI_SAVED ? cfa : state->regs[place.base]) +
		  (uint64_t)(int64_t)place.offset;
	return place.kind == CFI_SAVED || cfi_knows(state, place.base);
}

/*
 * A word just below the stack pointer is not in the copy, but then the register that was saved
 * there is unchanged: an epilogue has reloaded it, or a prologue has only just stored it. A leaf
 * that saves there and then changes the register is beyond help.
 */
static bool recover_slowly(const struct cfi_rule *rule, struct cfi_place place, unsigned int slot,
			   struct cfi_state *state, uint64_t cfa, uint64_t *value)
{
	bool is_address = false;

	if (!locate(rule, place, state, cfa, value, &is_address))
		return false;
	if (!is_address)
		return true;
	if (state->stack_start - *value - 1 >= RED_ZONE)
		return cfi_read(state, *value, value);
	*value = state->regs[slot];
	return slot != state->arch->pc && cfi_knows(state, slot);
}

static inline bool recover(const struct cfi_rule *rule, const struct cfi_place *place,
			   unsigned int slot, struct cfi_state *state, uint64_t cfa,
			   uint64_t *value)
{
	return (place->kind == CFI_SAVED &&
		cfi_read(state, cfa + (uint64_t)(int64_t)place->offset, value)) ||
	       recover_slowly(rule, *place, slot, state, cfa, value);
}

bool cfi_find_frame(const struct cfi_rule *rule, struct cfi_state *state, uint64_t *cfa)
{
	return locate(rule, rule->cfa, state, 0, cfa, &(bool){0}) &&
	       (rule->cfa.kind != CFI_POINTED || cfi_read(state, *cfa, cfa));
}

bool cfi_find_caller(const struct cfi_rule *rule, struct cfi_state *state, uint64_t cfa,
		     uint64_t *caller)
{
	const struct unwind_arch *arch = state->arch;

	*caller = state->regs[arch->link];
	if (rule->caller.kind != CFI_UNCHANGED
		    ? !recover(rule, &rule->caller, arch->link, state, cfa, caller)
		    : arch->link == arch->pc || !cfi_knows(state, arch->link))
		return false;
	*caller &= arch->code_mask;
	return true;
}

void cfi_leave(const struct cfi_rule *rule, struct cfi_state *state, uint64_t cfa, uint64_t caller)
{
	const struct unwind_arch *arch = state->arch;
	const uint64_t sp = UINT64_C(1) << arch->sp;
	uint64_t values[UNWIND_MAX_REGS];
	/* A call overwrites the link register, so its contents in the caller are not known. */
	uint64_t known = (state->known & ~(UINT64_C(1) << arch->link | sp)) |
			 UINT64_C(1) << arch->pc | (rule->loose ? 0 : sp);

	for (size_t i = 0; i < rule->count; i++) {
		const struct cfi_place *save = &rule->saves[i];

		known |= UINT64_C(1) << save->slot;
		if (!recover(rule, save, save->slot, state, cfa, &values[i])) {
			known &= ~(UINT64_C(1) << save->slot);
			values[i] = 0;
		}
	}
	state->known = known;
	state->regs[arch->sp] = cfa;
	state->regs[arch->pc] = caller;
	for (size_t i = 0; i < rule->count; i++)
		state->regs[rule->saves[i].slot] = values[i];
}
