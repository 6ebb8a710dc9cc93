#include "cmd/stat/output.h"

#include "base/clock.h"
#include "cmd/path.h"
#include "cmd/stat/notes.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static struct error *adopt(struct outfile *file, int fd, const char *name)
{
	FILE *stream = fd < 0 ? NULL : fdopen(fd, "w");

	if (!stream) {
		struct error *error = error_errno(errno, "cannot write %s", name);

		closep(&fd);
		return error;
	}
	*file = (struct outfile){.stream = stream, .name = xstrdup(name)};
	return NULL;
}

static struct error *open_file(struct outfile *file, const struct stat_options *options)
{
	if (options->log_fd >= 0) {
		scoped(freep) char *name = xasprintf("descriptor %d", options->log_fd);
		struct error *error = adopt(file, fcntl(options->log_fd, F_DUPFD_CLOEXEC, 3), name);

		return error ? error_hint(error,
					  "open it for writing in the shell, as with %d>FILE",
					  options->log_fd)
			     : NULL;
	}
	if (options->output && options->append)
		return adopt(file,
			     open(options->output, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666),
			     options->output);
	return outfile_open(file, options->output, stderr);
}

struct error *output_open(struct output *output, const struct stat_options *options,
			  struct count_log *log)
{
	static char buffer[BUFSIZ];

	*output = (struct output){.options = options, .log = log, .format = &table_format};
	if (options->json || options->separator)
		output->format = options->json ? &json_format : &csv_format;
	/* Whole reports in one write are quicker, and do not mingle with the command's lines. */
	setvbuf(stderr, buffer, _IOFBF, sizeof(buffer));
	if (options->prometheus) {
		scoped(outfile_close) struct outfile trial = {0};

		TRY(outfile_open(&trial, options->prometheus, NULL));
		if (trial.in_memory)
			return error_hint(error_new(ERROR_PERMISSION,
						    "cannot replace %s atomically: its folder "
						    "takes no new file",
						    options->prometheus),
					  "choose a folder that you may write in");
	}
	return open_file(&output->file, options);
}

/* Gives out the log's new warnings, except where the rows must carry them: those go to `held`. */
static void warn(struct output *output, struct strings *held)
{
	const struct intern *warnings = &output->log->warnings;
	const bool among_rows = output->file.stream == stderr && !output->options->quiet;
	const struct format *format = among_rows ? output->format : &table_format;

	for (; output->warned < warnings->keys.len && (format->remark || held); output->warned++) {
		const char *text = warnings->keys.at[output->warned].bytes;

		if (format->remark)
			format->remark(text);
		else
			strings_add(held, "%s", text);
	}
}

/* Only now is the command's process ID known. */
static struct error *open_saved(struct output *output)
{
	const struct target *target = &output->results.measurement->target;
	const struct target_request *request = target->request;
	const pid_t pid = request->tasks.len ? request->tasks.at[0].id : target->command.pid;
	scoped(freep) char *path = NULL;

	TRY(path_expand("--save", output->options->save, pid ?: getpid(), &path));
	return output->options->request.timing.interval_ns
		       ? outfile_open_live(&output->saved, path, NULL)
		       : outfile_open(&output->saved, path, NULL);
}

static struct error *begin(void *arg)
{
	struct output *output = arg;

	if (output->options->save && !output->saved.stream)
		TRY(open_saved(output));
	warn(output, NULL);
	fflush(stderr);
	if (!output->options->request.timing.interval_ns || !output->file.target)
		return NULL;
	/* Intervals are read as they come, so from here on the file is written in place. */
	outfile_close(&output->file);
	return outfile_open_live(&output->file, output->options->output, NULL);
}

static struct error *write_report(struct outfile *file, const struct format *format,
				  const struct report *report)
{
	if (file->target || isatty(fileno(file->stream))) {
		format->print(report, file->stream);
		return outfile_flush(file);
	}

	/* Several runs may be adding to one file. */
	scoped(freep) char *text = NULL;
	size_t size = 0;
	FILE *memory = mem_check(open_memstream(&text, &size));

	format->print(report, memory);
	if (ferror(memory) | fclose(memory))
		mem_exhausted();
	return outfile_write_whole(file, text, size);
}

/* The file has every row, and keeps the warnings that qualify them. */
static struct error *save(struct output *output, enum span span, double seconds,
			  struct report report)
{
	if (!output->saved.stream)
		return NULL;

	const struct intern *all = &output->log->warnings;
	scoped(rows_free) struct rows rows = rows_make(&output->results, span, seconds);
	scoped(strings_free) struct strings warnings = {0};

	while (output->warnings_saved < all->keys.len)
		strings_add(&warnings, "%s",
			    (const char *)all->keys.at[output->warnings_saved++].bytes);
	report.options = output->options;
	report.rows = &rows;
	report.warnings = &warnings;
	return write_report(&output->saved, &json_format, &report);
}

static struct error *print(struct output *output, struct report report)
{
	const bool as_warnings = output->format->notes_are_warnings || output->options->quiet;
	scoped(strings_free) struct strings notes = {0};
	scoped(strings_free) struct strings warnings = {0};

	notes_add(output->results.measurement, report.rows, !as_warnings, &output->notes_given,
		  &notes);
	for (size_t i = 0; as_warnings && i < notes.len; i++)
		count_log_warn(output->log, "%s", notes.at[i]);
	report.options = output->options;
	report.first = !output->printed;
	report.notes = &notes;
	report.warnings = &warnings;
	output->printed = true;
	if (!output->format->remark && report.rows->len)
		warn(output, &warnings);

	struct error *error = output->options->quiet
				      ? NULL
				      : write_report(&output->file, output->format, &report);

	warn(output, NULL);
	fflush(stderr);
	return error;
}

/* The tree is an answer in itself, so people see the events under it only if they ask. */
static struct rows shown_rows(const struct output *output, enum span span, double seconds)
{
	const struct stat_options *options = output->options;
	const struct metrics *metrics = &output->results.measurement->metrics;
	struct rows rows = rows_make(&output->results, span, seconds);

	if (options->metric_only)
		rows_drop_events(&rows, 0, !metrics->len);
	else if (options->request.metrics.topdown_level && !options->show_events &&
		 output->format == &table_format)
		rows_drop_events(&rows, metrics->typed, false);
	return rows;
}

static struct error *write_prometheus(const struct output *output, double seconds)
{
	const struct stat_options *options = output->options;
	scoped(rows_free) struct rows rows = rows_make(&output->results, SPAN_RUN, seconds);
	scoped(outfile_close) struct outfile file = {0};

	TRY(outfile_open(&file, options->prometheus, NULL));
	prometheus_print(&rows, options->aggregation, seconds, file.stream);
	return outfile_commit(&file);
}

/* A disk may be full for a moment, and the next write replaces the file whole. */
static void feed(struct output *output)
{
	error_free(output->feed_failure);
	output->feed_failure = write_prometheus(output, output->counted);
	if (!output->feed_failure || !output->options->request.timing.interval_ns)
		return;
	count_log_warn(output->log, "%s; trying again at each interval",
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
				   .observe = observe,
				   .end_interval = end_interval,
				   .end_run = end_run};
}

struct error *output_finish(struct output *output)
{
	const struct results *results = &output->results;
	const struct report totals = {.totals = results};
	struct error *error = NULL, *saving = NULL;

	if (!output->options->request.timing.interval_ns || output->options->summary) {
		scoped(rows_free) struct rows rows =
			shown_rows(output, SPAN_MEAN, results->elapsed.mean);

		error = print(output, (struct report){.rows = &rows, .totals = results});
	}
	/* What report compares is the totals, so they are saved even after intervals. */
	if (output->saved.stream)
		saving = save(output, SPAN_MEAN, results->elapsed.mean, totals)
				 ?: outfile_commit(&output->saved);
	return first_of(error ?: outfile_commit(&output->file),
			first_of(saving, take(output->feed_failure)));
}

void output_close(struct output *output)
{
	outfile_close(&output->file);
	outfile_close(&output->saved);
	error_free(output->feed_failure);
	if (output->log)
		warn(output, NULL);
	intern_free(&output->notes_given);
	results_free(&output->results);
	fflush(stderr);
}
