#include "count/witness.h"

#include "base/clock.h"

#include <sched.h>

/*
 * An event that is not inherited would be simpler to map, but would stop the kernel from switching
 * between the command's threads without reloading their counters.
 */
static int add_event(struct perf_group *group, const struct target *target, uint64_t config,
		     int cpu)
{
	const union event_attr attr = {.attr = {.type = PERF_TYPE_SOFTWARE,
						.size = PERF_ATTR_SIZE_VER0,
						.config = config,
						.disabled = 1,
						.enable_on_exec = config != PERF_COUNT_SW_DUMMY,
						.inherit = !target->request->no_inherit,
						.exclude_kernel = 1,
						.exclude_hv = 1}};

	return perf_group_add(group, &attr, (struct perf_site){target->command.pid, cpu, false});
}

void witness_open(struct witness *witness, const struct target *target)
{
	/* To be polled it must be mapped, and for that an inherited event needs a CPU. */
	if (add_event(&witness->presence, target, PERF_COUNT_SW_DUMMY, sched_getcpu()) ||
	    perf_group_map(&witness->presence, 0))
		perf_group_close(&witness->presence);
	add_event(&witness->faults, target, PERF_COUNT_SW_PAGE_FAULTS, -1);
}

struct pollfd witness_pollfd(const struct witness *witness)
{
	return (struct pollfd){.fd = perf_group_leader(&witness->presence)};
}

void witness_hung_up(struct witness *witness, const struct workload *command)
{
	const uint64_t now = clock_ns(CLOCK_MONOTONIC);

	if (command->running && task_is_short_of_exit(command->pid))
		witness->dropped = now;
}

/*
 * A short program can end before we see the witness hang up. But every program takes a page fault,
 * so if none was counted, the counters were gone from the start.
 */
void witness_finish(struct witness *witness, const struct workload *command, uint64_t started)
{
	uint64_t faults = 0;

	if (witness->faults.len && !witness->dropped && !command->signal &&
	    perf_group_read(&witness->faults, 0, &faults, sizeof(faults)) > 0 && !faults)
		witness->dropped = started;
}

bool witness_has_survivors(const struct witness *witness)
{
	struct pollfd presence = witness_pollfd(witness);

	return presence.fd >= 0 && poll(&presence, 1, 0) == 0;
}

void witness_close(struct witness *witness)
{
	perf_group_close(&witness->presence);
	perf_group_close(&witness->faults);
}
