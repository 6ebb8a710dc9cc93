#include "tests/support/unit.h"

#include "arch/unwind.h"
#include "base/clock.h"
#include "sample/records.h"
#include "tests/support/samples.h"

enum {
	RING_WORDS = 64,
	CODE = 0x10000,
};

#define KERNEL (UINT64_MAX << 20)
#define TASK(pid) ((uint64_t)(pid) << 32 | (pid))

struct machine {
	struct perf_event_mmap_page pages[2];
	uint64_t data[2][RING_WORDS];
	struct records_ring rings[2];
	struct records records;
	struct collector *collector;
};

static struct machine *machine_new(size_t events)
{
	struct machine *machine = xcalloc(1, sizeof(*machine));

	for (int cpu = 0; cpu < 2; cpu++)
		machine->rings[cpu] = (struct records_ring){
			&machine->pages[cpu], (char *)machine->data[cpu], .size = 8 * RING_WORDS};
	machine->collector = samples_collector(events);
	machine->records.roster.sink = collector_sink(machine->collector);
	machine->records.events = events;
	machine->records.rings = machine->rings;
	machine->records.ring_count = 2;
	roster_begin(&machine->records.roster, 1);
	return machine;
}

static struct profile *finish(struct machine *machine)
{
	records_drain(&machine->records);

	struct profile *profile =
		collector_finish(machine->collector, &(struct collector_needs){0});

	collector_freep(&machine->collector);
	records_free(&machine->records);
	return profile;
}

static void put_words(struct machine *machine, int cpu, uint32_t type, const uint64_t *words,
		      size_t count)
{
	const uint64_t header =
		type | (uint64_t)PERF_RECORD_MISC_USER << 32 | (8 + 8 * count) << 48;
	__u64 *head = &machine->pages[cpu].data_head;

	for (size_t i = 0; i <= count; i++, *head += 8)
		machine->data[cpu][*head / 8 % RING_WORDS] = i ? words[i - 1] : header;
}

#define put(machine, cpu, type, ...) \
	put_words(machine, cpu, PERF_RECORD_##type, (uint64_t[]){__VA_ARGS__}, \
		  sizeof((uint64_t[]){__VA_ARGS__}) / 8)

/* The path is "/" and one letter. */
static void map(struct machine *machine, int cpu, uint64_t time, char letter)
{
	put(machine, cpu, MMAP2, TASK(1), CODE, 0x1000, 0, 0, 0, 0, 0, '/' | (uint64_t)letter << 8,
	    TASK(1), time);
}

TEST(records_of_all_cpus_are_taken_in_order_of_time)
{
	scoped(freep) struct machine *machine = machine_new(1);

	map(machine, 1, 10, 'a');
	put(machine, 0, SAMPLE, CODE, TASK(1), 20, 1);
	put(machine, 1, FORK, 2 | UINT64_C(1) << 32, 2 | UINT64_C(1) << 32, 25, TASK(1), 25);
	map(machine, 1, 30, 'b');
	put(machine, 0, SAMPLE, CODE, TASK(1), 40, 1);
	put(machine, 0, SAMPLE, CODE, TASK(2), 50, 1);
	put(machine, 1, EXIT, TASK(1), TASK(1), 60, TASK(1), 60);
	records_drain(&machine->records);
	assert_int_equal(roster_survivors(&machine->records.roster), 1);

	scoped(profile_freep) struct profile *profile = finish(machine);

	assert_int_equal(samples_in(profile, "a", COLUMN_SAMPLES), 2);
	assert_int_equal(samples_in(profile, "b", COLUMN_SAMPLES), 1);
}

TEST(records_wrap_and_other_counts_become_differences)
{
	scoped(freep) struct machine *machine = machine_new(2);

	for (uint64_t i = 1; i <= 100; i++) {
		put(machine, (int)(i % 2), SAMPLE, CODE, TASK(1), i, 1, 2, 0, (i + 1) / 2 * 7);
		put(machine, 0, THROTTLE, i, 0, 0, TASK(1), i);
		records_drain(&machine->records);
	}
	assert_int_equal(machine->pages[0].data_tail, machine->pages[0].data_head);

	scoped(profile_freep) struct profile *profile = finish(machine);

	assert_int_equal(samples_in(profile, NULL, "second"), 700);
	assert_int_equal(machine->records.throttled, 100);
	assert_int_equal(machine->records.malformed, 0);
}

TEST(a_user_event_that_skids_into_the_kernel_stays_with_its_program)
{
	scoped(freep) struct machine *machine = machine_new(1);
	uint64_t words[4 + UNWIND_REGS + 1] = {UINT64_MAX, TASK(1), 2, PERF_SAMPLE_REGS_ABI_64};

	machine->records.period = 7;
	machine->records.stacks = machine->records.user_only = true;
	words[4 + UNWIND_NATIVE->pc] = CODE;
	map(machine, 0, 1, 'a');
	put_words(machine, 1, PERF_RECORD_SAMPLE, words, ARRAY_LEN(words));
	machine->data[1][0] ^= (uint64_t)(PERF_RECORD_MISC_USER ^ PERF_RECORD_MISC_KERNEL) << 32;

	scoped(profile_freep) struct profile *profile = finish(machine);

	assert_int_equal(samples_in(profile, "a", COLUMN_SAMPLES), 1);
	assert_int_equal(profile->totals[0][profile->weight], 7);
}

static void set_misc(struct machine *machine, int cpu, size_t words, uint16_t misc)
{
	uint64_t *header =
		&machine->data[cpu][(machine->pages[cpu].data_head / 8 - words - 1) % RING_WORDS];

	*header = (*header & ~(UINT64_C(0xffff) << 32)) | (uint64_t)misc << 32;
}

TEST(the_kernels_chain_stands_on_the_users)
{
	scoped(freep) struct machine *machine = machine_new(1);

	machine->records.period = 1;
	machine->records.chain_limit = 127;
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

TEST(a_thread_that_has_the_events_twice_is_counted_once)
{
	scoped(freep) struct machine *machine = machine_new(1);

	machine->records.period = 1;
	machine->records.ids = true;
	for (uint64_t time = 1; time <= 6; time++)
		put(machine, 0, SAMPLE, CODE, TASK(1), time, 70 + time % 2);
	put(machine, 1, SAMPLE, CODE, TASK(1), 7, 80);

	scoped(profile_freep) struct profile *profile = finish(machine);

	assert_int_equal(samples_in(profile, NULL, COLUMN_SAMPLES), 4);
}

TEST(samples_of_a_process_that_cannot_be_read_are_counted)
{
	scoped(freep) struct machine *machine = machine_new(1);

	machine->records.period = 1;
	machine->records.roster.attached = true;
	put(machine, 0, SAMPLE, CODE, TASK(INT32_MAX), 1);
	put(machine, 0, SAMPLE, CODE, TASK((uint32_t)getpid()), 2);
	profile_free(finish(machine));
	assert_int_equal(machine->records.strangers, 1);
}

static void switch_at(struct machine *machine, uint64_t time, uint16_t misc)
{
	put(machine, 0, SWITCH, TASK(1), time);
	set_misc(machine, 0, 2, misc);
}

TEST(every_moment_of_a_life_is_running_blocked_or_preempted)
{
	scoped(freep) struct machine *machine = machine_new(1);
	uint64_t blocked = 0;

	machine->records.period = 10;
	machine->records.roster.wall = machine->rings[1].switches = true;
	collector_keep_waits(machine->collector, 10);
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

	for (size_t i = 0; i < profile->samples.keys.len; i++)
		blocked +=
			profile_sample(profile, i)->depth == 2 ? profile_values(profile, i)[1] : 0;
	assert_int_equal(profile->totals[0][1], 590);
	assert_int_equal(samples_in(profile, "a", "first"), 20);
	assert_int_equal(blocked, 500);
}

/* The events are disabled one by one after the end, and write records until then. */
TEST(a_life_ends_with_the_profile_whatever_is_recorded_later)
{
	scoped(freep) struct machine *machine = machine_new(1);
	const uint64_t end = clock_ns(CLOCK_MONOTONIC);

	machine->records.period = 10;
	machine->records.roster.wall = true;
	collector_keep_waits(machine->collector, 10);
	collector_stop(machine->collector, end);
	map(machine, 0, 1, 'a');
	switch_at(machine, end - 100, 0);
	put(machine, 0, SAMPLE, CODE, TASK(1), end - 90);
	switch_at(machine, end - 80, PERF_RECORD_MISC_SWITCH_OUT);
	switch_at(machine, end + 500, 0);
	put(machine, 0, SAMPLE, CODE, TASK(1), end + 510);

	scoped(profile_freep) struct profile *profile = finish(machine);

	assert_int_equal(profile->totals[0][1], 100);
	assert_int_equal(samples_in(profile, "a", "first"), 20);
}

TEST(losses_and_bad_records_are_counted)
{
	scoped(freep) struct machine *machine = machine_new(1);

	put(machine, 0, LOST, 0, 40, TASK(1), 1);
	put(machine, 0, LOST_SAMPLES, 2, TASK(1), 2);
	put(machine, 0, SAMPLE, CODE, TASK(1), 3);
	put(machine, 0, MMAP2, TASK(1), TASK(1), 4);
	put(machine, 0, COMM, TASK(1), UINT64_MAX, UINT64_MAX);
	machine->pages[1].data_head = 8;

	scoped(profile_freep) struct profile *profile = finish(machine);

	assert_int_equal(machine->records.lost, 42);
	assert_int_equal(machine->records.malformed, 4);
	assert_int_equal(samples_in(profile, NULL, COLUMN_SAMPLES), 0);
}

RUN_TESTS(cmocka_unit_test(records_of_all_cpus_are_taken_in_order_of_time),
	  cmocka_unit_test(records_wrap_and_other_counts_become_differences),
	  cmocka_unit_test(a_user_event_that_skids_into_the_kernel_stays_with_its_program),
	  cmocka_unit_test(the_kernels_chain_stands_on_the_users),
	  cmocka_unit_test(a_thread_that_has_the_events_twice_is_counted_once),
	  cmocka_unit_test(samples_of_a_process_that_cannot_be_read_are_counted),
	  cmocka_unit_test(every_moment_of_a_life_is_running_blocked_or_preempted),
	  cmocka_unit_test(a_life_ends_with_the_profile_whatever_is_recorded_later),
	  cmocka_unit_test(losses_and_bad_records_are_counted))
