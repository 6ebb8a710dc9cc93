/* Unwinding on made-up stacks, so that every architecture's rules run on every host. */
#include "tests/support/unit.h"

#include "arch/instruction.h"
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

static char *unwind_all(const struct unwind_arch *arch, struct sink_sample *samples, size_t count)
{
	scoped(collector_freep) struct collector *collector =
		collector_new(&(struct collector_config){.host = {arch, .live = true}});

	collector_add_event(collector, &(struct collector_event){"cycles", .unit = "count"}, 1);
	profiles_map_self(collector);
	feed_map(collector, PID,
		 &(struct sink_mapping){.start = JIT_START, .size = 0x1000, .path = "//anon"});
	for (size_t i = 0; i < count; i++) {
		samples[i].pid = PID;
		feed_sample(collector, &samples[i]);
	}

	scoped(profile_freep) struct profile *profile = feed_snapshot(collector);

	return profiles_folded(profile);
}

static char *unwind(const struct unwind_arch *arch, struct sink_sample sample)
{
	return unwind_all(arch, &sample, 1);
}

static char *settle(const void *address, struct sink_chain chain)
{
	return unwind(&unwind_ppc64,
		      (struct sink_sample){.address = (uint64_t)address, .chain = &chain});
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

/* Another machine's code, as numbers, with no call frame information unless it brings some. */
#define CODE(name, ...) \
	__asm__(".pushsection .text\n.balign 4\n.type " #name ", %function\n" #name \
		":\n" __VA_ARGS__ "\n.size " #name ", . - " #name "\n.popsection"); \
	extern const char name[] __attribute__((visibility("hidden")))
#define AT(function, offset) ((uint64_t)(function) + (offset))

/* std r2; ld r12; mtctr r12; bctr */
CODE(power_stub, ".4byte 0xf8410018, 0xe9828030, 0x7d8903a6, 0x4e800420");
/* As clang 14 describes it: addi r1, r1, 32; ld r0, 16(r1); mtlr r0; blr */
CODE(power_end,
     ".cfi_startproc simple\n.cfi_return_column 14\n.cfi_def_cfa 1, 32\n"
     ".cfi_offset 14, 16\n.4byte 0x38210020, 0xe8010010, 0x7c0803a6, 0x4e800020\n.cfi_endproc");

TEST(the_code_says_what_tables_do_not)
{
	assert_text(settle_link(power_stub + 8, AFTER(linked)),
		    "slot2;slot1;linked;power_stub 1\n");
	assert_text(settle_link(power_end, AFTER(linked)), "slot2;slot1;power_end 1\n");
	assert_text(settle_link(power_end + 4, AFTER(linked)), "slot2;slot1;slot0;power_end 1\n");
	assert_text(settle_link(power_end + 8, AFTER(linked)), "slot2;slot1;slot0;power_end 1\n");
	assert_text(settle_link(power_end + 12, AFTER(linked)), "slot2;slot1;linked;power_end 1\n");
}

/* Its table says nothing of this: std r0, 16(r1); nop; ld r0, 16(r1); mtlr r0; blr */
CODE(power_saving,
     ".cfi_startproc simple\n.cfi_return_column 14\n.cfi_def_cfa 1, 0\n"
     ".cfi_same_value 14\n"
     ".4byte 0xf8010010, 0x60000000, 0xe8010010, 0x7c0803a6, 0x4e800020\n.cfi_endproc");

TEST(what_is_learnt_after_a_save_is_not_used_before_it)
{
	const struct sink_chain chain = {AFTER(linked), (uint64_t[]){AFTER(slot0), AFTER(slot1)}, 2,
					 false};
	struct sink_sample samples[] = {{.address = AT(power_saving, 4), .chain = &chain},
					{.address = AT(power_saving, 0), .chain = &chain}};

	assert_text(unwind_all(&unwind_ppc64, samples, 2),
		    "slot1;linked;power_saving 1\nslot1;slot0;power_saving 1\n");
}

TEST(a_chain_of_the_kernels_starts_again_at_a_signal)
{
	const uint64_t words[] = {AFTER(body),         AFTER(slot0),  SINK_INTERRUPTED,
				  (uint64_t)frameless, AFTER(linked), AFTER(slot1)};

	assert_text(unwind(&unwind_ppc64, (struct sink_sample){.address = (uint64_t)body,
							       .user_returns = {words, 6, false}}),
		    "slot1;linked;frameless;slot0;body 1\n");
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

/* A register of 0 is not known. */
struct moment {
	uint64_t pc, frame, link;
	struct sink_returns returns;
	bool by_returns;
};

static char *unwind_copy(const struct unwind_arch *arch, struct moment moment,
			 const uint64_t *stack, size_t size)
{
	uint64_t regs[UNWIND_MAX_REGS] = {0};
	struct sink_stack copy = {regs, stack, size, 0};

	regs[arch->frame] = moment.frame;
	regs[arch->link] = moment.link;
	regs[arch->sp] = SP;
	regs[arch->pc] = moment.pc;
	for (unsigned int slot = 0; slot < arch->count; slot++)
		copy.unknown |= (uint64_t)!regs[slot] << slot;
	return unwind(arch, (struct sink_sample){.address = moment.pc,
						 .stack = &copy,
						 .user_returns = moment.returns,
						 .by_returns = moment.by_returns});
}

#define STACK(...) (const uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__})
#define RETURNS(...) \
	{ \
		(const uint64_t[]){__VA_ARGS__}, ARRAY_LEN(((uint64_t[]){__VA_ARGS__})), false \
	}
#define ROOT(name, code) \
	CODE(name, ".cfi_startproc simple\n.cfi_return_column 14\n.cfi_def_cfa 1, 0\n" \
		   ".cfi_undefined 14\n" code "\n.cfi_endproc")
#define X86_CALL(to) ".byte 0xe8\n.4byte " #to " - . - 4\n"
/* push %rbp; mov %rsp, %rbp; call; leave; ret */
#define X86_FRAMED(name, to) \
	CODE(name, ".byte 0x55, 0x48, 0x89, 0xe5\n" X86_CALL(to) ".byte 0xc9, 0xc3")

/* push %rbx; dec %edi; jne; pop %rbx; ret */
CODE(x86_leaf, ".byte 0x53, 0xff, 0xcf, 0x75, 0xfc, 0x5b, 0xc3");
X86_FRAMED(x86_inner, x86_leaf);
X86_FRAMED(x86_outer, x86_inner);
X86_FRAMED(x86_other, x86_inner);
CODE(x86_plain, ".byte 0x53\n" X86_CALL(x86_inner) ".byte 0x5b, 0xc3");
ROOT(x86_root, X86_CALL(x86_outer));

#define INNER AT(x86_inner, 9)
#define OUTER AT(x86_outer, 9)
#define X86_ROOT AT(x86_root, 5)
#define X86(...) unwind_copy(&unwind_x86_64, (struct moment)__VA_ARGS__)

TEST(x86_code_with_no_rules_is_followed_to_its_return)
{
	const char *whole = "x86_root;x86_outer;x86_inner;x86_leaf 1\n";

	assert_text(X86({AT(x86_leaf, 3), .frame = SP + 16},
			STACK(1, INNER, SP + 32, OUTER, 0, X86_ROOT)),
		    whole);
	assert_text(
		X86({AT(x86_leaf, 6), .frame = SP + 8}, STACK(INNER, SP + 24, OUTER, 0, X86_ROOT)),
		whole);
	/* No call comes before that address. */
	assert_text(X86({AT(x86_leaf, 6), .frame = SP + 8},
			STACK(INNER + 1, SP + 24, OUTER, 0, X86_ROOT)),
		    "[cut off];x86_leaf 1\n");
}

TEST(a_search_stands_in_for_an_unknown_frame_pointer)
{
	const char *whole = "x86_root;x86_outer;x86_inner;x86_leaf 1\n";
	const struct moment blocked = {.pc = AT(x86_leaf, 6)};

	assert_text(unwind_copy(&unwind_x86_64, blocked,
				STACK(INNER, 7, INNER, SP + 40, OUTER, 0, X86_ROOT)),
		    whole);
	/* What an earlier call left behind leads to the root too. */
	assert_text(
		unwind_copy(&unwind_x86_64, blocked,
			    STACK(INNER, SP + 24, AT(x86_other, 9), SP + 40, OUTER, 0, X86_ROOT)),
		whole);
	assert_text(unwind_copy(&unwind_x86_64, blocked, STACK(INNER, 0, X86_ROOT)),
		    "[cut off];x86_inner;x86_leaf 1\n");
}

TEST(the_kernels_chain_goes_on_where_the_copy_ends)
{
	struct moment moment = {AT(x86_leaf, 6), SP + 8, .returns = RETURNS(OUTER, X86_ROOT)};

	assert_text(unwind_copy(&unwind_x86_64, moment, STACK(INNER)),
		    "x86_root;x86_outer;x86_inner;x86_leaf 1\n");
	/* It disagrees with the copy. */
	assert_text(unwind_copy(&unwind_x86_64, moment, STACK(INNER, SP + 24, AT(x86_other, 9))),
		    "[cut off];x86_other;x86_inner;x86_leaf 1\n");
	moment.returns = (struct sink_returns)RETURNS(AT(x86_plain, 6), X86_ROOT);
	assert_text(unwind_copy(&unwind_x86_64, moment, STACK(INNER)),
		    "[cut off];x86_plain;x86_inner;x86_leaf 1\n");
	moment.by_returns = true;
	assert_text(unwind_copy(&unwind_x86_64, moment, STACK(INNER)),
		    "x86_root;[unknown];x86_plain;x86_inner;x86_leaf 1\n");
}

#define ARM_CALL(to) ".4byte 0x94000000 | ((" #to " - .) / 4 & 0x3ffffff)\n"
/* As gcc has it, with the record lowest: stp x29, x30, [sp, -32]!; mov x29, sp; bl; ldp; ret */
#define ARM_FRAMED(name, call) \
	CODE(name, ".4byte 0xa9be7bfd, 0x910003fd\n" call ".4byte 0xa8c27bfd, 0xd65f03c0")

/* svc 0; ret */
CODE(arm_leaf, ".4byte 0xd4000001, 0xd65f03c0");
ARM_FRAMED(arm_inner, ARM_CALL(arm_leaf));
ARM_FRAMED(arm_outer, ARM_CALL(arm_inner));
ARM_FRAMED(arm_pointing, ".4byte 0xd63f0000\n");
ROOT(arm_root, ARM_CALL(arm_outer));

#define ARM(...) unwind_copy(&unwind_arm64, (struct moment)__VA_ARGS__)

TEST(arm64_does_without_its_link_register)
{
	const uint64_t outer = AT(arm_outer, 12), root = AT(arm_root, 4),
		       pointing = AT(arm_pointing, 12);
	const uint64_t signature = UINT64_C(0xab) << 48;
	const char *whole = "arm_root;arm_outer;arm_inner;arm_leaf 1\n";

	assert_text(ARM({AT(arm_leaf, 4), SP, .link = AT(arm_inner, 12)},
			STACK(SP + 32, outer | signature, 0, 0, 0, root)),
		    whole);
	assert_text(ARM({.pc = AT(arm_leaf, 4)}, STACK(SP + 32, outer, 0, 0, 0, root)), whole);
	assert_text(ARM({.pc = AT(arm_leaf, 4)}, STACK(SP + 32, pointing, 0, 0, 0, root)),
		    "arm_root;arm_pointing;[unknown];arm_leaf 1\n");
	/* Generated code's record says nothing of where its frame ends. */
	assert_text(ARM({JIT_START, SP, .link = JIT_START + 8},
			STACK(SP + 32, pointing, 0, 0, 0, root)),
		    "arm_root;arm_pointing;[unknown] 1\n");
}

TEST(x86_instructions_have_their_lengths)
{
	static const struct {
		uint8_t length, bytes[2 * INSTRUCTION_LONGEST];
	} all[] = {
		{10, {0x48, 0xb8}},                        /* movabs */
		{4, {0x66, 0xb8}},                         /* mov of 16 bits */
		{11, {0xc7, 0x04, 0x25}},                  /* movl to an absolute address */
		{7, {0xf6, 0x05}},                         /* testb, beside rip */
		{2, {0xf7, 0xd8}},                         /* neg */
		{4, {0xf3, 0x0f, 0x1e, 0xfa}},             /* endbr64 */
		{6, {0x66, 0x0f, 0x3a, 0x0f, 0xc1}},       /* palignr */
		{3, {0xc5, 0xf8, 0x77}},                   /* vzeroupper */
		{6, {0xc4, 0xe3, 0x7d, 0x18, 0xc1}},       /* vinsertf128 */
		{8, {0x62, 0xf1, 0xfe, 0x48, 0x6f, 0x44}}, /* vmovdqu64 from the stack */
	};

	for (size_t i = 0; i < ARRAY_LEN(all); i++) {
		struct decoded instruction = {0};

		instruction_x86_64(all[i].bytes, &instruction);
		assert_int_equal(instruction.length, all[i].length);
		assert_int_equal(instruction.flow, FLOW_NEXT);
	}
}

#define DECODE(...) \
	({ \
		struct decoded decoded_ = {0}; \
		instruction_x86_64((const uint8_t[2 *INSTRUCTION_LONGEST]){__VA_ARGS__}, \
				   &decoded_); \
		decoded_; \
	})

TEST(x86_instructions_give_the_addresses_that_they_name)
{
	const struct decoded store = DECODE(0x48, 0xc7, 0x05, 0x10, 0, 0, 0, 0, 0x20, 0x40, 0);
	const struct decoded by_table = DECODE(0x3e, 0xff, 0x24, 0xc5, 0, 0x30, 0x40, 0);

	assert_int_equal(store.relative_at, 3);
	assert_int_equal(store.operand, 11 + 0x10);
	assert_int_equal(store.immediate, 0x402000);
	assert_int_equal(by_table.flow, FLOW_JUMP_POINTER);
	assert_true(by_table.is_indexed && !by_table.relative_at);
	assert_int_equal(by_table.operand, 0x403000);
	assert_int_equal(DECODE(0xc5, 0xfe, 0x6f, 0x05).relative_at, 4); /* vmovdqu */
	assert_false(DECODE(0xff, 0x24, 0x24).is_indexed);               /* jmp *(%rsp) */
	assert_true(DECODE(0x48, 0x8d, 0x05).takes_address);
}

TEST(x86_padding_marks_and_traps_are_told_apart)
{
	assert_true(DECODE(0x66, 0x2e, 0x0f, 0x1f, 0x84).is_padding && DECODE(0xcc).is_padding);
	assert_false(DECODE(0x41, 0x90).is_padding); /* xchg %eax, %r8d */
	assert_false(DECODE(0xf3, 0x0f, 0x1e, 0xfa).is_padding);
	assert_true(DECODE(0xf3, 0x0f, 0x1e, 0xfa).is_landing_mark);
	assert_true(DECODE(0x0f, 0x05).is_fixed); /* syscall */
	assert_true(DECODE(0x06).is_invalid);
	assert_int_equal(DECODE(0x0f, 0x0b).flow, FLOW_STOP);
	assert_int_equal(DECODE(0xf4).flow, FLOW_STOP);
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
	uint64_t caller = 0;

	arm.regs[30] = 0x444;
	assert_true(cfi_find_caller(&leaf, &arm, SP, &caller));
	assert_int_equal(caller, 0x444);
	cfi_leave(&leaf, &arm, SP, caller);
	assert_false(cfi_find_caller(&leaf, &arm, SP, &caller));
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
	  cmocka_unit_test(the_code_says_what_tables_do_not),
	  cmocka_unit_test(what_is_learnt_after_a_save_is_not_used_before_it),
	  cmocka_unit_test(a_chain_of_the_kernels_starts_again_at_a_signal),
	  cmocka_unit_test(x86_code_with_no_rules_is_followed_to_its_return),
	  cmocka_unit_test(a_search_stands_in_for_an_unknown_frame_pointer),
	  cmocka_unit_test(the_kernels_chain_goes_on_where_the_copy_ends),
	  cmocka_unit_test(arm64_does_without_its_link_register),
	  cmocka_unit_test(x86_instructions_have_their_lengths),
	  cmocka_unit_test(x86_instructions_give_the_addresses_that_they_name),
	  cmocka_unit_test(x86_padding_marks_and_traps_are_told_apart),
	  cmocka_unit_test(the_link_register_is_good_for_one_step),
	  cmocka_unit_test(expressions_run_and_bad_ones_fail))
