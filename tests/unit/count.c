/* The counting engine on the running kernel's software events, and results from made-up ones. */
#include "count/count.h"
#include "base/clock.h"
#include "result/rows.h"
#include "tests/support/unit.h"

#include <sys/syscall.h>
#include <unistd.h>

struct recorder {
	struct strings command;
	struct count_request request;
	struct count_sink sink;
	struct catalog *catalog;
	struct count_log log;
	struct measurement measurement;
	struct {
		VEC(struct observation);
	} seen;
	size_t rounds, intervals, runs;
};

static void recorder_free(struct recorder *recorder)
{
	measurement_free(&recorder->measurement);
	count_log_free(&recorder->log);
	catalog_freep(&recorder->catalog);
	strings_free(&recorder->request.events);
	strings_free(&recorder->command);
	vec_free(&recorder->seen);
}

static struct error *begin(void *recorder)
{
	((struct recorder *)recorder)->rounds++;
	return NULL;
}

static void observe(void *recorder, const struct observation *observation)
{
	vec_push(&((struct recorder *)recorder)->seen, *observation);
}

static struct error *end_interval(void *recorder, struct slice interval)
{
	assert_true(interval.start <= interval.end);
	((struct recorder *)recorder)->intervals++;
	return NULL;
}

static void end_run(void *recorder, const struct count_run *run)
{
	((struct recorder *)recorder)->runs += !run->spoilt;
}

static void plan(struct recorder *recorder, const char *events, const char *script,
		 struct count_timing timing)
{
	strings_add(&recorder->command, "sh");
	strings_add(&recorder->command, "-c");
	strings_add(&recorder->command, "%s", script);
	vec_push(&recorder->command, NULL);
	recorder->request =
		(struct count_request){.target.command = recorder->command.at, .timing = timing};
	recorder->sink =
		(struct count_sink){recorder, begin, observe, end_interval, .end_run = end_run};
	recorder->catalog = catalog_new(NULL, NULL);
	strings_add(&recorder->request.events, "%s", events);
	assert_ok(measurement_plan(&recorder->measurement, &recorder->request, recorder->catalog,
				   &recorder->sink, &recorder->log));
}

/* It asks the kernel directly, so that a fault in the library cannot turn a test into a skip. */
static void need_perf_events(void)
{
	const struct perf_event_attr attr = {PERF_TYPE_SOFTWARE, PERF_ATTR_SIZE_VER0,
					     .exclude_kernel = 1, .exclude_hv = 1};
	const int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);

	if (fd < 0)
		skip_because("needs a kernel feature: this user cannot open perf events");
	close(fd);
}

TEST(each_run_gives_each_event_once)
{
	need_perf_events();

	scoped(recorder_free) struct recorder recorder = {0};

	plan(&recorder, "page-faults,task-clock", "exit 3", (struct count_timing){.repeat = 3});
	assert_ok(measurement_run(&recorder.measurement));
	assert_int_equal(recorder.measurement.status, 3);
	assert_int_equal(recorder.rounds, 3);
	assert_int_equal(recorder.runs, 3);
	assert_int_equal(recorder.seen.len, 6);
	for (size_t i = 0; i < recorder.seen.len; i++) {
		assert_int_equal(recorder.seen.at[i].run, i / 2);
		assert_int_equal(recorder.seen.at[i].counted, i % 2);
		assert_true(recorder.seen.at[i].reading.raw > 10);
	}
}

TEST(slices_follow_one_another_without_a_hole)
{
	need_perf_events();

	scoped(recorder_free) struct recorder recorder = {0};
	uint64_t end = 0;

	plan(&recorder, "duration_time", "exec sleep 60",
	     (struct count_timing){.repeat = 1, .interval_ns = 5 * NS_PER_MS, .interval_count = 4});
	assert_ok(measurement_run(&recorder.measurement));
	assert_int_equal(recorder.measurement.status, 0);
	assert_int_equal(recorder.intervals, 4);
	vec_each(seen, &recorder.seen) {
		assert_int_equal(seen->slice.start, end);
		assert_int_equal(seen->reading.raw, seen->slice.end - end);
		end = seen->slice.end;
	}
	assert_true(end >= 20 * NS_PER_MS);
}

static void add_interval(struct results *results, int cpu, struct reading reading)
{
	results_observe(results, &(struct observation){.place = &(struct count_place){.cpu = cpu},
						       .reading = reading});
	results_end_interval(results);
}

static double value_over(const struct results *results, enum span span)
{
	scoped(rows_free) struct rows rows = rows_make(results, span, 1);

	assert_int_equal(rows.len, 1);
	return rows.at[0].value;
}

TEST(a_total_is_scaled_over_the_whole_run_in_each_place)
{
	scoped(recorder_free) struct recorder recorder = {0};
	scoped(results_free) struct results results = {0};

	plan(&recorder, "page-faults", "", (struct count_timing){0});
	results_init(&results, &recorder.measurement.plan, (struct results_shape){0});
	add_interval(&results, 0, (struct reading){10, 100, 100, 0});
	add_interval(&results, 0, (struct reading){0, 100, 0, 0});
	assert_true(value_over(&results, SPAN_RUN) == 20);
	add_interval(&results, 1, (struct reading){50, 100, 10, 0});
	assert_true(value_over(&results, SPAN_INTERVAL) == 500);
	assert_true(value_over(&results, SPAN_RUN) == 520);
}

TEST(runs_keep_their_values_and_a_spoilt_one_is_dropped)
{
	scoped(recorder_free) struct recorder recorder = {0};
	scoped(results_free) struct results results = {0};

	plan(&recorder, "page-faults", "", (struct count_timing){0});
	results_init(&results, &recorder.measurement.plan, (struct results_shape){0});
	for (uint64_t i = 0; i < 3; i++) {
		add_interval(&results, 0, (struct reading){90 + 20 * i, 1, 1, 0});
		results_end_run(&results, &(struct count_run){.rounds = 1, .spoilt = i == 2});
	}
	assert_true(value_over(&results, SPAN_MEAN) == 100);
	assert_true(results.aggregates.at[0].cells[0].runs.at[1] == 110);
}

RUN_TESTS(cmocka_unit_test(each_run_gives_each_event_once),
	  cmocka_unit_test(slices_follow_one_another_without_a_hole),
	  cmocka_unit_test(a_total_is_scaled_over_the_whole_run_in_each_place),
	  cmocka_unit_test(runs_keep_their_values_and_a_spoilt_one_is_dropped))
