/*
 * Calls functions that have too little room for plain jumps, one instruction at a time. It prints
 * how many of the backtraces that it takes on the way do not come to main()'s caller.
 */
#include <execinfo.h>
#include <signal.h>
#include <stdio.h>

long by_island(long number), by_call(long number), by_cold_part(long number);
long step_through(long number, long (*function)(long));

#define BEGIN(name) ".globl " #name "; .type " #name ", @function; " #name ": .cfi_startproc\n"
#define END(name) ".cfi_endproc; .size " #name ", . - " #name "\n"
#define GROW(bytes) ".cfi_adjust_cfa_offset " #bytes "\n"

/* clang-format off */
__asm__(".pushsection .text\n"
	/* The island for its return lies where the frame is larger. */
	BEGIN(by_island)
	"push $0;" GROW(8) "push $0;" GROW(8) "push $0;" GROW(8)
	"lea 1(%rdi), %rdi; lea 2(%rdi), %rdi; lea 3(%rdi), %rdi; lea 4(%rdi), %rdi\n"
	"add $16, %rsp;" GROW(-16) "call by_call; pop %rdx;" GROW(-8) "ret\n"
	END(by_island)
	BEGIN(by_call)
	"push %rbx;" GROW(8) "call by_cold_part; add $1000, %rax; pop %rbx;" GROW(-8) "ret\n"
	END(by_call)
	BEGIN(by_cold_part)
	"mov %rdi, %rax; test $1, %al; {disp32} jz by_cold_part.cold; add $100000, %rax; ret\n"
	END(by_cold_part)
	BEGIN(by_cold_part.cold) "ret\n" END(by_cold_part.cold)
	BEGIN(step_through)
	"pushf;" GROW(8) "pushf;" GROW(8) "orq $0x100, (%rsp); popf;" GROW(-8)
	"call *%rsi; popf;" GROW(-8) "ret\n"
	END(step_through)
	".popsection");
/* clang-format on */

static void *outermost;
static volatile int steps, cut_short;

static void walk_stack(int number __attribute__((unused)))
{
	void *frames[64];
	int count = backtrace(frames, 64);

	while (count && frames[count - 1] != outermost)
		count--;
	cut_short += !count;
	steps++;
}

int main(void)
{
	outermost = __builtin_return_address(0);
	/* The first call loads the unwinder, and has the agent make its records. */
	walk_stack(0);
	by_island(0);
	sigaction(SIGTRAP, &(struct sigaction){.sa_handler = walk_stack}, NULL);
	for (long number = 0; number < 2; number++)
		printf("%ld ", step_through(number, by_island));
	printf("%d cut short\n", cut_short);
	return steps < 30;
}
