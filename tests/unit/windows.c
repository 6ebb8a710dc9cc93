/* Events that are measured in windows, on made-up samples of functions whose IPC differs. */
#include "tests/support/unit.h"

#include "profile/windows.h"
#include "tests/support/profiles.h"

#include <math.h>

__asm__(".pushsection .text\n"
	".type slow, %function\nslow: .fill 64\n.size slow, 64\n"
	".type fast, %function\nfast: .fill 64\n.size fast, 64\n"
	".type tiny, %function\ntiny: .fill 8\n.size tiny, 8\n.popsection");
extern const char slow[] __attribute__((visibility("hidden")));
extern const char fast[] __attribute__((visibility("hidden")));
extern const char tiny[] __attribute__((visibility("hidden")));

#define SLOW ((uint64_t)slow)
#define FAST ((uint64_t)fast)
#define TINY ((uint64_t)tiny)

static struct collector *collector;
static uint32_t windowed;

static void begin(bool keep_times)
{
	collector = profiles_collector_with((struct collector_config){.keep_times = keep_times});
	windowed = collector_add_event(
		collector, &(struct collector_event){"done", "count", .in_windows = true}, 1);
}

/* A sample of 1000 cycles, and the window that follows it. */
static void feed(uint32_t tid, uint64_t from, uint64_t to, uint32_t lead, uint32_t gained)
{
	static uint64_t time_ns;
	struct sink *sink = collector_sink(collector);

	feed_sample(collector,
		    &(struct sink_sample){PID, tid, time_ns += 1000, from, .weight = 1000});
	sink->add_window(sink,
			 &(struct sink_window){PID, tid, windowed, from, to, lead, gained, NULL});
}

static struct profile *finish(void)
{
	struct profile *profile = feed_snapshot(collector);

	collector_freep(&collector);
	return profile;
}

static uint64_t sum(const struct profile *profile, const char *function, const char *column)
{
	const int index = profile_find_column(profile, column);
	uint64_t total = 0;

	assert_true(index >= 0);
	for (size_t i = 0; i < profile->samples.len; i++) {
		const uint32_t leaf =
			profile_function_at(profile, profile_sample(profile, i)->locations[0]);

		if (!strcmp(profile_text(profile, profile_function(profile, leaf)->name), function))
			total += profile_values(profile, i)[index];
	}
	return total;
}

static const struct profile_event *described(const struct profile *profile)
{
	return profile_events_find(&profile->info.events, "done");
}

static bool warns(const struct profile *profile, const char *part)
{
	scoped(freep) char *json = profiles_json(profile);

	return strstr(strstr(json, "\"warnings\""), part);
}

TEST(each_function_gets_its_own_rate_times_its_lead)
{
	for (int keep_times = false; keep_times <= true; keep_times++) {
		begin(keep_times);
		for (uint32_t i = 0; i < 100; i++) {
			feed(PID + i % 3, SLOW + i % 8, SLOW + i % 5, 200 + 10 * i, 60 + 3 * i);
			feed(PID, FAST + 8, FAST + i % 64, 400, 600);
		}
		/* These leave their functions, and only their samples count. */
		for (uint32_t i = 0; i < 10; i++) {
			feed(PID, SLOW + 60, FAST, 400, 599);
			feed(PID, FAST + 1, SLOW + 63, 400, 1);
		}

		scoped(profile_freep) struct profile *profile = finish();
		const struct profile_event *event = described(profile);

		assert_int_equal(sum(profile, "slow", "done"), 33000);
		assert_int_equal(sum(profile, "fast", "done"), 165000);
		assert_int_equal(sum(profile, "slow", "samples:done"), 100);
		assert_int_equal(sum(profile, "slow", event->basis), 110000);
		assert_int_equal(sum(profile, "slow", event->whole), 110000);
		assert_true(event->method == METHOD_WINDOWS && event->share == 1);
		assert_true(event->spread < 1e-9);
		assert_false(warns(profile, "window"));
	}
}

TEST(the_spread_is_that_of_one_window_within_a_function)
{
	begin(false);
	for (uint32_t i = 0; i < 1000; i++) {
		feed(PID, SLOW, SLOW, 400, i % 2 ? 50 : 150);
		feed(PID, FAST, FAST, 400, i % 2 ? 300 : 900);
	}

	scoped(profile_freep) struct profile *profile = finish();

	assert_true(fabs(described(profile)->spread - 0.25) < 0.001);
}

TEST(a_function_with_no_window_has_no_basis_and_its_share_is_told)
{
	begin(false);
	for (uint32_t i = 0; i < 30; i++)
		feed(PID, i % 3 ? FAST : TINY, FAST, 400, 600);

	scoped(profile_freep) struct profile *profile = finish();

	assert_int_equal(sum(profile, "tiny", "done"), 0);
	assert_int_equal(sum(profile, "tiny", described(profile)->basis), 0);
	assert_int_equal(sum(profile, "tiny", described(profile)->whole), 10000);
	assert_true(warns(profile, "33% of cycles:u was in functions too short"));
}

TEST(with_no_window_at_all_there_is_a_reason)
{
	begin(false);
	feed(PID, TINY, FAST, 400, 600);

	scoped(profile_freep) struct profile *profile = finish();

	assert_int_equal(described(profile)->method, METHOD_NONE);
	assert_true(warns(profile, "no window lay within one function"));
}

TEST(a_new_profile_starts_with_no_windows)
{
	begin(false);
	feed(PID, FAST, FAST, 400, 40);
	collector_clear(collector, 0);
	feed(PID, FAST, FAST, 400, 600);

	scoped(profile_freep) struct profile *profile = finish();

	assert_int_equal(sum(profile, "fast", "done"), 1500);
}

TEST(windows_at_too_many_places_are_left_out_with_a_warning)
{
	begin(false);
	for (uint64_t i = 0; i < WINDOWS_MOST_ROWS + 5; i++)
		feed(PID, JIT_START + i, JIT_START + i, 400, 600);

	scoped(profile_freep) struct profile *profile = finish();

	assert_true(warns(profile, "5 windows were left out"));
}

RUN_TESTS(cmocka_unit_test(each_function_gets_its_own_rate_times_its_lead),
	  cmocka_unit_test(the_spread_is_that_of_one_window_within_a_function),
	  cmocka_unit_test(a_function_with_no_window_has_no_basis_and_its_share_is_told),
	  cmocka_unit_test(with_no_window_at_all_there_is_a_reason),
	  cmocka_unit_test(a_new_profile_starts_with_no_windows),
	  cmocka_unit_test(windows_at_too_many_places_are_left_out_with_a_warning))
