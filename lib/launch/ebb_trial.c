/* Whether a counter's overflow brings a branch. It is tried on ourselves, with no agent. */
#include "launch/ebb_group.h"

#ifdef __powerpc64__

#include "arch/powerpc/ebb_event.h"
#include "arch/powerpc/ebb_registers.h"

#include <setjmp.h>
#include <signal.h>

enum {
	SPINS = 4 * AGENT_EBB_SHORTEST,
	TRIES = 3,
};

static sigjmp_buf evicted;

static void on_eviction(int number __attribute__((unused)))
{
	siglongjmp(evicted, 1);
}

/* The branch leaves the loop, and never returns to it. */
static bool branches_while_spinning(void)
{
	uint64_t branched, scratch;

	__asm__ volatile("	bcl	20,31,1f\n"
			 "1:	mflr	%1\n"
			 "	addi	%1,%1,3f-1b\n"
			 "	mtspr	%[ebbhr],%1\n"
			 "	mtctr	%[spins]\n"
			 "	li	%0,1\n"
			 "	mtspr	%[bescr],%[enabled]\n"
			 "	isync\n"
			 "	mtspr	%[mmcr0],%[counting]\n"
			 "	isync\n"
			 "2:	bdnz	2b\n"
			 "	li	%0,0\n"
			 "3:	li	%1,0\n"
			 "	mtspr	%[bescr],%1\n"
			 "	isync\n"
			 "	mtspr	%[ebbhr],%1"
			 : "=&r"(branched), "=&b"(scratch)
			 : [spins] "r"((uint64_t)SPINS), [enabled] "r"(BESCR_GE | BESCR_PME),
			   [counting] "r"((uint64_t)MMCR0_PMAE), [ebbhr] "i"(SPR_EBBHR),
			   [bescr] "i"(SPR_BESCR), [mmcr0] "i"(SPR_MMCR0)
			 : "lr", "ctr", "memory");
	return branched;
}

static bool overflows_unseen(unsigned int pmc)
{
	uint32_t values[8] = {0};

	spr_write(SPR_MMCR0, MMCR0_FC);
#define LOAD(n) spr_write(SPR_PMC0 + n, n == pmc ? PMC_OVERFLOW - AGENT_EBB_SHORTEST : 0);
	EACH_PMC(LOAD)

	const bool branched = branches_while_spinning();

	spr_write(SPR_MMCR0, MMCR0_FC);
#define READ(n) values[n] = (uint32_t)spr_read(SPR_PMC0 + n);
	EACH_PMC(READ)
	return !branched && values[pmc % 8] >= PMC_OVERFLOW;
}

/* If another program takes the PMU meanwhile, its registers raise SIGILL. */
unsigned int ebb_find_silent(const struct agent_group *group)
{
	volatile unsigned int silent = 0;
	struct sigaction before;
	sigset_t only, mask;

	sigemptyset(&only);
	sigaddset(&only, SIGILL);
	sigaction(SIGILL, &(struct sigaction){.sa_handler = on_eviction}, &before);
	sigprocmask(SIG_UNBLOCK, &only, &mask);
	if (!sigsetjmp(evicted, false)) {
		for (unsigned int i = 0; i < group->len; i++) {
			unsigned int tries = 0;

			while (group->at[i].period && tries < TRIES &&
			       overflows_unseen(ebb_pmc_of(&group->at[i])))
				tries++;
			silent |= tries == TRIES ? 1U << i : 0;
		}
	}
	spr_write(SPR_BESCR, 0);
	spr_write(SPR_EBBHR, 0);
	sigprocmask(SIG_SETMASK, &mask, NULL);
	sigaction(SIGILL, &before, NULL);
	return silent;
}

#else

unsigned int ebb_find_silent(const struct agent_group *group __attribute__((unused)))
{
	return 0;
}

#endif
