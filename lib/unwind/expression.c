/* The DWARF operations of call frame information. libdw decodes them but does not run them. */
#include "unwind/cfi.h"

#include <dwarf.h>

struct machine {
	uint64_t stack[16];
	size_t depth;
};

static bool push(struct machine *machine, uint64_t value)
{
	if (machine->depth == ARRAY_LEN(machine->stack))
		return false;
	machine->stack[machine->depth++] = value;
	return true;
}

static bool pop(struct machine *machine, uint64_t *value)
{
	if (!machine->depth)
		return false;
	*value = machine->stack[--machine->depth];
	return true;
}

static bool push_register(struct machine *machine, const struct cfi_state *state, uint64_t column,
			  uint64_t offset)
{
	for (unsigned int slot = 0; slot < state->arch->count; slot++) {
		if (state->arch->columns[slot] == column)
			return (state->known >> slot & 1) &&
			       push(machine, state->regs[slot] + offset);
	}
	return false;
}

static bool run_binary(struct machine *machine, uint8_t atom)
{
	uint64_t a = 0;
	uint64_t b = 0;

	if (!pop(machine, &b) || !pop(machine, &a))
		return false;
	switch (atom) {
	case DW_OP_plus:
		return push(machine, a + b);
	case DW_OP_minus:
		return push(machine, a - b);
	case DW_OP_mul:
		return push(machine, a * b);
	case DW_OP_and:
		return push(machine, a & b);
	case DW_OP_shl:
		return push(machine, b < 64 ? a << b : 0);
	case DW_OP_ge:
		return push(machine, (int64_t)a >= (int64_t)b);
	default:
		return false;
	}
}

static bool run(struct machine *machine, const Dwarf_Op *op, struct cfi_state *state, uint64_t cfa)
{
	uint64_t value = 0;

	switch (op->atom) {
	case DW_OP_call_frame_cfa:
		return push(machine, cfa);
	case DW_OP_lit0 ... DW_OP_lit31:
		return push(machine, op->atom - (uint64_t)DW_OP_lit0);
	case DW_OP_const1u ... DW_OP_consts:
		return push(machine, op->number);
	case DW_OP_breg0 ... DW_OP_breg31:
		return push_register(machine, state, op->atom - (uint64_t)DW_OP_breg0, op->number);
	case DW_OP_bregx:
		return push_register(machine, state, op->number, op->number2);
	case DW_OP_regx:
		return push_register(machine, state, op->number, 0);
	case DW_OP_plus_uconst:
		return pop(machine, &value) && push(machine, value + op->number);
	case DW_OP_deref:
		return pop(machine, &value) && cfi_read(state, value, &value) &&
		       push(machine, value);
	case DW_OP_drop:
		return pop(machine, &value);
	case DW_OP_stack_value:
		return true;
	default:
		return run_binary(machine, op->atom);
	}
}

bool cfi_evaluate(struct cfi_expression expression, struct cfi_state *state, uint64_t cfa,
		  uint64_t *result, bool *is_address)
{
	struct machine machine;

	machine.depth = 0;
	for (const Dwarf_Op *op = expression.ops; op < expression.ops + expression.count; op++) {
		if (!run(&machine, op, state, cfa))
			return false;
		*is_address = op->atom != DW_OP_stack_value && op->atom != DW_OP_regx;
	}
	return pop(&machine, result);
}
