/* What the kernel's probes need to know of this machine's instructions and registers. */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/procfs.h>

enum probe_fit {
	PROBE_FITS,
	PROBE_FITS_NEXT, /* it uses only registers, so a probe on the next one sees the same */
	PROBE_MISREAD,   /* the kernel would accept a probe, and then run something else */
	PROBE_REFUSED,   /* as is known without the slow trial that finds any others */
	PROBE_UNDECIDED, /* a branch, and the sampled registers do not show whether it is taken */
};

struct probed_instruction {
	uint8_t fit;
	bool has_popped;    /* as a landing: the return address is gone from the stack already */
	uint32_t condition; /* for probe_is_taken(); 0 if it has none */
};

/* The system call from which a stopped thread is about to return. */
struct failed_call {
	uint64_t errnum; /* 0 if there is none, or it cannot be made again */
	uint64_t number, arguments[4];
};

/* A sample has the PROBE_REGS registers of PROBE_REGS_MASK. The first is the stack pointer. */
#if defined(__x86_64__)

#define PROBE_MACHINE EM_X86_64
#define PROBE_IRELATIVE R_X86_64_IRELATIVE
#define PROBE_LOCAL_ENTRY(other) 0
#define PROBE_REGS 2
#define PROBE_REGS_MASK (1 << 7 | 1 << 9) /* and the flags */

/*
 * The kernel looks up a vector instruction's opcode in its table of one-byte opcodes. So it takes
 * vpbroadcastb for a jump and emulates that, and vcmpps for a return.
 */
static inline enum probe_fit probe_fit_vector(uint8_t opcode, uint8_t modrm)
{
	static const uint8_t jumps[] = {0x0f, 0x90, 0x9a, 0x9d, 0xc2, 0xc3, 0xca,
					0xcb, 0xe8, 0xe9, 0xea, 0xeb, 0xff};

	if (modrm >= 0xc0 || opcode == 0x77) /* vzeroupper has no operand */
		return PROBE_FITS_NEXT;
	return opcode >> 4 == 7 || memchr(jumps, opcode, sizeof(jumps)) ? PROBE_MISREAD
									: PROBE_FITS;
}

static inline struct probed_instruction probe_instruction(const uint8_t *bytes)
{
	static const uint8_t prefixes[] = {0x26, 0x2e, 0x36, 0x3e, 0x64,
					   0x65, 0x66, 0x67, 0xf2, 0xf3};
	const uint8_t *at = bytes;

	while (at < bytes + 14 && (*at >> 4 == 4 || memchr(prefixes, *at, sizeof(prefixes))))
		at++;

	const int vector = *at == 0xc5 ? 2 : *at == 0xc4 ? 3 : *at == 0x62 ? 4 : 0;

	if (memchr(bytes, 0x3e, (size_t)(at - bytes))) /* notrack */
		return (struct probed_instruction){.fit = PROBE_REFUSED};
	if (vector)
		return (struct probed_instruction){
			.fit = (uint8_t)probe_fit_vector(at[vector], at[vector + 1])};
	if (*at >> 4 == 7)
		return (struct probed_instruction){.condition = *at};
	if (*at == 0x0f && at[1] >> 4 == 8)
		return (struct probed_instruction){.condition = at[1]};
	return (struct probed_instruction){*at >> 2 == 0xe0 >> 2 ? PROBE_UNDECIDED : PROBE_FITS,
					   .has_popped = *at == 0xff};
}

static inline bool probe_is_taken(uint32_t condition, const uint64_t *regs)
{
	const bool carry = regs[1] & 1, parity = regs[1] >> 2 & 1, zero = regs[1] >> 6 & 1;
	const bool sign = regs[1] >> 7 & 1, overflow = regs[1] >> 11 & 1;
	const bool holds[] = {overflow,
			      carry,
			      zero,
			      carry || zero,
			      sign,
			      parity,
			      sign != overflow,
			      zero || sign != overflow};

	return !condition || holds[condition >> 1 & 7] != (condition & 1);
}

static inline struct failed_call probe_failed_call(const elf_gregset_t regs)
{
	struct user_regs_struct named;

	memcpy(&named, regs, sizeof(named));
	return (struct failed_call){
		-named.rax, named.orig_rax, {named.rdi, named.rsi, named.rdx, named.r10}};
}

static inline void probe_set_errnum(elf_gregset_t regs, uint64_t errnum)
{
	regs[offsetof(struct user_regs_struct, rax) / sizeof(*regs)] = -errnum;
}

#elif defined(__aarch64__)

#define PROBE_MACHINE EM_AARCH64
#define PROBE_IRELATIVE R_AARCH64_IRELATIVE
#define PROBE_LOCAL_ENTRY(other) 0
#define PROBE_REGS 1
#define PROBE_REGS_MASK (UINT64_C(1) << 31) /* the kernel does not offer the flags */

static inline struct probed_instruction probe_instruction(const uint8_t *bytes)
{
	const bool is_conditional = bytes[3] == 0x54 || (bytes[3] & 0x7c) == 0x34;

	return (struct probed_instruction){.fit = is_conditional ? PROBE_UNDECIDED : PROBE_FITS};
}

static inline bool probe_is_taken(uint32_t condition, const uint64_t *regs)
{
	(void)regs;
	return !condition;
}

/* The result has replaced the first argument, and the kernel does not show its copy. */
static inline struct failed_call probe_failed_call(const elf_gregset_t regs)
{
	(void)regs;
	return (struct failed_call){0};
}

#define probe_set_errnum(regs, errnum) ((void)0)

#else

#define PROBE_MACHINE EM_PPC64
#define PROBE_IRELATIVE R_PPC64_IRELATIVE
#define PROBE_LOCAL_ENTRY(other) ((unsigned int)PPC64_LOCAL_ENTRY_OFFSET(other))
#define PROBE_REGS 3
#define PROBE_REGS_MASK (1 << 1 | UINT64_C(1) << 35 | UINT64_C(1) << 38) /* and CTR and CR */

/* The condition is the instruction itself: bc, bclr, bcctr or bctar. */
static inline struct probed_instruction probe_instruction(const uint8_t *bytes)
{
	uint32_t word;

	memcpy(&word, bytes, sizeof(word));

	const uint32_t minor = word >> 1 & 1023;
	const bool is_branch = word >> 26 == 16 ||
			       (word >> 26 == 19 && (minor == 16 || minor == 528 || minor == 560));

	return (struct probed_instruction){.condition = is_branch ? word : 0};
}

static inline bool probe_is_taken(uint32_t condition, const uint64_t *regs)
{
	const uint32_t options = condition >> 21 & 31, bit = condition >> 16 & 31;
	const bool counter_agrees = options & 4 || (regs[1] == 1) == (options >> 1 & 1);
	const bool bit_agrees = options & 16 || (regs[2] >> (31 - bit) & 1) == (options >> 3 & 1);

	return !condition || (counter_agrees && bit_agrees);
}

enum {
	POWER_FIRST_ARGUMENT = 34,
	POWER_CR = 38,
	POWER_TRAP = 40,
	POWER_TRAP_SC = 0xc00,   /* gives an errno as it is, and sets CR0's SO */
	POWER_TRAP_SCV = 0x3000, /* gives it negated */
};

static inline struct failed_call probe_failed_call(const elf_gregset_t regs)
{
	const uint64_t trap = regs[POWER_TRAP] & 0xfff0;
	const bool sc_failed = trap == POWER_TRAP_SC && regs[POWER_CR] >> 28 & 1;

	return (struct failed_call){trap == POWER_TRAP_SCV ? -regs[3] : regs[3] * sc_failed,
				    regs[0],
				    {regs[POWER_FIRST_ARGUMENT], regs[4], regs[5], regs[6]}};
}

static inline void probe_set_errnum(elf_gregset_t regs, uint64_t errnum)
{
	regs[3] = (regs[POWER_TRAP] & 0xfff0) == POWER_TRAP_SCV ? -errnum : errnum;
}

#endif
