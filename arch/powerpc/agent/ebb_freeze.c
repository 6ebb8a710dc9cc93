/*
 * What regions miss while the PMCs are frozen.
 *
 * The kernel has an overflow freeze every PMC (MMCR0[FCECE], which is not ours to clear), and the
 * branch that thaws them is taken only in user code. So the rest of a long system call is counted
 * by nothing. Nor is the moment of the overflow recorded: it is worked out from what was counted.
 */
#include "agent/region.h"
#include "arch/powerpc/agent/ebb.h"
#include "arch/powerpc/ebb_event.h"

#include <sys/param.h>
#include <sys/resource.h>

enum {
	CODE_CYCLES = 0x1e,
	CODE_RUN_CYCLES = 0xf4, /* on PMC6 */
	PROBE_NS = 200000,
	MOST_PER_NS = 64,  /* no event is that frequent */
	NOISE_PART = 1000, /* the PMCs and the CPU time agree to one part in this many */
};

/* The thread's times when its PMCs were last emptied. */
static PER_THREAD struct {
	uint64_t cpu_ns, kernel_ns;
} emptied;

static uint64_t kernel_ns(void)
{
	struct rusage usage = {0};

	getrusage(RUSAGE_THREAD, &usage);
	return (uint64_t)usage.ru_stime.tv_sec * 1000000000 +
	       (uint64_t)usage.ru_stime.tv_usec * 1000;
}

void ebb_freeze_reset(void)
{
	emptied.cpu_ns = region_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	emptied.kernel_ns = kernel_ns();
}

/* The PMC that counts all of the thread's cycles, or 0. */
static uint64_t find_clock(void)
{
	bool has_fifth = false, has_sixth = false;

	for (unsigned int i = 0; i < ebb.group.len; i++) {
		const struct agent_counter *counter = ebb.group.at[i].config;
		const uint64_t code = counter->code & ~(EBB_CODE_FLAG | EBB_CODE_PMC);
		const uint64_t pmc = ebb_pmc_of(counter);

		if (code == (pmc == 6 ? CODE_RUN_CYCLES : CODE_CYCLES) &&
		    !(counter->excluded & (EXCLUDE_USER | EXCLUDE_KERNEL)))
			return pmc;
		has_fifth |= pmc == 5;
		has_sixth |= pmc == 6;
	}
	/* These two run together. */
	return has_fifth && !has_sixth ? 6 : 0;
}

static bool counts_kernel(void)
{
	for (unsigned int i = 0; i < ebb.group.len; i++) {
		if (!(ebb.group.at[i].config->excluded & EXCLUDE_KERNEL))
			return true;
	}
	return false;
}

/* Cycles for each nanosecond. It leaves the PMCs frozen, and holding junk. */
static double measure_rate(uint64_t pmc)
{
	ebb_zero_counters();
	spr_write(SPR_MMCR0, 0);

	const uint64_t start = region_clock_ns(CLOCK_THREAD_CPUTIME_ID), first = ebb_read_pmc(pmc);
	uint64_t ns, cycles;

	do {
		ns = region_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start;
		cycles = ebb_read_pmc(pmc) - first;
	} while (ns && ns < PROBE_NS);
	spr_write(SPR_MMCR0, MMCR0_FC);
	ebb_freeze_reset();
	return cycles && ns ? MIN((double)cycles / (double)ns, MOST_PER_NS) : MOST_PER_NS;
}

/* By which PMC, and at what rate, counts are turned into CPU time. */
struct gauge {
	uint64_t pmc, count;
	double per_ns;
};

/* Without cycles, only the least time is known that the overflow could have taken. */
static struct gauge choose_gauge(uint64_t overflowed)
{
	const uint64_t clock = find_clock(), pmc = clock ?: overflowed, count = ebb_read_pmc(pmc);

	return (struct gauge){pmc, count, clock ? measure_rate(clock) : MOST_PER_NS};
}

/*
 * A gap is in elapsed time. So each open region gives up as great a part of its time since the last
 * carry as was lost of its CPU time, and sleeping or waiting for a CPU does not make that look
 * less.
 */
static void add_gaps(struct region_thread *thread, struct gauge gauge, uint64_t lost_ns)
{
	const struct region_group *group = &region_config.groups[0];
	const uint64_t now = agent_clock(), since = thread->groups[0].since;
	struct region_node *node = thread->holds ? thread->root->parent : thread->stack->current;

	for (; node; node = node->parent) {
		if (node == thread->beginning)
			continue;

		const uint64_t began = node->start[WORD_TIME];
		const uint64_t time = now - (began > since && began < now ? began : since);
		const int64_t start =
			gauge.pmc <= group->count
				? (int64_t)node->start[group->word + WORD_VALUES + gauge.pmc - 1]
				: 0;
		const double counted_ns =
			(double)MAX((int64_t)gauge.count - MAX(start, 0), 0) / gauge.per_ns;

		node->record->words[group->word + WORD_GAP] +=
			(uint64_t)((double)time * (double)lost_ns / ((double)lost_ns + counted_ns));
		node->record->flags |= REGION_FROZE;
	}
}

/* Gives how much of that CPU time went uncounted, which is no more than `most_ns`. */
static uint64_t book_freeze(struct region_thread *thread, uint64_t cpu_ns, uint64_t most_ns)
{
	uint64_t overflowed = 6;

	while (overflowed && ebb_read_pmc(overflowed) < PMC_OVERFLOW)
		overflowed--;
	if (!overflowed || most_ns <= cpu_ns / NOISE_PART)
		return 0;

	const struct gauge gauge = choose_gauge(overflowed);
	const uint64_t counted_ns = (uint64_t)((double)gauge.count / gauge.per_ns);

	if (cpu_ns <= counted_ns + cpu_ns / NOISE_PART)
		return 0;

	const uint64_t lost_ns = MIN(cpu_ns - counted_ns, most_ns);

	add_gaps(thread, gauge, lost_ns);
	return lost_ns;
}

static void add_cpu_time(struct region_node *node, uint64_t all_ns, uint64_t counted_ns)
{
	uint64_t *start = &node->start[region_config.groups[0].word];

	start[WORD_ENABLED] -= all_ns;
	start[WORD_RUNNING] -= counted_ns;
}

void ebb_freeze_account(struct region_thread *thread, bool was_live, bool is_branch)
{
	const uint64_t cpu_before = emptied.cpu_ns, kernel_before = emptied.kernel_ns;

	ebb_freeze_reset();

	const uint64_t cpu_ns = emptied.cpu_ns - cpu_before;
	/* A branch comes as soon as user code runs, so it has waited only for the kernel. */
	const uint64_t most_ns = !is_branch        ? cpu_ns
				 : counts_kernel() ? emptied.kernel_ns - kernel_before
						   : 0;
	const uint64_t lost_ns = was_live ? book_freeze(thread, cpu_ns, most_ns) : cpu_ns;

	add_cpu_time(thread->root->parent, cpu_ns, cpu_ns - lost_ns);
	if (!thread->holds)
		add_cpu_time(thread->root, cpu_ns, cpu_ns - lost_ns);
}
