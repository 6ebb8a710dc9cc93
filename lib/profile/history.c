#include "profile/history.h"

#include "base/saturate.h"
#include "profile/causes.h"

#include <string.h>
#include <sys/param.h>

enum {
	FINEST = 32, /* at first, an entry may span one part in this many of its age */
	KEPT = HISTORY_ENTRIES * 3 / 4,
};

/* One call, such as fsync, may wait in several of the kernel's functions. */
static bool is_alike(const struct history_part *a, const struct history_part *b, bool any_cause)
{
	return a->point == b->point && (a->point || a->step == b->step) &&
	       (any_cause || a->cause == b->cause);
}

/* Moves each entry into the next that is alike, if the two span little enough. */
static void join(struct history *history, uint64_t now_ns, uint64_t fineness, bool any_cause)
{
	const struct history_entry *end = history->at + history->len;
	size_t kept = 0;

	vec_each(entry, history) {
		struct history_entry *next = entry + 1;

		while (next < end && !is_alike(&next->part, &entry->part, any_cause))
			next++;
		if (next < end &&
		    next->to_ns - entry->from_ns <= excess(now_ns, next->to_ns) / fineness) {
			next->from_ns = MIN(next->from_ns, entry->from_ns);
			next->part.ns += entry->part.ns;
			if (next->part.cause != entry->part.cause)
				next->part.cause = CAUSE_UNKNOWN;
		} else {
			history->at[kept++] = *entry;
		}
	}
	history->len = kept;
}

static void make_room(struct history *history, uint64_t now_ns)
{
	for (int any_cause = 0; any_cause <= 1; any_cause++) {
		for (uint64_t fineness = FINEST; fineness && history->len > KEPT; fineness /= 4)
			join(history, now_ns, fineness, any_cause);
	}
	if (history->len <= KEPT)
		return;
	history->since_ns = MAX(history->since_ns, history->at[history->len - KEPT - 1].to_ns);
	memmove(history->at, history->at + history->len - KEPT, KEPT * sizeof(*history->at));
	history->len = KEPT;
}

void history_add(struct history *history, struct history_entry entry)
{
	if (history->len == HISTORY_ENTRIES)
		make_room(history, MAX(entry.to_ns, history->at[history->len - 1].to_ns));

	struct history_entry *place = vec_push(history, entry);

	/* One that was held back comes late. */
	for (; place > history->at && place[-1].to_ns > entry.to_ns; place--)
		*place = place[-1];
	*place = entry;
}

void history_parts_add(struct history_parts *parts, struct history_part more)
{
	struct history_part *part = parts->at;

	while (part < parts->at + parts->len && !is_alike(part, &more, false))
		part++;
	if (part < parts->at + parts->len)
		part->ns += more.ns;
	else if (more.ns)
		parts->at[parts->len++] = more;
}

void history_between(const struct history *history, uint64_t from_ns, uint64_t to_ns,
		     struct history_parts *parts)
{
	parts->len = 0;
	for (size_t i = history->len; i-- && history->at[i].to_ns > from_ns;) {
		const struct history_entry *entry = &history->at[i];
		const uint64_t common =
			excess(MIN(entry->to_ns, to_ns), MAX(entry->from_ns, from_ns));
		struct history_part part = entry->part;

		part.ns = (uint64_t)((double)part.ns * (double)common /
				     (double)(entry->to_ns - entry->from_ns));
		history_parts_add(parts, part);
	}
}
