/* Where the rows go. A zeroed one is closed. */
#pragma once

#include "base/outfile.h"
#include "cmd/stat/format.h"

struct output {
	const struct stat_options *options;
	const struct format *format;
	struct outfile file;
	struct count_log *log;
	size_t warned; /* how many of the log's warnings are out */
	struct intern notes_given;
	bool printed;
};

/* Proves that the files can be written, and leaves them as they are. */
struct error *output_open(struct output *output, const struct stat_options *options,
			  struct count_log *log);
/* Call just before each run, once nothing can refuse it. */
struct error *output_begin(struct output *output);

/* `time` is the interval's end and `seconds` its length. */
struct error *output_interval(struct output *output, const struct sheet *sheet, double time,
			      double seconds);
/* Does nothing without --prometheus. */
struct error *output_prometheus(const struct output *output, const struct sheet *sheet,
				double seconds);
struct error *output_finish(struct output *output, const struct sheet *sheet,
			    const struct times *times);
void output_close(struct output *output);
