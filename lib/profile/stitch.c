#include "profile/stitch.h"

#include "base/text.h"

#include <sys/param.h>

/* One thread's waits at one stack, in one run. */
struct stitch_site {
	uint64_t tid;
	uint32_t stack, run;
};

struct stitcher {
	struct profile *profile;
	struct intern sites;
	struct indexes firsts; /* of each site, the sample whose wait starts with the run */
	uint32_t *causes;      /* of each sample */
};

static bool is_mark(const struct profile *profile, uint32_t step, const char *mark)
{
	const uint32_t leaf = profile_step(profile, step, &(size_t){0})->locations[0];

	return text_equal(
		profile_text(profile,
			     profile_function(profile, profile_function_at(profile, leaf))->name),
		mark);
}

static struct stitch_site site_of(const struct profile *profile, size_t index, uint32_t later)
{
	const struct profile_sample *sample = profile_sample(profile, index);
	const struct profile_label *tid = profile_find_label(profile, sample->labels, LABEL_TID);

	return (struct stitch_site){tid ? tid->number : 0, sample->stack, sample->run + later};
}

static void note_first(struct stitcher *stitcher, size_t index)
{
	const struct stitch_site site = site_of(stitcher->profile, index, 0);

	if (intern_add(&stitcher->sites, &site, sizeof(site)) == stitcher->firsts.len)
		vec_push(&stitcher->firsts, index);
}

/* What the waker was doing is known only for the wait's last piece, so the others do not get it. */
static void join(struct stitcher *stitcher, size_t index, size_t rest)
{
	struct profile *profile = stitcher->profile;
	struct sample_waits *waits = profile->samples.waits.at;
	uint32_t steps[2 * PROFILE_MAX_STEPS];
	size_t count = 0, more = 0;
	const uint32_t *own = profile_cause(profile, stitcher->causes[index], &count);
	const uint32_t *next = profile_cause(profile, stitcher->causes[rest], &more);

	if (!count)
		return;
	if (count == 1 && waits[index].count && waits[rest].count) {
		waits[index].longest_ns += waits[rest].first_ns;
		waits[index].first_ns += waits[index].first_ns ? waits[rest].first_ns : 0;
		waits[rest].count--;
	}
	more = MIN(more, more > 2 && is_mark(profile, next[1], PROFILE_RESUMED) ? 3 : 1);
	memcpy(steps, own, --count * sizeof(*steps));
	for (size_t i = count && more == 3 ? 2 : 0; i < more; i++)
		steps[count++] = next[i];
	stitcher->causes[index] = profile_add_cause(profile, steps, MIN(count, PROFILE_MAX_STEPS));
}

/* From the last to the first, so that a wait that was cut many times ends up whole in its first. */
static void join_waits(struct stitcher *stitcher)
{
	const struct profile *profile = stitcher->profile;

	for (size_t i = profile->samples.waits.len; i--;) {
		size_t count = 0;
		const uint32_t *steps = profile_cause(profile, stitcher->causes[i], &count);
		const struct stitch_site later = site_of(profile, i, 1);
		const uint32_t rest =
			count && is_mark(profile, steps[count - 1], PROFILE_UNFINISHED)
				? intern_find(&stitcher->sites, &later, sizeof(later))
				: INTERN_NONE;

		if (rest < stitcher->firsts.len)
			join(stitcher, i, stitcher->firsts.at[rest]);
		if (profile->samples.waits.at[i].first_ns)
			note_first(stitcher, i);
	}
}

static void into_one_run(const void *causes, size_t sample, struct profile_sample *key)
{
	key->run = 0;
	key->cause = ((const uint32_t *)causes)[sample];
}

static bool has_warning(const struct profile_info *run, const struct warning *wanted)
{
	vec_each(warning, &run->warnings)
		if (text_equal(warning->text, wanted->text))
			return true;
	return false;
}

/* The whole has figures of its own for these, and they may need no warning. */
static bool is_outweighed(const struct profile_info *whole, const struct warning *warning)
{
	return warning->kind == warning_kind(NO_FIGURE_WARNING) ||
	       (warning->kind == warning_kind(UNSAMPLED_WARNING) &&
		profile_covered(whole) >= LEAST_SILENT_COVERAGE);
}

/* A warning's figures are those of its own run. Of each kind, only the latest run's are kept. */
static void choose_warnings(struct profile *profile)
{
	struct warnings *chosen = &profile->info.warnings;
	scoped(indexes_free) struct indexes kinds = {0};

	warnings_free(chosen);
	for (size_t i = profile->earlier_runs.len; i--;) {
		const size_t later = kinds.len;

		vec_each(warning, &profile->earlier_runs.at[i].warnings) {
			bool in_all = true;

			vec_each(run, &profile->earlier_runs)
				in_all &= has_warning(run, warning);
			if (indexes_have(&(struct indexes){kinds.at, .len = later},
					 warning->kind) ||
			    (!in_all && is_outweighed(&profile->info, warning)))
				continue;
			warnings_copy(chosen, in_all ? "" : "in one update, ", warning);
			vec_push(&kinds, warning->kind);
		}
	}
}

/* In a sum of unrelated runs, one with no CPU time makes all unknown. Here it was merely idle. */
static struct error *add_infos(struct profile *profile)
{
	struct profile_info *info = &profile->info;
	struct profile_cpu cpu = {0};
	bool has_rate = false;

	vec_each(run, &profile->earlier_runs) {
		TRY(profile_info_add(info, run));
		cpu.user_ns += run->cpu.user_ns;
		cpu.system_ns += run->cpu.system_ns;
		cpu.covered_ns += run->cpu.covered_ns;
		has_rate |= run->rate > 0;
	}
	info->sources = 1;
	info->cpu = cpu;
	if (has_rate && profile_has_cpu(info))
		info->rate = 1e9 * (double)info->samples / (double)(cpu.user_ns + cpu.system_ns);
	return NULL;
}

struct error *stitch_runs(struct profile *profile)
{
	scoped(freep) uint32_t *causes = xcalloc(profile->samples.len + 1, sizeof(*causes));
	struct stitcher stitcher = {profile, .causes = causes};

	TRY(add_infos(profile));
	choose_warnings(profile);
	for (size_t i = 0; i < profile->samples.len; i++)
		causes[i] = profile_sample(profile, i)->cause;
	join_waits(&stitcher);
	intern_free(&stitcher.sites);
	vec_free(&stitcher.firsts);
	sample_table_rekey(&profile->samples, into_one_run, causes);
	vec_each(run, &profile->earlier_runs)
		profile_info_free(run);
	profile->earlier_runs.len = 0;
	return NULL;
}
