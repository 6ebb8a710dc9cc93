/* --fail-above. Its reasons go to standard error, so that a CI log has them whatever the format. */
#include "cmd/report/report.h"

#include "cmd/command.h"
#include "profile/comparison.h"
#include "render/change_words.h"
#include "render/terminal.h"

/* Gives whether the change fails. */
static bool judge(const char *name, const struct change *change, double limit)
{
	scoped(freep) char *words = change_words(change);

	if (!change_grew_above(change, limit))
		return false;
	if (!change_exceeds_margin(change)) {
		command_warn("%s changed by %s, but that is within the noise; more runs would tell",
			     name, words);
		return false;
	}
	terminal_paragraph(stderr, "pmutool: ", "%s grew past the limit of %g%%: %s", name, limit,
			   words);
	return true;
}

static void warn_of_one_run(const char *advice)
{
	command_warn("with one run a side, --fail-above cannot allow for how runs differ: %s",
		     advice);
}

struct error *verdict_on_profile(const struct profile *profile, double limit, bool *failed)
{
	const struct breakdown_summary summary = breakdown_summarize(profile);
	const struct change change = comparison_of_total(profile, &summary);

	if (!summary.base.weight)
		return error_hint(
			error_new(ERROR_INPUT, "--fail-above has no samples before to judge by"),
			"check the earlier runs, and any filter");
	if (!change.noise_known)
		warn_of_one_run("give --diff BEFORE... --after AFTER...");
	*failed = judge(profile_text(profile, profile->columns[profile->weight].name), &change,
			limit);
	return NULL;
}

struct error *verdict_on_counts(const struct saved *saved, double limit, bool *failed)
{
	bool any = false, one_run = false;

	vec_each(row, saved) {
		/* A region's calls and time explain a change in its counts, and are not one. */
		if (!row->judged || row->key.kind == SAVED_REGION)
			continue;

		scoped(freep) char *name = saved_describe(&row->key);

		any = true;
		one_run |= !row->change.noise_known;
		*failed |= judge(name, &row->change, limit);
	}
	if (one_run)
		warn_of_one_run("count with 'stat -r 5'");
	return any ? NULL
		   : error_hint(error_new(ERROR_INPUT, "--fail-above has no row that it can judge"),
				"count the same events in the same way on both sides");
}
