#include "count/agent_readings.h"

#include "base/saturate.h"

#include <sys/param.h>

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

/* The whole run under EBB. A share of elapsed time would take each thread's sleep for counting. */
static void use_cpu_time(const struct agent_words *words, const struct region_group *group,
			 struct reading *reading)
{
	const uint64_t *times = words->words + group->word;

	reading->enabled = reading->running = times[WORD_RUNNING];
	if (reading->gap) {
		reading->gap = excess(times[WORD_ENABLED], times[WORD_RUNNING]);
		add_saturating(&reading->gap, words->unseen_cpu_ns);
		reading->gap = reading->gap ?: 1;
	}
}

static const char *gap_cause(const struct agent_words *words, const struct region_member *member)
{
	if (member->group->method == REGION_EBB && words->froze)
		return "a counter overflowed in a long system call, which stops them all under EBB "
		       "until the call returns";
	return member->group->method == REGION_SHARED
		       ? "a CPU that it was counted on went offline, or a thread could not borrow "
			 "its descriptor"
		       : "a thread lost its counters: another user took the PMU, or the program "
			 "closed their descriptors";
}

/* Fills in the event's reading, and gives where it was last found. */
static const struct region_member *pool(const struct agent_words *words,
					const struct schedule_event *planned,
					struct observation *seen)
{
	const struct region_member *found = NULL;
	const char *trouble = planned->reason;
	double share = 0;

	vec_each(slot, &planned->slots) {
		const struct region_member *member = region_plan_member(words->plan, *slot);

		trouble = member->refusal ?: trouble;
		if (!member->group)
			continue;
		found = member;

		const struct reading copy = reading_of(words->plan, member, words->words);

		reading_add_copy(&seen->reading, &copy);
		share += copy.enabled ? (double)copy.running / (double)copy.enabled : 0;
	}
	/* Groups are read one after another, so each copy is a share of a span of its own. */
	if (planned->slots.len > 1 && share > 0)
		seen->reading.enabled = (uint64_t)((double)seen->reading.running / MIN(share, 1));
	seen->refused = planned->slots.len && !found;
	if (found && seen->reading.gap)
		seen->trouble = gap_cause(words, found);
	else if (trouble && !seen->reading.running)
		seen->trouble = count_log_reason(words->context->log, trouble);
	return found;
}

/* A group that was off the PMU while the calls were measured says nothing of their cost. */
static struct call_cost cost_of(const struct region_costs *costs,
				const struct region_member *member)
{
	const uint64_t *pair = costs->pair;

	if (!member)
		return (struct call_cost){.ns = pair[WORD_TIME]};

	const struct region_group *group = member->group;
	const bool ran = pair[group->word + WORD_RUNNING] == pair[group->word + WORD_ENABLED];

	return (struct call_cost){region_method_name(group->method), pair[member->word],
				  pair[WORD_TIME], .has_count = ran};
}

static bool is_wanted(const struct agent_words *words, const struct event *event,
		      const struct region_member *member)
{
	const unsigned int kind = event->tool ? EVENTS_OF_CLOCK
				  : member && member->group->method == REGION_SHARED
					  ? EVENTS_OF_UNCORE
					  : EVENTS_OF_THREAD;

	return words->kinds & kind &&
	       (!words->groups ||
		(member && words->groups[member->group - words->plan->shared.config.groups]));
}

static void observe_event(const struct agent_words *words, size_t index, struct observation seen)
{
	const struct count_context *context = words->context;
	const struct cgroup_plan *part = context->plan->cgroups.at;
	const struct event *event = &part->events.at[index];
	const struct schedule_event *planned = &part->schedule.events.at[index];
	const struct schedule_group *group =
		planned->slots.len ? &part->schedule.groups.at[planned->slots.at[0].group] : NULL;
	const char *cause = seen.trouble;

	if (context->round != (group ? group->round : 0) ||
	    !(seen.place->region || (group && count_is_left_to_agent(context, group))))
		return;

	const struct region_member *member = event->tool ? NULL : pool(words, planned, &seen);
	struct call_cost cost =
		words->costs ? cost_of(words->costs, member) : (struct call_cost){0};

	if (!is_wanted(words, event, member))
		return;
	if (event->tool == TOOL_ELAPSED)
		seen.reading = words->elapsed;
	else if (event->tool)
		seen.trouble = "it is known only for the whole run of a command";
	if (member && words->unseen_ns) {
		add_saturating(&seen.reading.gap, words->unseen_ns);
		seen.trouble =
			cause
				?: "the whole run is the sum of the threads' own counts, and some "
				   "threads were killed or had no agent";
	}
	if (member && member->group->method == REGION_EBB && !seen.place->region)
		use_cpu_time(words, member->group, &seen.reading);
	if (seen.place->region && !words->elapsed.enabled && !seen.trouble)
		seen.trouble = "the region ran only while its thread was paused";
	cost.way = context->functions ? function_way_name(context->function_way) : NULL;
	seen.counted = part->counted[index];
	seen.cost = words->costs ? &cost : NULL;
	context->sink->observe(context->sink->arg, &seen);
}

void agent_words_observe(const struct agent_words *words, struct observation seen)
{
	for (size_t i = 0; i < words->context->plan->cgroups.at->events.len; i++)
		observe_event(words, i, seen);
}

void agent_words_pause(const struct agent_words *words)
{
	const struct cgroup_plan *part = words->context->plan->cgroups.at;

	for (size_t i = 0; i < part->events.len; i++) {
		struct observation paused = {0};

		pool(words, &part->schedule.events.at[i], &paused);
		add_saturating(&words->context->paused[part->counted[i]], paused.reading.raw);
	}
}
