/* calls MILLISECONDS MODE...: spends that much CPU time in each of some known call stacks. */
#include "tests/programs/calls.h"

#include <alloca.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static volatile unsigned int one = 1;
static long milliseconds;
static void (*loaded)(void);

WHOLE static void leaf(void)
{
	churn(one);
}

/* So short that most samples land in a prologue or an epilogue. */
WHOLE static void middle(void)
{
	leaf();
	churn(one);
}

WHOLE static void framed_leaf(void)
{
	volatile unsigned char room[1024];

	room[one] = 0;
	churn(room[one] + 2U);
}

WHOLE static void outer(void)
{
	middle();
	framed_leaf();
	churn(one);
}

WHOLE static void long_leaf(void)
{
	churn(2000);
}

WHOLE static void recurse(unsigned int depth)
{
	if (depth > 1)
		recurse(depth - 1);
	else
		long_leaf();
	churn(one);
}

WHOLE static void recursive(void)
{
	recurse(5);
	churn(one);
}

WHOLE static void deep(void)
{
	recurse(600);
	churn(one);
}

WHOLE static void callback(void)
{
	churn(300);
}

WHOLE static void library(void)
{
	library_call(callback);
	churn(one);
}

/* Its frame is found through a register that its callee saves. */
WHOLE static void realigned(void)
{
	_Alignas(128) volatile unsigned char aligned[8];
	volatile unsigned char *room = alloca(100 * one);

	room[0] = aligned[0] = 0;
	middle();
	churn((uint64_t)room[0] + aligned[0]);
}

WHOLE static void handler(int number)
{
	for (int i = 0; i < 10 * number; i++)
		long_leaf();
}

WHOLE static void signalled(void)
{
	signal(SIGUSR1, handler);
	raise(SIGUSR1);
	churn(one);
}

__attribute__((always_inline)) static inline void inlined_part(void)
{
	churn(3000); /* the call that is inlined twice over */
}

WHOLE static void inlining(void)
{
	inlined_part(); /* the hot line */
}

WHOLE static void clocks(void)
{
	clock_gettime(CLOCK_MONOTONIC, &(struct timespec){0});
}

WHOLE static void repeat(void (*work)(void))
{
	const clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000);

	while (clock() < end) {
		for (int i = 0; i < 200; i++)
			work();
	}
}

WHOLE static void *worker(void *name)
{
	pthread_setname_np(pthread_self(), name);
	repeat(recursive);
	return NULL;
}

WHOLE static int threaded(void)
{
	static char name[] = "worker";
	pthread_t thread;

	return pthread_create(&thread, NULL, worker, name) || pthread_join(thread, NULL);
}

/* Copies a function that refers to nothing, and names the copy as a JIT compiler would. */
WHOLE static int generated(const char *name)
{
	enum {
		SIZE = 128
	};
	char *code = mmap(NULL, SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[64];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	unlink(path);

	const int fd = open(path, O_WRONLY | O_CREAT | O_EXCL, 0600);

	if (code == MAP_FAILED || fd < 0)
		return 1;
	memcpy(code, (const void *)long_leaf, SIZE);
	__builtin___clear_cache(code, code + SIZE);
	dprintf(fd, "%lx %x %s\n", (unsigned long)code, SIZE, name);
	puts(path);
	repeat((void (*)(void))code);
	return close(fd);
}

WHOLE static int unloaded(const char *path)
{
	void *handle = dlopen(path, RTLD_NOW);

	loaded = handle ? (void (*)(void))dlsym(handle, "library_leaf") : NULL;
	if (!loaded)
		return 1;
	repeat(loaded);
	return dlclose(handle);
}

__attribute__((always_inline)) static inline int run(const char *mode)
{
	static const struct {
		const char *name;
		void (*work)(void);
	} modes[] = {{"leaf", outer},      {"recursive", recursive}, {"deep", deep},
		     {"library", library}, {"realigned", realigned}, {"signal", signalled},
		     {"inline", inlining}, {"vdso", clocks}};

	if (strncmp(mode, "jit=", 4) == 0)
		return generated(mode + 4);
	if (strncmp(mode, "load=", 5) == 0)
		return unloaded(mode + 5);
	for (size_t i = 0; i < sizeof(modes) / sizeof(modes[0]); i++) {
		if (strcmp(mode, modes[i].name) == 0) {
			repeat(modes[i].work);
			return 0;
		}
	}
	return strcmp(mode, "thread") == 0 ? threaded() : 1;
}

int main(int argc, char **argv)
{
	milliseconds = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
	for (int i = 2; i < argc; i++) {
		if (run(argv[i])) {
			fprintf(stderr, "calls: cannot run %s\n", argv[i]);
			return 1;
		}
	}
	return 0;
}
