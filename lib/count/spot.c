#include "count/spot.h"

#include "base/clock.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

static struct perf_site site_of(const struct counters *counters, const struct spot *spot)
{
	if (spot->place.thread)
		return (struct perf_site){spot->place.thread->tid, spot->cpu, false};
	return (struct perf_site){counters->target.cgroup, spot->cpu, counters->target.cgroup >= 0};
}

/* No PERF_FORMAT_GROUP: a group falls apart when its CPU goes, and its members' counts with it. */
static union event_attr attr_for(const struct counters *counters, const struct spot *spot,
				 const struct event *event, const struct schedule_group *leads)
{
	union event_attr full = event_attr(event, spot->cpu);
	struct perf_event_attr *attr = &full.attr;

	attr->read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	attr->inherit = spot->place.thread && counters->target.inherit;
	attr->disabled = leads != NULL;
	attr->enable_on_exec = leads && spot->place.thread && counters->target.on_exec;
	attr->pinned = leads && leads->pinned;
	attr->exclusive = leads && leads->exclusive;
	return full;
}

/* A descriptor, or a negated errno. */
static int try_open(const struct counters *counters, const struct spot *spot,
		    const struct event *event, const struct schedule_group *group, int leader)
{
	const union event_attr attr = attr_for(counters, spot, event, leader < 0 ? group : NULL);
	const struct perf_site site = site_of(counters, spot);
	const int fd = perf_open(&attr, site, leader);
	const int result = fd < 0 ? -errno : fd;

	if (counters->target.on_open)
		counters->target.on_open(event, &attr, site, leader, result);
	return result;
}

static struct error *take_refusal(const struct counters *counters, const struct spot *spot,
				  const struct event *event, int errnum, struct counter *counter)
{
	const union event_attr attr = attr_for(counters, spot, event, NULL);
	const struct perf_site site = site_of(counters, spot);
	scoped(error_freep) struct error *error = perf_explain(errnum, event, &attr, site);
	scoped(freep) char *cause = perf_cause(errnum, event, &attr, site);
	scoped(freep) char *reason = xasprintf("%s (%s)", cause, error->hint);

	/* A thread may end at any time, and a run under way is not given up for one CPU. */
	if (errnum == ESRCH)
		return NULL;
	if (error->kind != ERROR_UNSUPPORTED && !counters->started)
		return take(error);
	counter->refused = !counters->started;
	counter->trouble = count_log_reason(counters->log, reason);
	return NULL;
}

static struct error *open_group(const struct counters *counters, const struct spot *spot,
				const struct schedule_group *group, struct counter *members)
{
	int leader = -1;

	for (size_t i = 0; i < group->members.len; i++) {
		const struct event *event = &counters->list->at[group->members.at[i]];
		struct counter *counter = &members[i];

		if (counter->refused)
			continue;

		int result = try_open(counters, spot, event, group, leader);

		counter->leads = leader < 0;
		if (leader >= 0 && (result == -EINVAL || result == -E2BIG)) {
			result = try_open(counters, spot, event, group, -1);
			counter->leads = true;
			if (result >= 0)
				count_log_warn(
					counters->log,
					"the kernel refused %s in its group, so it counts apart",
					event->name);
		}
		if (result < 0) {
			TRY(take_refusal(counters, spot, event, -result, counter));
			continue;
		}
		counter->fd = result;
		counter->last = (struct reading){0};
		if (leader < 0)
			leader = result;
	}
	return NULL;
}

static struct error *open_clock(const struct counters *counters, const struct bank *bank,
				struct spot *spot)
{
	char name[] = "a clock for the time on this kind of CPU";
	const struct event clock = {.name = name,
				    .pmu = bank->pmu,
				    .type = PERF_TYPE_SOFTWARE,
				    .config = {PERF_COUNT_SW_DUMMY},
				    .modifiers.user = true};
	const int result = try_open(counters, spot, &clock, &(struct schedule_group){0}, -1);
	struct counter *counter = &spot->counters[bank->width - 1];

	if (result < 0)
		return take_refusal(counters, spot, &clock, -result, counter);
	counter->fd = result;
	counter->leads = true;
	return NULL;
}

struct error *spot_open(const struct counters *counters, const struct bank *bank, struct spot *spot)
{
	struct counter *members = spot->counters;

	spot->live = true;
	vec_each(index, &bank->groups) {
		const struct schedule_group *group = &counters->schedule->groups.at[*index];

		TRY(open_group(counters, spot, group, members));
		members += group->members.len;
	}
	return bank->has_clock ? open_clock(counters, bank, spot) : NULL;
}

struct error *spot_switch(const struct bank *bank, struct spot *spot, unsigned long request)
{
	for (size_t i = 0; i < bank->width; i++) {
		const struct counter *counter = &spot->counters[i];

		if (counter->fd >= 0 && counter->leads &&
		    TEMP_FAILURE_RETRY(ioctl(counter->fd, request, 0)))
			return error_errno(errno, "cannot start or stop a counter of %s",
					   bank->pmu->name);
	}
	return NULL;
}

/* As read(2): 0 is the kernel's word for a pinned group that it could not keep on the PMU. */
static long read_counter(int fd, struct reading *reading)
{
	uint64_t words[3] = {0};
	const long size = TEMP_FAILURE_RETRY(read(fd, words, sizeof(words)));

	*reading = (struct reading){words[0], words[1], words[2], 0};
	return size;
}

static uint64_t excess(uint64_t a, uint64_t b)
{
	return a > b ? a - b : 0;
}

struct error *spot_read(const struct bank *bank, struct spot *spot, const char *disturbance)
{
	bool evicted = false;

	for (size_t i = 0; i < bank->width; i++) {
		struct counter *counter = &spot->counters[i];
		struct reading now = counter->last;
		const char *cause = disturbance;

		if (counter->fd >= 0) {
			const long size = read_counter(counter->fd, &now);

			if (size < 0)
				return error_errno(errno, "cannot read a counter of %s",
						   bank->pmu->name);
			/* The other members of an evicted group still read, but stand still. */
			evicted = !size || (evicted && !counter->leads);
			if (evicted) {
				now = counter->last;
				cause = "it is pinned, and another user has the counter that it "
					"needs";
			}
		} else {
			cause = counter->refused ? NULL : counter->trouble;
		}

		const uint64_t time = clock_ns(CLOCK_MONOTONIC);
		const uint64_t enabled = excess(now.enabled, counter->last.enabled);

		counter->fresh.raw += excess(now.raw, counter->last.raw);
		counter->fresh.enabled += enabled;
		counter->fresh.running += excess(now.running, counter->last.running);
		if (cause) {
			counter->fresh.gap += excess(time - counter->since, enabled);
			counter->trouble = cause;
		}
		counter->last = now;
		counter->since = time;
	}
	return NULL;
}

bool spot_is_frozen(const struct bank *bank, const struct spot *spot, uint64_t *when)
{
	for (size_t i = 0; i < bank->width; i++) {
		const struct counter *counter = &spot->counters[i];
		struct reading first;
		struct reading second;

		if (counter->fd < 0 || !counter->leads || read_counter(counter->fd, &first) <= 0)
			continue;
		*when = counter->since + excess(first.enabled, counter->last.enabled);
		/* A live counter's enabled time keeps up with the wall, and moves between reads. */
		return clock_ns(CLOCK_MONOTONIC) > *when + NS_PER_MS &&
		       read_counter(counter->fd, &second) > 0 && second.enabled == first.enabled;
	}
	return false;
}

void spot_close(const struct bank *bank, struct spot *spot)
{
	/* Members first: closing a leader would let each of them run as a group of its own. */
	for (size_t i = bank->width; i--;)
		closep(&spot->counters[i].fd);
	spot->live = false;
}
