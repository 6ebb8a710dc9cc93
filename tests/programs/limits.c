/* Scenarios that come close to a resource limit. */
#include "tests/programs/scenario.h"

#include "tests/support/random.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

static sem_t started;

static size_t number_in(const char *variable, size_t usual)
{
	const char *text = getenv(variable);

	return text ? strtoul(text, NULL, 10) : usual;
}

static void *wait_for_ever(void *works)
{
	if (works)
		work(in_child);
	sem_post(&started);
	for (;;)
		pause();
	return NULL;
}

/* The last `workers` of them work first. None allocates, so none needs a malloc arena. */
static void start_threads(size_t count, size_t stack, size_t workers)
{
	pthread_attr_t attr;
	pthread_t thread;

	must(sem_init(&started, 0, 0) == 0 && pthread_attr_init(&attr) == 0);
	must(pthread_attr_setstacksize(&attr, MAX(stack, (size_t)PTHREAD_STACK_MIN)) == 0);
	for (size_t left = count; left; left--)
		must(!pthread_create(&thread, &attr, wait_for_ever,
				     (void *)(size_t)(left <= workers)));
	for (size_t left = count; left; left--)
		must(TEMP_FAILURE_RETRY(sem_wait(&started)) == 0);
}

/* The number after `key` in a file of /proc. */
static size_t proc_number(const char *path, const char *key)
{
	char text[4096] = "";
	const int fd = open(path, O_RDONLY);

	must(read(fd, text, sizeof(text) - 1) > 0 && close(fd) == 0 && strstr(text, key));
	return strtoul(strstr(text, key) + strlen(key), NULL, 10);
}

static size_t status_bytes(const char *key)
{
	return KIB * proc_number("/proc/self/status", key);
}

static void set_limit(int resource, rlim_t most)
{
	struct rlimit limit;

	must(getrlimit((__rlimit_resource_t)resource, &limit) == 0);
	limit.rlim_cur = MIN(most, limit.rlim_max);
	must(setrlimit((__rlimit_resource_t)resource, &limit) == 0);
}

/* Root would otherwise ignore the limit on locked memory. */
static void lose_capabilities(void)
{
	struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
	struct __user_cap_data_struct sets[2];

	must(syscall(SYS_capget, &header, sets) == 0);
	sets[0].effective &= ~(1U << CAP_IPC_LOCK);
	must(syscall(SYS_capset, &header, sets) == 0);
}

/* within SCENARIO: runs it as a new program, under the "RESOURCE=LIMIT ..." in $LIMITS. */
static void within(void)
{
	for (char *at = getenv("LIMITS"); at && *at;) {
		const int resource = (int)strtol(at, &at, 10);

		set_limit(resource, strtoul(at + 1, &at, 10));
	}
	execl("/proc/self/exe", "limits", scenario_argument, NULL);
	must(false);
}

static void pool(void)
{
	start_threads(number_in("THREADS", 16), 256 * KIB, 1);
	void *large = malloc(100 * MIB);

	must(large);
	free(large);
}

static void locks_all(void)
{
	lose_capabilities();
	set_limit(RLIMIT_MEMLOCK, 8 * MIB);
	must(mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
	start_threads(16, 64 * KIB, 1);
	/* Nearly all of the program is locked, and it still has the rest of the limit. */
	must(status_bytes("VmLck:") > MIB);
	must(mmap(NULL, 8 * MIB - status_bytes("VmLck:"), PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS,
		  -1, 0) != MAP_FAILED);
	must(status_bytes("VmLck:") == 8 * MIB);
}

/* Each thread works, so that a profile shows which were sampled. */
static void workers(void)
{
	const size_t count = number_in("THREADS", 100);

	start_threads(count, 64 * KIB, count);
}

/* Takes seven eighths of vm.max_map_count, with $THREADS threads and then plain mappings. */
static void many_mappings(void)
{
	const size_t threads = number_in("THREADS", 0), page = (size_t)getpagesize();
	const size_t of_program = 2 * threads + 32;
	const size_t pairs =
		(proc_number("/proc/sys/vm/max_map_count", "") * 7 / 8 - of_program) / 2;

	work(in_parent);
	start_threads(threads, 64 * KIB, 0);

	char *pages = mmap(NULL, 2 * pairs * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (size_t i = 0; i < pairs; i++)
		must(mprotect(pages + 2 * i * page, page, PROT_READ) == 0);
}

DISTINCT static void use_stack(size_t bytes)
{
	volatile char frame[4 * KIB];

	frame[0] = 0;
	if (bytes > sizeof(frame))
		use_stack(bytes - sizeof(frame));
	else
		work(in_parent);
	frame[1] = frame[0];
}

struct appetite {
	size_t threads, thread_stack, heap, timers, descriptors, locked, stack;
};

static struct appetite draw_appetite(void)
{
	struct random random = random_seeded((uint32_t)number_in("SEED", 1));
	struct appetite wants;

	wants.threads = 1 + random_below(&random, number_in("THREADS", 200));
	wants.thread_stack = 64 * KIB << random_below(&random, 6);
	wants.heap = MIB << random_below(&random, 9);
	wants.timers = 20 + random_below(&random, 300);
	wants.descriptors = 20 + random_below(&random, 300);
	wants.locked = 64 * KIB * (1 + random_below(&random, 8));
	wants.stack = 128 * KIB << random_below(&random, 4);
	return wants;
}

/* The threads come first, so that the agent has taken its part when the program takes the rest. */
static void seeded(void)
{
	const struct appetite wants = draw_appetite();
	timer_t timer;

	/* Timers are counted by real user, and root's other processes must not use up ours. */
	must(geteuid() || setresuid((uid_t)(20000 + getpid() % 40000), 0, 0) == 0);
	lose_capabilities();
	start_threads(wants.threads, wants.thread_stack, 1);

	char *heap = malloc(wants.heap + wants.locked);

	must(heap && mlock(heap, wants.locked) == 0);
	for (size_t i = 0; i < wants.timers; i++)
		must(timer_create(CLOCK_MONOTONIC, NULL, &timer) == 0);
	for (size_t i = 0; i < wants.descriptors; i++)
		must(dup(STDOUT_FILENO) >= 0);
	use_stack(wants.stack);
}

/* The margin that pmutool-ebb(7) states: the program needs seven eighths of the limit. */
static void print_limit(int resource, size_t needed, size_t fixed)
{
	printf(" %d=%zu", resource, needed * 8 / 7 + 1 + fixed);
}

/* Prints $LIMITS for `seeded`, from what it needs. */
static void seeded_limits(void)
{
	seeded();
	print_limit(RLIMIT_AS, status_bytes("VmPeak:"), 2 * MIB);
	print_limit(RLIMIT_DATA, status_bytes("VmData:"), 2 * MIB);
	/* The stack starts at a random place, so another run may need 8 KiB or a page more. */
	print_limit(RLIMIT_STACK, status_bytes("VmStk:") + MAX((size_t)getpagesize(), 8 * KIB), 0);
	print_limit(RLIMIT_MEMLOCK, status_bytes("VmLck:"), 0);
	print_limit(RLIMIT_NOFILE, (size_t)dup(STDOUT_FILENO), 0);
	/* Only root could give this process a count of its own. */
	if (!geteuid())
		print_limit(RLIMIT_SIGPENDING, proc_number("/proc/self/status", "SigQ:"), 0);
}

/* Prints the address space, in bytes, of a process with $THREADS threads. */
static void address_space(void)
{
	start_threads(number_in("THREADS", 0), 64 * KIB, 0);
	printf("%zu\n", status_bytes("VmSize:"));
}

/* reloads COUNT: prints the nanoseconds of CPU time that loading and unloading take. */
static void reloads(void)
{
	start_threads(number_in("THREADS", 0), 64 * KIB, 0);

	const double start = cpu_seconds();

	/* Two in turn, so that each load replaces another library at its address. */
	for (long left = strtol(scenario_argument, NULL, 10); left; left--) {
		void *library = dlopen(left % 2 ? "libplug_a.so" : "libplug_b.so", RTLD_NOW);

		must(library && dlclose(library) == 0);
	}
	printf("%.0f\n", (cpu_seconds() - start) * 1e9);
}

RUN_SCENARIOS(SCENARIO(within), SCENARIO(pool), SCENARIO(locks_all), SCENARIO(workers),
	      SCENARIO(many_mappings), SCENARIO(seeded), SCENARIO(seeded_limits),
	      SCENARIO(address_space), SCENARIO(reloads))
