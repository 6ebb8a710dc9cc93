/* From what the kernel reports to a value, and how far that value can be trusted. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Times are in nanoseconds. */
struct reading {
	uint64_t raw, enabled, running;
	uint64_t gap; /* while the counter was dead or moving, so that `enabled` stood still */
};

enum count_status {
	COUNT_EXACT,
	COUNT_ESTIMATED, /* scaled up from the time that it ran */
	COUNT_PARTIAL,   /* some of the time or of the CPUs are missing from it */
	COUNT_NOT_COUNTED,
	COUNT_NOT_SUPPORTED,
};

/* An event over one or more places. A zeroed one covers none. */
struct tally {
	struct reading sum;
	double value;
	uint64_t unseen;     /* enabled time in places where it never ran */
	uint32_t places;     /* CPUs, domains or threads */
	uint32_t refused;    /* the places where the kernel would not open it */
	const char *trouble; /* why it was refused or has a gap, or NULL; borrowed */
};

/* Adds another copy of the same event in the same place, which ran at other times. */
void reading_add_copy(struct reading *reading, const struct reading *copy);

/* One place's value: raw x enabled / running. A level, unlike a count, is never scaled. */
struct tally tally_of(struct reading reading, bool is_level);
/* One adds other places over the same time, and the other the same places over a later time. */
void tally_add(struct tally *tally, const struct tally *other);
void tally_extend(struct tally *tally, const struct tally *later);

enum count_status tally_status(const struct tally *tally);
/* The fraction of the time that it was really counted. */
double tally_share(const struct tally *tally);
/* Why it is partial, not counted or not supported; otherwise NULL. */
const char *tally_reason(const struct tally *tally);
extern const char tally_idle_reason[];

/* "counted", "estimated", "partial", "not counted" or "not supported". */
const char *count_status_name(enum count_status status);

static inline bool count_has_value(enum count_status status)
{
	return status <= COUNT_PARTIAL;
}

/* A mean and its spread, by Welford's method. A zeroed one is empty. */
struct spread {
	uint64_t count;
	double mean, squares;
};

void spread_add(struct spread *spread, double value);
/* The standard error of the mean, as a percentage of the mean. */
double spread_percent(const struct spread *spread);
