#include "profile/turns.h"

#include "base/vec.h"

/* A ratio of fewer samples would be biased, so such a function takes the whole run's. */
#define FEWEST_SAMPLES 8.0

void turn_sights_add(struct turn_sights *sights, uint32_t turn, uint32_t function,
		     struct turn_sight sight)
{
	const size_t rows[] = {function, sights->functions};

	if (!sights->at)
		sights->at = xcalloc((sights->functions + 1) * sights->turns, sizeof(*sights->at));
	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		sights->at[rows[i] * sights->turns + turn - 1].samples += sight.samples;
		sights->at[rows[i] * sights->turns + turn - 1].weight += sight.weight;
	}
}

void turn_sights_free(struct turn_sights *sights)
{
	free(take(sights->at));
}

uint64_t turn_sights_laps(const struct turn_sights *sights, uint64_t turns)
{
	uint64_t laps = 0;

	for (; turns; turns &= turns - 1)
		laps |= sights->laps[__builtin_ctzll(turns)];
	return laps;
}

static struct turn_sight sum(const struct turn_sights *sights, uint64_t turns, size_t function)
{
	struct turn_sight all = {0};

	for (; sights->at && turns; turns &= turns - 1) {
		const struct turn_sight *sight =
			&sights->at[function * sights->turns + (size_t)__builtin_ctzll(turns)];

		all.samples += sight->samples;
		all.weight += sight->weight;
	}
	return all;
}

double turn_sights_share(const struct turn_sights *sights, uint64_t turns)
{
	const double whole = sum(sights, turn_sights_laps(sights, turns), sights->functions).weight;

	return whole > 0 ? sum(sights, turns, sights->functions).weight / whole : 0;
}

double turn_sights_scale(const struct turn_sights *sights, uint64_t turns, uint32_t turn,
			 uint32_t function)
{
	const uint64_t lap = sights->laps[turn - 1];
	const double share = turn_sights_share(sights, turns & lap);
	const struct turn_sight whole = sum(sights, lap, function);
	const double seen = sum(sights, turns & lap, function).weight;

	if (whole.samples * share >= FEWEST_SAMPLES && seen > 0)
		return whole.weight / seen;
	return share > 0 ? 1 / share : 1;
}
