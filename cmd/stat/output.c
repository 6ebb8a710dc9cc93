#include "cmd/stat/output.h"

#include "base/clock.h"
#include "base/library.h"
#include "cmd/path.h"
#include "cmd/stat/notes.h"

#include <sys/utsname.h>
#include <unistd.h>

static unsigned int run_flags(const struct stat_options *options)
{
	return OUTFILE_RUN | (options->request.timing.interval_ns ? OUTFILE_LIVE : 0);
}

struct error *output_init(struct output *output, const struct stat_options *options,
			  const struct target *target)
{
	static char buffer[BUFSIZ];

	*output = (struct output){.options = options, .target = target, .format = &table_format};
	if (options->json || options->separator)
		output->format = options->json ? &json_format : &csv_format;
	if (options->json || options->save)
		TRY(library_load(&json_library));
	/* Whole reports in one write are quicker, and do not mingle with the command's lines. */
	setvbuf(stderr, buffer, _IOFBF, sizeof(buffer));
	/* Later, the number of --log-fd could be that of a descriptor of our own. */
	return options->output ? NULL
			       : output_open_file(&output->file, options, 0, run_flags(options));
}

/* Gives out the log's new warnings, except where the rows must carry them: those go to `held`. */
static void warn(struct output *output, struct strings *held)
{
	const struct intern *warnings = &output->log.warnings;
	const struct stat_options *options = output->options;
	const bool among_rows = !options->output && options->log_fd < 0 && !options->quiet;
	const struct format *format = among_rows ? output->format : &table_format;

	for (; output->warned < warnings->keys.len && (format->remark || held); output->warned++) {
		const char *text = warnings->keys.at[output->warned].bytes;

		if (format->remark)
			format->remark(text);
		else
			strings_add(held, "%s", text);
	}
}

static struct error *open_pattern(struct outfile *file, const char *option, const char *pattern,
				  pid_t pid, unsigned int flags)
{
	scoped(freep) char *path = NULL;

	TRY(path_expand(option, pattern, pid, &path));
	return outfile_open(file, path, flags);
}

struct error *output_open_file(struct outfile *file, const struct stat_options *options, pid_t pid,
			       unsigned int flags)
{
	if (options->output)
		return open_pattern(file, "-o", options->output, pid,
				    flags | (options->append ? OUTFILE_APPEND : 0));
	if (options->log_fd < 0) {
		outfile_borrow(file, stderr, flags);
		return NULL;
	}

	struct error *error = outfile_duplicate(file, options->log_fd, flags);

	return error ? error_hint(error, "open it for writing in the shell, as with %d>FILE",
				  options->log_fd)
		     : NULL;
}

static struct error *try_prometheus(const char *path)
{
	scoped(outfile_close) struct outfile trial = {0};
	scoped(entry_close) struct folder_entry entry = {0};

	/* It is opened again for each write, and could then wait for a reader in mid-run. */
	if (!error_discard(entry_find(&entry, path, false)) && S_ISFIFO(entry.status.st_mode) &&
	    !entry.is_descriptor)
		return error_hint(error_new(ERROR_INPUT,
					    "--prometheus replaces a file, and %s is a FIFO", path),
				  "name a file, or /dev/stdout");
	TRY(outfile_open(&trial, path, OUTFILE_PUBLIC));
	if (trial.state != OUTFILE_STALE)
		return NULL;
	return error_hint(error_new(ERROR_PERMISSION,
				    "cannot replace %s atomically: its folder takes no new file",
				    path),
			  "choose a folder that you may write in");
}

/* Only now is the command's process ID known. */
static struct error *open_files(struct output *output)
{
	const struct stat_options *options = output->options;
	const struct target *target = output->target;
	const struct target_request *request = target->request;
	const pid_t pid =
		(request->tasks.len ? request->tasks.at[0].id : target->command.pid) ?: getpid();
	const unsigned int flags = run_flags(options);

	if (options->prometheus)
		TRY(try_prometheus(options->prometheus));
	if (options->save)
		TRY(open_pattern(&output->saved, "--save", options->save, pid, flags));
	return options->output ? output_open_file(&output->file, options, pid, flags) : NULL;
}

static struct error *begin(void *arg)
{
	struct output *output = arg;

	if (!output->begun)
		TRY(open_files(output));
	output->begun = true;
	warn(output, NULL);
	fflush(stderr);
	return NULL;
}

static struct error *started(void *arg)
{
	struct output *output = arg;

	return outfile_start(&output->file) ?: outfile_start(&output->saved);
}

struct report_piece {
	const struct format *format; /* NULL prints nothing */
	const struct report *report;
};

static void print_piece(void *arg, FILE *out)
{
	const struct report_piece *piece = arg;

	if (piece->format)
		piece->format->print(piece->report, out);
}

/* The totals are a file's last piece. */
static struct error *write_report(struct outfile *file, const struct format *format,
				  const struct report *report)
{
	struct report_piece piece = {format, report};

	return (report->totals ? outfile_save
			       : outfile_add)(file, (struct outfile_printer){print_piece, &piece});
}

/* The file has every row, and keeps the warnings that qualify them. */
static struct error *save(struct output *output, enum span span, double seconds,
			  struct report report)
{
	if (!output->saved.name)
		return NULL;

	const struct intern *all = &output->log.warnings;
	scoped(rows_free) struct rows rows = rows_make(&output->results, span, seconds);
	scoped(strings_free) struct strings warnings = {0};
	struct utsname machine;

	while (output->warnings_saved < all->keys.len)
		strings_add(&warnings, "%s",
			    (const char *)all->keys.at[output->warnings_saved++].bytes);
	report.options = output->options;
	report.rows = &rows;
	report.warnings = &warnings;
	report.failure = output->log.failure;
	report.host = uname(&machine) ? NULL : machine.nodename;
	return write_report(&output->saved, &saved_format, &report);
}

static struct error *print(struct output *output, struct report report)
{
	const bool as_warnings = output->format->notes_are_warnings || output->options->quiet;
	scoped(strings_free) struct strings notes = {0};
	scoped(strings_free) struct strings warnings = {0};

	notes_add(&output->results.plan->events, report.rows, !as_warnings, &output->notes_given,
		  &notes);
	for (size_t i = 0; as_warnings && i < notes.len; i++)
		count_log_warn(&output->log, "%s", notes.at[i]);
	report.options = output->options;
	report.first = !output->printed;
	report.notes = &notes;
	report.warnings = &warnings;
	report.failure = output->log.failure;
	output->printed = true;
	if (!output->format->remark && report.rows->len)
		warn(output, &warnings);

	struct error *error = write_report(&output->file,
					   output->options->quiet ? NULL : output->format, &report);

	warn(output, NULL);
	fflush(stderr);
	return error;
}

/* The tree is an answer in itself, so people see the events under it only if they ask. */
static struct rows shown_rows(const struct output *output, enum span span, double seconds)
{
	const struct stat_options *options = output->options;
	const struct metrics *metrics = &output->results.plan->events.metrics;
	struct rows rows = rows_make(&output->results, span, seconds);

	if (options->metric_only)
		rows_drop_events(&rows, 0, !metrics->len);
	else if (options->request.metrics.topdown_level && !options->show_events &&
		 output->format == &table_format)
		rows_drop_events(&rows, metrics->typed, false);
	return rows;
}

static void print_prometheus(void *arg, FILE *out)
{
	const struct output *output = arg;
	scoped(rows_free) struct rows rows = rows_make(&output->results, SPAN_RUN, output->counted);

	prometheus_print(&rows, output->options->aggregation, output->counted, out);
}

/* A disk may be full for a moment, and the next write replaces the file whole. */
static void feed(struct output *output)
{
	scoped(outfile_close) struct outfile file = {0};

	error_free(output->feed_failure);
	output->feed_failure =
		outfile_open(&file, output->options->prometheus, OUTFILE_PUBLIC)
			?: outfile_save(&file, (struct outfile_printer){print_prometheus, output});
	if (!output->feed_failure || !output->options->request.timing.interval_ns)
		return;
	count_log_warn(&output->log, "%s; trying again at each interval",
		       output->feed_failure->message);
	warn(output, NULL);
	fflush(stderr);
}

/* Each output is written even if another has failed. */
static struct error *first_of(struct error *first, struct error *second)
{
	if (first)
		error_free(take(second));
	return first ?: second;
}

static struct error *end_interval(void *arg, struct slice interval)
{
	struct output *output = arg;
	const double seconds =
		(double)(interval.end - interval.start - interval.disabled) / NS_PER_SECOND;
	struct error *error = NULL;

	results_end_interval(&output->results);
	output->counted += seconds;
	if (output->options->request.timing.interval_ns) {
		scoped(rows_free) struct rows rows = shown_rows(output, SPAN_INTERVAL, seconds);
		const struct report report = {.rows = &rows,
					      .time = (double)interval.end / NS_PER_SECOND};

		error = print(output, report);
		error = first_of(error, save(output, SPAN_INTERVAL, seconds, report));
	}
	if (output->options->prometheus)
		feed(output);
	return error;
}

static void observe(void *output, const struct observation *observation)
{
	results_observe(&((struct output *)output)->results, observation);
}

static void end_run(void *output, const struct count_run *run)
{
	results_end_run(&((struct output *)output)->results, run);
}

struct count_sink output_sink(struct output *output)
{
	return (struct count_sink){.arg = output,
				   .begin = begin,
				   .started = started,
				   .observe = observe,
				   .end_interval = end_interval,
				   .end_run = end_run};
}

struct error *output_finish(struct output *output)
{
	const struct results *results = &output->results;
	const struct report totals = {.totals = &results->runs};
	struct error *error = NULL;

	if (!output->options->request.timing.interval_ns || output->options->summary) {
		scoped(rows_free) struct rows rows =
			shown_rows(output, SPAN_MEAN, results->runs.elapsed.mean);

		error = print(output, (struct report){.rows = &rows, .totals = &results->runs});
	} else {
		error = write_report(&output->file, NULL, &totals);
	}
	/* What report compares is the totals, so they are saved even after intervals. */
	error = first_of(error, save(output, SPAN_MEAN, results->runs.elapsed.mean, totals));
	return first_of(error, take(output->feed_failure));
}

void output_close(struct output *output)
{
	outfile_close(&output->file);
	outfile_close(&output->saved);
	error_free(output->feed_failure);
	if (output->options)
		warn(output, NULL);
	intern_free(&output->notes_given);
	results_free(&output->results);
	count_log_free(&output->log);
	fflush(stderr);
}
