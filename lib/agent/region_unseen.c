/*
 * Where the whole run is the sum of the threads' counts, it lacks any thread that the agent did not
 * see start. The process's CPU-time clock takes in every thread, so what it has beyond the clocks
 * of the threads that count is theirs.
 */
#include "agent/region.h"

#include <sys/param.h>

enum {
	NOISE_PART = 100, /* less than one part in this many of the process's time is not told */
	NOISE_NS = 1000000,
	STARTS_IN_EXIT = 2,
	MOST_FOR_STACK_NS = 2000000,
};

/* Of the process's CPU time, all that is explained, other than by the threads that still count. */
static uint64_t explained_ns;
static uint32_t ended_threads;

/* The kernel's number for the CPU-time clock of one of our own threads. */
static clockid_t clock_of(uint32_t tid)
{
	return (clockid_t)(~tid << 3 | 6);
}

/* An adopted thread counted nothing before its first region. */
static uint64_t explained_by(const struct region_thread *thread, uint64_t cpu_ns)
{
	return cpu_ns - (thread->was_adopted ? thread->first_cpu_ns : 0);
}

/* An exec keeps the time of the threads that it killed. */
void region_unseen_reset(void)
{
	if (!region_config.from_start)
		return;

	const uint64_t own_ns = region_clock_ns(CLOCK_THREAD_CPUTIME_ID);

	explained_ns = region_clock_ns(CLOCK_PROCESS_CPUTIME_ID) - own_ns;
	ended_threads = 0;
}

/*
 * The thread has yet to exit, and cannot measure that. It is allowed more than its start took, and
 * a little for freeing the pages of its stack.
 */
void region_unseen_end_thread(const struct region_thread *thread)
{
	if (!region_config.from_start)
		return;

	const uint64_t cpu_ns = region_clock_ns(CLOCK_THREAD_CPUTIME_ID);

	ended_threads++;
	explained_ns += explained_by(thread, cpu_ns) + MIN(cpu_ns / 2, MOST_FOR_STACK_NS) +
			(thread->was_adopted ? 0 : STARTS_IN_EXIT * thread->first_cpu_ns);
}

void region_unseen_report(const struct region_thread *threads)
{
	if (!region_config.from_start)
		return;

	/* It is read first, so that threads which run on meanwhile can only explain more. */
	const uint64_t all_ns = region_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	uint64_t seen_ns = explained_ns;
	/* Those that have been created, but are not yet in the list, are each allowed some noise.
	 */
	uint32_t starting =
		__atomic_load_n(&agent.log.slot->threads, __ATOMIC_RELAXED) - ended_threads;

	for (const struct region_thread *thread = threads; thread; thread = thread->next) {
		const uint64_t cpu_ns = region_clock_ns(clock_of(thread->tid));

		/* It has ended by a raw system call, and its time is not known. */
		if (!cpu_ns)
			return;
		seen_ns += explained_by(thread, cpu_ns);
		starting--;
	}
	if (all_ns <= seen_ns + all_ns / NOISE_PART + (starting + UINT64_C(1)) * NOISE_NS)
		return;
	agent_account(ACCOUNT_UNSEEN, (int64_t)(all_ns - seen_ns));
	explained_ns += all_ns - seen_ns; /* an exec may fail, and we would be here again */
}
