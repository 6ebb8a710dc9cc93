/*
 * turns [-n FUNCTIONS] [-s SEED] [-j THREADS] [-t] [-p | -c MICROSECONDS | -m] [MILLIONS]
 *
 * Functions take turns, in a seeded order, for 50,000 to 150,000 instructions each, until every
 * thread has run that many million. In a guest a million instructions take a millisecond.
 *
 *   -t  print the nanoseconds that it took
 *   -p  each function runs once instead, for 20 to 100 million instructions
 *   -c  the functions share a cycle of that length instead, by the clock
 *   -m  only print the functions' rates, for /proc/x86code
 */
#include "tests/programs/spin.h"
#include "tests/support/random.h"

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#define FUNCTIONS(X) \
	X(stalled) X(flowing) X(f2) X(f3) X(f4) X(f5) X(f6) X(f7) X(f8) X(f9) X(f10) X(f11)

/* The linker gives the bounds of each one's section. */
#define DEFINE(name) \
	extern const char name##_start[] __asm__("__start_turn_" #name); \
	extern const char name##_end[] __asm__("__stop_turn_" #name); \
	DISTINCT __attribute__((section("turn_" #name))) static void name(size_t instructions) \
	{ \
		size_t steps = instructions / 500; \
		__asm__ volatile(NOPS "dec %0; jnz 1b" : "+r"(steps)); \
	}
FUNCTIONS(DEFINE)

#define LIST(name) {#name, name, name##_start, name##_end},
static const struct function {
	const char *name;
	void (*run)(size_t instructions);
	const char *start, *end;
} functions[] = {FUNCTIONS(LIST)};

enum {
	MAX_FUNCTIONS = sizeof(functions) / sizeof(*functions),
	MAX_THREADS = 16,
	TURN = 100000,
	MILLION = 1000000
};

static size_t count = 2, seed = 1, cycle_us, total = 500 * (size_t)MILLION;
static bool phases;

static size_t between(struct random *random, size_t low, size_t high)
{
	return low + random_below(random, high - low + 1);
}

static void print_seeded_rates(struct random *random)
{
	size_t causes[4];

	causes[0] = between(random, 10, 45);
	causes[1] = between(random, 5, 18);
	causes[2] = between(random, 8, 22);
	causes[3] = 100 - causes[0] - causes[1] - causes[2];
	/* Enough for the slots that retire, on a core that is four wide. */
	printf("instructions=%zu topdown=", 40 * causes[0] + between(random, 0, 200));
	for (size_t i = 0; i < 4; i++)
		printf("%zu,", causes[i]);
	for (size_t i = 0; i < 4; i++)
		printf("%zu%c", between(random, 2, causes[i] - 2), i < 3 ? ',' : '\n');
}

static void print_rates(void)
{
	static const char *const fixed[] = {"instructions=300 topdown=7,4,10,79,2,2,6,64",
					    "instructions=1500 topdown=36,14,30,20,6,10,18,5"};
	struct random random = random_seeded((uint32_t)seed);

	for (size_t i = 0; i < count; i++) {
		printf("%s %p %p %zu ", functions[i].name, (const void *)functions[i].start,
		       (const void *)functions[i].end, between(&random, 1, MILLION));
		if (i < 2)
			puts(fixed[i]);
		else
			print_seeded_rates(&random);
	}
}

static void follow_the_clock(void)
{
	for (size_t done = 0; done < total; done += TURN / 2) {
		const size_t now = (size_t)(clock_seconds(CLOCK_MONOTONIC) * MILLION);

		functions[now % cycle_us * count / cycle_us].run(TURN / 2);
	}
}

static void take_turns(struct random *random)
{
	for (size_t done = 0, i = 0, length; done < total; done += length) {
		length = between(random, TURN / 2, TURN * 3 / 2);
		i = (i + between(random, 1, count - 1)) % count;
		functions[i].run(length);
	}
}

static void *work(void *random)
{
	if (phases)
		for (size_t i = 0; i < count; i++)
			functions[i].run(between(random, 20, 100) * MILLION);
	else if (cycle_us)
		follow_the_clock();
	else
		take_turns(random);
	return NULL;
}

static void run_threads(size_t threads)
{
	struct random randoms[MAX_THREADS];
	pthread_t ids[MAX_THREADS];

	for (size_t i = 0; i < threads; i++) {
		randoms[i] = random_seeded((uint32_t)(seed * MAX_THREADS + i));
		if (i && pthread_create(&ids[i], NULL, work, &randoms[i]))
			exit(1);
	}
	work(&randoms[0]);
	for (size_t i = 1; i < threads; i++)
		pthread_join(ids[i], NULL);
}

int main(int argc, char **argv)
{
	size_t threads = 1;
	bool describe = false, timed = false;

	for (int option; (option = getopt(argc, argv, "n:s:j:c:pmt")) != -1;) {
		const size_t value = optarg ? strtoul(optarg, NULL, 10) : 0;

		switch (option) {
		case 'n':
			count = value;
			break;
		case 's':
			seed = value;
			break;
		case 'j':
			threads = value;
			break;
		case 'c':
			cycle_us = value;
			break;
		case 'p':
			phases = true;
			break;
		case 't':
			timed = true;
			break;
		case 'm':
			describe = true;
			break;
		default:
			return 2;
		}
	}
	if (count < 2 || count > MAX_FUNCTIONS || !threads || threads > MAX_THREADS) {
		fprintf(stderr, "turns: -n takes 2 to %d, and -j 1 to %d\n", MAX_FUNCTIONS,
			MAX_THREADS);
		return 2;
	}
	if (optind < argc)
		total = strtoul(argv[optind], NULL, 10) * MILLION;

	const double began = clock_seconds(CLOCK_MONOTONIC);

	if (describe)
		print_rates();
	else
		run_threads(threads);
	if (timed)
		printf("%.0f\n", 1e9 * (clock_seconds(CLOCK_MONOTONIC) - began));
	return 0;
}
