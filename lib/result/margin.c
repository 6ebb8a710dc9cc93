#include "result/margin.h"

#include "base/stats.h"

#include <math.h>
#include <sys/param.h>

/* One or two large steps, as between phases, are known better than so few values would suggest. */
static const double LEAST_FREEDOM = 5;

static uint64_t mark_of(const struct observation *observation)
{
	return observation->run << 32 | observation->lap;
}

/* The sign is the same for every event in a lap, and unrelated to the work. */
static void deposit(float *bins, uint64_t mark, double deviation)
{
	uint64_t bits = (mark + 1) * 0x9e3779b97f4a7c15;

	bits = (bits ^ bits >> 31) * 0xbf58476d1ce4e5b9;
	bins[(mark + (mark >> 32)) % MARGIN_BINS] += (float)(bits >> 63 ? -deviation : deviation);
}

/*
 * If the rate over a time t varies as s^2 / t, the difference of two laps' rates gives s. A lap
 * that ran for t then stands for a count that varies as s^2 t, and this is its square root.
 */
static double deviation_of(const struct reading *lap, const struct reading *last)
{
	const double time = (double)lap->running, before = (double)last->running;

	return ((double)lap->raw / time - (double)last->raw / before) * time *
	       sqrt(before / (time + before));
}

void laps_observe(struct lap_pair *pair, const struct observation *observation,
		  struct lap_sums *spans, size_t count)
{
	struct reading *lap = &pair->open;

	lap->raw += observation->reading.raw;
	lap->enabled += observation->reading.enabled;
	lap->running += observation->reading.running;
	for (size_t i = 0; i < count; i++) {
		spans[i].blind += observation->blind * (double)observation->reading.enabled;
		spans[i].mark = mark_of(observation);
	}
	/* A lap in which the event did not run joins the next. */
	if (!observation->ends_lap || !lap->running)
		return;
	for (struct lap_sums *sums = spans; sums < spans + count; sums++) {
		sums->laps++;
		sums->raw += (double)lap->raw;
		sums->enabled += (double)lap->enabled;
		sums->running += (double)lap->running;
		sums->scaled += (double)lap->raw * (double)lap->enabled / (double)lap->running;
		if (!pair->last.running)
			continue;
		sums->compared += (double)lap->running;
		deposit(sums->deviations, sums->mark, deviation_of(lap, &pair->last));
	}
	*pair = (struct lap_pair){.last = *lap};
}

struct margin margin_of(const struct lap_sums *sums, struct reading reading)
{
	if (!reading.running || reading.running >= reading.enabled)
		return (struct margin){0};

	const double running = (double)reading.running, share = running / (double)reading.enabled;
	/* Only the time that was missed is uncertain. */
	const double scale = sqrt(1 - share) / share;
	struct margin margin = {.blindness = (float)(sums->blind * (double)reading.raw / running),
				.laps = sums->laps};

	/* As in a thread that seldom runs: each of its laps might have had no events at all. */
	if (sums->laps < MARGIN_LEAST_LAPS) {
		deposit(margin.deviations, sums->mark,
			scale * (double)reading.raw / sqrt(sums->laps ?: 1));
		return margin;
	}
	for (size_t i = 0; i < MARGIN_BINS; i++)
		margin.deviations[i] =
			(float)(scale * sqrt(running / sums->compared) * sums->deviations[i]);
	margin.unevenness = (float)(sums->scaled - sums->raw * sums->enabled / sums->running);
	return margin;
}

void margin_add(struct margin *margin, const struct margin *other, double factor)
{
	for (size_t i = 0; i < MARGIN_BINS; i++)
		margin->deviations[i] += (float)(factor * other->deviations[i]);
	margin->unevenness += (float)(factor * other->unevenness);
	margin->blindness += (float)(factor * other->blindness);
	margin->laps = MAX(margin->laps, other->laps);
	margin->fixed_order |= other->fixed_order;
}

float *margin_change(struct margin *margin, size_t index)
{
	if (index < MARGIN_BINS)
		return &margin->deviations[index];
	return index == MARGIN_BINS ? &margin->unevenness : &margin->blindness;
}

struct bounds margin_bounds(const struct margin *margin, double value)
{
	double variance = 0, fourth = 0;

	for (size_t i = 0; i < MARGIN_BINS; i++) {
		const double square = (double)margin->deviations[i] * margin->deviations[i];

		variance += square;
		fourth += square * square;
	}

	/* Satterthwaite's count of the bins that matter: 32 that are normal give 32. */
	const double freedom = fourth > 0 ? 3 * variance * variance / fourth - 2 : 0;
	const double reach = student_quantile(0.05, fmax(freedom, LEAST_FREEDOM)) * sqrt(variance);

	return (struct bounds){
		value - reach + fmin(margin->unevenness, 0) + fmin(margin->blindness, 0),
		value + reach + fmax(margin->unevenness, 0) + fmax(margin->blindness, 0)};
}
