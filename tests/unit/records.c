#include "tests/support/unit.h"

#include "base/clock.h"
#include "sample/backend.h"
#include "tests/support/kernel_rings.h"
#include "tests/support/random.h"

enum {
	RING_WORDS = 64,
	CODE = 0x10000,
};

#define KERNEL (UINT64_MAX << 20)
#define TASK(pid) ((uint64_t)(pid) << 32 | (pid))

#define MACHINE(...) \
	scoped(kernel_rings_freep) struct kernel_rings *machine = \
		machine_new((struct kernel_rings_options){2, RING_WORDS, ##__VA_ARGS__})

static struct kernel_rings *machine_new(struct kernel_rings_options options)
{
	struct kernel_rings *machine = kernel_rings_new(options, NULL);

	tracker_begin(decoder_tracker(machine->decoder), 1);
	return machine;
}

static struct profile *finish(struct kernel_rings *machine)
{
	perf_rings_drain(machine->reader);
	return feed_snapshot(machine->collector);
}

#define put(machine, cpu, type, ...) \
	kernel_rings_put(machine, cpu, PERF_RECORD_##type, (uint64_t[]){__VA_ARGS__}, \
			 sizeof((uint64_t[]){__VA_ARGS__}) / 8)

/* The path is "/" and one letter. */
static void map(struct kernel_rings *machine, size_t cpu, uint64_t time, char letter)
{
	put(machine, cpu, MMAP2, TASK(1), CODE, 0x1000, 0, 0, 0, 0, 0, '/' | (uint64_t)letter << 8,
	    TASK(1), time);
}

TEST(records_of_all_cpus_are_taken_in_order_of_time)
{
	MACHINE(.events = 1);

	map(machine, 1, 10, 'a');
	put(machine, 0, SAMPLE, CODE, TASK(1), 20, 1);
	put(machine, 1, FORK, 2 | UINT64_C(1) << 32, 2 | UINT64_C(1) << 32, 25, TASK(1), 25);
	map(machine, 1, 30, 'b');
	put(machine, 0, SAMPLE, CODE, TASK(1), 40, 1);
	put(machine, 0, SAMPLE, CODE, TASK(2), 50, 1);
	put(machine, 1, EXIT, TASK(1), TASK(1), 60, TASK(1), 60);
	perf_rings_drain(machine->reader);

	scoped(procfs_ids_free) struct procfs_ids survivors =
		tracker_survivors(decoder_tracker(machine->decoder), false);

	assert_int_equal(survivors.len, 1);

	scoped(profile_freep) struct profile *profile = finish(machine);

	assert_int_equal(samples_in(profile, "a", COLUMN_SAMPLES), 2);
	assert_int_equal(samples_in(profile, "b", COLUMN_SAMPLES), 1);
}

/* Each sample's weight is 1 if it belongs under the mapping "/a", and 1000 under "/b". */
TEST(no_sample_passes_a_change_however_many_rings_there_are)
{
	scoped(kernel_rings_freep) struct kernel_rings *machine =
		machine_new((struct kernel_rings_options){.rings = 300, .words = 1024});
	struct random random = random_seeded(1);
	uint64_t weights[2] = {0};
	bool is_b = false;

	map(machine, 0, 1, 'a');
	for (uint64_t time = 2; time < 100000; time++) {
		const size_t cpu = random_below(&random, 300);

		if (random_below(&random, 500)) {
			put(machine, cpu, SAMPLE, CODE, TASK(1), time, is_b ? 1000 : 1);
			weights[is_b] += is_b ? 1000 : 1;
		} else {
			is_b = !is_b;
			map(machine, cpu, time, is_b ? 'b' : 'a');
		}
		if (time % 10000 == 0)
			perf_rings_drain(machine->reader);
	}

	scoped(profile_freep) struct profile *profile = finish(machine);

	assert_int_equal(samples_in(profile, "a", "first"), weights[0]);
	assert_int_equal(samples_in(profile, "b", "first"), weights[1]);
}

TEST(the_usual_rate_falls_where_all_cpus_together_would_flood_the_reader)
{
	assert_int_equal(sampler_usual_frequency(1, false), 4000);
	assert_int_equal(sampler_usual_frequency(64, true), 1000);
	assert_int_equal(sampler_usual_frequency(1920, false), 208);
	assert_int_equal(sampler_usual_frequency(1920, true), 33);
}

TEST(drains_are_paced_to_find_the_rings_a_quarter_full)
{
	const uint64_t ms = NS_PER_MS;

	assert_int_equal(backend_next_interval(8 * ms, 0.25, 20 * ms), 8 * ms);
	assert_int_equal(backend_next_interval(8 * ms, 1, 20 * ms), 2 * ms);
	assert_int_equal(backend_next_interval(8 * ms, 0, 20 * ms), 12 * ms);
	assert_int_equal(backend_next_interval(16 * ms, 0.125, 20 * ms), 20 * ms);
	assert_int_equal(backend_next_interval(2 * ms, 1, 20 * ms), ms);
}

TEST(records_wrap_and_other_counts_become_differences)
{
	MACHINE(.events = 2);

	for (uint64_t i = 1; i <= 100; i++) {
		put(machine, i % 2, SAMPLE, CODE, TASK(1), i, 1, 2, 0, (i + 1) / 2 * 7);
		put(machine, 0, THROTTLE, i, 0, 0, TASK(1), i);
		perf_rings_drain(machine->reader);
	}
	assert_int_equal(machine->pages[0].data_tail, machine->pages[0].data_head);

	scoped(profile_freep) struct profile *profile = finish(machine);

	assert_int_equal(samples_in(profile, NULL, "second"), 700);
	assert_int_equal(decoder_counts(machine->decoder)->throttled, 100);
	assert_int_equal(decoder_counts(machine->decoder)->malformed, 0);
}

TEST(a_user_event_that_skids_into_the_kernel_stays_with_its_program)
{
	MACHINE(.period = 7, .fields = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
		.user_only = true);
	uint64_t words[4 + UNWIND_REGS + 1] = {UINT64_MAX, TASK(1), 2, PERF_SAMPLE_REGS_ABI_64};

	words[4 + UNWIND_NATIVE->pc] = CODE;
	map(machine, 0, 1, 'a');
	kernel_rings_put(machine, 1, PERF_RECORD_SAMPLE, words, ARRAY_LEN(words));
	*kernel_rings_word(machine, 1, 0) ^=
		(uint64_t)(PERF_RECORD_MISC_USER ^ PERF_RECORD_MISC_KERNEL) << 32;

	scoped(profile_freep) struct profile *profile = finish(machine);

	assert_int_equal(samples_in(profile, "a", COLUMN_SAMPLES), 1);
	assert_int_equal(profile->totals[profile->weight], 7);
}

static void set_misc(struct kernel_rings *machine, size_t cpu, size_t words, uint16_t misc)
{
	uint64_t *header =
		kernel_rings_word(machine, cpu, machine->pages[cpu].data_head - 8 * (words + 1));

	*header = (*header & ~(UINT64_C(0xffff) << 32)) | (uint64_t)misc << 32;
}

TEST(the_kernels_chain_stands_on_the_users)
{
	MACHINE(.period = 1, .chain_limit = 127);

	map(machine, 0, 1, 'a');
	put(machine, 1, SAMPLE, KERNEL, TASK(1), 2, 6, PERF_CONTEXT_KERNEL, KERNEL, KERNEL + 99,
	    PERF_CONTEXT_USER, CODE, CODE + 9);
	set_misc(machine, 1, 10, PERF_RECORD_MISC_KERNEL);

	scoped(profile_freep) struct profile *profile = finish(machine);
	const struct profile_sample *sample = profile_sample(profile, 0);

	assert_int_equal(samples_in(profile, "[kernel]", COLUMN_SAMPLES), 1);
	assert_int_equal(sample->depth, 4);
	assert_int_equal(profile_location(profile, sample->locations[1])->offset, 0);
	assert_int_equal(profile_location(profile, sample->locations[3])->offset, 8);
}

TEST(samples_of_a_process_that_cannot_be_read_are_counted)
{
	MACHINE(.period = 1, .attached = true);

	put(machine, 0, SAMPLE, CODE, TASK(INT32_MAX), 1);
	put(machine, 0, SAMPLE, CODE, TASK((uint32_t)getpid()), 2);
	profile_free(finish(machine));
	assert_int_equal(decoder_counts(machine->decoder)->maps_unknown, 1);
}

static void switch_at(struct kernel_rings *machine, uint64_t time, uint16_t misc)
{
	put(machine, 0, SWITCH, TASK(1), time);
	set_misc(machine, 0, 2, misc);
}

TEST(every_moment_of_a_life_is_running_blocked_or_preempted)
{
	MACHINE(.period = 10, .wall = true);
	uint64_t blocked = 0;

	map(machine, 0, 1, 'a');
	switch_at(machine, 100, 0);
	put(machine, 0, SAMPLE, CODE, TASK(1), 110);
	put(machine, 1, SAMPLE, CODE + 4, TASK(1), 113);
	switch_at(machine, 113, PERF_RECORD_MISC_SWITCH_OUT);
	switch_at(machine, 613, 0);
	switch_at(machine, 615, PERF_RECORD_MISC_SWITCH_OUT | PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
	switch_at(machine, 685, 0);
	put(machine, 0, EXIT, TASK(1), TASK(1), 690, TASK(1), 690);

	scoped(profile_freep) struct profile *profile = finish(machine);

	for (size_t i = 0; i < profile->samples.len; i++)
		blocked +=
			profile_sample(profile, i)->depth == 2 ? profile_values(profile, i)[1] : 0;
	assert_int_equal(profile->totals[1], 590);
	assert_int_equal(samples_in(profile, "a", "first"), 20);
	assert_int_equal(blocked, 500);
}

/* The events are disabled one by one after the end, and write records until then. */
TEST(a_life_ends_with_the_profile_whatever_is_recorded_later)
{
	MACHINE(.period = 10, .wall = true);
	const uint64_t end = clock_ns(CLOCK_MONOTONIC);

	collector_stop(machine->collector, end);
	map(machine, 0, 1, 'a');
	switch_at(machine, end - 100, 0);
	put(machine, 0, SAMPLE, CODE, TASK(1), end - 90);
	switch_at(machine, end - 80, PERF_RECORD_MISC_SWITCH_OUT);
	switch_at(machine, end + 500, 0);
	put(machine, 0, SAMPLE, CODE, TASK(1), end + 510);

	scoped(profile_freep) struct profile *profile = finish(machine);

	assert_int_equal(profile->totals[1], 100);
	assert_int_equal(samples_in(profile, "a", "first"), 20);
}

TEST(losses_and_bad_records_are_counted)
{
	MACHINE(.events = 1);

	put(machine, 0, LOST, 0, 40, TASK(1), 1);
	put(machine, 0, LOST_SAMPLES, 2, TASK(1), 2);
	put(machine, 0, SAMPLE, CODE, TASK(1), 3);
	put(machine, 0, MMAP2, TASK(1), TASK(1), 4);
	put(machine, 0, COMM, TASK(1), UINT64_MAX, UINT64_MAX);
	machine->pages[1].data_head = 8;

	scoped(profile_freep) struct profile *profile = finish(machine);

	assert_int_equal(decoder_counts(machine->decoder)->lost, 42);
	assert_int_equal(decoder_counts(machine->decoder)->malformed, 4);
	assert_int_equal(samples_in(profile, NULL, COLUMN_SAMPLES), 0);
}

/* A BPF program of 256 bytes at KERNEL, whose name is one letter. 17 is PERF_RECORD_KSYMBOL. */
static void change_program(struct kernel_rings *machine, uint64_t time, char letter, bool gone)
{
	const uint64_t words[] = {KERNEL, 256 | UINT64_C(1) << 32 | (uint64_t)gone << 48,
				  (uint64_t)letter, TASK(2), time};

	kernel_rings_put(machine, 1, 17, words, ARRAY_LEN(words));
}

static void sample_program(struct kernel_rings *machine, uint64_t time, uint64_t weight)
{
	put(machine, 0, SAMPLE, KERNEL + 8, TASK(1), time, weight);
	set_misc(machine, 0, 4, PERF_RECORD_MISC_KERNEL);
}

/* The first was loaded before the run, and the last outlasts it. */
TEST(bpf_programs_that_had_one_address_keep_their_own_names)
{
	MACHINE(.events = 1);

	sample_program(machine, 10, 'a');
	change_program(machine, 20, 'a', true);
	change_program(machine, 30, 'b', false);
	sample_program(machine, 40, 'b');
	change_program(machine, 50, 'b', true);
	change_program(machine, 60, 'c', false);
	sample_program(machine, 70, 'c');

	scoped(profile_freep) struct profile *profile = finish(machine);

	assert_int_equal(samples_in(profile, "[bpf]", COLUMN_SAMPLES), 3);
	assert_int_equal(profile->samples.len, 3);
	for (size_t i = 0; i < profile->samples.len; i++) {
		const struct profile_location *location =
			profile_location(profile, *profile->samples.at[i].locations);

		assert_int_equal(
			*profile_text(profile, profile_real_function(profile, location)->name),
			profile->samples.values.at[i * profile->samples.width + profile->weight]);
	}
}

RUN_TESTS(cmocka_unit_test(records_of_all_cpus_are_taken_in_order_of_time),
	  cmocka_unit_test(no_sample_passes_a_change_however_many_rings_there_are),
	  cmocka_unit_test(the_usual_rate_falls_where_all_cpus_together_would_flood_the_reader),
	  cmocka_unit_test(drains_are_paced_to_find_the_rings_a_quarter_full),
	  cmocka_unit_test(records_wrap_and_other_counts_become_differences),
	  cmocka_unit_test(a_user_event_that_skids_into_the_kernel_stays_with_its_program),
	  cmocka_unit_test(the_kernels_chain_stands_on_the_users),
	  cmocka_unit_test(samples_of_a_process_that_cannot_be_read_are_counted),
	  cmocka_unit_test(every_moment_of_a_life_is_running_blocked_or_preempted),
	  cmocka_unit_test(a_life_ends_with_the_profile_whatever_is_recorded_later),
	  cmocka_unit_test(losses_and_bad_records_are_counted),
	  cmocka_unit_test(bpf_programs_that_had_one_address_keep_their_own_names))
