#include "format/input.h"

#include "base/clock.h"
#include "base/encoding.h"
#include "base/text.h"
#include "format/folded.h"
#include "format/foreign.h"
#include "format/gzip.h"
#include "format/pprof.h"
#include "profile/users.h"

#include <errno.h>

/* The counts may come after any amount of the command's own output. */
static bool holds_counts(const char *text)
{
	return strchr(text, '{') &&
	       (strstr(text, "\"counter-value\"") || strstr(text, "\"metric-value\""));
}

static const struct perf_data_start *perf_start(const struct input *input)
{
	const struct perf_data_start *start = (const void *)input->bytes.at;

	return input->bytes.len >= sizeof(*start) && perf_data_is_start(start) ? start : NULL;
}

static struct error *identify(struct input *input)
{
	if (perf_start(input)) {
		input->kind = INPUT_PERF_DATA;
		input->stream = input->opened =
			mem_check(fmemopen(input->bytes.at, input->bytes.len, "r"));
		return fseek(input->stream, sizeof(struct perf_data_start), SEEK_SET)
			       ? error_cause(errno)
			       : NULL;
	}
	TRY(encoding_to_utf8(&input->bytes, NULL));

	const char *text = input->text = input->bytes.at;

	/* pprof's first string is empty, so it always has a length of 0 somewhere. */
	if (strlen(text) < input->bytes.len) {
		input->kind = INPUT_PPROF;
		return NULL;
	}

	scoped(error_freep) struct error *not_folded = folded_check(text);

	/* A line of counts that was cut short may end in a number too, but not in a line end. */
	if ((not_folded || !strchr("\r\n", text[input->bytes.len - 1])) && holds_counts(text)) {
		input->kind = INPUT_COUNTS;
		return NULL;
	}
	input->kind = INPUT_FOLDED;
	/* Prometheus has lines of "NAME NUMBER" too, and only its comments tell them apart. */
	if (!not_folded && text_after(text, "# HELP ") && strstr(text, "\n# TYPE "))
		return error_hint(error_new(ERROR_UNSUPPORTED, "it is metrics for Prometheus"),
				  "save counts with 'pmutool stat --save NAME'");
	return take(not_folded);
}

/* What comes through a pipe is still being written. */
static uint64_t time_written(FILE *in)
{
	struct stat status;

	if (fstat(fileno(in), &status) || !S_ISREG(status.st_mode))
		return clock_ns(CLOCK_REALTIME);
	return timespec_ns(status.st_mtim);
}

struct error *input_read(FILE *in, const char *name, struct input *input)
{
	*input = (struct input){.name = name,
				.author = users_author(fileno(in)),
				.bytes.at = xcalloc(sizeof(struct perf_data_start) + 1, 1)};
	input->bytes.len = fread(input->bytes.at, 1, sizeof(struct perf_data_start), in);
	if (perf_start(input)) {
		input->kind = INPUT_PERF_DATA;
		input->stream = in;
		input->written_ns = time_written(in);
		return NULL;
	}

	struct error *error = gzip_read(in, PPROF_MAX_BYTES, &input->bytes) ?: identify(input);

	input->written_ns = time_written(in);
	if (!error)
		return NULL;
	error_context(error, "cannot read %s", name);
	return perf_start(input) && error->kind == ERROR_LIMIT
		       ? error_hint(error, "expand it with gunzip first")
		       : foreign_hint(error, &input->bytes, name);
}

struct error *input_open(const char *path, struct input *input)
{
	scoped(fclosep) FILE *in = fopen(path, "rbe");

	if (!in)
		return error_errno(errno, "cannot open %s", path);
	TRY(input_read(in, path, input));
	if (input->stream == in)
		input->opened = take(in);
	return NULL;
}

void input_free(struct input *input)
{
	fclosep(&input->opened);
	bytes_free(&input->bytes);
}

/* The first file's profile is used as it is. */
static struct error *add_recording(const struct input *input,
				   const struct perf_data_request *request,
				   struct profile **profile)
{
	scoped(profile_freep) struct profile *recorded = NULL;
	struct error *error = perf_data_read(perf_start(input), input->stream, input->author,
					     input->written_ns, request, &recorded);

	if (error) {
		error_context(error, "cannot read %s", input->name);
		return error->hint ? error : foreign_hint(error, &input->bytes, input->name);
	}
	if (*profile)
		return pprof_merge(recorded, input->name, *profile);
	recorded->from_file = true;
	profile_count_frames(recorded);
	recorded->info.columns =
		pprof_describe_columns(recorded, recorded->columns, recorded->column_count);
	*profile = take(recorded);
	return NULL;
}

struct error *input_add_samples(const struct input *input, const struct perf_data_request *request,
				struct profile **profile)
{
	if (!*profile && input->kind != INPUT_PERF_DATA)
		*profile = profile_new();
	if (*profile) {
		(*profile)->from_file = true;
		(*profile)->author = input->author;
	}
	if (input->kind == INPUT_PERF_DATA)
		return add_recording(input, request, profile);
	if (input->kind == INPUT_PPROF) {
		struct error *error =
			pprof_parse(input->bytes.at, input->bytes.len, input->name, *profile);

		return error ? foreign_hint(error, &input->bytes, input->name) : NULL;
	}

	struct error *error = folded_parse(input->text, *profile);

	return error ? error_context(error, "cannot read %s", input->name) : NULL;
}
