/* The registers that unwinding starts from. The agent may use the macros and unwind_capture(). */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

enum {
	UNWIND_MAX_REGS = 34,
	/* The most of a stack that is read: 1 MiB, and what a program starts with. */
	UNWIND_MOST_STACK = (1024 + 128) << 10,
};

/* Unwinding needs no other words of a stack. The bits up to 55 may hold a signature. */
static inline bool unwind_may_be_address(uint64_t word)
{
	return word - 0x10000 < UINT64_C(1) << 55;
}

/*
 * Registers lie in UNWIND_REGS slots, in the order that the kernel writes them for a
 * sample_regs_user of the architecture's `perf_mask`. unwind_capture() fills the same slots from a
 * signal's context.
 */
#if defined(__x86_64__)

#define UNWIND_NATIVE (&unwind_x86_64)
#define UNWIND_REGS 17
#define UNWIND_SP 7

static inline void unwind_capture(const ucontext_t *context, uint64_t *regs)
{
	static const uint8_t order[UNWIND_REGS] = {
		REG_RAX, REG_RBX, REG_RCX, REG_RDX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_RIP,
		REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};

	for (int i = 0; i < UNWIND_REGS; i++)
		regs[i] = (uint64_t)context->uc_mcontext.gregs[order[i]];
}

#elif defined(__aarch64__)

#define UNWIND_NATIVE (&unwind_arm64)
#define UNWIND_REGS 33
#define UNWIND_SP 31

static inline void unwind_capture(const ucontext_t *context, uint64_t *regs)
{
	for (int i = 0; i < 31; i++)
		regs[i] = context->uc_mcontext.regs[i];
	regs[31] = context->uc_mcontext.sp;
	regs[32] = context->uc_mcontext.pc;
}

#elif defined(__powerpc64__)

#define UNWIND_NATIVE (&unwind_ppc64)
#define UNWIND_REGS 34
#define UNWIND_SP 1

static inline void unwind_capture(const ucontext_t *context, uint64_t *regs)
{
	/* gp_regs is the kernel's pt_regs: 32 is the instruction address, and 36 is LR. */
	for (int i = 0; i <= 32; i++)
		regs[i] = context->uc_mcontext.gp_regs[i];
	regs[33] = context->uc_mcontext.gp_regs[36];
}

#else
#error "pmutool runs on x86-64, arm64 and ppc64le"
#endif

/* A slot that call frame information never names. */
#define UNWIND_NO_COLUMN UINT8_MAX
#define UNWIND_COLUMNS_0_TO_31 \
	0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, \
		25, 26, 27, 28, 29, 30, 31

struct decoded;

struct unwind_arch {
	const char *machine; /* as uname(2) names it */
	uint64_t perf_mask;  /* the bit of each slot in sample_regs_user */
	unsigned int count;
	uint8_t columns[UNWIND_MAX_REGS]; /* each slot's DWARF number */
	uint8_t pc, sp;                   /* slots */
	uint8_t link;                     /* the slot of the return address column */
	uint64_t code_mask;               /* the bits of a return address that are an address */

	/*
	 * For code with no call frame information: the slot that points at a chain of frame
	 * records, each starting with a pointer to the next, and where a return address lies.
	 */
	uint8_t chain;
	uint8_t return_offset;
	bool return_in_next; /* in the caller's record, not the function's own */

	uint8_t frame;      /* the slot of the frame pointer */
	uint64_t preserved; /* a bit for each slot that a call leaves as it was, but for sp */
	uint8_t alignment;  /* of instructions */
	void (*decode)(const uint8_t *bytes, struct decoded *instruction);

	/*
	 * The code that a signal handler returns to, where that may have no call frame information:
	 * two instructions, and how far above the stack pointer the kernel has put each slot.
	 */
	struct {
		uint8_t code[9], size, second;
		uint16_t (*place)(unsigned int slot);
	} sigreturn;
};

extern const struct unwind_arch unwind_x86_64, unwind_arm64, unwind_ppc64;
