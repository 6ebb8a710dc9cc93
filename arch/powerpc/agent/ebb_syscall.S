/*
 * syscall(), so that an exec through it turns branches off first: the kernel keeps EBBHR and any
 * pending branch for the new program. It also notices a new seccomp filter. Like libc's, it has no
 * frame, since a clone() through it may return on another stack.
 */
#include <sys/syscall.h>

/* Code for POWER10 keeps no TOC. Our callers come through a stub, and restore their own. */
#ifdef __PCREL__
#define JUMP_TO(function) b function@notoc
#else
#define JUMP_TO(function) b function
#endif

	.abiversion 2
	.text
	.globl syscall
	.type syscall, @function
	.hidden syscall_exec, syscall_filter, syscall_failed
syscall:
	.cfi_startproc
	addis	2, 12, (.TOC. - syscall)@ha
	addi	2, 2, (.TOC. - syscall)@l
	.localentry syscall, . - syscall
	cmpwi	3, SYS_execve
	beq	1f
	cmpwi	3, SYS_execveat
	beq	1f
	cmpwi	3, SYS_seccomp
	beq	2f
	cmpwi	3, SYS_prctl
	beq	2f
	mr	0, 3
	mr	3, 4
	mr	4, 5
	mr	5, 6
	mr	6, 7
	mr	7, 8
	mr	8, 9
	sc
	bnslr
	JUMP_TO(syscall_failed)
1:	JUMP_TO(syscall_exec)
2:	JUMP_TO(syscall_filter)
	.cfi_endproc
	.size syscall, . - syscall

	.section .note.GNU-stack, "", @progbits
