/* From the threads' totals to observations. */
#include "base/clock.h"
#include "base/saturate.h"
#include "count/region_state.h"

#include <errno.h>
#include <sys/param.h>

enum {
	/* A group that ran for less than the time by one part in this many had stopped. */
	STOPPED_PART = 100,
};

/* A hybrid CPU's PMU stands idle while the thread is on another kind, which is nothing missed. */
static uint64_t time_on_kind(const struct region_plan *plan, const struct pmu *kind,
			     const uint64_t *words)
{
	const struct region_group *previous = NULL;
	uint64_t time = 0;

	vec_each(member, &plan->members) {
		if (member->one_kind != kind || member->group == previous)
			continue;
		previous = member->group;
		time += words[member->group->word + WORD_RUNNING];
	}
	return time;
}

static struct reading reading_of(const struct region_plan *plan, const struct region_member *member,
				 const uint64_t *words)
{
	const uint64_t *group = words + member->group->word, time = words[WORD_TIME];
	struct reading reading = {words[member->word], group[WORD_ENABLED], group[WORD_RUNNING],
				  group[WORD_GAP]};

	if (member->group->method == REGION_EBB || member->group->method == REGION_MAPPED)
		reading.enabled = reading.running = excess(time, reading.gap);
	/* The time and the gap are read moments apart, which is no sign that the event ran. */
	if (!reading.raw && reading.running < reading.gap / STOPPED_PART)
		reading.enabled = reading.running = 0;
	if (member->one_kind)
		reading.enabled = time_on_kind(plan, member->one_kind, words);
	return reading;
}

/* Fills in the event's reading from a record's words, and gives where it was last found. */
static const struct region_member *pool(const struct count_regions *regions, size_t event,
					const uint64_t *words, struct observation *seen)
{
	const struct schedule_event *planned = &regions->counters->schedule.events.at[event];
	struct count_log *log = &regions->measurement->log;
	const struct region_member *found = NULL;
	const char *trouble = planned->reason;
	double share = 0;

	vec_each(slot, &planned->slots) {
		const struct region_member *member = region_plan_member(&regions->plan, *slot);

		trouble = member->refusal ?: trouble;
		if (!member->group)
			continue;
		found = member;

		const struct reading copy = reading_of(&regions->plan, member, words);

		reading_add_copy(&seen->reading, &copy);
		share += copy.enabled ? (double)copy.running / (double)copy.enabled : 0;
	}
	/* Groups are read one after another, so each copy is a share of a span of its own. */
	if (planned->slots.len > 1 && share > 0)
		seen->reading.enabled = (uint64_t)((double)seen->reading.running / MIN(share, 1));
	seen->refused = planned->slots.len && !found;
	if (seen->reading.gap)
		trouble = "a thread lost its counters: another user took the PMU, or the program "
			  "closed their descriptors";
	if (trouble && (seen->reading.gap || !seen->reading.running))
		seen->trouble = count_log_reason(log, trouble);
	return found;
}

void count_regions_unpause(const struct count_regions *regions, size_t event,
			   struct reading *reading)
{
	struct observation paused = {0};

	if (!regions)
		return;
	pool(regions, event, regions->totals.paused, &paused);
	reading->raw = excess(reading->raw, paused.reading.raw);
}

static bool is_of_round(const struct count_regions *regions, size_t event, bool *taken)
{
	const struct schedule *schedule = &regions->counters->schedule;
	const struct schedule_event *planned = &schedule->events.at[event];
	const struct schedule_group *group =
		planned->slots.len ? &schedule->groups.at[planned->slots.at[0].group] : NULL;

	*taken = group && count_regions_take(regions, group);
	return regions->round == (group ? group->round : 0);
}

static void observe(const struct count_regions *regions, struct observation *seen, size_t event)
{
	const struct measurement *measurement = regions->measurement;

	seen->run = measurement->runs;
	seen->counted = regions->counters->counted[event];
	measurement->sink->observe(measurement->sink->arg, seen);
}

static void read_tool(const struct event *event, uint64_t time, struct observation *seen)
{
	if (event->tool == TOOL_ELAPSED)
		seen->reading = (struct reading){time, time, time, 0};
	else
		seen->trouble = "it is known only for the whole run of a command";
}

static void add_to_mean(double *mean, double value, uint64_t count)
{
	*mean += (value - *mean) / (double)count;
}

static const struct counted_region *round_region(struct count_regions *regions,
						 const struct region_sum *sum)
{
	const struct measurement *measurement = regions->measurement;
	const uint32_t key[] = {sum->region->number, sum->tid};
	const uint32_t number = intern_add(&regions->counted_numbers, key, sizeof(key));

	if (number == regions->counted.len) {
		struct counted_region *added = xcalloc(1, sizeof(*added));

		*added = (struct counted_region){sum->region, .path = region_path(sum->region)};
		vec_push(&regions->counted, added);
	}

	struct counted_region *counted = regions->counted.at[number];

	/* A later run that a signal cut short joins no mean. */
	if (measurement->runs && measurement->target.signals.caught)
		return counted;
	counted->rounds++;
	add_to_mean(&counted->calls, (double)sum->calls, counted->rounds);
	stats_add(&counted->times, (double)sum->words[WORD_TIME] / NS_PER_SECOND);
	counted->seconds = counted->times.mean;
	add_to_mean(&counted->cost_seconds,
		    region_totals_cost(&regions->totals, sum, WORD_TIME) / NS_PER_SECOND,
		    counted->rounds);
	return counted;
}

/* The kernel stops an uncore group for good when its CPU goes offline. */
static void check_shared(const struct region_totals *totals, const struct region_sum *sum,
			 struct observation *seen)
{
	const uint64_t time = sum->words[WORD_TIME];
	const uint64_t ours = (uint64_t)region_totals_cost(totals, sum, WORD_TIME) +
			      sum->calls * totals->pair_cost[WORD_TIME];

	if (!seen->reading.gap &&
	    seen->reading.enabled < excess(time, ours + time / STOPPED_PART + NS_PER_MS)) {
		seen->reading.gap = time - seen->reading.enabled;
		seen->trouble = "a CPU that it was counted on went offline";
	}
}

/* A group that was off the PMU while the calls were measured says nothing of their cost. */
static struct region_cost cost_of(const struct region_totals *totals,
				  const struct region_member *member)
{
	const uint64_t *pair = totals->pair_cost;

	if (!member)
		return (struct region_cost){.ns = pair[WORD_TIME]};

	const struct region_group *group = member->group;
	const bool ran = pair[group->word + WORD_RUNNING] == pair[group->word + WORD_ENABLED];

	return (struct region_cost){region_method_name(group->method), pair[member->word],
				    pair[WORD_TIME], ran};
}

static void observe_region(struct count_regions *regions, const struct region_sum *sum,
			   struct observation seen)
{
	const struct region_totals *totals = &regions->totals;
	const struct event_list *events = &regions->counters->events;
	struct count_place place = *seen.place;
	bool taken;

	place.region = round_region(regions, sum);
	seen.place = &place;
	for (size_t i = 0; i < events->len; i++) {
		struct observation one = seen;
		const struct region_member *member = NULL;

		if (!is_of_round(regions, i, &taken))
			continue;
		if (events->at[i].tool)
			read_tool(&events->at[i], sum->words[WORD_TIME], &one);
		else
			member = pool(regions, i, sum->words, &one);
		regions->costs[i] = cost_of(totals, member);
		if (!sum->words[WORD_TIME] && !one.trouble)
			one.trouble = "the region ran only while its thread was paused";
		if (member && member->group->method == REGION_SHARED)
			check_shared(totals, sum, &one);
		observe(regions, &one, i);
	}
}

/* What the threads did not see is taken to have lasted as long as it could have. */
static void observe_whole(const struct count_regions *regions, const struct region_sum *sum,
			  struct observation seen)
{
	const struct event_list *events = &regions->counters->events;
	const bool apart = regions->measurement->request->per_thread;
	const uint64_t unseen = apart ? 0 : regions->missed;
	const uint64_t gap =
		excess((sum->unfinished + unseen) * seen.slice.end, sum->unfinished_ns);
	bool taken;

	for (size_t i = 0; i < events->len; i++) {
		struct observation one = seen;
		const struct region_member *member = NULL;

		if (!is_of_round(regions, i, &taken) || !taken)
			continue;
		if (events->at[i].tool)
			read_tool(&events->at[i], sum->words[WORD_TIME], &one);
		else
			member = pool(regions, i, sum->words, &one);
		if (member && member->group->method == REGION_SHARED && !apart)
			continue;
		if (member && (sum->unfinished || unseen)) {
			one.reading.gap += gap ?: 1;
			one.trouble = "the whole run is the sum of the threads' own counts, and "
				      "some threads were killed or had no agent";
		}
		observe(regions, &one, i);
	}
}

static struct error *observe_loans(const struct count_regions *regions, int owner,
				   struct observation seen)
{
	const struct region_plan *plan = &regions->plan;
	uint64_t words[REGION_WORDS] = {0};
	bool lent[REGION_GROUPS] = {0}, taken;

	vec_each(loan, &plan->loans) {
		if (loan->owner != owner)
			continue;

		uint64_t *group = words + loan->group->word;

		if (perf_group_read(&loan->opened, 0, group,
				    (WORD_VALUES + (size_t)loan->group->count) * sizeof(*group)) <
		    0)
			return error_errno(errno, "cannot read an uncore group on CPU %d", owner);
		group[WORD_GAP] = excess(seen.slice.end - seen.slice.end / STOPPED_PART,
					 group[WORD_ENABLED] + NS_PER_MS);
		lent[loan->group - plan->shared.config.groups] = true;
	}
	seen.place = &(struct count_place){.cpu = owner};
	for (size_t i = 0; i < regions->counters->events.len; i++) {
		struct observation one = seen;
		const struct region_member *member =
			is_of_round(regions, i, &taken) ? pool(regions, i, words, &one) : NULL;

		if (one.reading.gap)
			one.trouble = "a CPU that it was counted on went offline";
		if (member && lent[member->group - plan->shared.config.groups])
			observe(regions, &one, i);
	}
	return NULL;
}

struct error *count_regions_observe(struct count_regions *regions, struct slice slice)
{
	if (!regions)
		return NULL;

	const struct measurement *measurement = regions->measurement;
	struct count_place place = {.cpu = -1, .thread = measurement->target.threads.at};
	const struct observation seen = {.slice = slice, .place = &place};
	uint64_t nothing[REGION_WORDS] = {0};
	struct cpuset owners = {0};

	if (!regions->totals.threads)
		observe_whole(regions, &(struct region_sum){.words = nothing, .unfinished = 1},
			      seen);
	vec_each(sum, &regions->totals.sums) {
		if (sum->tid)
			place.thread = count_regions_thread(regions, sum->tid);
		if (!sum->region)
			observe_whole(regions, sum, seen);
		else if (measurement->request->regions)
			observe_region(regions, sum, seen);
	}
	vec_each(loan, &regions->plan.loans) {
		if (!measurement->request->per_thread && !cpuset_has(&owners, loan->owner))
			TRY(observe_loans(regions, loan->owner, seen));
		cpuset_add(&owners, loan->owner);
	}
	return NULL;
}

struct region_cost count_regions_cost(const struct measurement *measurement,
				      const struct event *event)
{
	const struct count_regions *regions = measurement->regions;

	return regions->costs[event - regions->counters->events.at];
}
