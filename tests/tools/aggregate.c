/*
 * aggregate flat|stacks|processes SAMPLES DISTINCT: feeds made-up samples to a collector, and
 * prints how many millions it took in a second, naming included. DISTINCT counts addresses, stacks
 * of 16 frames, or short processes.
 */
#include "base/clock.h"
#include "base/number.h"
#include "base/text.h"
#include "tests/support/feed.h"

enum {
	BASE = 0x10000000,
	SIZE = 1 << 20,
	BATCH = 256,
	DEPTH = 16,
	THREADS = 4,
};

static uint64_t next_random(uint64_t *state)
{
	*state = *state * 6364136223846793005U + 1442695040888963407U;
	return *state >> 33;
}

static void start(struct collector *collector, uint32_t pid)
{
	feed_map(collector, pid,
		 &(struct sink_mapping){.start = BASE, .size = SIZE, .path = "/proc/self/exe"});
}

static void add_flat(struct collector *collector, uint32_t pid, uint32_t threads, uint64_t samples,
		     uint64_t distinct)
{
	uint64_t addresses[BATCH];
	uint64_t state = 1;

	for (uint32_t batch = 0; batch < samples / BATCH; batch++) {
		for (size_t i = 0; i < BATCH; i++)
			addresses[i] = BASE + 4 * (next_random(&state) * distinct >> 31);
		feed_flat(collector, pid, pid + batch % threads, addresses, BATCH, 1000);
	}
}

/* The stacks form a tree that forks in two at each level, as far as there are stacks. */
static void add_stacks(struct collector *collector, uint64_t samples, uint64_t distinct)
{
	uint64_t saved[DEPTH];
	uint64_t state = 1;

	for (uint64_t i = 0; i < samples; i++) {
		const uint64_t stack = next_random(&state) * distinct >> 31;

		for (size_t depth = 0; depth < DEPTH; depth++)
			saved[depth] = BASE + 64 * (depth + 1) + 1024 * (stack >> depth & 0xff);
		feed_sample(collector,
			    &(struct sink_sample){
				    .pid = 1,
				    .tid = 1,
				    .address = saved[0],
				    .weight = 1000,
				    .chain = &(struct sink_chain){saved[1], saved, DEPTH, false}});
	}
}

static void add_processes(struct collector *collector, uint64_t samples, uint64_t count)
{
	for (uint32_t pid = 2; pid < count + 2; pid++) {
		feed_fork(collector, 1, pid);
		feed_exec(collector, pid);
		start(collector, pid);
		add_flat(collector, pid, 1, samples / count, 8);
		feed_exit(collector, pid);
	}
}

int main(int argc, char **argv)
{
	uint64_t samples = 0;
	uint64_t distinct = 0;

	if (argc != 4 || !number_parse(argv[2], &samples) || !number_parse(argv[3], &distinct) ||
	    !distinct)
		return 2;

	const uint64_t began = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	scoped(collector_freep) struct collector *collector =
		feed_collector((struct collector_config){0},
			       &(struct collector_event){"cycles", .unit = "count"}, 1);

	start(collector, 1);
	if (text_equal(argv[1], "flat"))
		add_flat(collector, 1, THREADS, samples, distinct);
	else if (text_equal(argv[1], "stacks"))
		add_stacks(collector, samples, distinct);
	else
		add_processes(collector, samples, distinct);

	scoped(profile_freep) struct profile *profile = feed_snapshot(collector);

	printf("%.1f\n", 1000.0 * (double)profile->totals[0] /
				 (double)(clock_ns(CLOCK_PROCESS_CPUTIME_ID) - began));
	return 0;
}
