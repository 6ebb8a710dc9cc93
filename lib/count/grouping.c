/*
 * From a schedule's groups to those that a bank opens.
 *
 * A turn is planned as one kernel group, which is cheap to switch but runs only if all of it fits.
 * So it is cut into pieces, each of the events that have to stay together. A piece that is in every
 * turn becomes a group that is never switched. The rest of the turn is opened whole, and once more
 * as spare groups, one for each piece, for when someone else takes a counter.
 */
#include "count/bank.h"

#include <sys/param.h>

/* An event that is read from that member of a group. */
struct member_use {
	size_t event, member;
};

struct member_uses {
	VEC(struct member_use);
};

struct grouper {
	struct cgroup_counters *counters;
	struct bank *bank;
	const struct indexes *planned; /* the bank's groups in the schedule */
	struct member_uses *uses;      /* for each of those */
	struct intern steady;          /* pieces, by their members */
	struct indexes appearances;    /* beside those: in how many turns */
	struct intern opened;          /* the groups made from turns, by their members */
	size_t first_opened;           /* and where they start among the bank's */
};

/* Positions in a turn's group. */
struct pieces {
	VEC(struct indexes);
};

static void pieces_free(struct pieces *pieces)
{
	vec_each(piece, pieces)
		vec_free(piece);
	vec_free(pieces);
}

static const struct schedule_group *group_at(const struct grouper *grouper, size_t index)
{
	return &grouper->counters->plan->schedule.groups.at[grouper->planned->at[index]];
}

/* A label is the position of the first member of its piece. */
static void join(size_t *labels, size_t count, size_t a, size_t b)
{
	const size_t kept = MIN(labels[a], labels[b]), dropped = MAX(labels[a], labels[b]);

	for (size_t i = 0; i < count; i++)
		labels[i] = labels[i] == dropped ? kept : labels[i];
}

static bool go_together(const struct event *a, const struct event *b, bool weak_too)
{
	return a->group && a->group == b->group &&
	       (weak_too || (a->tie == TIE_TYPED && !a->modifiers.weak));
}

/* With `weak_too`, a metric's events stay together as well as those that must. */
static size_t *label(const struct grouper *grouper, size_t index, bool weak_too)
{
	const struct schedule *schedule = &grouper->counters->plan->schedule;
	const struct schedule_group *group = group_at(grouper, index);
	const size_t count = group->members.len;
	size_t *labels = xcalloc(count, sizeof(*labels));
	const struct member_use *tied = NULL, *previous = NULL;

	for (size_t i = 0; i < count && !group->exclusive; i++)
		labels[i] = i;
	vec_each(use, &grouper->uses[index]) {
		if (previous && go_together(&schedule->list.at[previous->event],
					    &schedule->list.at[use->event], weak_too))
			join(labels, count, previous->member, use->member);
		previous = use;
		if (!schedule->events.at[use->event].tied)
			continue;
		tied = tied ?: use;
		join(labels, count, tied->member, use->member);
	}
	return labels;
}

/* Of the members at those positions, or of all if that is NULL. */
static struct pieces cut(const struct grouper *grouper, size_t index, const struct indexes *among,
			 bool weak_too)
{
	const size_t count = group_at(grouper, index)->members.len;
	scoped(freep) size_t *labels = label(grouper, index, weak_too);
	struct pieces pieces = {0};

	for (size_t first = 0; first < count; first++) {
		if (labels[first] != first || (among && !indexes_have(among, first)))
			continue;

		struct indexes *piece = vec_push(&pieces, {0});

		for (size_t i = first; i < count; i++)
			if (labels[i] == first)
				vec_push(piece, i);
	}
	return pieces;
}

static struct indexes members_of(const struct grouper *grouper, size_t index,
				 const struct indexes *piece)
{
	struct indexes members = {0};

	vec_each(position, piece)
		vec_push(&members, group_at(grouper, index)->members.at[*position]);
	return members;
}

static size_t number_of(struct intern *known, const struct indexes *members)
{
	return intern_add(known, members->at, members->len * sizeof(*members->at));
}

static size_t *appearances_of(struct grouper *grouper, size_t index, const struct indexes *piece)
{
	scoped(indexes_free) struct indexes members = members_of(grouper, index, piece);
	const size_t number = number_of(&grouper->steady, &members);

	if (number == grouper->appearances.len)
		vec_push(&grouper->appearances, 0);
	return &grouper->appearances.at[number];
}

/* Opens that piece as a group, unless an equal one is opened, and has its events read from it. */
static struct bank_group *add(struct grouper *grouper, size_t index, const struct indexes *piece)
{
	const struct schedule_group *planned = group_at(grouper, index);
	struct bank *bank = grouper->bank;
	scoped(indexes_free) struct indexes members = members_of(grouper, index, piece);
	const size_t number =
		planned->is_turn ? grouper->first_opened + number_of(&grouper->opened, &members)
				 : bank->groups.len;

	if (number == bank->groups.len) {
		vec_push(&bank->groups, {members, bank->width, planned->pinned, planned->exclusive,
					 .turns = {{0}}});
		bank->width += members.len;
		members = (struct indexes){0};
	}

	struct bank_group *group = &bank->groups.at[number];

	vec_each(use, &grouper->uses[index]) {
		struct event_home *home = &grouper->counters->homes[use->event];

		for (size_t i = 0; i < piece->len; i++)
			if (piece->at[i] == use->member &&
			    !indexes_have(&home->counters, group->first + i))
				vec_push(&home->counters, group->first + i);
		home->bank = bank;
	}
	return group;
}

static void add_whole(struct grouper *grouper, size_t index)
{
	scoped(indexes_free) struct indexes all = {0};

	while (all.len < group_at(grouper, index)->members.len)
		vec_push(&all, all.len);
	add(grouper, index, &all);
}

/* Metrics that share events make a large piece, which needs spares. A pair would gain nothing. */
static bool is_steady(struct grouper *grouper, size_t index, const struct indexes *piece)
{
	if (*appearances_of(grouper, index, piece) < grouper->bank->turns ||
	    (grouper->counters->for_kernel && grouper->bank->turns > 1))
		return false;

	scoped(pieces_free) struct pieces smaller = cut(grouper, index, piece, false);

	return piece->len <= 2 || smaller.len == 1;
}

static int by_value(const void *left, const void *right)
{
	return COMPARE(*(const size_t *)left, *(const size_t *)right);
}

/* Adds the turn's steady pieces, and gives the rest of it. */
static struct indexes add_steady(struct grouper *grouper, size_t index)
{
	scoped(pieces_free) struct pieces pieces = cut(grouper, index, NULL, true);
	struct indexes rest = {0};

	vec_each(piece, &pieces) {
		if (is_steady(grouper, index, piece)) {
			add(grouper, index, piece);
			continue;
		}
		vec_each(position, piece)
			vec_push(&rest, *position);
	}
	vec_sort(&rest, by_value);
	return rest;
}

static void add_turns(struct grouper *grouper, const struct indexes *turns)
{
	struct bank *bank = grouper->bank;
	scoped(pieces_free) struct pieces rests = {0};

	bank->turns = turns->len;
	grouper->first_opened = bank->groups.len;
	vec_each(index, turns) {
		scoped(pieces_free) struct pieces pieces = cut(grouper, *index, NULL, true);

		vec_each(piece, &pieces)
			++*appearances_of(grouper, *index, piece);
	}
	vec_each(index, turns)
		vec_push(&rests, add_steady(grouper, *index));
	bank->first_switched = bank->width;
	for (size_t turn = 0; turn < turns->len; turn++)
		if (rests.at[turn].len)
			vec_push(&add(grouper, turns->at[turn], &rests.at[turn])->turns[false],
				 turn);
	bank->first_spare = bank->width;
	for (size_t turn = 0; turn < turns->len; turn++) {
		scoped(pieces_free) struct pieces pieces =
			cut(grouper, turns->at[turn], &rests.at[turn], false);

		vec_each(piece, &pieces)
			vec_push(&add(grouper, turns->at[turn], piece)->turns[true], turn);
	}
}

static void find_uses(struct grouper *grouper)
{
	const struct schedule *schedule = &grouper->counters->plan->schedule;
	scoped(freep) struct member_uses **of_group = xcalloc(schedule->groups.len, sizeof(void *));

	for (size_t i = 0; i < grouper->planned->len; i++)
		of_group[grouper->planned->at[i]] = &grouper->uses[i];
	for (size_t event = 0; event < schedule->events.len; event++)
		vec_each(slot, &schedule->events.at[event].slots)
			if (of_group[slot->group])
				vec_push(of_group[slot->group], {event, slot->member});
}

void bank_make_groups(struct cgroup_counters *counters, struct bank *bank)
{
	const struct indexes *planned = &bank->planned;
	scoped(freep) struct member_uses *uses = xcalloc(planned->len, sizeof(*uses));
	scoped(indexes_free) struct indexes turns = {0};
	struct grouper grouper = {counters, bank, planned, .uses = uses};

	find_uses(&grouper);
	for (size_t i = 0; i < planned->len; i++) {
		if (group_at(&grouper, i)->is_turn)
			vec_push(&turns, i);
		else
			add_whole(&grouper, i);
	}
	add_turns(&grouper, &turns);
	for (size_t i = 0; i < planned->len; i++)
		vec_free(&uses[i]);
	intern_free(&grouper.steady);
	intern_free(&grouper.opened);
	vec_free(&grouper.appearances);
}
