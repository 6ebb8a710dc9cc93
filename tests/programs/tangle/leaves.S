/*
 * Leaves with no call frame information: a20 uses no stack, a21 saves registers, a22 has a frame
 * with a record, and a23 has one without. Each counts down from the low bits of its second argument.
 */
#define BEGIN(name) .globl name; .type name, %function; .balign 16; name:
#define END(name) .size name, . - name

	.text
#if defined(__x86_64__)
#define COUNT(in) mov %esi, in; and $7, in; 1: dec in; jns 1b; mov %esi, %eax
BEGIN(a20)
	COUNT(%ecx)
	ret
END(a20)
BEGIN(a21)
	push %rbx
	push %r12
	COUNT(%ebx)
	pop %r12
	pop %rbx
	ret
END(a21)
BEGIN(a22)
	push %rbp
	mov %rsp, %rbp
	sub $80, %rsp
	and $-32, %rsp
	COUNT(%ecx)
	leave
	ret
END(a22)
BEGIN(a23)
	push %rbp
	sub $160, %rsp
	COUNT(%ecx)
	add $160, %rsp
	pop %rbp
	ret
END(a23)
#elif defined(__aarch64__)
#define COUNT(in) and in, w1, 7; 1: subs in, in, 1; b.pl 1b; mov w0, w1
BEGIN(a20)
	COUNT(w2)
	ret
END(a20)
BEGIN(a21)
	stp x19, x20, [sp, -16]!
	COUNT(w19)
	ldp x19, x20, [sp], 16
	ret
END(a21)
BEGIN(a22)
	stp x29, x30, [sp, -96]!
	mov x29, sp
	COUNT(w30)
	ldp x29, x30, [sp], 96
	ret
END(a22)
BEGIN(a23)
	sub sp, sp, 160
	str x30, [sp, 24]
	COUNT(w30)
	ldr x30, [sp, 24]
	add sp, sp, 160
	ret
END(a23)
#else
#define COUNT(in) andi. in, 4, 7; 1: addic. in, in, -1; bge 1b; mr 3, 4
	.abiversion 2
BEGIN(a20)
	COUNT(5)
	blr
END(a20)
BEGIN(a21)
	std 30, -16(1)
	COUNT(30)
	ld 30, -16(1)
	blr
END(a21)
BEGIN(a22)
	mflr 0
	std 0, 16(1)
	stdu 1, -96(1)
	bcl 20, 31, 2f
2:	COUNT(5)
	addi 1, 1, 96
	ld 0, 16(1)
	mtlr 0
	blr
END(a22)
BEGIN(a23)
	stdu 1, -160(1)
	COUNT(5)
	addi 1, 1, 160
	blr
END(a23)
#endif
	.section .note.GNU-stack, "", %progbits
