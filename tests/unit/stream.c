/* A collector that runs for long: its bound, its snapshots, and the queries of them. */
#include "tests/support/unit.h"

#include "process/processes.h"
#include "tests/support/profiles.h"
#include "tests/support/random.h"

#include <math.h>

/* Eight functions of 64 bytes, f0 to f7. */
__asm__(".pushsection .text\nfunctions:\n.irp n,0,1,2,3,4,5,6,7\n"
	".type f\\n, %function\nf\\n: .fill 64\n.size f\\n, 64\n.endr\n.popsection");
extern const char functions[] __attribute__((visibility("hidden")));

enum {
	FUNCTIONS = 8,
	DEPTH = 16,
	BOUND = 2 << 20,
	WEIGHT = 100,
};

#define COLLECTOR(name, ...) \
	scoped(collector_freep) struct collector *name = profiles_collector_with( \
		(struct collector_config){.most_bytes = BOUND, ##__VA_ARGS__})
#define PROFILE(name, collector) \
	scoped(profile_freep) struct profile *name = feed_snapshot(collector)

struct truth {
	uint64_t self[FUNCTIONS], total[FUNCTIONS];
};

static uint64_t address_in(size_t function)
{
	return (uint64_t)functions + 64 * function + 8;
}

/* Nearly every stack is new, and a function's number tells how seldom it is in one. */
static void add_random(struct collector *collector, struct random *random, uint32_t pid,
		       struct truth *truth)
{
	uint64_t addresses[DEPTH];
	bool seen[FUNCTIONS] = {false};

	for (size_t i = 0; i < DEPTH; i++) {
		const size_t function = random_below(random, 1 + random_below(random, FUNCTIONS));

		addresses[i] = address_in(function);
		truth->self[function] += i ? 0 : WEIGHT;
		truth->total[function] += seen[function] ? 0 : WEIGHT;
		seen[function] = true;
	}
	feed_sample(collector,
		    &(struct sink_sample){pid, pid, .address = addresses[0], .weight = WEIGHT,
					  .user_returns = {addresses + 1, DEPTH - 1, false}});
}

static void assert_shares(const struct profile *profile, const struct truth *truth)
{
	uint64_t self[FUNCTIONS] = {0}, total[FUNCTIONS] = {0};

	for (size_t i = 0; i < profile->samples.len; i++) {
		const struct profile_sample *sample = profile_sample(profile, i);
		const uint64_t weight = profile_values(profile, i)[profile->weight];
		bool seen[FUNCTIONS] = {false};

		for (size_t depth = 0; depth < sample->depth; depth++) {
			const struct profile_location *location =
				profile_location(profile, sample->locations[depth]);
			const int function =
				profile_text(profile,
					     profile_real_function(profile, location)->name)[1] -
				'0';

			assert_in_range(function, 0, FUNCTIONS - 1);
			self[function] += depth ? 0 : weight;
			total[function] += seen[function] ? 0 : weight;
			seen[function] = true;
		}
	}
	assert_memory_equal(self, truth->self, sizeof(self));
	for (size_t i = 0; i < FUNCTIONS; i++)
		assert_true(fabs((double)total[i] - (double)truth->total[i]) <
			    0.05 * (double)profile->totals[profile->weight]);
}

static bool warns(const struct profile *profile, const char *part)
{
	vec_each(warning, &profile->info.warnings) {
		if (strstr(warning->text, part))
			return true;
	}
	return false;
}

TEST(ever_new_stacks_stay_within_the_bound_and_keep_their_shares)
{
	COLLECTOR(collector);
	struct random random = random_seeded(1);
	struct truth truth = {0};

	for (size_t i = 0; i < 200000; i++)
		add_random(collector, &random, PID, &truth);

	PROFILE(profile, collector);

	assert_int_equal(profile->totals[0], 200000);
	assert_in_range(sample_table_bytes(&profile->samples), BOUND / 4, BOUND / 4 * 5);
	assert_shares(profile, &truth);
	assert_true(warns(profile, "distinct stacks"));
}

TEST(ever_new_processes_stay_within_the_bound_too)
{
	COLLECTOR(collector);
	struct random random = random_seeded(1);
	struct truth truth = {0};

	for (uint32_t pid = PID - 50000; pid < PID; pid++) {
		feed_fork(collector, PID, pid);
		add_random(collector, &random, pid, &truth);
		feed_exit(collector, pid);
	}

	PROFILE(profile, collector);

	assert_int_equal(profile->totals[0], 50000);
	assert_true(profile->label_sets.keys.len < BOUND / 200);
	assert_shares(profile, &truth);
	assert_true(warns(profile, "too many threads"));
}

TEST(processes_that_have_ended_are_forgotten)
{
	struct processes *processes = processes_new(&(struct sample_host){.arch = UNWIND_NATIVE});

	for (uint32_t pid = 2; pid < 300000; pid++) {
		processes_change(processes, &(struct sink_change){SINK_FORK, pid, .parent = 1});
		processes_find(processes, pid, pid);
		processes_change(processes, &(struct sink_change){SINK_EXIT, .pid = pid});
	}
	assert_true(processes_bytes(processes) < BOUND);
	processes_free(processes);
}

/* Waits are named for the frame under their mark, so those must not pay for each other. */
TEST(thinning_keeps_each_kind_of_wait_exact)
{
	COLLECTOR(collector, .wall_period_ns = 1000);
	struct random random = random_seeded(1);
	uint64_t waited[2] = {0}, found[2] = {0}, now = 1;
	struct sink *sink = collector_sink(collector);

	sink_tell(sink, SINK_STATE, PID, PID, .state = THREAD_RUNNING, .time_ns = now);
	for (size_t i = 0; i < 50000; i++, now += WEIGHT) {
		const size_t kind = i % 1000 == 0;
		uint64_t callers[30];

		for (size_t depth = 0; depth < ARRAY_LEN(callers); depth++)
			callers[depth] =
				address_in(depth < 10 ? 2 : random_below(&random, FUNCTIONS));
		feed_sample(collector,
			    &(struct sink_sample){
				    PID, PID, now, address_in(kind), .leaving = true,
				    .user_returns = {callers, ARRAY_LEN(callers), false}});
		sink_tell(sink, SINK_STATE, PID, PID, .state = THREAD_BLOCKED, .time_ns = now);
		sink_tell(sink, SINK_STATE, PID, PID, .state = THREAD_RUNNING,
			  .time_ns = now + WEIGHT);
		waited[kind] += WEIGHT;
	}

	PROFILE(profile, collector);

	for (size_t i = 0; i < profile->samples.len; i++) {
		const struct profile_location *leaf =
			profile_location(profile, profile_sample(profile, i)->locations[0]);
		const char *name =
			profile_text(profile, profile_real_function(profile, leaf)->name);

		found[strcmp(name, "[blocked in f1]") == 0] +=
			profile_values(profile, i)[profile->weight];
	}
	assert_true(warns(profile, "distinct stacks"));
	assert_memory_equal(found, waited, sizeof(found));
}

TEST(a_snapshot_takes_nothing_away_and_a_clear_takes_all)
{
	COLLECTOR(collector);

	feed_flat(collector, PID, PID, (uint64_t[]){address_in(0), address_in(1)}, 2, WEIGHT);

	PROFILE(first, collector);

	feed_flat(collector, PID, PID, (uint64_t[]){address_in(1)}, 1, WEIGHT);

	PROFILE(second, collector);

	collector_clear(collector, 0);
	feed_flat(collector, PID, PID, (uint64_t[]){address_in(1), address_in(2)}, 2, WEIGHT);

	PROFILE(third, collector);

	assert_text(profiles_folded(first), "f0 1\nf1 1\n");
	assert_text(profiles_folded(second), "f0 1\nf1 2\n");
	assert_text(profiles_folded(third), "f1 1\nf2 1\n");
}

TEST(a_clear_makes_room_for_new_addresses_though_a_thread_waits)
{
	COLLECTOR(collector, .wall_period_ns = 1);
	struct sink *sink = collector_sink(collector);
	uint64_t now = 1;

	sink_tell(sink, SINK_STATE, PID, PID, .state = THREAD_RUNNING, .time_ns = now);
	feed_sample(collector,
		    &(struct sink_sample){PID, PID + 1, now, address_in(3), .leaving = true});
	sink_tell(sink, SINK_STATE, PID, PID + 1, .state = THREAD_BLOCKED, .time_ns = now);
	for (uint64_t address = JIT_START; address < JIT_START + 20000; address++)
		feed_sample(collector, &(struct sink_sample){PID, PID, ++now, .address = address});

	PROFILE(full, collector);

	collector_clear(collector, now);
	feed_sample(collector, &(struct sink_sample){PID, PID, now + 5, .address = address_in(1)});

	PROFILE(next, collector);

	assert_true(warns(full, "[later addresses]"));
	assert_text(profiles_folded(next), "f1 5\nf3;[blocked in f3] 5\n");
}

TEST(a_query_leaves_its_profile_as_it_was)
{
	COLLECTOR(collector);
	scoped(query_freep) struct query *query = NULL;
	scoped(filter_free) struct filter filter = {0};

	profiles_add(collector, PID, PID, address_in(0));
	profiles_add(collector, PID, PID + 1, address_in(1));

	PROFILE(profile, collector);
	scoped(freep) char *before = profiles_json(profile);

	assert_ok(filter_add_pattern(&filter.focus, "f1"));
	strings_add(&filter.words, "--focus f1");
	assert_ok(query_new(profile, &(struct query_request){.filter = &filter}, &query));
	assert_int_equal(query->totals[0], 1);
	assert_text(profiles_json(profile), before);
}

RUN_TESTS(cmocka_unit_test(ever_new_stacks_stay_within_the_bound_and_keep_their_shares),
	  cmocka_unit_test(ever_new_processes_stay_within_the_bound_too),
	  cmocka_unit_test(processes_that_have_ended_are_forgotten),
	  cmocka_unit_test(thinning_keeps_each_kind_of_wait_exact),
	  cmocka_unit_test(a_snapshot_takes_nothing_away_and_a_clear_takes_all),
	  cmocka_unit_test(a_clear_makes_room_for_new_addresses_though_a_thread_waits),
	  cmocka_unit_test(a_query_leaves_its_profile_as_it_was))
