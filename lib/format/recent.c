#include "format/recent.h"

#include "format/pprof.h"
#include "profile/stitch.h"
#include "symbol/clue.h"

#include <string.h>

void recent_part_free(struct recent_part *part)
{
	bytes_free(&part->file);
	bytes_free(&part->clues);
}

/* Drops the parts from `first` on that the later ones make needless. */
static void drop_old(struct recent *recent, size_t first)
{
	size_t oldest = recent->len;

	for (uint64_t ns = 0; oldest > first && (!ns || ns < recent->span_ns);)
		ns += recent->at[--oldest].duration_ns;
	if (oldest == first)
		return;
	for (size_t i = first; i < oldest; i++)
		recent_part_free(&recent->at[i]);
	memmove(&recent->at[first], &recent->at[oldest],
		(recent->len - oldest) * sizeof(*recent->at));
	recent->len -= oldest - first;
}

struct error *recent_read_formulas(struct recent *recent, const struct bytes *file)
{
	scoped(profile_freep) struct profile *profile = profile_new();

	TRY(pprof_parse(file->at, file->len, "the formulas", profile));
	profile_metrics_add(&recent->formulas, &profile->info.metrics);
	return NULL;
}

void recent_add(struct recent *recent, struct recent_part part)
{
	vec_push(recent, part);
	drop_old(recent, recent->frozen);
}

/*
 * Parts that come while it is frozen are dropped only once later ones fill the span. So the frozen
 * parts are never shown together with later ones across a gap.
 */
void recent_freeze(struct recent *recent, bool frozen)
{
	recent->frozen = !frozen ? 0 : recent->frozen ?: recent->len;
	drop_old(recent, recent->frozen);
}

static struct error *add_up(const struct recent_part *first, const struct recent_part *end,
			    struct profile **result)
{
	scoped(profile_freep) struct profile *profile = profile_new();

	for (const struct recent_part *part = first; part < end; part++) {
		TRY(pprof_parse(part->file.at, part->file.len, "an update", profile));
		clues_append(&profile->clues, &part->clues);
		profile->origin_ns += profile->info.duration_ns;
		profile_next_run(profile);
	}
	/*
	 * The weight is the run's first event, in the column after "samples". A quiet update that
	 * had samples of only a further event may have named that one.
	 */
	if (profile->totals[1])
		profile->weight = 1;
	TRY(stitch_runs(profile));
	*result = take(profile);
	return NULL;
}

/* Updates may be too large to add up, or differ in their columns. Fewer of them are then shown. */
struct error *recent_profile(const struct recent *recent, struct profile **result)
{
	const size_t count = recent->frozen ?: recent->len;
	struct error *error = NULL;

	*result = NULL;
	for (size_t first = 0; first < count && !*result; first++) {
		error_free(error);
		error = add_up(&recent->at[first], recent->at + count, result);
	}
	if (*result)
		profile_metrics_add(&(*result)->info.metrics, &recent->formulas);
	return error;
}

void recent_free(struct recent *recent)
{
	vec_each(part, recent)
		recent_part_free(part);
	vec_free(recent);
	profile_metrics_free(&recent->formulas);
}
