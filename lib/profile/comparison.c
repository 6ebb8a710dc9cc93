#include "profile/comparison.h"

#include "base/text.h"

#include <inttypes.h>
#include <sys/param.h>

/* Arrays of two are by in_base. */

/* How far two sampling periods may differ before their costs to the program do. */
static const double LIKE_PERIODS = 1.5;

static const char *side_name(bool in_base)
{
	return in_base ? "before" : "after";
}

struct comparison_side {
	bool stacks, any;
	uint32_t host; /* of any one sample */
};

static void survey(const struct profile *profile, struct comparison_side sides[2])
{
	for (size_t i = 0; i < profile->samples.keys.len; i++) {
		const struct profile_sample *sample = profile_sample(profile, i);
		struct comparison_side *side = &sides[sample->in_base];

		if (!profile_values(profile, i)[profile->weight])
			continue;
		if (!side->any) {
			const struct profile_label *host =
				profile_find_label(profile, sample->labels, LABEL_HOST);

			side->host = host ? host->text : 0;
		}
		side->any = true;
		side->stacks |= sample->depth > 1;
	}
}

static void warn_of_runs(struct profile *profile)
{
	const struct profile_info *before = &profile->base_info, *after = &profile->info;
	const double periods = (double)before->period / (double)after->period;

	if (before->failure)
		profile_warn(profile, "before: %s", before->failure);
	if (after->failure)
		profile_warn(profile, "%s", after->failure);
	if (!text_equal(before->backend ?: "", after->backend ?: "") ||
	    text_equal(after->backend ?: "", "mixed"))
		profile_warn_unlike(
			profile,
			"the back end is %.40s before and %.40s after, and back ends do "
			"not see the same time",
			before->backend ?: "unknown", after->backend ?: "unknown");
	if (before->period && after->period && fmax(periods, 1 / periods) > LIKE_PERIODS)
		profile_warn_unlike(profile,
				    "the sampling period is %" PRIu64 " before and %" PRIu64
				    " after, and each sample costs the program some time",
				    before->period, after->period);
	/* Release 1.1.0 saved that there was a filter, and not its options. */
	if (!before->filter != !after->filter ||
	    (before->filtered_by && after->filtered_by &&
	     !text_equal(before->filtered_by, after->filtered_by)))
		profile_warn_unlike(profile, "they were saved under different filters");
	if (profile->base_sources * profile->runs[0] != profile->sources * profile->runs[1])
		profile_warn_unlike(profile,
				    "a file is the sum of %.3g profiles before, and of %.3g after",
				    profile_per_run(profile, true, profile->base_sources),
				    profile_per_run(profile, false, profile->sources));
}

static void warn_of_samples(struct profile *profile)
{
	struct comparison_side sides[2] = {0};

	survey(profile, sides);
	if (sides[0].any != sides[1].any)
		profile_warn(profile, "there are no samples %s", side_name(sides[0].any));
	if (!sides[0].any || !sides[1].any)
		return;
	if (sides[0].stacks != sides[1].stacks)
		profile_warn_unlike(profile, "only %s has call stacks, so go by the self figures",
				    side_name(sides[1].stacks));
	/* Each job of a CI system gets a host name of its own, so this does not stop the gate. */
	if (sides[0].host && sides[1].host && sides[0].host != sides[1].host)
		profile_warn(profile, PROFILE_UNLIKE "the host is %.80s before and %.80s after",
			     profile_text(profile, sides[1].host),
			     profile_text(profile, sides[0].host));
}

/* A module's file name, with the sides on which it has frames and the names of its functions. */
struct comparison_module {
	uint32_t module; /* one that has the name */
	bool on[2];
	size_t functions;
	size_t shared; /* of them, with the module that is being matched */
};

struct comparison_use {
	uint32_t module, function; /* an index of the above, and a text */
};

struct comparison_modules {
	VEC(struct comparison_module);
	struct intern names, uses;
};

static void modules_free(struct comparison_modules *modules)
{
	intern_free(&modules->names);
	intern_free(&modules->uses);
	vec_free(modules);
}

static uint32_t find_module(const struct profile *profile, struct comparison_modules *modules,
			    uint32_t module)
{
	const uint32_t index =
		intern_add_text(&modules->names, profile_module_name(profile, module));

	if (index == modules->len)
		vec_push(modules, {.module = module});
	return index;
}

static void list_modules(const struct profile *profile, struct comparison_modules *modules)
{
	scoped(freep) bool(*used)[2] = xcalloc(profile->locations.keys.len + 1, sizeof(*used));

	vec_each(key, &profile->samples.keys) {
		const struct profile_sample *sample = key->bytes;

		for (size_t i = 0; i < sample->depth; i++)
			used[sample->locations[i]][sample->in_base] = true;
	}
	for (uint32_t i = 0; i < profile->locations.keys.len; i++) {
		const struct profile_location *location = profile_location(profile, i);
		const struct comparison_use use = {find_module(profile, modules, location->module),
						   profile_real_function(profile, location)->name};
		struct comparison_module *module = &modules->at[use.module];
		const size_t known = modules->uses.keys.len;

		/* Code with no file, such as "[jit]", is not a program that could be renamed. */
		if (!location->module || *profile_module_name(profile, location->module) == '[')
			continue;
		module->on[0] |= used[i][0];
		module->on[1] |= used[i][1];
		if (used[i][0] || used[i][1])
			module->functions += intern_add(&modules->uses, &use, sizeof(use)) == known;
	}
}

static bool is_only(const struct comparison_module *module, bool in_base)
{
	return module->on[in_base] && !module->on[!in_base];
}

/* The module of "after" alone that has most of its functions, if that is half of either's. */
static const struct comparison_module *find_heir(const struct profile *profile,
						 struct comparison_modules *modules, uint32_t old)
{
	scoped(freep) bool *has = xcalloc(profile->texts.keys.len, sizeof(*has));
	const struct comparison_module *heir = NULL;

	vec_each(module, modules)
		module->shared = 0;
	vec_each(key, &modules->uses.keys) {
		const struct comparison_use *use = key->bytes;

		has[use->function] |= use->module == old;
	}
	vec_each(key, &modules->uses.keys) {
		const struct comparison_use *use = key->bytes;

		modules->at[use->module].shared += has[use->function];
	}
	vec_each(module, modules) {
		if (is_only(module, false) && module->shared > (heir ? heir->shared : 0) &&
		    2 * module->shared >= MIN(module->functions, modules->at[old].functions))
			heir = module;
	}
	return heir;
}

/* The kernel names a task by the start of its program's file name. */
static void rename_tasks(struct profile *profile, const char *old, const char *new)
{
	const size_t most = 15;
	const uint32_t from = profile_add_text(profile, old, strnlen(old, most));
	const uint32_t to = profile_add_text(profile, new, strnlen(new, most));

	vec_each(set, &profile->label_sets.keys) {
		struct profile_label *labels = set->bytes;

		for (size_t i = 0; i < set->size / sizeof(*labels); i++)
			labels[i].text = labels[i].text == from ? to : labels[i].text;
	}
}

/* Nothing more is added to the profile, so its keys may change where they lie. */
static void rename_module(struct profile *profile, const char *old, uint32_t heir)
{
	const char *new = profile_module_name(profile, heir);

	profile_warn(profile, "%s before is taken to be %s after, since their functions match", old,
		     new);
	rename_tasks(profile, old, new);
	for (uint32_t i = 1; i < profile->modules.keys.len; i++) {
		if (text_equal(profile_module_name(profile, i), old))
			*(struct profile_module *)profile->modules.keys.at[i].bytes =
				*profile_module(profile, heir);
	}
}

static void match_programs(struct profile *profile)
{
	/* Each search is a pass over all the functions, and a file can have a million modules. */
	const size_t most_searches = 64;
	scoped(modules_free) struct comparison_modules modules = {0};

	list_modules(profile, &modules);
	for (uint32_t i = 0, searches = 0; i < modules.len && searches < most_searches; i++) {
		if (!is_only(&modules.at[i], true))
			continue;
		searches++;

		const struct comparison_module *heir = find_heir(profile, &modules, i);

		if (heir)
			rename_module(profile, modules.names.keys.at[i].bytes, heir->module);
	}
}

void comparison_settle(struct profile *profile)
{
	warn_of_runs(profile);
	warn_of_samples(profile);
	match_programs(profile);
}

/*
 * A row's samples are a draw from all of a run's, so their number varies by chance however well a
 * few runs happen to agree. With one run a side the total is taken to be such a draw too.
 */
static struct change_side side_of(const struct profile *profile,
				  const struct breakdown_summary *summary, bool in_base,
				  struct breakdown_sum sum, const struct breakdown_runs *runs)
{
	const struct breakdown_sum whole = in_base ? summary->base : summary->all;
	const double count = profile->runs[in_base], mean = (double)sum.weight / count;
	const double each = whole.samples ? (double)whole.weight / (double)whole.samples : 0;
	const double share =
		comparison_knows_noise(profile) ? percent_of(sum.weight, whole.weight) / 100 : 0;

	return (struct change_side){
		profile->runs[in_base], mean,
		fmax(runs[in_base].squares - count * mean * mean, 0) / fmax(count - 1, 1),
		each * mean * (1 - share) + each * each * CHANGE_ROUNDING_VARIANCE};
}

/* The total has half of the false alarms. The rows share the rest by weight, however many they are.
 */
static struct change judge(const struct profile *profile, const struct breakdown_summary *summary,
			   struct breakdown_sum before, struct breakdown_sum after,
			   const struct breakdown_runs *runs)
{
	const double least_share = 1e-6;
	const double share = percent_of(before.weight + after.weight,
					summary->base.weight + summary->all.weight) /
			     100;
	struct change change = change_judge(side_of(profile, summary, true, before, runs),
					    side_of(profile, summary, false, after, runs),
					    CHANGE_FALSE_ALARMS / 2 * fmax(share, least_share));

	change.has_interval |= summary->counted;
	return change;
}

struct change comparison_of_total(const struct profile *profile,
				  const struct breakdown_summary *summary)
{
	return judge(profile, summary, summary->base, summary->all, summary->runs);
}

struct change comparison_of_row(const struct profile *profile,
				const struct breakdown_summary *summary,
				const struct breakdown_row *row)
{
	return judge(profile, summary, row->base_self, row->self, row->runs);
}
