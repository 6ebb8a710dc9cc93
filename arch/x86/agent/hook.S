/*
 * What the stubs of counted functions call (agent/function.h). It keeps every register and flag: a
 * compiler that has seen a function may leave values in any register that the function spares.
 */
#include "agent/function_protocol.h"

#define VISIT 0 /* a struct site_visit */
#define SAVED(n) (48 + 8 * (n))
#define FRAME SAVED(10)
#define XSAVE_HEADER 512
#define XSAVE_SIZE 2688 /* up to the last register of AVX-512 */

.macro each_register do
	.set place, 0
	.irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
	\do %\register, SAVED(place)
	.set place, place + 1
	.endr
.endm

.macro save register, offset
	mov	\register, \offset-FRAME(%rbp)
.endm

.macro restore register, offset
	mov	\offset-FRAME(%rbp), \register
.endm

/* With no XSAVE, there are only SSE's registers. */
.macro vectors with, without
	mov	function_vectors(%rip), %eax
	xor	%edx, %edx
	test	%eax, %eax
	jz	8f
	\with	(%rsp)
	jmp	9f
8:	\without (%rsp)
9:
.endm

	.text
	.balign 16
	.globl function_hook
	.hidden function_hook
	.type function_hook, @function
function_hook:
	.cfi_startproc
	endbr64
	push	%rbp
	.cfi_adjust_cfa_offset 8
	.cfi_offset %rbp, -16
	mov	%rsp, %rbp
	.cfi_def_cfa_register %rbp
	lea	-FRAME(%rsp), %rsp
	each_register save
	/* popf would take as long as all the rest. */
	lahf
	seto	%al
	save	%rax, SAVED(9)
	mov	16(%rbp), %eax
	save	%rax, VISIT
	lea	24 + SITE_RED_ZONE(%rbp), %rax
	save	%rax, (VISIT + 8)
	mov	(%rax), %rax
	save	%rax, (VISIT + 16)
	mov	%rsp, %rdi
	and	$-16, %rsp
	call	function_quick
	test	%eax, %eax
	jz	1f

	mov	%eax, %esi
	sub	$XSAVE_SIZE, %rsp
	and	$-64, %rsp
	.irp word, 0, 1, 2, 3, 4, 5, 6, 7
	movq	$0, XSAVE_HEADER + 8 * \word(%rsp)
	.endr
	vectors	xsave64, fxsave64
	lea	VISIT - FRAME(%rbp), %rdi
	call	function_slow
	vectors	xrstor64, fxrstor64

1:	restore	%rax, SAVED(9)
	add	$127, %al
	sahf
	each_register restore
	leave
	.cfi_def_cfa %rsp, 8
	.cfi_restore %rbp
	ret
	.cfi_endproc
	.size function_hook, . - function_hook

/* What a patch and its stub do, with their jumps. */
.macro site code
	jmp	7f
7:	lea	-SITE_RED_ZONE(%rsp), %rsp
	push	\code
	call	*hook(%rip)
	lea	SITE_RED_ZONE + 8(%rsp), %rsp
.endm

/* It runs with signals blocked, so nothing ever unwinds through it. */
	.globl function_trial
	.hidden function_trial
	.type function_trial, @function
function_trial:
	site	%rdi
	jmp	1f
1:	test	%rdx, %rdx
	jz	2f
	push	%rsi
	call	*%rdx
	pop	%rsi
2:	site	%rsi
	ret
	.size function_trial, . - function_trial

	.section .data.rel.ro, "aw"
	.balign 8
hook:	.quad function_hook

	.section .note.GNU-stack, "", @progbits
/* Where the build asks for it, this marks the code as fit for IBT and shadow stacks. */
#include <cet.h>
