/* Metrics for the rows of a profile: their intervals, and what saving and merging do to them. */
#include "tests/support/unit.h"

#include "format/pprof_fields.h"
#include "tests/support/profiles.h"

#include <math.h>

#define assert_near(value, wanted, within) assert_true(fabs((value) - (wanted)) <= (within))

enum {
	FUNCTIONS = 5,
	LINES = 2,
	TURNS = 3,
	PERIOD = 100000,
};

/* The lead, and then for each turn an event, its samples and its basis. */
enum {
	SAMPLES,
	CYCLES,
	EVENT,
	COUNT,
	BASIS,
	WIDTH = EVENT + 3 * TURNS
};

static const char *const events[TURNS] = {"instructions", "stalls", "misses"};
static const double times[FUNCTIONS] = {0.5, 0.28, 0.12, 0.07, 0.03};
/* For each cycle of a function's first line. Its second line has half as many. */
static const double rates[TURNS][FUNCTIONS] = {
	{0.3, 1.5, 2, 1, 0.7}, {0.7, 0.1, 0.05, 0.3, 0.5}, {0.02, 0.001, 0.004, 0.01, 0.03}};

static struct profile *new_profile(void)
{
	struct profile *profile = profile_new();

	profile_add_column(profile, COLUMN_SAMPLES, "count");
	profile_add_column(profile, "cycles", "count");
	profile->weight = CYCLES;
	profile_events_push(&profile->info.events, "cycles", METHOD_OVERFLOW);
	for (int turn = 0; turn < TURNS; turn++) {
		scoped(freep) char *count = xasprintf(COLUMN_SAMPLES_OF "%s", events[turn]);
		char *basis = xasprintf(COLUMN_BASIS "%d", turn + 1);

		profile_add_column(profile, events[turn], "count");
		profile_add_column(profile, count, "count");
		profile_add_column(profile, basis, "count");

		struct profile_event *event =
			profile_events_push(&profile->info.events, events[turn], METHOD_OVERFLOW);

		event->basis = basis;
		event->whole = xstrdup("cycles");
		event->share = 1.0 / TURNS;
	}
	return profile;
}

static void add_line(struct profile *profile, uint32_t function, uint32_t line,
		     const uint64_t *values)
{
	const char name[] = {(char)('a' + function), 0};
	const struct profile_line place = {
		profile_add_function(profile, (struct profile_function){.name = profile_add_string(
										profile, name)}),
		line + 1};
	const uint32_t location = profile_add_location(profile, 0, line, &place, 1);

	assert_true(profile_add_keyed(profile, (struct profile_sample){0}, &location, 1, values));
}

/* Deals samples out at random, to lines in proportion to their time and their rate, if any. */
static double deal(int samples, const double *rate, double dealt[FUNCTIONS][LINES])
{
	double ends[FUNCTIONS * LINES], all = 0;

	for (int i = 0; i < FUNCTIONS * LINES; i++)
		ends[i] = all +=
			times[i / LINES] / LINES * (rate ? rate[i / LINES] / (1 + i % LINES) : 1);
	while (samples--) {
		const double drawn = drand48() * all;
		int i = 0;

		while (i < FUNCTIONS * LINES - 1 && ends[i] < drawn)
			i++;
		dealt[i / LINES][i % LINES]++;
	}
	return all;
}

/* As a recording does it: each function's events are scaled by what their turn saw of it. */
static struct profile *simulate(int per_turn)
{
	struct profile *profile = new_profile();
	double leads[TURNS][FUNCTIONS][LINES] = {0}, own[TURNS][FUNCTIONS][LINES] = {0};
	double periods[TURNS];

	for (int turn = 0; turn < TURNS; turn++) {
		deal(per_turn, NULL, leads[turn]);
		periods[turn] = PERIOD * deal(per_turn, rates[turn], own[turn]);
	}
	for (uint32_t i = 0; i < FUNCTIONS * LINES; i++) {
		const uint32_t function = i / LINES, line = i % LINES;
		uint64_t values[WIDTH] = {0};
		double whole = 0;

		for (int turn = 0; turn < TURNS; turn++) {
			whole += leads[turn][function][0] + leads[turn][function][1];
			values[SAMPLES] += (uint64_t)leads[turn][function][line];
		}
		values[CYCLES] = values[SAMPLES] * PERIOD;
		for (int turn = 0; turn < TURNS; turn++) {
			const double scale =
				whole /
				fmax(leads[turn][function][0] + leads[turn][function][1], 1);

			values[EVENT + 3 * turn] =
				(uint64_t)(own[turn][function][line] * periods[turn] * scale);
			values[COUNT + 3 * turn] = (uint64_t)own[turn][function][line];
			values[BASIS + 3 * turn] =
				(uint64_t)(leads[turn][function][line] * PERIOD * scale);
		}
		add_line(profile, function, line, values);
	}
	return profile;
}

static struct query *ask(const struct profile *profile, const char *formula)
{
	const struct metric_choice choice = {.formulas = {(char *[]){(char *)formula}, 1, 1}};
	struct query *query = NULL;

	assert_ok(query_new(profile, &(struct query_request){.metrics = &choice}, &query));
	return query;
}

static struct estimate estimate_of(const struct profile *profile, const char *formula, char name)
{
	scoped(query_freep) struct query *query = ask(profile, formula);
	scoped(breakdown_free) struct breakdown rows = breakdown_make(query, BY_FUNCTION, false);

	vec_each(row, &rows)
		if (*profile_text(profile, row->key.name) == name)
			return estimate_metric(query->metrics.at,
					       breakdown_sums(query, row, false, false));
	return estimate_metric(query->metrics.at, sums_of_all(query));
}

static double truth(size_t formula, int function, double factor)
{
	const double instructions = rates[0][function] * factor;
	const double stalls = rates[1][function] * factor, misses = rates[2][function] * factor;

	return (double[]){instructions, misses / instructions, 1 - stalls - instructions / 4,
			  fmax(0, stalls - 20 * misses + 0.05)}[formula];
}

TEST(about_95_percent_of_intervals_hold)
{
	static const char *const formulas[] = {"m=instructions/cycles", "m=misses/instructions",
					       "m=1 - stalls/cycles - instructions/4/cycles",
					       "m=max(0, (stalls - 20*misses)/cycles + 0.05)"};

	srand48(27);
	for (size_t i = 0; i < 2 * ARRAY_LEN(formulas); i++) {
		const unsigned int by = i % 2 ? BY_LINE : BY_FUNCTION;
		int held = 0, all = 0;

		for (int run = 0; run < 150; run++) {
			scoped(profile_freep) struct profile *profile =
				simulate(run % 2 ? 300 : 2000);
			scoped(query_freep) struct query *query = ask(profile, formulas[i / 2]);
			scoped(breakdown_free) struct breakdown rows =
				breakdown_make(query, by, false);

			vec_each(row, &rows) {
				const struct estimate got =
					estimate_metric(query->metrics.at,
							breakdown_sums(query, row, false, false));
				const double wanted =
					truth(i / 2, *profile_text(profile, row->key.name) - 'a',
					      row->key.line ? 1.0 / row->key.line : 0.75);

				assert_false(got.low >= got.high);
				all += !isnan(got.value);
				held += got.low <= wanted && wanted <= got.high;
			}
		}
		assert_true(all > 500);
		assert_in_range(1000 * held / all, 925, 980);
	}
}

/* Function a has everything, b no misses, c few samples, and d none in the first turn. */
static struct profile *made_up(void)
{
	struct profile *profile = new_profile();

	add_line(profile, 0, 0,
		 (uint64_t[]){900, 900000, 450000, 300, 900000, 0, 0, 900000, 9000, 300, 900000});
	add_line(profile, 1, 0,
		 (uint64_t[]){300, 300000, 600000, 400, 300000, 0, 0, 300000, 0, 0, 300000});
	add_line(profile, 2, 0, (uint64_t[]){9, 9000, 9000, 6, 9000, 0, 0, 9000, 0, 0, 9000});
	add_line(profile, 3, 0, (uint64_t[]){60, 60000, 0, 0, 0, 0, 0, 60000, 0, 0, 60000});
	return profile;
}

TEST(no_samples_are_a_small_amount_above_the_line_and_no_figure_below_it)
{
	scoped(profile_freep) struct profile *profile = made_up();
	const struct estimate none = estimate_of(profile, "m=misses/cycles", 'b');

	assert_true(none.value == 0 && none.low == 0);
	assert_near(none.high * 300000 / 30, 3.84, 0.2);
	assert_true(isnan(estimate_of(profile, "m=cycles/misses", 'b').value));
	assert_true(isnan(estimate_of(profile, "m=instructions/cycles", 'c').value));
	assert_true(isnan(estimate_of(profile, "m=instructions/cycles", 'd').value));
	assert_true(estimate_of(profile, "m=min(1, 50*instructions/cycles)", 'a').low < 1);
	/* The first term is stuck at 0, and the small slope of the second must not hide its own. */
	assert_true(estimate_of(profile,
				"m=max(0, 0.465 - instructions/cycles) + misses/cycles/100", 'a')
			    .high > 0.01);
}

TEST(a_count_that_no_turn_saw_is_null)
{
	scoped(profile_freep) struct profile *profile = made_up();
	scoped(freep) char *json = profiles_json(profile);

	assert_non_null(strstr(json,
			       "\"counters\":{\"instructions\":null,\"stalls\":0,\"misses\":0},"
			       "\"ipc\":null,\"metrics\":{\"ipc\":null}"));
	assert_null(strstr(json, COLUMN_BASIS));
}

TEST(coverage_scale_and_time_count)
{
	scoped(profile_freep) struct profile *profile = made_up();

	profile->info.events.at[1].covered = 0.5;
	profile->info.events.at[1].scale = 3;
	profile->info.cpu = (struct profile_cpu){1269000, 0, 1269000};
	assert_near(estimate_of(profile, "m=instructions/cycles", 'a').value, 3, 1e-6);
	assert_near(estimate_of(profile, "m=1e3*duration_time", 'b').value, 0.3, 1e-6);
}

TEST(each_method_has_its_own_kind_of_figure)
{
	scoped(profile_freep) struct profile *profile = made_up();
	struct profile_event *instructions = &profile->info.events.at[1];

	instructions->method = METHOD_READ;
	assert_true(estimate_of(profile, "m=instructions/cycles", 'b').value == 2);
	assert_true(isnan(estimate_of(profile, "m=instructions/cycles", 'b').low));
	instructions->method = METHOD_NONE;
	assert_true(isnan(estimate_of(profile, "m=instructions/cycles", 'b').value));
	instructions->method = METHOD_WINDOWS;
	instructions->spread = 0.04;
	/* The lead's error cancels, which leaves that of the rate, and 4% for the entries. */
	assert_near(estimate_of(profile, "m=instructions/cycles", 'b').high,
		    2 * exp(hypot(1.96 * sqrt(0.04 / 400), 0.04)), 0.002);

	scoped(freep) char *json = profiles_json_by(profile, BY_LINE);

	assert_null(strstr(strstr(json, "\"lines\""), "\"value\""));
}

static void merge(const struct profile *from, const char *formula, struct profile *to)
{
	scoped(query_freep) struct query *query = ask(from, formula);
	scoped(freep) char *bytes = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&bytes, &size);

	pprof_write(query, out);
	fclose(out);
	assert_ok(pprof_parse(bytes, size, "file", to));
}

TEST(a_saved_formula_is_the_same_and_merges_only_with_its_like)
{
	static const char formula[] = "m=(max(-misses, 2) % 3 + min(stalls, 7) if cycles > 1 & 1 < "
				      "cycles else NaN) + d_ratio(instructions, cycles) * 0.1 - 1";
	scoped(profile_freep) struct profile *one = made_up();
	scoped(profile_freep) struct profile *sum = profile_new();

	merge(one, formula, sum);
	merge(one, formula, sum);
	assert_near(estimate_of(sum, "n=m", 'b').value, 1.2, 1e-6);
	merge(one, "m=stalls/cycles", sum);
	assert_string_equal(sum->info.metrics.at[0].reason, "the profiles define it differently");
}

TEST(merged_events_are_weighted)
{
	scoped(profile_freep) struct profile *one = made_up();
	scoped(profile_freep) struct profile *sum = profile_new();

	merge(one, "m=cycles", sum);
	one->info.events.at[1].covered = 0.25;
	one->info.events.at[1].spread = 3;
	one->info.events.at[2].method = METHOD_WINDOWS;
	merge(one, "m=cycles", sum);
	assert_near(sum->info.events.at[1].covered, 0.4, 1e-6);
	assert_near(sum->info.events.at[1].spread, 2, 1e-6);
	assert_int_equal(sum->info.events.at[2].method, METHOD_NONE);
}

TEST(damaged_formulas_are_refused)
{
	static const char *const fields[] = {
		"formula=",       "formula=E1;",      "formula=E0",    "formula=E0;/0,1;",
		"formula=E0;+0;", "formula=E0;z0,0;", "formula=Ninf;", "formula=N;",
		"formula=E0;+0",  "level=9",          "threshold=~0;", "scale=much"};

	for (size_t i = 0; i < ARRAY_LEN(fields); i++) {
		scoped(freep) char *comment = xasprintf("#pmutool.metric.%s", fields[i]);
		struct pprof_comments comments = {0};

		assert_fails(pprof_read_comment(comment, &comments), "damaged");
		assert_ok(pprof_read_comment("#pmutool.metric=m", &comments));
		assert_ok(pprof_read_comment("#pmutool.metric.events=cycles", &comments));
		assert_ok(pprof_read_comment("#pmutool.metric.later=1", &comments));
		assert_fails(pprof_read_comment(comment, &comments), "damaged");
		profile_info_free(&comments.info);
	}
}

RUN_TESTS(cmocka_unit_test(about_95_percent_of_intervals_hold),
	  cmocka_unit_test(no_samples_are_a_small_amount_above_the_line_and_no_figure_below_it),
	  cmocka_unit_test(a_count_that_no_turn_saw_is_null),
	  cmocka_unit_test(coverage_scale_and_time_count),
	  cmocka_unit_test(each_method_has_its_own_kind_of_figure),
	  cmocka_unit_test(a_saved_formula_is_the_same_and_merges_only_with_its_like),
	  cmocka_unit_test(merged_events_are_weighted),
	  cmocka_unit_test(damaged_formulas_are_refused))
