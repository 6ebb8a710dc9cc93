#include "query/unnamed.h"

#include "profile/naming.h"
#include "query/breakdown.h"
#include "symbol/debugfile.h"

#include <string.h>

enum {
	LEAST_PERCENT = 10,
	FEWEST_SAMPLES = 10,
};

/* A file that could not be read has a warning of its own. */
static bool is_explained(const struct query *query, const char *path)
{
	vec_each(warning, &query->info.warnings) {
		if (strstr(warning->text, NAMING_OFFSETS) &&
		    (warning->more || strstr(warning->text, path)))
			return true;
	}
	return false;
}

static uint32_t find_worst(const struct query *query, struct breakdown_sum *sum)
{
	const struct profile *profile = query->profile;
	scoped(freep) struct breakdown_sum *sums =
		xcalloc(profile->modules.keys.len, sizeof(*sums));
	const struct profile_function *function = NULL;
	uint32_t worst = 0;
	bool counts = false;

	vec_each(sample, query) {
		const struct profile_location *leaf =
			profile_location(profile, sample->key->locations[0]);

		/* Samples come in the order of their leaves. */
		if (profile_real_function(profile, leaf) != function)
			counts = profile_is_nameless(profile, leaf) &&
				 *profile_text(profile,
					       profile_module(profile, leaf->module)->path) == '/';
		function = profile_real_function(profile, leaf);
		if (!counts)
			continue;
		sums[leaf->module].weight += sample->values[query->weight];
		sums[leaf->module].samples +=
			query->count < 0 ? FEWEST_SAMPLES : sample->values[query->count];
		if (sums[leaf->module].weight > sums[worst].weight)
			worst = leaf->module;
	}
	*sum = sums[worst];
	return worst;
}

void unnamed_warn(struct query *query)
{
	const struct profile *profile = query->profile;
	struct breakdown_sum sum;
	const uint32_t number = find_worst(query, &sum);
	const struct profile_module *module = profile_module(profile, number);
	const double percent = percent_of(sum.weight, query_weight(query));

	if (percent < LEAST_PERCENT || sum.samples < FEWEST_SAMPLES ||
	    is_explained(query, profile_text(profile, module->path)))
		return;

	scoped(freep) char *failure = module->build_id ? debugfile_server_failure() : NULL;
	const char *advice = !module->build_id
				     ? "give report --symfs a folder with an unstripped copy"
			     : debugfile_may_download()
				     ? "install its debug package, or give report --symfs "
				       "its debug file's folder"
				     : "install its debug package, set DEBUGINFOD_URLS, or give "
				       "report --symfs its debug file's folder";

	warnings_add(&query->info.warnings, "%s has no names for %.0f%% of the profile%s%s",
		     profile_module_name(profile, number), percent, failure ? ", and " : "; ",
		     failure ?: advice);
}
