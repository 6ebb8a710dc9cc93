/*
 * pair_cost regions|long-names|function|papi [EVENT]...: prints the nanoseconds that a begin and an
 * end take, or a call of empty(), or two PAPI_read() calls. PAPI is opened at run time, so that it
 * is not needed to build this.
 */
#include "tests/programs/scenario.h"

#include "agent/pmutool.h"

#include <dlfcn.h>

enum {
	PAIRS = 100000,
	PAPI_7_0 = 7 << 24,
	PAPI_NO_SET = -1,
};

/* The loop's own cost is taken off. */
#define PRINT_COST(pair) \
	do { \
		const double start = clock_seconds(CLOCK_MONOTONIC); \
		for (int i = 0; i < PAIRS; i++) \
			__asm__ volatile(""); \
		const double middle = clock_seconds(CLOCK_MONOTONIC); \
		for (int i = 0; i < PAIRS; i++) \
			pair; \
		printf("%.1f\n", \
		       (clock_seconds(CLOCK_MONOTONIC) - 2 * middle + start) * 1e9 / PAIRS); \
	} while (0)

static void time_papi(char **events)
{
	void *papi = dlopen("libpapi.so.7.0", RTLD_NOW);
	long long counts[8];
	int set = PAPI_NO_SET;

	must(papi);

	int (*const init)(int) = dlsym(papi, "PAPI_library_init");
	int (*const create)(int *) = dlsym(papi, "PAPI_create_eventset");
	int (*const add)(int, const char *) = dlsym(papi, "PAPI_add_named_event");
	int (*const start_set)(int) = dlsym(papi, "PAPI_start");
	int (*const read_set)(int, long long *) = dlsym(papi, "PAPI_read");

	must(init(PAPI_7_0) == PAPI_7_0 && create(&set) == 0);
	for (; *events; events++)
		must(add(set, *events) == 0);
	must(start_set(set) == 0 && read_set(set, counts) == 0);
	PRINT_COST((read_set(set, counts), read_set(set, counts)));
}

#define PAIR(name) (pmutool_region_begin(name), pmutool_region_end(name))

/* As in any real function, its entry and its return are two instructions. */
DISTINCT static void empty(void)
{
	__asm__ volatile("" : : "r"(1L));
}

int main(int argc, char **argv)
{
	must(argc > 1 && argc < 8);
	PAIR("first");
	if (strcmp(argv[1], "papi") == 0)
		time_papi(argv + 2);
	else if (strcmp(argv[1], "function") == 0)
		PRINT_COST(empty());
	else if (strcmp(argv[1], "long-names") == 0)
		PRINT_COST(PAIR("exchange the halo cells"));
	else
		PRINT_COST(PAIR("solve"));
	return 0;
}
