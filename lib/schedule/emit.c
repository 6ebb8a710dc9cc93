/* Turns one PMU's plan into kernel groups, slots and shares. */
#include "schedule/part.h"

#include <inttypes.h>

struct emitter {
	struct part *part;
	struct schedule *schedule;
	struct buckets requests_of; /* each unit's; and last, the groups that are wholly pinned */
	bool *bound;                /* for each in the list, whether it is in a {group} */
	struct intern names;        /* of the companions added so far */
	struct indexes companions;  /* and where they are in the list */
	bool pins_apart;            /* pinned events have a group of their own */
	size_t turns;               /* that are opened */
};

static void emitter_free(struct emitter *emitter)
{
	buckets_free(&emitter->requests_of);
	free(emitter->bound);
	intern_free(&emitter->names);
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

/* Whether a metric brought the event, and an earlier one in the list is the same. */
static bool is_copy(const struct part *part, size_t listed)
{
	return part->list->at[listed].tie && part_listed(part, part->identity[listed]) != listed;
}

/* duration_time and its like need no counter, so a plan does not show them for a metric. */
static void hide_copies(const struct part *part)
{
	struct indexes *events = &part->shown->events;
	size_t kept = 0;

	vec_each(event, events)
		if (!is_copy(part, *event) &&
		    !(part->list->at[*event].tie && part->list->at[*event].tool))
			events->at[kept++] = *event;
	events->len = kept;
}

/* A copy that is in no group reads its original's counter, if that is in none either. */
static bool share_counter(const struct part *part, size_t listed)
{
	const size_t original = part_listed(part, part->identity[listed]);
	const struct schedule_event *shared = &part->schedule->events.at[original];
	struct schedule_event *planned = &part->schedule->events.at[listed];

	if (!is_copy(part, listed) || part->list->at[listed].group ||
	    part->list->at[original].group || !shared->slots.len)
		return false;
	vec_push(&planned->slots, shared->slots.at[0]);
	planned->share = shared->share;
	return true;
}

void part_emit_as_written(struct part *part)
{
	const struct pmu *pmu = part->shown->pmu;

	vec_each(request, &part->requests) {
		/* With no PMU behind them, they could only spoil one another and their riders. */
		if (pmu->absent || !request->members.len ||
		    share_counter(part, request->members.at[0]))
			continue;
		begin_group(part->schedule,
			    (struct schedule_group){pmu, .pinned = request->pinned,
						    .exclusive = request->exclusive});
		vec_each(member, &request->members)
			add_whole_time(part->schedule, *member);
		vec_each(rider, &request->riders)
			add_whole_time(part->schedule, *rider);
	}
	hide_copies(part);
}

static size_t companion_for(struct emitter *emitter, const struct lineup *lineup)
{
	struct part *part = emitter->part;
	struct event companion = part_companion(part, lineup);
	const struct companion *kind = part->model->companion;
	scoped(freep) char *code = xasprintf("event=0x%" PRIx64, companion.config[0]);
	scoped(freep) char *letters = event_modifier_letters(&companion.modifiers);
	scoped(freep) char *name =
		xasprintf("%s/%s/%s", companion.pmu->name, kind->name ?: code, letters);
	const size_t number = intern_add_text(&emitter->names, name);

	if (number == emitter->companions.len) {
		companion.name = take(name);
		part->shown->why_added = kind->reason;
		companion.origin = part->list->origins++;
		vec_push(&emitter->companions, part->list->len);
		vec_push(&part->shown->events, part->list->len);
		vec_push(part->list, companion);
		vec_push(&emitter->schedule->events, (struct schedule_event){.tied = true});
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
							 model->rules->companion_counter, 0});
	for (size_t i = 0; i < lineup.len; i++) {
		struct schedule_seat place = {part_listed(part, lineup.at[i]), i,
					      part_code(part, &lineup, &seating, i)};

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
		emitter->part->asked->exact || emitter->schedule->groups.at[slot.group].pinned;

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

/* `unit` is the one that brings the request here, maybe as a piece of it, or NULL if none does. */
static void serve_group(const struct emitter *emitter, const struct request *request,
			const struct unit *unit)
{
	const struct part *part = emitter->part;
	struct schedule *schedule = emitter->schedule;
	const size_t group = schedule->groups.len - 1;
	const struct indexes *members = &schedule->groups.at[group].members;
	bool served = false;

	vec_each(member, &request->members) {
		if (unit && !is_pinned(part, *member) &&
		    !indexes_have(&unit->events, part->identity[*member]))
			continue;
		for (size_t i = 0; i < members->len; i++) {
			if (members->at[i] == part_listed(part, part->identity[*member])) {
				add_slot(emitter, *member, (struct schedule_slot){group, i});
				served = true;
			}
		}
	}
	vec_each(rider, &request->riders)
		if (served && !schedule->events.at[*rider].split)
			add_slot(emitter, *rider, add_member(schedule, *rider));
}

/* The copy of a listed event that has that code, which is added to the list if need be. */
static size_t equivalent_for(const struct part *part, size_t listed, uint64_t code)
{
	struct schedule *schedule = part->schedule;
	const size_t index = part->list->len;

	vec_each(known, &schedule->events.at[listed].equivalents)
		if (part->list->at[*known].config[0] == code)
			return *known;

	struct event copy = event_recoded(&part->list->at[listed], code);

	copy.added = true;
	copy.group = 0;
	copy.origin = part->list->origins++;
	vec_push(part->list, event_copy(&copy));
	vec_push(&schedule->events, (struct schedule_event){0});
	vec_push(&schedule->events.at[listed].equivalents, index);
	return index;
}

/* Last of all, since a {group} finds its members by the events that were listed. */
static void recode_members(const struct emitter *emitter, const struct schedule_bucket *turn)
{
	const size_t group = emitter->schedule->groups.len - 1;
	const struct indexes *members = &emitter->schedule->groups.at[group].members;

	vec_each(place, turn) {
		for (size_t i = 0; place->code && i < members->len; i++) {
			if (members->at[i] != place->event)
				continue;
			members->at[i] = equivalent_for(emitter->part, place->event, place->code);
			add_slot(emitter, members->at[i], (struct schedule_slot){group, i});
		}
	}
}

/* `units` is NULL for the group of the pinned events. */
static void emit_group(const struct emitter *emitter, const struct schedule_bucket *turn,
		       const struct indexes *units, size_t round)
{
	const struct part *part = emitter->part;
	const bool holds_pins = part->problem.pinned.len && (!units || !emitter->pins_apart);
	struct schedule_group group = {
		.pmu = part->shown->pmu,
		.pinned = holds_pins && (!units || emitter->turns == 1),
		.exclusive = part->requests.len == 1 && part->requests.at[0].exclusive,
		.round = round,
	};

	for (size_t i = 0; units && i < units->len; i++) {
		vec_each(index, &emitter->requests_of.at[units->at[i]]) {
			group.exclusive |= part->requests.at[*index].exclusive;
			group.pinned |= part->requests.at[*index].pinned && part->asked->exact;
		}
	}
	group.is_turn = units && !group.pinned;
	begin_group(emitter->schedule, group);
	vec_each(place, turn)
		if (is_pinned(part, place->event) ? holds_pins : units != NULL)
			serve_ungrouped(emitter, add_member(emitter->schedule, place->event),
					place->event);
	for (size_t i = 0; units && i < units->len; i++)
		vec_each(index, &emitter->requests_of.at[units->at[i]])
			serve_group(emitter, &part->requests.at[*index],
				    &part->problem.units.at[units->at[i]]);
	vec_each(index, &emitter->requests_of.at[part->problem.units.len])
		if (holds_pins)
			serve_group(emitter, &part->requests.at[*index], NULL);
	recode_members(emitter, turn);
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
			emit_group(emitter, turn, &turns->at[i], part->asked->exact ? i : 0);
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

static void add_to_pieces(struct emitter *emitter, size_t index)
{
	const struct request *request = &emitter->part->requests.at[index];
	struct schedule_event *events = emitter->schedule->events.at;
	size_t unit = request->unit, pieces = 0;

	do {
		vec_push(&emitter->requests_of.at[unit], index);
		unit = emitter->part->problem.units.at[unit].next_piece;
		pieces++;
	} while (unit);
	if (pieces == 1)
		return;
	vec_each(member, &request->members) {
		events[*member].split = true;
		events[*member].pieces = pieces;
	}
	vec_each(rider, &request->riders)
		events[*rider].split = true;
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

	shown->needs_exact = !part->asked->exact && !part->turns.len && part->buckets.len > 1;
	part->schedule->needs_exact |= shown->needs_exact;
	vec_each(event, &part->problem.events)
		shown->has_companions |= event->demand.role == ROLE_DEPENDANT;
	for (size_t i = 0; shown->has_companions && i < part->problem.events.len; i++)
		vec_each(user, &part->distinct.at[i].users)
			part->schedule->events.at[*user].tied =
				part->problem.events.at[i].demand.role != ROLE_PLAIN;
	emitter.turns = shown->needs_exact ? 1 : turns->len;
	for (size_t i = 0; i <= part->problem.units.len; i++)
		vec_push(&emitter.requests_of, (struct indexes){0});
	for (size_t i = 0; i < part->requests.len; i++) {
		const struct request *request = &part->requests.at[i];

		if (request->unit != NO_UNIT)
			add_to_pieces(&emitter, i);
		else if (request->grouped)
			vec_push(&emitter.requests_of.at[part->problem.units.len], i);
		vec_each(member, &request->members)
			emitter.bound[*member] = request->grouped;
	}
	for (size_t i = 0; i < part->buckets.len; i++)
		vec_push(&shown->buckets, seat(&emitter, &part->buckets.at[i], i == 0));
	emit_turns(&emitter, turns);
	emit_left_out(part);
	hide_copies(part);
}
