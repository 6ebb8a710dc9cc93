/* How a wait is split by what its waker did, on made-up samples whose times are exact. */
#include "tests/support/unit.h"

#include "format/pprof.h"
#include "format/recent.h"
#include "query/waits.h"
#include "tests/support/profiles.h"

/* Eight functions of 64 bytes: f0 to f6, and f7_lock. */
__asm__(".pushsection .text\nfunctions:\n.irp n,0,1,2,3,4,5,6,7_lock\n"
	".type f\\n, %function\nf\\n: .fill 64\n.size f\\n, 64\n.endr\n.popsection");
extern const char functions[] __attribute__((visibility("hidden")));

#define MS UINT64_C(1000000)

enum {
	WAITER = PID + 1,
	HOLDER,
};

#define COLLECTOR(name, bytes) \
	scoped(collector_freep) struct collector *name = profiles_collector_with( \
		(struct collector_config){.wall_period_ns = MS, .most_bytes = (bytes)})
#define WAITS(name, collector) \
	scoped(profile_freep) struct profile *profile = feed_snapshot(collector); \
	scoped(query_freep) struct query *query = profiles_query(profile); \
	scoped(waits_free) struct waits name = waits_make(query, false, true)

static uint64_t address_in(size_t function)
{
	return (uint64_t)functions + 64 * function + 8;
}

static void run(struct collector *collector, uint32_t tid, uint64_t now)
{
	sink_tell(collector_sink(collector), SINK_STATE, PID, tid, .state = THREAD_RUNNING,
		  .time_ns = now);
}

static void block(struct collector *collector, uint32_t tid, size_t function, uint64_t now)
{
	feed_sample(collector,
		    &(struct sink_sample){PID, tid, now, address_in(function), .leaving = true});
	sink_tell(collector_sink(collector), SINK_STATE, PID, tid, .state = THREAD_BLOCKED,
		  .time_ns = now);
}

static void wake(struct collector *collector, uint32_t waker, size_t function, uint64_t now)
{
	feed_sample(collector,
		    &(struct sink_sample){PID, waker, now, address_in(function), .wakee = WAITER});
}

static const struct wait_node *child(const struct waits *waits, const struct wait_node *node,
				     enum wait_role role, const char *name)
{
	static const struct wait_node none;

	waits_each(each, waits, node, role) {
		if (strcmp(waits_name(each), name) == 0)
			return each;
	}
	return &none;
}

/* The holder sleeps in f2 outside the lock, and waits 5,000 times in f3 inside it, for 500 wakers.
 */
TEST(a_long_wait_is_split_by_thousands_of_short_ones_and_not_by_earlier_ones)
{
	COLLECTOR(collector, 0);
	uint64_t now = MS;

	run(collector, WAITER, now);
	run(collector, HOLDER, now);
	for (int round = 0; round < 5; round++) {
		block(collector, HOLDER, 2, now);
		run(collector, HOLDER, now += 3000 * MS);
		block(collector, WAITER, 0, now);
		for (int i = 0; i < 5000; i++) {
			block(collector, HOLDER, 3, now += MS / 20);
			feed_sample(collector,
				    &(struct sink_sample){PID, HOLDER + 1 + (uint32_t)i % 500,
							  now += 3 * MS / 20, address_in(4),
							  .wakee = HOLDER});
			run(collector, HOLDER, now);
		}
		wake(collector, HOLDER, 1, now);
		run(collector, WAITER, now += MS);
	}

	WAITS(waits, collector);
	const struct wait_node *row = child(&waits, waits.at, WAIT_ROW, "f0");
	const struct wait_node *waker = child(&waits, row, WAIT_WAKER, "f1");

	assert_int_equal(row->waits.count, 5);
	assert_int_equal(row->waits.longest_ns, 1000 * MS);
	assert_int_equal(row->ready_ns, 5 * MS);
	assert_int_equal(waker->ns, 5000 * MS);
	assert_in_range(child(&waits, waker, WAIT_DOING, "f3")->ns, 3650 * MS, 3850 * MS);
	assert_int_equal(child(&waits, waker, WAIT_DOING, "f2")->ns, 0);
}

TEST(a_waking_counts_once_and_even_if_it_comes_before_the_switch)
{
	COLLECTOR(collector, 0);

	run(collector, WAITER, MS);
	wake(collector, HOLDER, 1, 2 * MS - 1000);
	block(collector, WAITER, 0, 2 * MS);
	run(collector, WAITER, 3 * MS);
	/* This one found the thread before it had left, and has nothing to do with its next wait.
	 */
	wake(collector, HOLDER, 2, 4 * MS);
	block(collector, WAITER, 0, 10 * MS);
	wake(collector, HOLDER, 3, 20 * MS);
	wake(collector, HOLDER, 4, 21 * MS);
	run(collector, WAITER, 22 * MS);
	feed_sample(collector,
		    &(struct sink_sample){PID, WAITER, 23 * MS, .address = address_in(0)});

	WAITS(waits, collector);
	const struct wait_node *row = child(&waits, waits.at, WAIT_ROW, "f0");

	assert_int_equal(row->ns, 10 * MS);
	assert_int_equal(child(&waits, row, WAIT_WAKER, "f3")->ns, 10 * MS);
	assert_int_equal(row->ready_ns, 3 * MS);
}

TEST(a_waking_just_before_a_wait_that_never_ends_does_not_make_it_ready_time)
{
	COLLECTOR(collector, 0);

	run(collector, WAITER, MS);
	wake(collector, HOLDER, 1, 2 * MS - 1000);
	block(collector, WAITER, 0, 2 * MS);

	scoped(profile_freep) struct profile *profile =
		collector_snapshot(collector, 100 * MS, &(struct naming_request){0});
	scoped(query_freep) struct query *query = profiles_query(profile);
	scoped(waits_free) struct waits waits = waits_make(query, false, true);

	assert_int_equal(child(&waits, waits.at, WAIT_ROW, "f0")->ns, 98 * MS);
}

/* With --switch-output, a profile may end after records that have yet to be read. */
TEST(a_waking_that_is_read_after_its_profile_has_ended_still_ends_the_wait)
{
	COLLECTOR(collector, 0);

	run(collector, WAITER, MS);
	block(collector, WAITER, 0, 2 * MS);
	collector_clear(collector, 10 * MS);
	wake(collector, HOLDER, 1, 9 * MS);
	run(collector, WAITER, 15 * MS);
	block(collector, WAITER, 0, 16 * MS);
	run(collector, WAITER, 17 * MS);

	WAITS(waits, collector);

	/* One nanosecond goes to the first wait, to carry its waker. */
	assert_int_equal(child(&waits, waits.at, WAIT_ROW, "f0")->ns, MS + 1);
	assert_int_equal(child(&waits, waits.at, WAIT_ROW, "f0")->ready_ns, 5 * MS - 1);
}

static void end_update(struct collector *collector, struct recent *recent, uint64_t now)
{
	scoped(profile_freep) struct profile *profile =
		collector_snapshot(collector, now, &(struct naming_request){0});
	struct recent_part part = {.duration_ns = profile->info.duration_ns};

	profile_warn(profile, "always");
	profile_warn(profile, "at %d", (int)(now / MS));
	assert_null(pprof_encode(profile, &part.file));
	recent_add(recent, part);
	collector_clear(collector, now);
}

/* Updates end every 100 ms. One wait lasts from 150 to 430 ms, and a short one follows it. */
TEST(a_live_view_joins_the_pieces_of_a_wait_as_far_as_its_window_reaches)
{
	static const struct {
		uint64_t span_ms, ns, longest_ns, at_ns;
	} windows[] = {{500, 290 * MS, 280 * MS, 50 * MS}, {150, 140 * MS, 130 * MS, 0}};

	for (size_t i = 0; i < ARRAY_LEN(windows); i++) {
		COLLECTOR(collector, 0);
		scoped(recent_free) struct recent recent = {.span_ns = windows[i].span_ms * MS};
		scoped(profile_freep) struct profile *profile = NULL;

		collector_start(collector, 100 * MS);
		run(collector, WAITER, 100 * MS);
		block(collector, WAITER, 0, 150 * MS);
		for (uint64_t now = 200; now <= 400; now += 100)
			end_update(collector, &recent, now * MS);
		wake(collector, HOLDER, 1, 430 * MS);
		run(collector, WAITER, 430 * MS);
		block(collector, WAITER, 0, 440 * MS);
		wake(collector, HOLDER, 2, 450 * MS);
		run(collector, WAITER, 450 * MS);
		end_update(collector, &recent, 500 * MS);
		assert_null(recent_profile(&recent, &profile));

		scoped(query_freep) struct query *query = profiles_query(profile);
		scoped(waits_free) struct waits waits = waits_make(query, false, true);
		const struct wait_node *row = child(&waits, waits.at, WAIT_ROW, "f0");

		assert_int_equal(row->ns, windows[i].ns);
		assert_int_equal(row->waits.count, 2);
		assert_int_equal(row->waits.longest_ns, windows[i].longest_ns);
		assert_int_equal(row->waits.longest_at_ns, windows[i].at_ns);
		assert_int_equal(child(&waits, row, WAIT_WAKER, "f1")->ns, windows[i].longest_ns);
		assert_int_equal(profile->info.warnings.len, 2);
		assert_string_equal(profile->info.warnings.at[0].text, "always");
		assert_string_equal(profile->info.warnings.at[1].text, "in one update, at 500");
	}
}

TEST(a_live_view_names_a_waker_that_was_read_just_after_an_update)
{
	for (uint64_t runs_at = 199; runs_at <= 201; runs_at += 2) {
		COLLECTOR(collector, 0);
		scoped(recent_free) struct recent recent = {.span_ns = 500 * MS};
		scoped(profile_freep) struct profile *profile = NULL;

		collector_start(collector, 100 * MS);
		run(collector, WAITER, 100 * MS);
		block(collector, WAITER, 0, 150 * MS);
		end_update(collector, &recent, 200 * MS);
		wake(collector, HOLDER, 1, 198 * MS);
		run(collector, WAITER, runs_at * MS);
		end_update(collector, &recent, 300 * MS);
		assert_null(recent_profile(&recent, &profile));

		scoped(query_freep) struct query *query = profiles_query(profile);
		scoped(waits_free) struct waits waits = waits_make(query, false, true);
		const struct wait_node *row = child(&waits, waits.at, WAIT_ROW, "f0");

		assert_int_equal(row->waits.count, 1);
		assert_int_equal(child(&waits, row, WAIT_WAKER, "f1")->ns, 50 * MS + 1);
	}
}

TEST(a_joined_wait_is_the_longest_even_if_another_is_longer_than_its_last_piece)
{
	COLLECTOR(collector, 0);
	scoped(recent_free) struct recent recent = {.span_ns = 500 * MS};
	scoped(profile_freep) struct profile *profile = NULL;

	collector_start(collector, 100 * MS);
	run(collector, WAITER, 100 * MS);
	block(collector, WAITER, 0, 150 * MS);
	end_update(collector, &recent, 200 * MS);
	wake(collector, HOLDER, 1, 220 * MS);
	run(collector, WAITER, 220 * MS);
	block(collector, WAITER, 0, 230 * MS);
	wake(collector, HOLDER, 1, 290 * MS);
	run(collector, WAITER, 290 * MS);
	end_update(collector, &recent, 300 * MS);
	assert_null(recent_profile(&recent, &profile));

	scoped(query_freep) struct query *query = profiles_query(profile);
	scoped(waits_free) struct waits waits = waits_make(query, false, true);
	const struct wait_node *row = child(&waits, waits.at, WAIT_ROW, "f0");

	assert_int_equal(row->waits.count, 2);
	assert_int_equal(row->waits.longest_ns, 70 * MS);
	assert_int_equal(row->waits.longest_at_ns, 50 * MS);
}

static void take_turns(struct collector *collector, uint32_t count, uint32_t wakers)
{
	run(collector, WAITER, MS);
	for (uint64_t i = 0, now = MS; i < count; i++) {
		block(collector, WAITER, 0, now += MS);
		wake(collector, HOLDER + (uint32_t)(i % wakers), 1, now += MS);
		run(collector, WAITER, now);
	}
}

TEST(memory_follows_the_distinct_wakers_and_not_the_waits)
{
	size_t bytes[2];

	for (size_t i = 0; i < ARRAY_LEN(bytes); i++) {
		COLLECTOR(collector, 0);

		take_turns(collector, i ? 100000 : 100, 10);

		scoped(profile_freep) struct profile *profile = feed_snapshot(collector);

		bytes[i] = profile_bytes(profile);
	}
	assert_int_equal(bytes[0], bytes[1]);
}

TEST(with_too_many_wakers_their_function_is_still_known)
{
	COLLECTOR(collector, 1 << 20);

	take_turns(collector, 100000, 100000);

	WAITS(waits, collector);
	const struct wait_node *row = child(&waits, waits.at, WAIT_ROW, "f0");
	uint64_t blamed = 0;

	waits_each(waker, &waits, row, WAIT_WAKER)
		blamed += strcmp(waits_name(waker), "f1") == 0 ? waker->ns : 0;
	assert_int_equal(row->waits.count, 100000);
	assert_int_equal(blamed, 100000 * MS);
	assert_true(profile->steps.keys.len < 5000);
	assert_non_null(strstr(profile->info.warnings.at[0].text, "distinct wakers"));
}

TEST(timed_attempts_at_a_lock_are_the_holders_even_if_one_waking_is_missed)
{
	COLLECTOR(collector, 0);
	const uint64_t timer = UINT64_MAX << 20;
	uint64_t now = MS;

	sink_tell(collector_sink(collector), SINK_KERNEL_FUNCTION, .name = "hrtimer_wakeup",
		  .mapping = &(struct sink_mapping){timer, 64, .path = "[kernel]"});
	run(collector, WAITER, now);
	for (int attempt = 0; attempt < 10; attempt++) {
		block(collector, WAITER, 7, now);
		now += 10 * MS;
		if (attempt == 9)
			wake(collector, HOLDER, 1, now);
		else if (attempt != 7)
			feed_sample(collector, &(struct sink_sample){.time_ns = now,
								     .address = timer,
								     .kernel = true,
								     .wakee = WAITER,
								     .in_interrupt = true});
		run(collector, WAITER, now);
	}

	WAITS(waits, collector);
	const struct wait_node *row = child(&waits, waits.at, WAIT_ROW, "f7_lock");

	assert_int_equal(row->ns, 100 * MS);
	assert_int_equal(child(&waits, row, WAIT_WAKER, "f1")->ns, 90 * MS);
}

RUN_TESTS(cmocka_unit_test(a_live_view_joins_the_pieces_of_a_wait_as_far_as_its_window_reaches),
	  cmocka_unit_test(
		  a_joined_wait_is_the_longest_even_if_another_is_longer_than_its_last_piece),
	  cmocka_unit_test(a_long_wait_is_split_by_thousands_of_short_ones_and_not_by_earlier_ones),
	  cmocka_unit_test(a_waking_counts_once_and_even_if_it_comes_before_the_switch),
	  cmocka_unit_test(a_waking_just_before_a_wait_that_never_ends_does_not_make_it_ready_time),
	  cmocka_unit_test(a_waking_that_is_read_after_its_profile_has_ended_still_ends_the_wait),
	  cmocka_unit_test(a_live_view_names_a_waker_that_was_read_just_after_an_update),
	  cmocka_unit_test(memory_follows_the_distinct_wakers_and_not_the_waits),
	  cmocka_unit_test(with_too_many_wakers_their_function_is_still_known),
	  cmocka_unit_test(timed_attempts_at_a_lock_are_the_holders_even_if_one_waking_is_missed))
