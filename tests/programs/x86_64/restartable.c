/*
 * A restartable sequence (rseq), laid out as allocators with per-CPU caches have it. The kernel
 * knows one by its addresses, so the program checks that its instructions are where they were.
 */
#include "tests/programs/scenario.h"

#include <linux/rseq.h>

extern const struct rseq_cs sequence;
void add_one(long *counter);

/* It commits just before its return, and the signature of its way out looks like padding. */
__asm__(".p2align 6; .type add_one, @function\n"
	"add_one: movabs $1, %rax; movabs $2, %rax; lea sequence(%rip), %rax; mov %rax, -8(%rsp)\n"
	"1: addq $1, (%rdi)\n"
	"2: xor %eax, %eax; ret; .size add_one, . - add_one\n"
	"nopl 0x53053053(%rip)\n"
	"3: jmp add_one\n"
	".pushsection __rseq_cs, \"aw\"; .balign 32\n"
	"sequence: .quad 0, 1b, 2b - 1b, 3b\n"
	".popsection");

int main(void)
{
	long counter = 0;

	add_one(&counter);
	must(counter == 1);
	must(!memcmp((const void *)sequence.start_ip, "\x48\x83\x07\x01", 4));
	must(!memcmp((const char *)sequence.abort_ip - 4, "\x53\x30\x05\x53", 4));
	return 0;
}
