/* Scenarios of libraries, stacks and losses, whose profiles are known. */
#include "tests/programs/scenario.h"

#include <alloca.h>
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>

typedef void burner(unsigned long);

/* The libraries are found through this program's RUNPATH, which wrapping dlopen() would lose. */
static void *load(char letter, burner **function)
{
	char name[16];

	snprintf(name, sizeof(name), "libplug_%c.so", letter);

	void *library = dlopen(name, RTLD_NOW);

	snprintf(name, sizeof(name), "in_plug_%c", letter);
	must(library && (*function = (burner *)dlsym(library, name)));
	return library;
}

/* The two take turns at one address, three parts to one, and the end is sudden. */
static void reload(void)
{
	burner *function;

	must(!dlerror());
	for (unsigned long round = 0; cpu_below(8 * burn_time()); round++) {
		void *library = load(round % 2 ? 'b' : 'a', &function);

		function((round % 2 ? 1 : 3) * (200000 + round / 2 * 7919 % 100000));
		dlclose(library);
	}
	raise(SIGKILL);
}

static void killed_in_library(void)
{
	burner *function;

	load('a', &function);
	work(function);
	raise(SIGKILL);
}

static void *churn(void *letter)
{
	burner *function;

	for (const double end = cpu_seconds() + 3 * burn_time(); cpu_below(end);) {
		void *library = load(*(char *)letter, &function);

		function(100000);
		dlclose(library);
	}
	return NULL;
}

static void load_from_two_threads(void)
{
	pthread_t other;

	must(pthread_create(&other, NULL, churn, (char[]){"a"}) == 0);
	churn((char[]){"b"});
	must(pthread_join(other, NULL) == 0);
}

/* Half of each round in each function. A round is the argument in nanoseconds of the clock. */
static void lockstep(void)
{
	const double round = strtod(scenario_argument, NULL) / 1e9;
	const double end = clock_seconds(CLOCK_MONOTONIC) + 8 * burn_time();
	/* On a busy machine it goes on until it has had nearly that much CPU time too. */
	const double cpu_end = cpu_seconds() + 7 * burn_time();

	for (double now; (now = clock_seconds(CLOCK_MONOTONIC)) < end || cpu_below(cpu_end);)
		((unsigned long)(2 * now / round) % 2 ? in_parent : in_child)(500);
}

static burner *leaf;

static DISTINCT void recurse(int depth)
{
	if (depth)
		recurse(depth - 1);
	else
		leaf(100000);
	__asm__ volatile(""); /* no tail call */
}

static void *descend(void *arg)
{
	for (const double end = cpu_seconds() + 2 * burn_time(); cpu_below(end);)
		recurse(3);
	return arg;
}

/* Four levels of recursion end in another library's leaf function, in two threads. */
static void stacks(void)
{
	pthread_t other;

	load('a', &leaf);
	must(pthread_create(&other, NULL, descend, NULL) == 0);
	descend(NULL);
	must(pthread_join(other, NULL) == 0);
}

/* Fills all of the agent's shared memory with the argument. */
static void scribble(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[512], *rest;

	work(in_parent);
	while (maps && fgets(line, sizeof(line), maps)) {
		char *start = (char *)strtoull(line, &rest, 16);
		const char *end = (char *)strtoull(rest + 1, NULL, 16);

		if (strstr(line, "memfd:pmutool"))
			memset(start, (int)strtol(scenario_argument, NULL, 0),
			       (size_t)(end - start));
	}
	work(afterwards);
	must(maps && fclose(maps) == 0);
}

/* Stops the launcher for so long that the buffers overflow. */
static void outrun(void)
{
	char *volatile deep = alloca(65536); /* makes each copy of the stack a large one */

	*deep = 0;
	signal_launcher(SIGSTOP);
	burn(in_parent, strtod(scenario_argument, NULL));
	signal_launcher(SIGCONT);
}

RUN_SCENARIOS(SCENARIO(reload), SCENARIO(killed_in_library), SCENARIO(load_from_two_threads),
	      SCENARIO(lockstep), SCENARIO(stacks), SCENARIO(scribble), SCENARIO(outrun))
