/*
 * Groups that take turns. Only the kernel can choose what a PMC counts, and the agent keeps no
 * descriptor, so each turn opens its group anew. That is dear. So the first lap is quick, for the
 * sake of short threads, and turns then lengthen until changing them takes little of their time.
 * Their order and lengths are random, so as not to keep step with the program.
 */
#include "agent/region.h"
#include "arch/powerpc/agent/ebb.h"

#include <linux/seccomp.h>
#include <stdarg.h>
#include <sys/param.h>
#include <sys/prctl.h>

enum {
	GROWTH = 6,       /* of the mean length, from one lap to the next */
	COST_PART = 2000, /* a turn is at last this many times as long as a change */
	LONGEST_MEAN = 25 /* ticks */
};

static PER_THREAD struct {
	struct ebb_group *groups; /* as their last turns left them */
	uint64_t begun;           /* a bit for each of those that has had one */
	uint64_t waiting;         /* and for each that has had none in this lap */
	uint64_t mean, ticks_left;
	uint64_t cost_ns; /* the least that a change has taken */
	int seccomp;      /* its mode when the thread began */
	bool refused;
} turns;

/* The mode does not show a second filter, as in a container, and may itself be forbidden to ask. */
static bool filtered;

long syscall_filter(long number, long a, long b, long c, long d, long e)
{
	if (number == SYS_prctl ? (int)a == PR_SET_SECCOMP : (int)a == SECCOMP_SET_MODE_FILTER && c)
		__atomic_store_n(&filtered, true, __ATOMIC_SEQ_CST);
	return agent_next()->syscall(number, a, b, c, d, e);
}

EXPORTED int prctl(int option, ...)
{
	long with[4];
	va_list rest;

	va_start(rest, option);
	for (int i = 0; i < 4; i++)
		with[i] = va_arg(rest, long);
	va_end(rest);
	return (int)syscall_filter(SYS_prctl, option, with[0], with[1], with[2], with[3]);
}

static unsigned int draw_group(void)
{
	uint64_t left = turns.waiting ?: UINT64_MAX >> (64 - agent.config.group_count);

	turns.waiting = left;
	for (uint64_t skip = thread_random((uint64_t)__builtin_popcountll(left)); skip; skip--)
		left &= left - 1;
	turns.waiting &= ~(left & -left);
	return (unsigned int)__builtin_ctzll(left);
}

char *ebb_begin_turns(char *top)
{
	if (agent.config.group_count < 2) {
		ebb.group = ebb_new_group(0);
		return top;
	}
	turns = (__typeof__(turns)){(struct ebb_group *)top - agent.config.group_count, .mean = 1,
				    .ticks_left = 1, .cost_ns = UINT32_MAX,
				    .seccomp = prctl(PR_GET_SECCOMP)};
	ebb.group = ebb_new_group(draw_group());
	return (char *)turns.groups;
}

/* A filter that the program has installed since may kill whoever opens an event. */
static int switch_to(unsigned int next)
{
	const unsigned int last = ebb.group.first / AGENT_COUNTERS;

	if (__atomic_load_n(&filtered, __ATOMIC_SEQ_CST) || prctl(PR_GET_SECCOMP) != turns.seccomp)
		return ENOSYS;
	ebb_freeze_counters();
	ebb_save_counters();

	const uint64_t start_ns = region_clock_ns(CLOCK_MONOTONIC);
	const int errnum = ebb_open_counters(&agent.config.groups[next]);

	if (!errnum) {
		const uint64_t ns = region_clock_ns(CLOCK_MONOTONIC) - start_ns;

		turns.cost_ns = MIN(turns.cost_ns, ns);
		turns.groups[last] = ebb.group;
		turns.begun |= UINT64_C(1) << last;
		ebb.group = turns.begun >> next & 1 ? turns.groups[next] : ebb_new_group(next);
	} else if (ebb_is_evicted()) {
		ebb_open_counters(&agent.config.groups[last]);
	}
	/* Otherwise the watchdog goes on trying. */
	if (!ebb_is_evicted())
		ebb_thaw_counters();
	return errnum;
}

void ebb_take_turns(void)
{
	if (agent.config.group_count < 2 || --turns.ticks_left)
		return;

	const uint64_t enough = 1 + turns.cost_ns * COST_PART / (AGENT_WATCHDOG_MS * 1000000);

	if (!turns.waiting)
		turns.mean = MIN(MIN(turns.mean * GROWTH, enough), LONGEST_MEAN);

	const unsigned int next = draw_group();
	const int errnum = next == ebb.group.first / AGENT_COUNTERS ? 0 : switch_to(next);

	turns.ticks_left = turns.mean - turns.mean / 2 + thread_random(turns.mean / 2 * 2 + 1);
	if (errnum && errnum != EBUSY && errnum != EAGAIN && !turns.refused) {
		turns.refused = true;
		agent_note(NOTE_NO_TURNS, errnum, NULL);
	}
}
