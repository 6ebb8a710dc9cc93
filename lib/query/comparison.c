#include "query/comparison.h"

#include "base/text.h"

#include <inttypes.h>
#include <sys/param.h>

/* How far two sampling periods may differ before their costs to the program do. */
static const double LIKE_PERIODS = 1.5;

#define warn(query, ...) warnings_add(&(query)->info.warnings, __VA_ARGS__)

/* For sides that were measured so differently that a gate cannot judge them. */
__attribute__((format(printf, 2, 3))) static void warn_unlike(struct query *query,
							      const char *format, ...)
{
	va_list args;

	va_start(args, format);
	scoped(freep) char *cause = xvasprintf(format, args);
	va_end(args);

	scoped(freep) char *text = xasprintf(COMPARISON_UNLIKE "%s", cause);

	warn(query, "%s", text);
	query->unlike = query->unlike ?: take(text);
}

/* What "before" has to say comes first. */
static void take_warnings(struct query *query)
{
	const struct profile_info *before = &query->base->info;
	scoped(warnings_free) struct warnings own = query->info.warnings;

	query->info.warnings = (struct warnings){0};
	if (before->lost)
		warn(query, "before: %" PRIu64 " samples were lost", before->lost);
	if (before->filter)
		warn(query, "before: %s", before->filter);
	vec_each(warning, &before->warnings)
		warnings_copy(&query->info.warnings, "before: ", warning);
	vec_each(warning, &own)
		warnings_copy(&query->info.warnings, "", warning);
}

static void warn_of_runs(struct query *query)
{
	const struct profile_info *before = &query->base->info, *after = &query->info;
	const double periods = (double)before->period / (double)after->period;

	/*
	 * Privilege alone decides whether a run includes the kernel, so sides often differ in that.
	 */
	if (before->columns && after->columns && !text_equal(before->columns, after->columns))
		warn_unlike(query, "%s before, but %s after", before->columns, after->columns);
	if (before->failure)
		warn(query, "before: %s", before->failure);
	if (after->failure)
		warn(query, "%s", after->failure);
	if (!text_equal(before->backend ?: "", after->backend ?: "") ||
	    text_equal(after->backend ?: "", "mixed"))
		warn_unlike(query,
			    "the back end is %.40s before and %.40s after, and back ends do "
			    "not see the same time",
			    before->backend ?: "unknown", after->backend ?: "unknown");
	if (before->period && after->period && fmax(periods, 1 / periods) > LIKE_PERIODS)
		warn_unlike(query,
			    "the sampling period is %" PRIu64 " before and %" PRIu64
			    " after, and each sample costs the program some time",
			    before->period, after->period);
	/* Release 1.1.0 saved that there was a filter, and not its options. */
	if (!before->filter != !after->filter ||
	    (before->filtered_by && after->filtered_by &&
	     !text_equal(before->filtered_by, after->filtered_by)))
		warn_unlike(query, "they were saved under different filters");
	if (before->sources * query->runs != after->sources * query->base->runs)
		warn_unlike(query, "a file is the sum of %.3g profiles before, and of %.3g after",
			    query_per_run(query->base, before->sources),
			    query_per_run(query, after->sources));
}

struct comparison_side {
	bool stacks, any;
	uint32_t host; /* of any one sample */
};

static struct comparison_side survey(const struct query *query)
{
	struct comparison_side side = {0};

	vec_each(sample, query) {
		if (!sample->values[query->weight])
			continue;
		if (!side.any) {
			const struct profile_label *host =
				profile_find_label(query->profile, sample->key->labels, LABEL_HOST);

			side.host = host ? host->text : 0;
		}
		side.any = true;
		side.stacks |= sample->key->depth > 1;
	}
	return side;
}

static void warn_of_samples(struct query *query)
{
	const struct comparison_side before = survey(query->base), after = survey(query);

	if (before.any != after.any)
		warn(query, "there are no samples %s", after.any ? "before" : "after");
	if (!before.any || !after.any)
		return;
	if (before.stacks != after.stacks)
		warn_unlike(query, "only %s has call stacks, so go by the self figures",
			    before.stacks ? "before" : "after");
	/* Each job of a CI system gets a host name of its own, so this does not stop the gate. */
	if (before.host && after.host && before.host != after.host)
		warn(query, COMPARISON_UNLIKE "the host is %.80s before and %.80s after",
		     profile_text(query->profile, before.host),
		     profile_text(query->profile, after.host));
}

/* A module's file name, with the sides on which it has frames and the names of its functions. */
struct comparison_module {
	uint32_t module; /* one that has the name */
	bool on[2];      /* after, and before */
	size_t functions;
	size_t shared; /* of them, with the module that is being matched */
};

struct comparison_use {
	uint32_t module, function; /* a comparison_module's index, and a name */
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

static void list_modules(const struct query *query, struct comparison_modules *modules)
{
	const struct profile *profile = query->profile;
	scoped(freep) bool(*used)[2] = xcalloc(profile->locations.keys.len + 1, sizeof(*used));

	query_each_side(side, query) {
		vec_each(sample, side) {
			for (size_t i = 0; i < sample->key->depth; i++)
				used[sample->key->locations[i]][side != query] = true;
		}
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
static uint32_t task_name(const struct profile *profile, const char *program)
{
	return intern_find(&profile->texts, program, strnlen(program, 15));
}

static void add_aliases(struct query *query, const char *old, uint32_t heir)
{
	const struct profile *profile = query->profile;
	const char *new = profile_module_name(profile, heir);

	warn(query, "%s before is taken to be %s after, since their functions match", old, new);
	if (task_name(profile, new) != INTERN_NONE)
		vec_push(&query->name_aliases, {task_name(profile, old), task_name(profile, new)});
	for (uint32_t i = 1; i < profile->modules.keys.len; i++) {
		if (text_equal(profile_module_name(profile, i), old))
			vec_push(&query->module_aliases, {i, heir});
	}
}

static void match_programs(struct query *query)
{
	/* Each search is a pass over all the functions, and a file can have a million modules. */
	const size_t most_searches = 64;
	scoped(modules_free) struct comparison_modules modules = {0};

	list_modules(query, &modules);
	for (uint32_t i = 0, searches = 0; i < modules.len && searches < most_searches; i++) {
		if (!is_only(&modules.at[i], true))
			continue;
		searches++;

		const struct comparison_module *heir = find_heir(query->profile, &modules, i);

		if (heir)
			add_aliases(query, modules.names.keys.at[i].bytes, heir->module);
	}
}

void comparison_settle(struct query *query)
{
	take_warnings(query);
	warn_of_runs(query);
	warn_of_samples(query);
	match_programs(query);
}

/*
 * A row's samples are a draw from all of a run's, so their number varies by chance however well a
 * few runs happen to agree. With one run a side the total is taken to be such a draw too.
 */
static struct change_side side_of(const struct query *query, unsigned int runs,
				  struct breakdown_sum whole,
				  const struct breakdown_figures *figures)
{
	const double count = runs, mean = (double)figures->self.weight / count;
	const double each = whole.samples ? (double)whole.weight / (double)whole.samples : 0;
	const double share = comparison_knows_noise(query)
				     ? percent_of(figures->self.weight, whole.weight) / 100
				     : 0;

	return (struct change_side){
		runs, mean,
		fmax(figures->runs.squares - count * mean * mean, 0) / fmax(count - 1, 1),
		each * mean * (1 - share) + each * each * CHANGE_ROUNDING_VARIANCE};
}

/* The total has half of the false alarms. The rows share the rest by weight, however many. */
static struct change judge(const struct query *query, const struct breakdown_summary *summary,
			   const struct breakdown_figures *before,
			   const struct breakdown_figures *after)
{
	const double least_share = 1e-6;
	const double share = percent_of(before->self.weight + after->self.weight,
					summary->base.self.weight + summary->now.self.weight) /
			     100;
	struct change change =
		change_judge(side_of(query, query->base->runs, summary->base.self, before),
			     side_of(query, query->runs, summary->now.self, after),
			     CHANGE_FALSE_ALARMS / 2 * fmax(share, least_share));

	change.has_interval |= summary->counted;
	return change;
}

struct change comparison_of_total(const struct query *query,
				  const struct breakdown_summary *summary)
{
	return judge(query, summary, &summary->base, &summary->now);
}

struct change comparison_of_row(const struct query *query, const struct breakdown_summary *summary,
				const struct breakdown_row *row)
{
	return judge(query, summary, &row->base, &row->now);
}
