/*
 * What the stubs of counted functions call (agent/function.h). A stub has saved r0, r12, CTR and LR,
 * and has the site's code in r0. All other registers are kept here: a compiler that has seen a
 * function may leave values in any register that the function spares.
 */
#include "agent/function_protocol.h"

#define VISIT 32 /* a struct site_visit */
#define SAVED(n) (80 + 8 * ((n) - 2))
#define SAVED_CR SAVED(12)
#define SAVED_XER SAVED(13)
#define FRAME SAVED(14)

/* Of the further frame that holds the vector registers. */
#define FPSCR 32
#define VSRS 48
#define VSCR (VSRS + 16 * 52)
#define VECTORS (VSCR + 16)

	.abiversion 2
	.machine power8
	.text

.macro each_register do
	.irp n, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11
	\do	\n, SAVED(\n)(1)
	.endr
.endm

/* A callee keeps the last twelve. Of vs14 to vs31 it keeps only one half. It leaves VSCR in r5. */
.macro each_vsr do
	.set number, 0
	.rept 52
	li	5, VSRS + 16 * number
	\do	number, 1, 5
	.set number, number + 1
	.endr
	li	5, VSCR
.endm

	.balign 32
	.globl function_hook
	.hidden function_hook
	.type function_hook, @function
function_hook:
	.cfi_startproc
	stdu	1, -FRAME(1)
	.cfi_def_cfa_offset FRAME
	each_register std
	.cfi_offset 2, SAVED(2) - FRAME
	addis	2, 12, (.TOC. - function_hook)@ha
	addi	2, 2, (.TOC. - function_hook)@l
	mflr	3
	mfcr	4
	mfxer	5
	std	3, FRAME + 16(1)
	.cfi_offset lr, 16
	std	4, SAVED_CR(1)
	std	5, SAVED_XER(1)
	addi	4, 1, FRAME + SITE_POWER_FRAME
	ld	5, FRAME + SITE_POWER_LINK(1)
	std	0, VISIT(1)
	std	4, VISIT + 8(1)
	std	5, VISIT + 16(1)
	addi	3, 1, VISIT
	bl	function_quick
	nop
	cmpwi	3, 0
	bne-	2f

1:	ld	3, FRAME + 16(1)
	ld	4, SAVED_CR(1)
	ld	5, SAVED_XER(1)
	mtlr	3
	mtcr	4
	mtxer	5
	each_register ld
	.cfi_remember_state
	addi	1, 1, FRAME
	.cfi_def_cfa_offset 0
	.cfi_restore 2
	.cfi_restore lr
	blr
	.cfi_restore_state

2:	mr	4, 3
	addi	3, 1, VISIT
	stdu	1, -VECTORS(1)
	.cfi_def_cfa_offset FRAME + VECTORS
	each_vsr stxvd2x
	/* These two pass through v0 and f0, which are now saved. */
	mfvscr	0
	stvx	0, 1, 5
	mffs	0
	stfd	0, FPSCR(1)
	bl	function_slow
	nop
	lfd	0, FPSCR(1)
	mtfsf	0xff, 0, 1, 0
	li	5, VSCR
	lvx	0, 1, 5
	mtvscr	0
	each_vsr lxvd2x
	addi	1, 1, VECTORS
	.cfi_def_cfa_offset FRAME
	b	1b
	.cfi_endproc
	.size function_hook, . - function_hook

/* What a patch and its stub do, with their jumps. The hook's address is in r6. */
.macro site code
	b	7f
7:	stdu	1, -SITE_POWER_FRAME(1)
	std	0, 32(1)
	std	12, 40(1)
	mflr	0
	std	0, SITE_POWER_LINK(1)
	mfctr	0
	std	0, 56(1)
	.rept 5
	mr	12, 6
	.endr
	mtctr	12
	.rept 2
	mr	0, \code
	.endr
	bctrl
	ld	0, 56(1)
	mtctr	0
	ld	0, SITE_POWER_LINK(1)
	mtlr	0
	ld	12, 40(1)
	ld	0, 32(1)
	addi	1, 1, SITE_POWER_FRAME
.endm

/* It runs with signals blocked, so nothing ever unwinds through it. */
	.globl function_trial
	.hidden function_trial
	.type function_trial, @function
function_trial:
	mflr	0
	bcl	20, 31, 3f
3:	mflr	6
	mtlr	0
	addi	6, 6, function_hook - 3b
	site	3
	b	1f
1:	cmpdi	5, 0
	beq	2f
	std	0, 16(1)
	stdu	1, -48(1)
	std	2, 24(1)
	std	4, 32(1)
	std	6, 40(1)
	mr	12, 5
	mtctr	12
	bctrl
	ld	2, 24(1)
	ld	4, 32(1)
	ld	6, 40(1)
	addi	1, 1, 48
	ld	0, 16(1)
	mtlr	0
2:	site	4
	blr
	.size function_trial, . - function_trial

	.section .note.GNU-stack, "", @progbits
