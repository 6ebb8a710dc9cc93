/*
 * Where the hardware branches to, with every register live and nothing saved.
 *
 * There are three kinds of entry. A flat one stores the interrupted address, alone or with a stamp.
 * A lean one writes a whole record, with the other counters and the back chain. The full one saves
 * what C may change, and calls it. The first two come once for each PMC, whose number is part of an
 * instruction.
 *
 * All of them leave the 512 bytes below r1 alone, as the ELFv2 ABI demands of interrupt handlers,
 * and move r1 before they store, so that a signal's frame cannot land on what they saved.
 */
#include "agent/protocol.h"
#include "arch/powerpc/agent/ebb.h"

#define SCRATCH (512 + 96)
#define SAVED(n) (32 + 8 * ((n) - 3))
#define SAVED_CR SAVED(10)

	.abiversion 2
	.machine power8
	.text

/* Frees r3-r5. Leaves ebb_shared.reloads in r4, and this thread's struct ebb_thread in r3. */
.macro enter name, freezes=0
	.balign 32
	.globl \name
	.hidden \name
	.type \name, @function
\name:
	stdu	1, -SCRATCH(1)
	std	3, SAVED(3)(1)
	.if \freezes
	lis	3, MMCR0_FC@h
	mtspr	SPR_MMCR0, 3
	isync
	.endif
	std	4, SAVED(4)(1)
	std	5, SAVED(5)(1)
	mfspr	4, SPR_EBBHR
	addis	4, 4, (ebb_shared + 8 - \name)@ha
	addi	4, 4, (ebb_shared + 8 - \name)@l
	ld	3, -8(4)
	add	3, 3, 13
.endm

/* Given the new BESCR in r4. */
.macro return
	mtspr	SPR_BESCR, 4
	ld	3, SAVED(3)(1)
	ld	4, SAVED(4)(1)
	ld	5, SAVED(5)(1)
	addi	1, 1, SCRATCH
	rfebb	1
.endm

/*
 * The PMCs are reloaded and the alert is cleared before PME is set, or it would be raised again;
 * each isync makes the writes before it take effect, as rfebb does for the last. BESCR is changed
 * and not just written, because it also holds the transaction state that rfebb goes back to.
 */
.macro leave
	mfspr	4, SPR_BESCR
	li	5, 1
	rldimi	4, 5, 32, 63		/* set PME, and clear PMEO: the mask wraps round */
	lis	5, MMCR0_PMAE@h		/* and with it, clear FC and PMAO */
	isync
	mtspr	SPR_MMCR0, 5
	isync
	return
.endm

/* As agent_stamp(), into the word at that offset from r6. */
.macro stamp at
	mftb	5
	std	5, \at(6)
	mfspr	5, AGENT_SPR_CPU
	sth	5, \at + 6(6)
.endm

/*
 * Stores the interrupted address and region. The ring overwrites its oldest entry, which
 * the reader detects: so there is no comparison here, and no condition register to save.
 */
.macro flat kind, pmc, stamped
	enter	ebb_entry_\kind\pmc
	std	6, SAVED(6)(1)
	ld	6, THREAD_HEAD(3)
	ld	6, 0(6)
	/* 4 * (the sample's number % the table) */
	rlwinm	5, 6, 31 - \stamped, 30 - EBB_RELOADS_SHIFT, 29
	lwzx	4, 4, 5
	mtspr	SPR_PMC0 + \pmc, 4
	ld	4, THREAD_STEP(3)
	add	4, 4, 6
	/* Inside the ring, whatever the head holds. */
	rlwinm	6, 6, 0, 32 - AGENT_RING_SHIFT, 28 - \stamped
	ld	5, THREAD_RING(3)
	add	6, 6, 5
	mfspr	5, SPR_EBBRR
	std	5, 0(6)
	lhz	5, THREAD_REGION + 6(3)	/* over the top two bytes: code lies below 2^48 */
	sth	5, 6(6)
	.if \stamped
	stamp	8
	.endif
	ld	3, THREAD_HEAD(3)
	lwsync				/* the reader sees the address before the new head */
	std	4, 0(3)
	ld	6, SAVED(6)(1)
	leave
	.size ebb_entry_\kind\pmc, . - ebb_entry_\kind\pmc
.endm

.macro each_lean_gpr op
	.irp n, 6,7,8,9
	\op	\n, SAVED(\n)(1)
	.endr
.endm

/* With the first counter's value in r7 and its next in r4: gives the weight in r5. */
.macro lean_others pmc
	ld	5, THREAD_LOADED(\pmc)(3)
	clrldi	7, 7, 33		/* the events since the overflow */
	add	5, 5, 7
	neg	7, 4
	clrldi	7, 7, 33		/* PMC_OVERFLOW less the next value */
	std	7, THREAD_LOADED(\pmc)(3)
	li	8, 0
	.irp n, 1,2,3,4,5,6
	.if \n - \pmc
	li	7, 0			/* what it stays if the guard steps over the read */
	mfspr	7, SPR_PMC0 + \n
	mtspr	SPR_PMC0 + \n, 8
	lbz	9, THREAD_PLACES + \n(3)
	stdx	7, 6, 9
	.endif
	.endr
.endm

/* Deals with the counters, and leaves the record's start in r6 for .Llean_record. */
.macro lean pmc
	enter	ebb_entry_lean\pmc
	mfcr	5
	std	5, SAVED_CR(1)
	each_lean_gpr std
	ld	6, THREAD_CURSOR(3)
	ld	5, THREAD_LIMIT(3)
	cmpld	6, 5
	bge-	.Llean_to_full
	li	7, 0
	mfspr	7, SPR_PMC0 + \pmc
	cmpwi	7, 0
	bge-	.Llean_to_full		/* it was another counter that overflowed */
	ld	5, THREAD_TAKEN(3)
	addi	5, 5, 1
	std	5, THREAD_TAKEN(3)
	rlwinm	5, 5, 2, 30 - EBB_RELOADS_SHIFT, 29
	lwzx	4, 4, 5
	mtspr	SPR_PMC0 + \pmc, 4
	ld	5, THREAD_PERIOD(3)
	ld	8, THREAD_OTHER_COUNT(3)
	cmpdi	8, 0
	beq	.Llean_record
	lean_others \pmc
	ld	8, THREAD_OTHER_COUNT(3)
	b	.Llean_record
	.size ebb_entry_lean\pmc, . - ebb_entry_lean\pmc
.endm

/* The GPRs that C may change, but for the three that `enter` saved; and two for the entry's use. */
.macro each_volatile_gpr op, base
	.irp n, 0,2,6,7,8,9,10,11,12,30,31
	\op	\n, FRAME_GPRS + 8 * \n(\base)
	.endr
.endm

/* Applies `op` to all 64 VSRs, which hold the floating-point and vector registers. */
.macro each_vsr op
	.irp n, 0,8,16,24,32,40,48,56
	.irp m, 0,1,2,3,4,5,6,7
	li	5, FRAME_VSRS + 16 * (\n + \m)
	\op	\n + \m, 1, 5
	.endr
	.endr
.endm

	.globl ebb_entries, ebb_entries_end, ebb_resume_trap, ebb_read_branches
	.hidden ebb_entries, ebb_entries_end, ebb_resume_trap, ebb_read_branches
	.balign 32
ebb_entries:
	.irp pmc, 1,2,3,4
	flat	flat, \pmc, 0
	flat	stamped, \pmc, 1
	.endr
	.irp pmc, 1,2,3,4
	lean	\pmc
	.endr

/* Given the record in r6, its weight in r5 and the number of other counts in r8. */
.Llean_record:
	std	5, SAMPLE_WEIGHT(6)
	mfspr	5, SPR_EBBRR
	std	5, SAMPLE_ADDRESS(6)
	stamp	SAMPLE_STAMP
	li	5, SAMPLE_TYPE
	stw	5, 0(6)
	std	8, SAMPLE_OTHERS(6)	/* and no marks, branches or chain */
	ld	5, THREAD_REGION(3)
	std	5, SAMPLE_REGS(6)	/* nor a stack or a cut; the first counter, and the region */
	sldi	8, 8, 3
	add	7, 6, 8
	addi	7, 7, SAMPLE_PARTS	/* where the next word goes */
	ld	5, THREAD_WALKS(3)
	cmpdi	5, 0
	beq	.Llean_publish

	/* As walk_chain() in ebb_sample.c, with the frame in r4. */
	mflr	5
	std	5, 0(7)
	addi	9, 7, 8 * AGENT_CHAIN	/* the last word that may be used */
	addi	4, 1, SCRATCH
	ld	5, THREAD_STACK_LOW(3)
	ld	8, THREAD_LAST_FRAME(3)
	cmpld	4, 5
	blt-	2f
	/* Two frames a turn, which spares a move and a check of the room. */
1:	cmpld	4, 8
	bgt-	2f
	ld	5, 16(4)
	stdu	5, 8(7)
	ld	5, 0(4)
	cmpld	5, 4
	ble	3f
	cmpld	5, 8
	bgt-	3f
	ld	4, 16(5)
	stdu	4, 8(7)
	ld	4, 0(5)
	cmpld	4, 5
	ble	2f
	cmpld	7, 9
	blt+	1b
	li	5, 0			/* from now on C takes this thread's samples */
	std	5, THREAD_LIMIT(3)
	li	5, WALKS_DEEP
	std	5, THREAD_WALKS(3)
	b	2f
3:	mr	4, 5
2:	addi	7, 7, 8
	subf	5, 9, 7
	addi	5, 5, 8 * AGENT_CHAIN
	srdi	5, 5, 3
	sth	5, SAMPLE_CHAIN(6)
	cmpdi	4, 0
	beq+	.Llean_publish
	li	5, 1
	stb	5, SAMPLE_FLAGS(6)	/* SAMPLE_IS_CUT */

.Llean_publish:
	std	7, THREAD_CURSOR(3)
	subf	7, 6, 7
	stw	7, SAMPLE_SIZE(6)
	ld	4, THREAD_HEAD(3)
	ld	5, 0(4)
	add	5, 5, 7
	lwsync				/* the reader sees the record before the new head */
	std	5, 0(4)
	each_lean_gpr ld
	b	.Lleave_with_cr

.Llean_to_full:
	each_lean_gpr ld
	b	.Lfull

/*
 * Calls ebb.on_branch() on a stack of the agent's. Most of the cost is in the floating-point and
 * vector registers, which ebb_sample.c never touches, so they are saved only for other code.
 */
	enter	ebb_entry_full, 1
	mfcr	4
	std	4, SAVED_CR(1)
.Lfull:
	ld	5, THREAD_SIGNAL_STACK(3)
	ld	4, STACK_LOW(5)
	ld	5, STACK_SIZE(5)
	subf	4, 4, 1
	cmpld	4, 5
	blt-	.Lon_signal_stack

	ld	5, THREAD_FRAME(3)
	each_volatile_gpr std, 5
	addi	0, 1, SCRATCH
	std	0, FRAME_GPRS + 8(5)
	mr	30, 1
	mr	31, 3
	mr	1, 5
	mflr	0
	std	0, FRAME_LR(1)
	mfctr	0
	std	0, FRAME_CTR(1)
	mfxer	0
	std	0, FRAME_XER(1)
	ld	0, THREAD_SAVES_ALL(31)
	cmpdi	2, 0, 0			/* C keeps this field */
	beq	2, 1f
	each_vsr stxvd2x
	/* These two pass through f0 and v0, which are now saved. */
	mffs	0
	stfd	0, FRAME_FPSCR(1)
	mfvscr	0
	li	5, FRAME_VSCR
	stvx	0, 1, 5
	/* C expects to round to nearest, with no floating-point traps. */
	xxlxor	0, 0, 0
	mtfsf	0xff, 0, 1, 0

1:	std	1, THREAD_IN_CALL(31)
	ld	12, THREAD_ON_BRANCH(31)
	mtctr	12			/* the global entry point makes its TOC from r12 */
	mr	3, 1
	bctrl
	li	0, 0
	std	0, THREAD_IN_CALL(31)
	/* A reservation that the call left must not let an interrupted store-conditional succeed. */
	stdcx.	0, 0, 1

	beq	2, 2f
	li	5, FRAME_VSCR
	lvx	0, 1, 5
	mtvscr	0
	lfd	0, FRAME_FPSCR(1)
	mtfsf	0xff, 0, 1, 0
	each_vsr lxvd2x
2:	ld	0, FRAME_XER(1)
	mtxer	0
	ld	0, FRAME_CTR(1)
	mtctr	0
	ld	0, FRAME_LR(1)
	mtlr	0
	mr	5, 1
	mr	1, 30
	each_volatile_gpr ld, 5
.Lleave_with_cr:
	ld	4, SAVED_CR(1)
	mtcr	4
	leave

/*
 * If r1 left the alternate signal stack, the kernel would take that for free, and put the next
 * signal's frame over those in use. So the sample is dropped, as is any window, and each
 * period that has ended starts again. It must outlast this entry's return, though it may have been
 * only the rest of an earlier turn's.
 */
.Lon_signal_stack:
	ld	4, THREAD_COUNTING(3)
	cmpdi	4, 0
	bne	.Lleave_frozen
	std	4, THREAD_WINDOW(3)
	.irp n, 1,2,3,4,5,6
	ld	5, THREAD_LOADED(\n)(3)
	cmpdi	5, 0
	beq	1f
	mfspr	4, SPR_PMC0 + \n
	cmpwi	4, 0
	bge	2f
	cmpdi	5, EBB_SHORTEST
	bge	1f
	li	5, EBB_SHORTEST
	std	5, THREAD_LOADED(\n)(3)
1:	neg	5, 5
	clrldi	5, 5, 33		/* PMC_OVERFLOW less the period, or 0 for none */
	mtspr	SPR_PMC0 + \n, 5
2:
	.endr
	b	.Lleave_with_cr

/* Counts must not be dropped. They stay in the PMCs, for the signal's handler to restart them. */
.Lleave_frozen:
	ld	4, SAVED_CR(1)
	mtcr	4
	mfspr	4, SPR_BESCR
	li	5, 0
	rldimi	4, 5, 32, 63		/* clear PME and PMEO */
	return
	.size ebb_entry_full, . - ebb_entry_full
ebb_entries_end:

/* An entry returns here, to raise SIGILL, when a signal has been put off until it is done. */
	.type ebb_resume_trap, @function
ebb_resume_trap:
	.long	0
	.size ebb_resume_trap, . - ebb_resume_trap

/* mfbhrbe takes its entry's number as an immediate. The first 0 ends the history. */
	.type ebb_read_branches, @function
ebb_read_branches:
	.irp n, 0,8,16,24
	.irp m, 0,1,2,3,4,5,6,7
	li	4, 0
	mfbhrbe	4, \n + \m
	std	4, 8 * (\n + \m)(3)
	cmpdi	4, 0
	beqlr
	.endr
	.endr
	blr
	.size ebb_read_branches, . - ebb_read_branches

	.section .note.GNU-stack, "", @progbits
