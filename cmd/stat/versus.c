/*
 * Each run is a measurement of its own. Its counts become the lines that --save would write, and
 * are read back as a file of them would be, so the report and the gate are those of saved counts.
 */
#include "cmd/stat/versus.h"

#include "base/clock.h"
#include "cmd/stat/notes.h"
#include "cmd/stat/output.h"
#include "cmd/stat/verbose.h"
#include "count/count.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/ioctl.h>
#include <unistd.h>

struct versus {
	const struct stat_options *options;
	struct catalog *catalog;
	struct outfile file;
	struct saved counts;
	char *names[2]; /* by enum saved_side */
	int input;      /* the pipe that was standard input, or -1 */
	int caught;     /* the signal that ended the runs, or 0 */
};

static void versus_free(struct versus *versus)
{
	outfile_close(&versus->file);
	closep(&versus->input);
	saved_free(&versus->counts);
	free(versus->names[SAVED_BEFORE]);
	free(versus->names[SAVED_AFTER]);
}

static struct target_request side_target(const struct stat_options *options, enum saved_side side)
{
	struct target_request target = options->request.target;

	if (side == SAVED_BEFORE)
		target.command = options->versus.at;
	return target;
}

static void observe(void *results, const struct observation *observation)
{
	results_observe(results, observation);
}

static struct error *end_interval(void *results, struct slice interval)
{
	(void)interval;
	results_end_interval(results);
	return NULL;
}

static void end_run(void *results, const struct count_run *run)
{
	results_end_run(results, run);
}

static void print_saved(void *report, FILE *out)
{
	saved_format.print(report, out);
}

static char *print_lines(const struct stat_options *options, const struct results *results,
			 const struct count_log *log)
{
	scoped(rows_free) struct rows rows =
		rows_make(results, SPAN_MEAN, results->runs.elapsed.mean);
	scoped(strings_free) struct strings warnings = {0};
	scoped(intern_free) struct intern given = {0};

	vec_each(warning, &log->warnings.keys)
		strings_add(&warnings, "%s", (const char *)warning->bytes);
	notes_add(&results->plan->events, &rows, false, &given, &warnings);

	struct report report = {options, &rows, &results->runs, .warnings = &warnings};

	return outfile_to_memory((struct outfile_printer){print_saved, &report}).at;
}

/* Gives no lines if a signal came. */
static struct error *run_side(struct versus *versus, enum saved_side side, char **lines)
{
	struct stat_options once = *versus->options;
	scoped(count_log_free) struct count_log log = {0};
	scoped(measurement_free) struct measurement measurement = {0};
	scoped(results_free) struct results results = {0};
	const struct count_sink sink = {.arg = &results,
					.observe = observe,
					.end_interval = end_interval,
					.end_run = end_run,
					.planned = once.verbose ? verbose_plan : NULL,
					.opened = once.verbose ? verbose_open : NULL};

	once.request.timing.repeat = 1;
	once.request.target = side_target(versus->options, side);
	TRY(measurement_plan(&measurement, &once.request, versus->catalog, &sink, &log));
	results_init(&results, &measurement.plan, stat_options_shape(&once));
	TRY(measurement_run(&measurement));
	versus->caught = target_interrupted(&measurement.target);
	if (versus->caught)
		return NULL;
	TRY(gate_check_run(log.failure, side));
	*lines = print_lines(&once, &results, &log);
	return NULL;
}

/* What one run reads from a pipe is gone, so none gets it. A file is read anew by each. */
static struct error *withhold_pipe(struct versus *versus)
{
	struct stat status;

	if (fstat(STDIN_FILENO, &status) || !(S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)))
		return NULL;

	scoped(closep) int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);

	versus->input = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
	if (nothing < 0 || versus->input < 0 || dup2(nothing, STDIN_FILENO) < 0)
		return error_errno(errno, "cannot give the commands /dev/null to read");
	return NULL;
}

static struct error *check_pipe(const struct versus *versus)
{
	int waiting = 0;

	if (versus->input < 0 || ioctl(versus->input, FIONREAD, &waiting) || !waiting)
		return NULL;
	return error_hint(
		error_new(ERROR_INPUT, "standard input is a pipe, which only one run could read"),
		"save the input and give it with <FILE, or give </dev/null if the commands need "
		"none");
}

static struct error *run_pair(struct versus *versus, enum saved_side first)
{
	scoped(freep) char *before = NULL, *after = NULL;

	TRY(run_side(versus, first, first == SAVED_BEFORE ? &before : &after));
	if (!versus->caught)
		TRY(run_side(versus, !first, first == SAVED_BEFORE ? &after : &before));
	if (versus->caught)
		return NULL;
	TRY(check_pipe(versus));
	TRY(saved_read(&versus->counts, SAVED_BEFORE, versus->names[SAVED_BEFORE], before));
	TRY(saved_read(&versus->counts, SAVED_AFTER, versus->names[SAVED_AFTER], after));
	saved_end_pair(&versus->counts);
	return NULL;
}

/*
 * A run may gain from the one before it. So in every two pairs of runs, each side goes first once.
 * Chance decides which starts, so that no load on the machine can keep step with the order.
 */
static struct error *run_pairs(struct versus *versus)
{
	const uint64_t pairs = versus->options->request.timing.repeat;
	enum saved_side first = SAVED_BEFORE;
	struct drand48_data random;
	long draw = 0;

	srand48_r((long)clock_ns(CLOCK_MONOTONIC), &random);
	while (!versus->caught && (!pairs || versus->counts.pairs < pairs)) {
		TRY(run_pair(versus, first));
		lrand48_r(&random, &draw);
		first = versus->counts.pairs % 2 || draw & 1024 ? !first : first;
	}
	if (!versus->caught || (!pairs && versus->counts.pairs))
		return NULL;
	return error_hint(error_new(ERROR_INPUT,
				    "a signal ended the runs after %" PRIu64 " a side: %s",
				    versus->counts.pairs, strsignal(versus->caught)),
			  "run it again, or give -r 0 to run until Ctrl-C");
}

static struct error *compare(struct versus *versus, struct gate *gate)
{
	const struct stat_options *options = versus->options;

	for (enum saved_side side = SAVED_AFTER; side <= SAVED_BEFORE; side++) {
		const struct target_request target = side_target(options, side);

		versus->names[side] = target_command_line(&target);
	}
	TRY(withhold_pipe(versus));
	TRY(output_open_file(&versus->file, options, getpid(), OUTFILE_RUN));

	scoped(error_freep) struct error *error = run_pairs(versus);

	if (versus->input >= 0 && !poll(&(struct pollfd){versus->input, .events = POLLIN}, 1, 0))
		saved_warn(&versus->counts,
			   "standard input is a pipe that is still open, and the commands read "
			   "/dev/null in its place: give <FILE or </dev/null");
	/* The pairs that did end are still worth seeing, but they get no verdict. */
	if (error)
		*gate = GATE_OFF;
	if (versus->counts.pairs)
		TRY(gate_report_counts(gate, &versus->counts, &options->filter, options->json,
				       &versus->file));
	return take(error);
}

int versus_run(const struct stat_options *options, struct catalog *catalog)
{
	scoped(versus_free) struct versus versus = {options, .catalog = catalog, .input = -1};
	struct gate gate = options->gate;

	return gate_status(&gate, compare(&versus, &gate));
}
