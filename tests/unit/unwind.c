/* Unwinding on made-up stacks, so that every architecture's rules run on every host. */
#include "tests/support/unit.h"

#include "tests/support/profiles.h"
#include "unwind/cfi.h"
#include "unwind/unwinder.h"

#include <dwarf.h>

/* The states of a POWER function, in call frame information that any assembler takes. */
#define FUNCTION(name, rules) \
	__asm__(".pushsection .text\n.balign 4\n.type " #name ", %function\n" #name ":\n" rules \
		"\n.size " #name ", 32\n.popsection"); \
	extern const char name[] __attribute__((visibility("hidden")))
#define DESCRIBED(name, frame, link) \
	FUNCTION(name, ".cfi_startproc simple\n.cfi_return_column 14\n.cfi_def_cfa 1, " #frame \
		       "\n" link "\n.fill 32\n.cfi_endproc")

DESCRIBED(frameless, 0, ".cfi_same_value 14");
DESCRIBED(moved_link, 0, ".cfi_register 14, 0");
DESCRIBED(epilogue, 0, ".cfi_offset 14, 16");
DESCRIBED(framed_leaf, 32, ".cfi_same_value 14");
DESCRIBED(body, 32, ".cfi_offset 14, 16");
DESCRIBED(entry, 32, ".cfi_undefined 14");
FUNCTION(bare, ".fill 32");
FUNCTION(linked, ".fill 32");
FUNCTION(slot0, ".fill 32");
FUNCTION(slot1, ".fill 32");
FUNCTION(slot2, ".fill 32");

/* A return address at the very end of a function, which is also the next one's start. */
#define AFTER(function) ((uint64_t)(function) + 32)

static char *settle(const void *address, struct sink_chain chain)
{
	scoped(collector_freep) struct collector *collector = profiles_collector();

	feed_sample(collector, &(struct sink_sample){
				       .pid = PID, .address = (uint64_t)address, .chain = &chain});

	scoped(profile_freep) struct profile *profile = feed_snapshot(collector);

	return profiles_folded(profile);
}

static char *settle_link(const void *address, uint64_t link)
{
	return settle(address, (struct sink_chain){
				       link, (uint64_t[]){AFTER(slot0), AFTER(slot1), AFTER(slot2)},
				       3, false});
}

TEST(call_frame_information_settles_the_link_register)
{
	assert_text(settle_link(frameless, AFTER(linked)), "slot2;slot1;linked;frameless 1\n");
	assert_text(settle_link(moved_link, AFTER(linked)), "slot2;slot1;linked;moved_link 1\n");
	assert_text(settle_link(epilogue, AFTER(linked)), "slot2;slot1;slot0;epilogue 1\n");
	assert_text(settle_link(framed_leaf, AFTER(linked)), "slot2;linked;framed_leaf 1\n");
	assert_text(settle_link(body, AFTER(linked)), "slot2;slot1;body 1\n");
	assert_text(settle_link(entry, AFTER(linked)), "entry 1\n");
	assert_text(settle_link(frameless, 8), "[cut off];frameless 1\n");
}

TEST(without_it_a_stale_link_register_is_ignored)
{
	assert_text(settle_link(bare, AFTER(linked)), "slot2;slot1;linked;bare 1\n");
	assert_text(settle_link(bare, AFTER(bare)), "slot2;slot1;bare 1\n");
	assert_text(settle_link(bare, AFTER(slot1)), "slot2;slot1;bare 1\n");
	assert_text(settle_link((void *)JIT_START, AFTER(linked)),
		    "slot2;slot1;linked;[unknown] 1\n");
	assert_text(settle_link((void *)JIT_START, JIT_START + 8), "slot2;slot1;[unknown] 1\n");
}

TEST(a_chain_that_ends_early_is_marked)
{
	typedef struct sink_chain chain;
	static uint64_t saved[2 * UNWIND_MAX_DEPTH];

	memcpy(saved, (uint64_t[]){0, AFTER(slot1), 8, AFTER(slot2)}, 4 * sizeof(*saved));
	assert_text(settle(body, (chain){0, saved, 2, true}), "[cut off];slot1;body 1\n");
	assert_text(settle(body, (chain){0, saved, 3, false}), "slot1;body 1\n");
	assert_text(settle(body, (chain){0, saved, 4, false}), "[cut off];slot1;body 1\n");
	assert_text(settle(body, (chain){0, NULL, 0, true}), "[cut off];body 1\n");
	for (size_t i = 0; i < ARRAY_LEN(saved); i++)
		saved[i] = AFTER(slot1);

	scoped(freep) char *deep = settle(body, (chain){0, saved, ARRAY_LEN(saved), false});

	assert_int_equal(strlen(deep),
			 strlen("[cut off];body 1\n") + (UNWIND_MAX_DEPTH - 2) * strlen("slot1;"));
}

enum {
	SP = 0x7000
};

static struct cfi_state state_of(const struct unwind_arch *arch, const uint64_t *stack,
				 size_t words)
{
	struct cfi_state made = {arch, .known = UINT64_MAX, .stack_start = SP,
				 .stack = (const unsigned char *)stack,
				 .stack_size = words * sizeof(*stack)};

	made.regs[arch->sp] = made.regs[arch->chain] = SP;
	return made;
}

TEST(frame_records_lead_through_code_with_no_rules)
{
	const uint64_t records[] = {SP + 16, 0x00ab000000000111, SP, 0x222};
	const uint64_t back_chain[] = {SP + 24, 0, 0xbad, 0, 0, 0x333};
	struct cfi_state x86 = state_of(&unwind_x86_64, records, 4);
	struct cfi_state arm = state_of(&unwind_arm64, records, 4);
	struct cfi_state power = state_of(&unwind_ppc64, back_chain, 6);

	assert_true(cfi_step_by_chain(&x86) && cfi_step_by_chain(&x86));
	assert_int_equal(x86.regs[unwind_x86_64.pc], 0x222);
	assert_false(cfi_step_by_chain(&x86)); /* the chain turns back on itself */
	assert_true(cfi_step_by_chain(&arm));
	assert_int_equal(arm.regs[unwind_arm64.pc], 0x111);
	assert_true(cfi_step_by_chain(&power));
	assert_int_equal(power.regs[unwind_ppc64.pc], 0x333);
	assert_true(cfi_step_by_chain(&power));
	assert_int_equal(power.regs[unwind_ppc64.pc], 0);
}

#define OPS(...) \
	((struct cfi_expression){(Dwarf_Op[]){__VA_ARGS__}, ARRAY_LEN(((Dwarf_Op[]){__VA_ARGS__}))})
#define OP(code, ...) \
	{ \
		.atom = DW_OP_##code, ##__VA_ARGS__ \
	}

TEST(the_link_register_is_good_for_one_step)
{
	const struct cfi_rule leaf = {.cfa = {CFI_REGISTER, .base = 31}};
	struct cfi_state arm = state_of(&unwind_arm64, NULL, 0);

	arm.regs[30] = 0x444;
	assert_true(cfi_step(&leaf, &arm));
	assert_int_equal(arm.regs[unwind_arm64.pc], 0x444);
	assert_false(cfi_step(&leaf, &arm));
}

static uint64_t evaluate(struct cfi_expression expression, uint64_t pc)
{
	struct cfi_state x86 = state_of(&unwind_x86_64, (uint64_t[]){5, 6}, 2);
	uint64_t result = 0;

	x86.regs[unwind_x86_64.pc] = pc;
	return cfi_evaluate(expression, &x86, 100, &result, &(bool){0}) ? result : UINT64_MAX;
}

TEST(expressions_run_and_bad_ones_fail)
{
	/* As ld describes x86's PLT, whose entries push a word 11 bytes in. */
	const struct cfi_expression plt =
		OPS(OP(breg7, .number = 8), OP(breg16), OP(lit15), OP(and), OP(lit11), OP(ge),
		    OP(lit3), OP(shl), OP(plus));
	Dwarf_Op flood[100];

	assert_int_equal(evaluate(plt, 0x1026), SP + 8);
	assert_int_equal(evaluate(plt, 0x102b), SP + 16);
	assert_int_equal(
		evaluate(OPS(OP(call_frame_cfa), OP(drop), OP(breg7, .number = 8), OP(deref),
			     OP(const1u, .number = 7), OP(mul), OP(lit2), OP(minus)),
			 0),
		40);
	assert_int_equal(evaluate(OPS(OP(regx, .number = 16), OP(stack_value)), 9), 9);
	assert_int_equal(evaluate(OPS(OP(breg7, .number = 9), OP(deref)), 0), UINT64_MAX);
	assert_int_equal(evaluate(OPS(OP(breg31)), 0), UINT64_MAX);
	assert_int_equal(evaluate(OPS(OP(lit1), OP(plus)), 0), UINT64_MAX);
	assert_int_equal(evaluate(OPS(OP(lit1), OP(lit1), OP(bra)), 0), UINT64_MAX);
	for (size_t i = 0; i < ARRAY_LEN(flood); i++)
		flood[i] = (Dwarf_Op)OP(lit1);
	assert_int_equal(evaluate((struct cfi_expression){flood, ARRAY_LEN(flood)}, 0), UINT64_MAX);
}

RUN_TESTS(cmocka_unit_test(call_frame_information_settles_the_link_register),
	  cmocka_unit_test(without_it_a_stale_link_register_is_ignored),
	  cmocka_unit_test(a_chain_that_ends_early_is_marked),
	  cmocka_unit_test(frame_records_lead_through_code_with_no_rules),
	  cmocka_unit_test(the_link_register_is_good_for_one_step),
	  cmocka_unit_test(expressions_run_and_bad_ones_fail))
