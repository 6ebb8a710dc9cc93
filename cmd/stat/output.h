/* Where the rows go. A zeroed one is closed. */
#pragma once

#include "base/outfile.h"
#include "cmd/stat/format.h"

struct output {
	const struct stat_options *options;
	const struct format *format;
	struct results results;
	struct outfile file, saved;
	double counted;             /* seconds, in this run */
	struct error *feed_failure; /* of the latest write for Prometheus */
	const struct target *target;
	struct count_log log;          /* which the measurement adds to */
	size_t warned, warnings_saved; /* how many of the log's warnings are out, and saved */
	struct intern notes_given;
	bool begun, printed;
};

struct error *output_init(struct output *output, const struct stat_options *options,
			  const struct target *target);
/* Opens what -o, --append and --log-fd ask for, or else standard error. %p becomes `pid`. */
struct error *output_open_file(struct outfile *file, const struct stat_options *options, pid_t pid,
			       unsigned int flags);
/* Opens the files, adds observations to the results, and prints each interval if that is wanted. */
struct count_sink output_sink(struct output *output);
/* Prints the totals. */
struct error *output_finish(struct output *output);
void output_close(struct output *output);
