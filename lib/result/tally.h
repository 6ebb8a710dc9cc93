/* From what the kernel reports to a value, and how far that value can be trusted. */
#pragma once

#include "result/margin.h"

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
	struct margin margin;
};

/* One place's value: raw x enabled / running. A level, unlike a count, is never scaled. */
struct tally tally_of(struct reading reading, bool is_level);
/* The same with nothing made up for the time that it missed, which makes it partial. */
struct tally tally_unscaled(struct reading reading, bool is_level);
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
