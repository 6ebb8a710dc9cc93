/* The registers of Event-Based Branches, for the agent and for the launcher's trial. */
#pragma once

/* User space's numbers for the special registers (Power ISA 2.07). */
#define SPR_SIER 768
#define SPR_PMC0 770 /* PMCn is this plus n */
#define SPR_MMCR0 779
#define SPR_SIAR 780
#define SPR_SDAR 781
#define SPR_EBBHR 804
#define SPR_EBBRR 805
#define SPR_BESCR 806

#define BESCR_GE 0x8000000000000000  /* branches are enabled; off while one is being handled */
#define BESCR_PME 0x0000000100000000 /* the PMU may raise one */

/* The only bits of MMCR0 that user space can see or change. */
#define MMCR0_FC 0x80000000   /* counters are frozen */
#define MMCR0_PMAE 0x04000000 /* an overflow will raise an alert */
#define MMCR0_PMAO 0x00000080 /* one has */

#define PMC_OVERFLOW 0x80000000

#ifndef __ASSEMBLER__

#include <stdint.h>

#define spr_read(number) \
	({ \
		uint64_t value_ = 0; /* what it stays if the guard steps over the instruction */ \
		__asm__ volatile("mfspr %0,%1" : "+r"(value_) : "i"(number) : "memory"); \
		value_; \
	})

/*
 * A write to a register of the PMU is sure to have taken effect only after a context-synchronizing
 * instruction (Power ISA 3.0B, Book III, section 9.4). The EBB registers get that too, and the
 * sync that the kernel's selftests give them: a branch may follow at once, and reads our variables.
 */
#define spr_write(number, value) \
	__asm__ volatile("mtspr %1,%0; .if %1 >= %2; sync; .endif; isync" \
			 : \
			 : "r"((uint64_t)(value)), "i"(number), "i"(SPR_EBBHR) \
			 : "memory")

/* A register's number is part of the instruction. */
#define EACH_PMC(each) each(1) each(2) each(3) each(4) each(5) each(6)

#endif
