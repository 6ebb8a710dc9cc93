#include "result/saved.h"

#include <sys/param.h>

enum {
	MOST_NAMED = 4, /* rows in one warning */
};

size_t saved_find(struct saved *saved, struct saved_key key)
{
	const char **const parts[] = {&key.region, &key.place, &key.name, &key.unit};
	size_t size = 1;

	for (size_t i = 0; i < ARRAY_LEN(parts); i++)
		size += strlen(*parts[i]) + 1;

	scoped(freep) char *joined = xcalloc(size, 1);
	char *end = joined;

	for (size_t i = 0; i < ARRAY_LEN(parts); i++)
		end = stpcpy(end, *parts[i]) + 1;
	*end = (char)key.kind;

	const size_t row = intern_add(&saved->keys, joined, size);
	const char *kept = saved->keys.keys.at[row].bytes;

	if (row < saved->len)
		return row;
	for (size_t i = 0; i < ARRAY_LEN(parts); kept += strlen(kept) + 1)
		*parts[i++] = kept;
	vec_push(saved, {.key = key});
	return row;
}

void saved_warn(struct saved *saved, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	scoped(freep) char *text = xvasprintf(format, args);
	va_end(args);
	intern_add_text(&saved->warnings, saved->warnings.keys.len < SAVED_MAX_WARNINGS
						  ? text
						  : "further warnings were dropped");
}

char *saved_describe(const struct saved_key *key)
{
	return xasprintf("%s%s%s%s%s", key->name, *key->region ? " in " : "", key->region,
			 *key->place ? " on " : "", key->place);
}

void saved_row_free(struct saved_row *row)
{
	distribution_free(&row->sides[SAVED_BEFORE].durations);
	distribution_free(&row->sides[SAVED_AFTER].durations);
}

void saved_free(struct saved *saved)
{
	intern_free(&saved->keys);
	intern_free(&saved->warnings);
	for (struct saved_runs *runs = saved->runs; runs < saved->runs + ARRAY_LEN(saved->runs);
	     runs++) {
		free(runs->host);
		free(runs->target);
		free(runs->failure);
		intern_free(&runs->warnings);
	}
	vec_each(row, saved)
		saved_row_free(row);
	free(saved->unlike);
	vec_free(saved);
}

void saved_end_pair(struct saved *saved)
{
	saved->pairs++;
	vec_each(row, saved) {
		const struct saved_series *before = &row->sides[SAVED_BEFORE];
		const struct saved_series *after = &row->sides[SAVED_AFTER];

		if (before->runs.count == saved->pairs && after->runs.count == saved->pairs)
			stats_add(&row->differences, after->latest - before->latest);
	}
}

/*
 * The ways in which a row's sides can be unlike. Those before UNLIKE_ESTIMATED rule out a verdict.
 */
enum unlikeness {
	ALIKE,
	UNLIKE_ONLY_BEFORE,
	UNLIKE_ONLY_AFTER,
	UNLIKE_PARTIAL,
	UNLIKE_SCOPE,
	UNLIKE_SUMMED,
	UNLIKE_ESTIMATED,
	UNLIKENESSES
};

static enum unlikeness unlikeness(const struct saved_row *row)
{
	const struct saved_series *before = &row->sides[SAVED_BEFORE];
	const struct saved_series *after = &row->sides[SAVED_AFTER];

	if (!before->runs.count != !after->runs.count)
		return before->runs.count ? UNLIKE_ONLY_BEFORE : UNLIKE_ONLY_AFTER;
	if ((before->flags | after->flags) & SAVED_PARTIAL)
		return UNLIKE_PARTIAL;
	if ((before->flags ^ after->flags) & SAVED_WIDENED)
		return UNLIKE_SCOPE;
	if ((before->flags | after->flags) & SAVED_SUMMED &&
	    (before->flags | after->flags) & SAVED_THREADED)
		return UNLIKE_SUMMED;
	return (before->flags ^ after->flags) & SAVED_ESTIMATED ? UNLIKE_ESTIMATED : ALIKE;
}

/*
 * A new region has nothing to grow from, and its cost is in the whole run's. Nor do all files hold
 * an elapsed time: those of `stat -j` and of perf do not.
 */
static bool needs_verdict(const struct saved_row *row, enum unlikeness kind)
{
	return row->key.kind != SAVED_REGION && kind != UNLIKE_ESTIMATED &&
	       !(kind == UNLIKE_ONLY_AFTER && (*row->key.region || saved_is_elapsed(&row->key)));
}

static void warn_of(struct saved *saved, enum unlikeness kind)
{
	static const char *const causes[UNLIKENESSES] = {
		[UNLIKE_ONLY_BEFORE] = "counted only before, and so not compared",
		[UNLIKE_ONLY_AFTER] = "counted only after, and so not compared",
		[UNLIKE_PARTIAL] = "counted for only part of a run, and so not compared",
		[UNLIKE_SCOPE] = "counted system-wide on only one side, and so not compared",
		[UNLIKE_SUMMED] = ("saved on one side by pmutool 1.1, which summed the times of a "
				   "region's threads, and so not compared"),
		[UNLIKE_ESTIMATED] =
			"measured differently, exactly on one side and by estimate on the other",
	};
	scoped(strings_free) struct strings names = {0};
	size_t count = 0;
	bool needed = false;

	vec_each(row, saved) {
		if (unlikeness(row) != kind)
			continue;
		needed |= needs_verdict(row, kind);
		if (++count <= MOST_NAMED)
			vec_push(&names, saved_describe(&row->key));
	}
	if (count > MOST_NAMED)
		strings_add(&names, "and %zu more", count - MOST_NAMED);

	scoped(freep) char *list = strings_join(&names, ", ");

	if (count)
		saved_warn(saved, "%s: %s", causes[kind], list);
	if (needed && !saved->unlike)
		saved->unlike = xasprintf("%s: %s", causes[kind], list);
}

static struct change_side side_of(const struct saved_row *row, enum saved_side side)
{
	const struct saved_series *series = &row->sides[side];
	const bool whole = row->key.kind != SAVED_METRIC && !*row->key.unit;
	double least = whole ? CHANGE_ROUNDING_VARIANCE : 0;

	/* With no runs to go by, events are taken to come at random: 1 and then 3 is no growth. */
	if (row->sides[SAVED_BEFORE].runs.count + row->sides[SAVED_AFTER].runs.count == 2)
		least += series->estimate_variance + (whole ? fabs(series->runs.mean) : 0);
	return (struct change_side){series->runs.count, series->runs.mean,
				    stats_variance(&series->runs), least};
}

size_t saved_judged(const struct saved *saved)
{
	size_t judged = 0;

	vec_each(row, saved)
		judged += row->judged;
	return judged;
}

static void warn_of_runs(struct saved *saved)
{
	struct saved_runs *before = &saved->runs[SAVED_BEFORE], *after = &saved->runs[SAVED_AFTER];
	const size_t early = before->warnings.keys.len;
	scoped(freep) bool *on_both = xcalloc(early + 1, sizeof(*on_both));

	vec_each(warning, &after->warnings.keys) {
		const size_t number =
			MIN(intern_add_text(&before->warnings, warning->bytes), early);

		on_both[number] = true;
		saved_warn(saved, "%s%s",
			   number == early && saved->files[SAVED_BEFORE] ? "after: " : "",
			   (const char *)warning->bytes);
	}
	for (size_t i = 0; i < early; i++) {
		if (!on_both[i])
			saved_warn(saved, "before: %s",
				   (const char *)before->warnings.keys.at[i].bytes);
	}
	if (before->target && after->target && !text_equal(before->target, after->target)) {
		saved->unlike = xasprintf("the target is '%.20s' before and '%.20s' after",
					  before->target, after->target);
		saved_warn(saved, "%s", saved->unlike);
	}
	if (before->host && after->host && !text_equal(before->host, after->host))
		saved_warn(saved, "the host is %.80s before and %.80s after", before->host,
			   after->host);
}

void saved_settle(struct saved *saved)
{
	warn_of_runs(saved);
	if (!saved->files[SAVED_BEFORE])
		return;
	vec_each(row, saved) {
		const enum unlikeness kind = unlikeness(row);

		row->judged = row->sides[SAVED_AFTER].runs.count &&
			      (kind == ALIKE || kind == UNLIKE_ESTIMATED);
	}

	const double chance = CHANGE_FALSE_ALARMS / fmax((double)saved_judged(saved), 1);

	vec_each(row, saved) {
		if (!row->judged)
			continue;

		const struct change_side before = side_of(row, SAVED_BEFORE),
					 after = side_of(row, SAVED_AFTER);

		row->change = saved->pairs > 1 && row->differences.count == saved->pairs
				      ? change_judge_pairs(before, after, &row->differences, chance)
				      : change_judge(before, after, chance);
		row->change.has_interval |= row->sides[SAVED_BEFORE].estimate_variance > 0 ||
					    row->sides[SAVED_AFTER].estimate_variance > 0;
	}
	for (enum unlikeness kind = ALIKE + 1; kind < UNLIKENESSES; kind++)
		warn_of(saved, kind);
}
