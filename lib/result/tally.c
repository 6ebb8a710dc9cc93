#include "result/tally.h"

#include <sys/param.h>

/* A thread too short-lived to get a turn should not make a whole count partial. */
static const double UNSEEN_TOLERANCE = 0.001;

const char tally_idle_reason[] = "the task or cgroup did not run in that time";

struct tally tally_of(struct reading reading, bool is_level)
{
	struct tally tally = {.sum = reading, .value = (double)reading.raw, .places = 1};

	if (!reading.running && (reading.enabled || is_level)) {
		tally.value = 0;
		tally.sum.raw = 0;
		tally.unseen = reading.enabled;
	} else if (!is_level && reading.running != reading.enabled) {
		tally.value *= (double)reading.enabled / (double)reading.running;
	}
	/* Copies that ran at the same time saw the same events. */
	if (reading.running > reading.enabled) {
		tally.sum.running = reading.enabled;
		tally.sum.raw = (uint64_t)tally.value;
	}
	return tally;
}

struct tally tally_unscaled(struct reading reading, bool is_level)
{
	struct tally tally = tally_of(reading, is_level);

	if (!is_level && reading.running && reading.running < reading.enabled) {
		tally.value = (double)reading.raw;
		tally.unseen = reading.enabled;
		tally.trouble = "it took turns, and --no-scale leaves out the time that it missed";
	}
	return tally;
}

void tally_add(struct tally *tally, const struct tally *other)
{
	tally->sum.raw += other->sum.raw;
	tally->sum.enabled += other->sum.enabled;
	tally->sum.running += other->sum.running;
	tally->sum.gap += other->sum.gap;
	tally->value += other->value;
	tally->unseen += other->unseen;
	tally->places += other->places;
	tally->refused += other->refused;
	tally->trouble = tally->trouble ?: other->trouble;
	margin_add(&tally->margin, &other->margin, 1);
}

void tally_extend(struct tally *tally, const struct tally *later)
{
	const uint32_t places = MAX(tally->places, later->places);
	const uint32_t refused = MAX(tally->refused, later->refused);
	const uint32_t laps = tally->margin.laps + later->margin.laps;

	tally_add(tally, later);
	tally->places = places;
	tally->refused = refused;
	tally->margin.laps = laps;
}

enum count_status tally_status(const struct tally *tally)
{
	if (tally->refused && tally->refused >= tally->places)
		return COUNT_NOT_SUPPORTED;
	/* Some kernels count in a cgroup without starting its clock. */
	if (!tally->sum.running && !tally->sum.raw)
		return COUNT_NOT_COUNTED;
	if (tally->refused || tally->sum.gap ||
	    (double)tally->unseen > UNSEEN_TOLERANCE * (double)tally->sum.enabled)
		return COUNT_PARTIAL;
	return tally->sum.running < tally->sum.enabled ? COUNT_ESTIMATED : COUNT_EXACT;
}

double tally_share(const struct tally *tally)
{
	if (!tally->sum.running)
		return tally_status(tally) == COUNT_EXACT;

	const double opened = 1 - (double)tally->refused / tally->places;

	return opened * (double)tally->sum.running / (double)(tally->sum.enabled + tally->sum.gap);
}

const char *tally_reason(const struct tally *tally)
{
	const enum count_status status = tally_status(tally);

	if (status < COUNT_PARTIAL)
		return NULL;
	if (tally->trouble)
		return tally->trouble;
	if (status == COUNT_PARTIAL)
		return "it had no turn on a counter for some CPUs, threads or intervals";
	return tally->sum.enabled ? "it never had a turn on a counter (the run was too short, or "
				    "others hold the counters; try a longer run, or --exact)"
				  : tally_idle_reason;
}

const char *count_status_name(enum count_status status)
{
	static const char *const names[] = {
		[COUNT_EXACT] = "counted",
		[COUNT_ESTIMATED] = "estimated",
		[COUNT_PARTIAL] = "partial",
		[COUNT_NOT_COUNTED] = "not counted",
		[COUNT_NOT_SUPPORTED] = "not supported",
	};

	return names[status];
}
