#include "cmd/stat/output.h"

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

struct error *output_begin(struct output *output)
{
	warn(output, NULL);
	fflush(stderr);
	if (!output->options->interval_ns || !output->file.target)
		return NULL;
	/* Intervals are read as they come, so from here on the file is written in place. */
	outfile_close(&output->file);
	return outfile_open_live(&output->file, output->options->output, NULL);
}

static struct error *print(struct output *output, struct report report)
{
	const bool as_warnings = output->format->notes_are_warnings || output->options->quiet;
	scoped(strings_free) struct strings notes = {0};
	scoped(strings_free) struct strings warnings = {0};

	notes_add(output->options, report.rows, !as_warnings, &output->notes_given, &notes);
	for (size_t i = 0; as_warnings && i < notes.len; i++)
		count_log_warn(output->log, "%s", notes.at[i]);
	report.options = output->options;
	report.first = !output->printed;
	report.notes = &notes;
	report.warnings = &warnings;
	output->printed = true;
	if (!output->format->remark && report.rows->len)
		warn(output, &warnings);
	if (!output->options->quiet)
		output->format->print(&report, output->file.stream);
	warn(output, NULL);

	struct error *error = outfile_flush(&output->file);

	fflush(stderr);
	return error;
}

struct error *output_interval(struct output *output, const struct sheet *sheet, double time,
			      double seconds)
{
	scoped(rows_free) struct rows rows =
		rows_make(sheet, &output->options->metrics, SPAN_INTERVAL, seconds);

	return print(output, (struct report){.rows = &rows, .time = time});
}

struct error *output_prometheus(const struct output *output, const struct sheet *sheet,
				double seconds)
{
	const struct stat_options *options = output->options;

	if (!options->prometheus)
		return NULL;

	scoped(rows_free) struct rows rows = rows_make(sheet, &options->metrics, SPAN_RUN, seconds);
	scoped(outfile_close) struct outfile file = {0};

	TRY(outfile_open(&file, options->prometheus, NULL));
	prometheus_print(&rows, options->aggregation, seconds, file.stream);
	return outfile_commit(&file);
}

struct error *output_finish(struct output *output, const struct sheet *sheet,
			    const struct times *times)
{
	const struct stat_options *options = output->options;

	if (!options->interval_ns || options->summary) {
		scoped(rows_free) struct rows rows =
			rows_make(sheet, &options->metrics, SPAN_MEAN, times->elapsed.mean);

		TRY(print(output, (struct report){.rows = &rows, .times = times}));
	}
	return outfile_commit(&output->file);
}

void output_close(struct output *output)
{
	outfile_close(&output->file);
	if (output->log)
		warn(output, NULL);
	intern_free(&output->notes_given);
	fflush(stderr);
}
