/* pmutool report: shows, merges and compares saved profiles and counts. */
#include "cmd/report/report.h"

#include "cmd/command.h"
#include "cmd/path.h"
#include "format/input.h"

#include <unistd.h>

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

/* In a comparison, each file is a run. */
static struct error *add_profile(struct report_options *options, size_t index,
				 const struct input *input, struct profile **profile)
{
	struct view *view = &options->view;
	const struct perf_data_request request = {
		view->symfs, view->event, view->timeline || view->filter.to_ns, view_naming(view)};

	if (options->diff && index)
		profile_next_run(*profile);
	TRY(input_add_samples(input, &request, profile));
	if (options->diff && (*profile)->negatives)
		return error_hint(error_new(ERROR_INPUT, "%s is a difference already", input->name),
				  "show it by itself, without --diff");
	return NULL;
}

/* The output may replace an input only in the same form, since any other would lose data. */
static struct error *check_overwrite(const struct view *view, const struct input *input)
{
	struct stat in, out;

	if (!view->path || stat(input->name, &in) || !S_ISREG(in.st_mode) ||
	    stat(view->file.name, &out) || !file_is_same(&in, &out) ||
	    (input->kind == INPUT_PPROF && view->format == FORMAT_PPROF) ||
	    (input->kind == INPUT_FOLDED && view->format == FORMAT_FOLDED))
		return NULL;
	return error_hint(error_new(ERROR_INPUT,
				    "the report would replace %s, which it is made from",
				    input->name),
			  "give -o another name");
}

static struct error *add_file(struct report_options *options, size_t index,
			      struct report_contents *contents)
{
	static const char *const holds[] = {"a profile", "counts"};
	scoped(input_free) struct input input = {0};

	view_progress(&options->view, options->files.at[index], index, options->files.len);
	TRY(input_open(options->files.at[index], &input));
	TRY(check_overwrite(&options->view, &input));

	const bool are_counts = input.kind == INPUT_COUNTS;

	if (index && are_counts != contents->are_counts)
		return error_hint(error_new(ERROR_INPUT, "%s holds %s, but %s holds %s", input.name,
					    holds[are_counts], options->files.at[0],
					    holds[!are_counts]),
				  "report on them separately");
	contents->are_counts = are_counts;
	if (!are_counts)
		return add_profile(options, index, &input, &contents->profile);
	TRY(report_check_for_counts(options));
	return saved_read(&contents->counts, index < options->before ? SAVED_BEFORE : SAVED_AFTER,
			  input.name, input.text);
}

static struct error *show(struct report_options *options)
{
	scoped(contents_free) struct report_contents contents = {0};
	struct view *view = &options->view;

	TRY(view_open(view, getpid(), stdout));
	for (size_t i = 0; i < options->files.len; i++)
		TRY(add_file(options, i, &contents));
	view_clear_progress(view);
	if (contents.are_counts)
		return gate_report_counts(&options->gate, &contents.counts, &view->filter,
					  view->format == FORMAT_JSON, &view->file);

	const struct naming_request naming = view_naming(view);
	scoped(query_freep) struct query *query = NULL;

	naming_improve(contents.profile, view->symfs, &naming);
	if (view->browses)
		return view_browse(view, contents.profile, options->before, &options->signal);
	TRY(view_write(view, contents.profile, options->before, &query));
	return gate_judge_profile(&options->gate, query);
}

/* A batch script has a rank itself, so what `record` saved there has one in its name. */
static char *default_file(void)
{
	scoped(freep) char *path = NULL;

	if (path_has_rank() && !error_discard(path_expand("", VIEW_RANK_FILE, 0, &path)) &&
	    access(path, F_OK) == 0)
		return take(path);
	return xstrdup(VIEW_DEFAULT_FILE);
}

static int run(int argc, char **argv)
{
	struct report_options options = {0};

	command_parse(&report_argp, argc, argv, &options);

	const char *unnamed = options.files.len ? NULL : *vec_push(&options.files, default_file());
	struct error *error = show(&options);

	if (unnamed && error && access(unnamed, F_OK) != 0)
		error_hint(error,
			   "name a profile or counts, such as %s, or run 'pmutool record COMMAND' "
			   "first",
			   access("perf.data", F_OK) == 0 ? "perf.data"
							  : "a job's pmutool.*.pb.gz");
	view_close(&options.view);
	strings_free(&options.files);
	return gate_status(&options.gate, error) ?: options.signal ? 128 + options.signal : 0;
}

const struct command report_command = {
	.name = "report",
	.summary = "Show, merge or compare saved profiles and counts",
	.argp = &report_argp,
	.failure_status = STATUS_ERROR,
	.run = run,
};
