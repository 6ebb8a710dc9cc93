/*
 * What the stubs of counted functions call (agent/function.h). A stub has saved x16, x17 and the
 * link register, and has the site's code in w17. All other registers and flags are kept here: a
 * compiler that has seen a function may leave values in any register that the function spares.
 */
#include "agent/function_protocol.h"

#define VISIT 16 /* a struct site_visit */
#define SAVED(n) (64 + 8 * (n))
#define FRAME SAVED(20)
#define SVE_LENGTHS 35 /* 32 vectors, and 17 predicates of an eighth of that each */

	.arch_extension sve

.macro each_register do
	\do	x0, x1, [sp, SAVED(0)]
	\do	x2, x3, [sp, SAVED(2)]
	\do	x4, x5, [sp, SAVED(4)]
	\do	x6, x7, [sp, SAVED(6)]
	\do	x8, x9, [sp, SAVED(8)]
	\do	x10, x11, [sp, SAVED(10)]
	\do	x12, x13, [sp, SAVED(12)]
	\do	x14, x15, [sp, SAVED(14)]
.endm

.macro each_vector do
	.irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
	\do	q\n, [sp, 16 * \n]
	.endr
.endm

.macro each_scalable do
	.irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
	\do	z\n, [sp, 3 + \n, mul vl]
	.endr
	.irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15
	\do	p\n, [sp, \n, mul vl]
	.endr
.endm

	.text
	.balign 16
	.globl function_hook
	.hidden function_hook
	.type function_hook, %function
function_hook:
	.cfi_startproc
	hint	34 /* bti c */
	stp	x29, x30, [sp, -FRAME]!
	.cfi_adjust_cfa_offset FRAME
	.cfi_offset x29, -FRAME
	.cfi_offset x30, 8 - FRAME
	mov	x29, sp
	.cfi_def_cfa_register x29
	each_register stp
	mrs	x0, nzcv
	stp	x18, x0, [sp, SAVED(16)]
	add	x0, sp, FRAME + SITE_ARM64_FRAME
	stp	x17, x0, [sp, VISIT]
	ldr	x30, [sp, FRAME + SITE_ARM64_LINK]
	hint	7 /* xpaclri: the function may have signed it */
	str	x30, [sp, VISIT + 16]
	add	x0, sp, VISIT
	bl	function_quick
	cbz	w0, 2f

	mov	w1, w0
	add	x0, sp, VISIT
	mrs	x2, fpsr
	str	x2, [sp, SAVED(18)]
	adrp	x2, function_vectors
	ldr	w2, [x2, :lo12:function_vectors]
	cbnz	w2, 3f
	sub	sp, sp, 32 * 16
	each_vector str
	bl	function_slow
	each_vector ldr
1:	mov	sp, x29
	ldr	x2, [sp, SAVED(18)]
	msr	fpsr, x2

2:	ldp	x18, x0, [sp, SAVED(16)]
	msr	nzcv, x0
	each_register ldp
	.cfi_remember_state
	ldp	x29, x30, [sp], FRAME
	.cfi_def_cfa sp, 0
	.cfi_restore x29
	.cfi_restore x30
	ret
	.cfi_restore_state

	/* A system call would clear the predicates, and the vectors beyond their first 128 bits. */
3:	addvl	sp, sp, -32
	addvl	sp, sp, 32 - SVE_LENGTHS
	each_scalable str
	rdffr	p0.b
	str	p0, [sp, 16, mul vl]
	bl	function_slow
	ldr	p0, [sp, 16, mul vl]
	wrffr	p0.b
	each_scalable ldr
	b	1b
	.cfi_endproc
	.size function_hook, . - function_hook

/* What a patch and its stub do, with their jumps. */
.macro site code
	b	7f
7:	stp	x16, x17, [sp, -SITE_ARM64_FRAME]!
	str	x30, [sp, SITE_ARM64_LINK]
	mov	w17, \code
	nop
	adr	x16, function_hook
	blr	x16
	ldr	x30, [sp, SITE_ARM64_LINK]
	ldp	x16, x17, [sp], SITE_ARM64_FRAME
.endm

/* It runs with signals blocked, so nothing ever unwinds through it. */
	.globl function_trial
	.hidden function_trial
	.type function_trial, %function
function_trial:
	site	w0
	b	1f
1:	cbz	x2, 2f
	stp	x1, x30, [sp, -16]!
	blr	x2
	ldp	x1, x30, [sp], 16
2:	site	w1
	ret
	.size function_trial, . - function_trial

	.section .note.GNU-stack, "", %progbits
#ifdef __ARM_FEATURE_BTI_DEFAULT
/* The linker guards the agent's branches only if every object says that it is fit for that. */
	.section .note.gnu.property, "a"
	.balign 8
	.long 4, 16, 5
	.asciz "GNU"
	.long 0xc0000000, 4, 1, 0
#endif
