#include "symbol/cfi.h"

#include "symbol/guard.h"

#include <string.h>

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

static Dwarf_Frame *find_frame(struct module *module, uint64_t address)
{
	GUARD_LIBDW(module);
	Dwarf_Addr bias = 0;
	Dwarf_Frame *frame = NULL;
	Dwarf_CFI *cfi = dwfl_module_eh_cfi(module->handle, &bias);

	if (cfi && dwarf_cfi_addrframe(cfi, address - bias, &frame) == 0)
		return frame;
	cfi = may_have_debug_frame(module) ? dwfl_module_dwarf_cfi(module->handle, &bias) : NULL;
	return cfi && dwarf_cfi_addrframe(cfi, address - bias, &frame) == 0 ? frame : NULL;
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

static struct cfi_expression copy_expression(const Dwarf_Op *ops, size_t count)
{
	return (struct cfi_expression){count ? xmemdup(ops, count * sizeof(*ops)) : NULL, count};
}

/* No operations mean "unchanged", or with *undefined set "lost". */
static struct cfi_expression column_rule(Dwarf_Frame *frame, int column, bool *undefined)
{
	Dwarf_Op room[3];
	Dwarf_Op *ops = room;
	size_t count = 0;

	if (dwarf_frame_register(frame, column, room, &ops, &count))
		count = 0;
	*undefined = !count && ops;
	return copy_expression(ops, count);
}

struct cfi_rule *cfi_rule_new(struct module *module, const struct unwind_arch *arch,
			      uint64_t address)
{
	scoped(freep) Dwarf_Frame *frame = find_frame(module, address);
	Dwarf_Op *ops = NULL;
	size_t count = 0;

	if (!frame && is_entry_code(module, address))
		return xmemdup(&(struct cfi_rule){.outermost = true}, sizeof(struct cfi_rule));
	if (!frame || gelf_getclass(module->elf) != ELFCLASS64 ||
	    dwarf_frame_cfa(frame, &ops, &count) || !count)
		return NULL;

	struct cfi_rule *rule = xcalloc(1, sizeof(*rule));
	const int return_column = dwarf_frame_info(frame, NULL, NULL, &rule->signal);

	rule->cfa = copy_expression(ops, count);
	rule->caller = column_rule(frame, return_column, &rule->outermost);
	for (uint8_t slot = 0; slot < (uint8_t)arch->count; slot++) {
		const int column = arch->columns[slot];

		if (column == UNWIND_NO_COLUMN || column == return_column)
			continue;

		/* "Lost" is taken as "unchanged": libdw 0.188 wrongly says it of x86's rbx. */
		const struct cfi_expression place = column_rule(frame, column, &(bool){0});

		if (place.count)
			vec_push(&rule->saves, {slot, place});
	}
	return rule;
}

void cfi_rule_free(struct cfi_rule *rule)
{
	if (!rule)
		return;
	vec_each(save, &rule->saves)
		free(save->place.ops);
	vec_free(&rule->saves);
	free(rule->cfa.ops);
	free(rule->caller.ops);
	free(rule);
}

bool cfi_read(const struct cfi_state *state, uint64_t address, uint64_t *value)
{
	const uint64_t offset = address - state->stack_start;

	if (offset >= state->stack_size || state->stack_size - offset < sizeof(*value))
		return false;
	memcpy(value, state->stack + offset, sizeof(*value));
	return true;
}

/*
 * `value` starts as the register's present contents. A slot below the stack pointer is not in the
 * copy, but then the register is unchanged: an epilogue has reloaded it, or a prologue has only
 * just stored it. A leaf that saves there and then changes the register is beyond help.
 */
static bool recover(struct cfi_expression place, const struct cfi_state *state, uint64_t cfa,
		    uint64_t *value)
{
	uint64_t result = 0;
	bool is_address = false;

	if (!cfi_evaluate(place, state, cfa, &result, &is_address))
		return false;
	if (is_address)
		return result < state->stack_start || cfi_read(state, result, value);
	*value = result;
	return true;
}

static void set_register(struct cfi_state *state, uint8_t slot, uint64_t value, bool known)
{
	state->regs[slot] = value;
	state->known = (state->known & ~(UINT64_C(1) << slot)) | (uint64_t)known << slot;
}

/* A call overwrites the link register, so its contents in the caller are not known. */
static void set_frame(struct cfi_state *state, uint64_t sp, uint64_t caller)
{
	set_register(state, state->arch->link, 0, false);
	set_register(state, state->arch->sp, sp, true);
	set_register(state, state->arch->pc, caller & state->arch->code_mask, true);
}

bool cfi_step(const struct cfi_rule *rule, struct cfi_state *state)
{
	const struct unwind_arch *arch = state->arch;
	uint64_t caller = state->regs[arch->link];
	uint64_t values[UNWIND_MAX_REGS];
	bool known[UNWIND_MAX_REGS];
	uint64_t cfa = 0;

	if (!cfi_evaluate(rule->cfa, state, 0, &cfa, &(bool){0}))
		return false;
	if (rule->caller.count ? !recover(rule->caller, state, cfa, &caller)
			       : arch->link == arch->pc || !(state->known >> arch->link & 1))
		return false;
	for (size_t i = 0; i < rule->saves.len; i++) {
		values[i] = state->regs[rule->saves.at[i].slot];
		known[i] = recover(rule->saves.at[i].place, state, cfa, &values[i]);
	}
	set_frame(state, cfa, caller);
	for (size_t i = 0; i < rule->saves.len; i++)
		set_register(state, rule->saves.at[i].slot, values[i], known[i]);
	return true;
}

bool cfi_step_by_chain(struct cfi_state *state)
{
	const struct unwind_arch *arch = state->arch;
	const uint64_t record = state->regs[arch->chain];
	uint64_t next = 0;
	uint64_t caller = 0;

	if (!(state->known >> arch->chain & 1) || record < state->regs[arch->sp] ||
	    !cfi_read(state, record, &next))
		return false;
	/* A null back pointer ends POWER's chain, and leaves a caller of 0. */
	if ((next || !arch->return_in_next) &&
	    !cfi_read(state, (arch->return_in_next ? next : record) + arch->return_offset, &caller))
		return false;
	set_frame(state, record + 2 * sizeof(next), caller);
	if (caller)
		set_register(state, arch->chain, next, true);
	return true;
}
