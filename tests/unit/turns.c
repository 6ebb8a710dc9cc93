/* Plans for sampling, and what becomes of the samples of events that take turns. */
#include "tests/support/unit.h"

#include "sample/lockstep.h"
#include "sample/plan.h"
#include "tests/support/planned.h"
#include "tests/support/profiles.h"

#include <math.h>

__asm__(".pushsection .text\n"
	".type early, %function\nearly: .fill 64\n.size early, 64\n"
	".type late, %function\nlate: .fill 64\n.size late, 64\n.popsection");
extern const char early[] __attribute__((visibility("hidden")));
extern const char late[] __attribute__((visibility("hidden")));

struct made_plan {
	struct planned model;
	struct sample_plan plan;
};

static void made_plan_free(struct made_plan *made)
{
	sample_plan_free(&made->plan);
	planned_free(&made->model);
}

static struct error *make(struct made_plan *made, const char *model, const char *events)
{
	static const struct target target = {.scope = SCOPE_COMMAND};
	scoped(strings_free) struct strings typed = {0};

	made_plan_free(made);
	TRY(planned_parse(&made->model, model, events));
	strings_add(&typed, "%s", events);
	TRY(sample_plan_resolve(
		&(struct sample_plan_request){made->model.catalog, &target, &typed,
					      .metrics =
						      &(struct metric_choice){.topdown_level = 0}},
		&made->plan));
	return sample_plan_schedule(&made->plan);
}

/* The groups by their members' columns, as "0,1@1 0,2@2 3": + is a companion, and r is read. */
static char *groups_of(const struct sample_plan *plan)
{
	scoped(strings_free) struct strings words = {0};

	vec_each(group, &plan->groups) {
		vec_each(member, group) {
			strings_add(&words, "%s", member > group->at ? "," : words.len ? " " : "");
			if (member->column == PLAN_NO_COLUMN)
				strings_add(&words, "+");
			else
				strings_add(&words, "%zu%s", member->column,
					    member->sources.len > 1 ? "t"
					    : member->sources.len   ? ""
								    : "r");
		}
		if (group->turn)
			strings_add(&words, "@%u", group->turn);
	}
	return strings_join(&words, "");
}

static void expect(const char *model, const char *events, const char *groups)
{
	scoped(made_plan_free) struct made_plan made = {0};

	assert_ok(make(&made, model, events));
	assert_text(groups_of(&made.plan), groups);
}

TEST(what_fits_is_one_group_and_software_events_are_apart)
{
	expect("amdzen3", "cycles", "0");
	expect("amdzen3", "cycles,r11,page-faults,r12,r11", "0,1,3 2");
	expect("amdzen3", "cpu-clock,r11,r12", "0 1,2");
	expect("amdzen3", "{cycles,r11,page-faults}:S,r12", "0,1r,2r 3");
}

TEST(each_turn_begins_with_the_lead)
{
	expect("power9", "cycles,r10010,r10012,page-faults", "0,1@1 0,2@2 3");
	expect("power9", "cpu-clock,r10010,r10012", "0,1@1 0,2@2");
}

TEST(a_companion_is_opened_before_its_dependant_and_takes_no_samples)
{
	expect("power9", "cycles,r16080", "0,+,1");
}

TEST(one_counter_serves_both_names_that_it_has_on_a_hybrid_machine)
{
	expect("alderlake", "r11,cpu_core/r11/", "0 0t");
}

TEST(turns_need_a_lead_that_samples_alone)
{
	scoped(made_plan_free) struct made_plan made = {0};

	assert_fails(make(&made, "power9", "{cycles,page-faults}:S,r10010,r10012"),
		     "must take turns");
}

enum {
	LEAD_1,
	LEAD_2,
	MISSES_1,
	STALLS_2,
};

static struct collector *collector_of_turns(bool keep_times)
{
	static const struct collector_event events[] = {
		[LEAD_1] = {"cycles", "count", .turn = 1, .lap = 1},
		[LEAD_2] = {"cycles", "count", .turn = 2, .lap = 1},
		[MISSES_1] = {"misses", "count", .turn = 1, .lap = 1},
		[STALLS_2] = {"stalls", "count", .turn = 2, .lap = 1},
	};
	struct collector *collector =
		feed_collector((struct collector_config){.keep_times = keep_times}, events, 1);

	for (size_t i = 1; i < ARRAY_LEN(events); i++)
		collector_add_event(collector, &events[i], 1);
	profiles_map_self(collector);
	return collector;
}

static void add(struct collector *collector, uint32_t event, const char *code, size_t count,
		uint64_t weight)
{
	for (size_t i = 0; i < count; i++)
		feed_sample(collector, &(struct sink_sample){PID, PID, 1 + i * 1000000,
							     (uint64_t)code + i % 64,
							     .event = event, .weight = weight});
}

static double amount(const struct profile *profile, const char *function, const char *column)
{
	double sum = 0;

	for (size_t i = 0; i < profile->samples.len; i++) {
		const struct profile_location *leaf =
			profile_location(profile, profile_sample(profile, i)->locations[0]);

		if (text_equal(profile_text(profile, profile_real_function(profile, leaf)->name),
			       function))
			sum += (double)profile_values(profile,
						      i)[profile_find_column(profile, column)];
	}
	return sum;
}

/* Both functions miss once in 100 cycles, but one ran mostly in the turn that counts misses. */
TEST(a_function_is_scaled_by_how_much_of_it_the_turn_saw)
{
	for (int timed = 0; timed < 2; timed++) {
		scoped(collector_freep) struct collector *collector = collector_of_turns(timed);

		add(collector, LEAD_1, early, 700, 100);
		add(collector, MISSES_1, early, 700, 1);
		add(collector, LEAD_2, early, 300, 100);
		add(collector, LEAD_1, late, 300, 100);
		add(collector, MISSES_1, late, 300, 1);
		add(collector, LEAD_2, late, 700, 100);
		add(collector, STALLS_2, late, 700, 50);

		scoped(profile_freep) struct profile *profile = feed_snapshot(collector);
		const struct profile_event *misses =
			profile_events_find(&profile->info.events, "misses");

		assert_int_equal(profile->info.samples, 2000);
		assert_float_equal(amount(profile, "early", "misses"), 1000, 1);
		assert_float_equal(amount(profile, "late", "misses"), 1000, 1);
		assert_float_equal(amount(profile, "late", "stalls"), 50000, 1);
		assert_float_equal(amount(profile, "late", "samples:misses"), 300, 0);
		assert_float_equal(amount(profile, "late", misses->basis), 100000, 1);
		assert_string_equal(misses->whole, "cycles");
		assert_float_equal(misses->share, 0.5, 1e-9);
		assert_int_equal(profile->totals[profile_find_column(profile, "misses")], 2000);
		assert_int_equal(profiles_have_timeline(profile), timed);
	}
}

TEST(a_function_that_a_turn_never_saw_has_no_basis)
{
	scoped(collector_freep) struct collector *collector = collector_of_turns(false);

	add(collector, LEAD_1, early, 100, 100);
	add(collector, MISSES_1, early, 100, 1);
	add(collector, LEAD_2, late, 100, 100);

	scoped(profile_freep) struct profile *profile = feed_snapshot(collector);

	assert_float_equal(amount(profile, "early", "misses"), 100, 0);
	assert_float_equal(amount(profile, "late",
				  profile_events_find(&profile->info.events, "misses")->basis),
			   0, 0);
}

/* How far from a half the share of 300 samples in a cycle's first half can be, whatever the phase.
 */
static double worst_error(double period, double cycle)
{
	double worst = 0;

	for (int phase = 0; phase < 8; phase++) {
		int first = 0;

		for (int i = 0; i < 300; i++)
			first += fmod(i * period / cycle + phase / 8.0 + 0.01, 1) < 0.5;
		worst = fmax(worst, fabs(first / 300.0 - 0.5));
	}
	return worst;
}

/* A quiet update of a live view, or a short part of a run, may pass before an event has a turn. */
TEST(a_profile_in_which_an_event_had_no_turn_does_not_cost_it_its_figure_in_a_sum)
{
	for (size_t quiet = 0; quiet < 2; quiet++) {
		scoped(profile_events_free) struct profile_events sum = {0};

		for (size_t i = 0; i < 2; i++) {
			scoped(profile_events_free) struct profile_events part = {0};
			struct profile_event *event = profile_events_push(
				&part, "misses", i == quiet ? METHOD_NONE : METHOD_OVERFLOW);

			event->basis = xstrdup("basis:1");
			event->reason = i == quiet ? xstrdup("it had no turn") : NULL;
			event->share = i == quiet ? 0 : 0.25;
			event->amount = event->samples = i == quiet ? 0 : 100;
			profile_events_add(&sum, &part);
		}
		assert_int_equal(sum.at->method, METHOD_OVERFLOW);
		assert_null(sum.at->reason);
		assert_true(sum.at->share == 0.25);
	}
}

TEST(no_rate_keeps_step_with_a_round_cycle)
{
	static const double cycles_ms[] = {0.25, 0.5,         1,  2,  2.5, 4,  5,
					   10,   1000.0 / 60, 20, 25, 50,  100};

	for (uint64_t hz = 90; hz <= 10000; hz += 1 + hz / 200) {
		const uint64_t asked = 1000000000 / hz, period = lockstep_avoid(asked);
		const uint64_t rate = lockstep_avoid_frequency(hz);

		assert_in_range(period, asked - asked / 20, asked + asked / 20);
		assert_in_range(rate, hz - hz / 20, hz + hz / 20);
		for (size_t i = 0; i < ARRAY_LEN(cycles_ms); i++) {
			const double cycle = 1e6 * cycles_ms[i];

			/* The samples must span many cycles, and the timer's jitter blurs tiny
			 * ones. */
			if (cycle > 30.0 * (double)period || cycle * 11 < (double)period)
				continue;
			if (worst_error((double)period, cycle) > 0.08 ||
			    worst_error(1e9 / (double)rate, cycle) > 0.08)
				fail_msg("%ju Hz keeps step with %g ms", (uintmax_t)hz,
					 cycles_ms[i]);
		}
	}
}

RUN_TESTS(cmocka_unit_test(
		  a_profile_in_which_an_event_had_no_turn_does_not_cost_it_its_figure_in_a_sum),
	  cmocka_unit_test(what_fits_is_one_group_and_software_events_are_apart),
	  cmocka_unit_test(each_turn_begins_with_the_lead),
	  cmocka_unit_test(a_companion_is_opened_before_its_dependant_and_takes_no_samples),
	  cmocka_unit_test(one_counter_serves_both_names_that_it_has_on_a_hybrid_machine),
	  cmocka_unit_test(turns_need_a_lead_that_samples_alone),
	  cmocka_unit_test(a_function_is_scaled_by_how_much_of_it_the_turn_saw),
	  cmocka_unit_test(a_function_that_a_turn_never_saw_has_no_basis),
	  cmocka_unit_test(no_rate_keeps_step_with_a_round_cycle))
