/* pmutool report: shows, merges and compares saved profiles and counts. */
#include "cmd/report/report.h"

#include "cmd/command.h"
#include "profile/comparison.h"
#include "profile/input.h"
#include "render/saved.h"

#include <unistd.h>

enum {
	STATUS_GREW = 1
};

/* What the files hold: the one or the other. */
struct report_contents {
	struct profile *profile;
	struct saved counts;
	bool are_counts;
};

static void contents_free(struct report_contents *contents)
{
	profile_free(contents->profile);
	saved_free(&contents->counts);
}

static struct error *add_profile(const struct report_options *options, size_t index,
				 const struct input *input, struct profile *profile)
{
	const uint64_t base = profile->totals[1][profile->weight];

	if (!options->diff)
		return input_add_samples(input, profile);
	profile->runs[0]++;
	TRY(input_add_samples(input, profile));
	if (profile->totals[1][profile->weight] != base)
		return error_hint(error_new(ERROR_INPUT, "%s is a difference already", input->name),
				  "show it by itself, without --diff");
	if (index + 1 == options->before)
		profile_make_base(profile);
	return NULL;
}

static struct error *add_file(struct report_options *options, size_t index,
			      struct report_contents *contents)
{
	static const char *const holds[] = {"a profile", "counts"};
	scoped(input_free) struct input input = {0};

	view_progress(&options->view, options->files.at[index], index, options->files.len);
	TRY(input_open(options->files.at[index], &input));

	const bool are_counts = input.kind == INPUT_COUNTS;

	if (index && are_counts != contents->are_counts)
		return error_hint(error_new(ERROR_INPUT, "%s holds %s, but %s holds %s", input.name,
					    holds[are_counts], options->files.at[0],
					    holds[!are_counts]),
				  "report on them separately");
	contents->are_counts = are_counts;
	if (!are_counts)
		return add_profile(options, index, &input, contents->profile);
	TRY(report_check_for_counts(options));
	return saved_read(&contents->counts, index < options->before ? SAVED_BEFORE : SAVED_AFTER,
			  input.name, input.text);
}

static struct error *show_profile(struct report_options *options, struct profile *profile,
				  bool *failed)
{
	if (options->diff)
		comparison_settle(profile);
	/* It applies the filters, so the verdict is on what they leave. */
	TRY(view_write(&options->view, profile));
	return isnan(options->limit) ? NULL : verdict_on_profile(profile, options->limit, failed);
}

static bool row_matches(const struct filter_patterns *patterns, const struct saved_key *key)
{
	return filter_matches(patterns, key->name) ||
	       (*key->region && filter_matches(patterns, key->region));
}

static void choose_rows(const struct filter *filter, struct saved *counts)
{
	size_t kept = 0;

	vec_each(row, counts) {
		if ((!filter->focus.len || row_matches(&filter->focus, &row->key)) &&
		    !row_matches(&filter->ignore, &row->key))
			counts->at[kept++] = *row;
	}
	counts->len = kept;
	if (!kept)
		saved_warn(counts, "no row passes --focus and --ignore");
}

static struct error *show_counts(struct report_options *options, struct saved *counts, bool *failed)
{
	struct view *view = &options->view;

	view_clear_progress(view);
	choose_rows(&view->filter, counts);
	if (options->diff)
		saved_compare(counts);
	(view->format == FORMAT_JSON ? saved_print_json : saved_print_text)(counts,
									    view->file.stream);
	TRY(outfile_commit(&view->file));
	return isnan(options->limit) ? NULL : verdict_on_counts(counts, options->limit, failed);
}

static struct error *show(struct report_options *options, bool *failed)
{
	scoped(contents_free) struct report_contents contents = {.profile = profile_new()};

	TRY(view_open(&options->view, getpid(), stdout));
	for (size_t i = 0; i < options->files.len; i++)
		TRY(add_file(options, i, &contents));
	return contents.are_counts ? show_counts(options, &contents.counts, failed)
				   : show_profile(options, contents.profile, failed);
}

static int run(int argc, char **argv)
{
	struct report_options options = {0};
	bool failed = false;

	command_parse(&report_argp, argc, argv, &options);

	const bool unnamed = !options.files.len;

	if (unnamed)
		strings_add(&options.files, VIEW_DEFAULT_FILE);

	struct error *error = show(&options, &failed);

	if (unnamed && error && access(VIEW_DEFAULT_FILE, F_OK) != 0)
		error_hint(error,
			   "name a profile or counts, or run 'pmutool record COMMAND' first");
	view_close(&options.view);
	strings_free(&options.files);
	return command_status(error) ?: failed ? STATUS_GREW : 0;
}

const struct command report_command = {
	.name = "report",
	.summary = "Show, merge or compare saved profiles and counts",
	.argp = &report_argp,
	.failure_status = STATUS_ERROR,
	.run = run,
};
