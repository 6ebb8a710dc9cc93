/*
 * A workload whose counts are known. It does its arguments in order:
 *
 *	faults=N   touches N fresh pages
 *	writes=N   writes N times to WATCHED, 2N times to WATCHED+8, and so on for six words
 *	calls=N    calls getppid N times
 *	spin=MS    uses that much CPU time
 *	sleep=MS
 *	cpu=N      moves to that CPU
 *	tell=FILE  appends its thread id to the file
 *	await=FILE waits for the file to exist
 *	thread=    does the remaining arguments in a second thread as well
 */
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define WATCHED ((void *)0x20000000)

static void need(int success, const char *what)
{
	if (!success) {
		perror(what);
		exit(1);
	}
}

static void *map(void *where, size_t size)
{
	void *memory = mmap(where, size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | (where ? MAP_FIXED : 0), -1, 0);

	need(memory != MAP_FAILED, "mmap");
	return memory;
}

static void faults(size_t count)
{
	const size_t page = (size_t)sysconf(_SC_PAGESIZE);
	char *memory = map(NULL, count * page);

	madvise(memory, count * page, MADV_NOHUGEPAGE);
	for (size_t i = 0; i < count; i++)
		((volatile char *)memory)[i * page] = 1;
}

static void writes(size_t count)
{
	volatile uint64_t *words = map(WATCHED, 6 * sizeof(*words));

	for (size_t word = 0; word < 6; word++) {
		for (size_t i = 0; i < count * (word + 1); i++)
			words[word] = i;
	}
}

static void calls(size_t count)
{
	while (count--)
		syscall(SYS_getppid);
}

static size_t used_ms(void)
{
	struct timespec now = {0};

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (size_t)(now.tv_sec * 1000 + now.tv_nsec / 1000000);
}

static void spin(size_t ms)
{
	for (const size_t end = used_ms() + ms; used_ms() < end;) {
		for (volatile int i = 0; i < 20000; i++)
			continue;
	}
}

static void nap(size_t ms)
{
	usleep((useconds_t)(ms * 1000));
}

static void move(size_t cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	need(sched_setaffinity(0, sizeof(set), &set) == 0, "sched_setaffinity");
}

static void tell(const char *path)
{
	FILE *file = fopen(path, "a");

	need(file && fprintf(file, "%ld\n", syscall(SYS_gettid)) > 0 && fclose(file) == 0, path);
}

static void *perform(void *arguments)
{
	static const struct {
		const char *name;
		void (*run)(size_t);
	} deeds[] = {{"faults=", faults}, {"writes=", writes}, {"calls=", calls},
		     {"spin=", spin},     {"sleep=", nap},     {"cpu=", move}};

	for (char **word = arguments; *word; word++) {
		const char *value = *word + strcspn(*word, "=") + 1;
		const size_t len = (size_t)(value - *word);
		pthread_t thread;

		for (size_t i = 0; i < sizeof(deeds) / sizeof(*deeds); i++) {
			if (strncmp(*word, deeds[i].name, len) == 0)
				deeds[i].run(strtoul(value, NULL, 10));
		}
		if (strncmp(*word, "tell=", len) == 0)
			tell(value);
		while (strncmp(*word, "await=", len) == 0 && access(value, F_OK))
			nap(5);
		if (strcmp(*word, "thread=") == 0) {
			need(pthread_create(&thread, NULL, perform, word + 1) == 0,
			     "pthread_create");
			perform(word + 1);
			pthread_join(thread, NULL);
			break;
		}
	}
	return NULL;
}

int main(int argc, char **argv)
{
	perform(argv + (argc > 0));
	return 0;
}
