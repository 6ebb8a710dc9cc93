/* Turns one PMU's plan into kernel groups, slots and shares. */
#include "count/schedule_part.h"

#include <inttypes.h>

struct emitter {
	struct part *part;
	struct schedule *schedule;
	struct buckets requests_of; /* each unit's; and last, the groups that are wholly pinned */
	bool *bound;                /* for each in the list, whether it is in a {group} */
	struct intern codes;        /* of the companions added so far */
	struct indexes companions;  /* and where they are in the list */
	bool pins_apart;            /* pinned events have a group of their own */
	size_t turns;               /* that are opened */
};

static void emitter_free(struct emitter *emitter)
{
	buckets_free(&emitter->requests_of);
	free(emitter->bound);
	intern_free(&emitter->codes);
	vec_free(&emitter->companions);
}

static void begin_group(struct schedule *schedule, struct schedule_group group)
{
	vec_push(&schedule->groups, group);
	if (group.round >= schedule->rounds)
		schedule->rounds = group.round + 1;
}

/* To the newest group. */
static struct schedule_slot add_member(struct schedule *schedule, size_t event)
{
	struct indexes *members = &schedule->groups.at[schedule->groups.len - 1].members;

	vec_push(members, event);
	return (struct schedule_slot){schedule->groups.len - 1, members->len - 1};
}

static void add_whole_time(struct schedule *schedule, size_t event)
{
	vec_push(&schedule->events.at[event].slots, add_member(schedule, event));
	schedule->events.at[event].share = schedule->events.at[event].reason ? 0 : 1;
}

void schedule_add_single(struct schedule *schedule, const struct event_list *list, size_t event)
{
	const struct event_modifiers *modifiers = &list->at[event].modifiers;

	begin_group(schedule,
		    (struct schedule_group){list->at[event].pmu, .pinned = modifiers->pinned,
					    .exclusive = modifiers->exclusive});
	add_whole_time(schedule, event);
}

void part_emit_as_written(struct part *part)
{
	const struct pmu *pmu = part->shown->pmu;

	vec_each(request, &part->requests) {
		/* With no PMU behind them, they could only spoil one another and their riders. */
		if (pmu->absent || !request->members.len)
			continue;
		begin_group(part->schedule,
			    (struct schedule_group){pmu, .pinned = request->pinned,
						    .exclusive = request->exclusive});
		vec_each(member, &request->members)
			add_whole_time(part->schedule, *member);
		vec_each(rider, &request->riders)
			add_whole_time(part->schedule, *rider);
	}
}

static size_t companion_for(struct emitter *emitter, const struct lineup *lineup)
{
	struct part *part = emitter->part;
	struct event companion = part_companion(part, lineup);
	const size_t number = intern_add(&emitter->codes, companion.config, sizeof(uint64_t));

	if (number == emitter->companions.len) {
		companion.name = xasprintf("%s/event=0x%" PRIx64 "/", companion.pmu->name,
					   companion.config[0]);
		companion.origin = part->list->origins++;
		vec_push(&emitter->companions, part->list->len);
		vec_push(&part->shown->events, part->list->len);
		vec_push(part->list, companion);
		vec_push(&emitter->schedule->events, (struct schedule_event){0});
	}
	return emitter->companions.at[number];
}

/* The events of some units and the pinned ones, after any companion that they need. */
static struct schedule_bucket seat(struct emitter *emitter, const struct indexes *units,
				   bool show_pinned)
{
	struct part *part = emitter->part;
	const struct model *model = part->model;
	struct schedule_bucket bucket = {0};
	struct seating seating = {0};
	struct lineup lineup;

	lineup_of(&lineup, &part->problem, units);
	if (model && problem_seat(&part->problem, &lineup, &seating) && seating.adds_companion)
		vec_push(&bucket, (struct schedule_seat){companion_for(emitter, &lineup),
							 model->rules->companion_counter});
	for (size_t i = 0; i < lineup.len; i++) {
		struct schedule_seat place = {part_listed(part, lineup.at[i]), i};

		if (model)
			place.lane = model->lane ? model->lane(&part->list->at[place.event])
						 : seating.counter[i];
		if (show_pinned || !part->problem.events.at[lineup.at[i]].pinned)
			vec_push(&bucket, place);
	}
	return bucket;
}

static void add_slot(const struct emitter *emitter, size_t event, struct schedule_slot slot)
{
	struct schedule_event *planned = &emitter->schedule->events.at[event];
	const bool whole_time =
		emitter->part->target->exact || emitter->schedule->groups.at[slot.group].pinned;

	if (planned->slots.len &&
	    (whole_time || planned->slots.at[planned->slots.len - 1].group == slot.group))
		return;
	vec_push(&planned->slots, slot);
	planned->share = whole_time ? 1 : (double)planned->slots.len / (double)emitter->turns;
}

static bool is_pinned(const struct part *part, size_t listed)
{
	return !part->list->at[listed].added &&
	       part->problem.events.at[part->identity[listed]].pinned;
}

/* A {group}'s member counts only where the rest of it does; any other event, wherever it is. */
static void serve_ungrouped(const struct emitter *emitter, struct schedule_slot slot, size_t listed)
{
	const struct part *part = emitter->part;

	if (part->list->at[listed].added) {
		add_slot(emitter, listed, slot);
		return;
	}
	vec_each(user, &part->distinct.at[part->identity[listed]].users)
		if (!emitter->bound[*user] || is_pinned(part, listed))
			add_slot(emitter, *user, slot);
}

static void serve_group(const struct emitter *emitter, const struct request *request)
{
	const struct part *part = emitter->part;
	struct schedule *schedule = emitter->schedule;
	const size_t group = schedule->groups.len - 1;
	const struct indexes *members = &schedule->groups.at[group].members;
	bool served = false;

	vec_each(member, &request->members) {
		for (size_t i = 0; i < members->len; i++) {
			if (members->at[i] == part_listed(part, part->identity[*member])) {
				add_slot(emitter, *member, (struct schedule_slot){group, i});
				served = true;
			}
		}
	}
	vec_each(rider, &request->riders)
		if (served)
			add_slot(emitter, *rider, add_member(schedule, *rider));
}

/* `units` is NULL for the group of the pinned events. */
static void emit_group(const struct emitter *emitter, const struct schedule_bucket *turn,
		       const struct indexes *units, size_t round)
{
	const struct part *part = emitter->part;
	const bool holds_pins = part->problem.pinned.len && (!units || !emitter->pins_apart);
	scoped(indexes_free) struct indexes requests = {0};
	struct schedule_group group = {
		.pmu = part->shown->pmu,
		.pinned = holds_pins && (!units || emitter->turns == 1),
		.exclusive = part->requests.len == 1 && part->requests.at[0].exclusive,
		.round = round,
	};

	for (size_t i = 0; units && i < units->len; i++) {
		vec_each(index, &emitter->requests_of.at[units->at[i]]) {
			group.exclusive |= part->requests.at[*index].exclusive;
			group.pinned |= part->requests.at[*index].pinned && part->target->exact;
			vec_push(&requests, *index);
		}
	}
	vec_each(index, &emitter->requests_of.at[part->problem.units.len])
		if (holds_pins)
			vec_push(&requests, *index);
	begin_group(emitter->schedule, group);
	vec_each(place, turn)
		if (is_pinned(part, place->event) ? holds_pins : units != NULL)
			serve_ungrouped(emitter, add_member(emitter->schedule, place->event),
					place->event);
	vec_each(index, &requests)
		serve_group(emitter, &part->requests.at[*index]);
}

/* A companion must be in its dependant's own group, so such events are repeated, not pinned. */
static bool can_pin_apart(const struct problem *problem)
{
	vec_each(event, &problem->pinned)
		if (problem->events.at[*event].demand.role != ROLE_PLAIN)
			return false;
	return problem->pinned.len;
}

static void emit_turns(struct emitter *emitter, const struct buckets *turns)
{
	struct part *part = emitter->part;

	for (size_t i = 0; i < emitter->turns; i++) {
		const struct schedule_bucket *turn =
			vec_push(&part->shown->turns, seat(emitter, &turns->at[i], true));

		if (!i && emitter->pins_apart)
			emit_group(emitter, turn, NULL, 0);
		if (turns->at[i].len || !emitter->pins_apart)
			emit_group(emitter, turn, &turns->at[i], part->target->exact ? i : 0);
	}
}

static void emit_left_out(const struct part *part)
{
	struct schedule *schedule = part->schedule;

	vec_each(index, &part->shown->events) {
		struct schedule_event *planned = &schedule->events.at[*index];

		if (planned->slots.len)
			continue;
		if (part->list->at[*index].added) {
			planned->reason = xstrdup("the rotation does without this companion");
			continue;
		}

		const struct distinct *distinct = &part->distinct.at[part->identity[*index]];

		planned->reason = xstrdup(distinct->reason
						  ?: "every slot is taken, and breakpoints cannot "
						     "take turns within one run: use --exact");
		/* One that never runs would hold up the groups behind it in the kernel's queue. */
		if (distinct->reason && !distinct->starved)
			schedule_add_single(schedule, part->list, *index);
	}
}

void part_emit_planned(struct part *part)
{
	const struct buckets *turns = part->turns.len ? &part->turns : &part->buckets;
	struct schedule_pmu *shown = part->shown;
	scoped(emitter_free) struct emitter emitter = {
		.part = part,
		.schedule = part->schedule,
		.bound = xcalloc(part->list->len, sizeof(bool)),
		.pins_apart = can_pin_apart(&part->problem),
	};

	shown->needs_exact = !part->target->exact && !part->turns.len && part->buckets.len > 1;
	part->schedule->needs_exact |= shown->needs_exact;
	vec_each(event, &part->problem.events)
		shown->has_companions |= event->demand.role == ROLE_DEPENDANT;
	emitter.turns = shown->needs_exact ? 1 : turns->len;
	for (size_t i = 0; i <= part->problem.units.len; i++)
		vec_push(&emitter.requests_of, (struct indexes){0});
	for (size_t i = 0; i < part->requests.len; i++) {
		const struct request *request = &part->requests.at[i];

		if (request->unit != NO_UNIT)
			vec_push(&emitter.requests_of.at[request->unit], i);
		else if (request->grouped)
			vec_push(&emitter.requests_of.at[part->problem.units.len], i);
		vec_each(member, &request->members)
			emitter.bound[*member] = request->grouped;
	}
	for (size_t i = 0; i < part->buckets.len; i++)
		vec_push(&shown->buckets, seat(&emitter, &part->buckets.at[i], i == 0));
	emit_turns(&emitter, turns);
	emit_left_out(part);
}
