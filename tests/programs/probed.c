/*
 * probed STEP...: calls whose page faults and writes are known, for the kernel's probes. A call of
 * touch() takes 7 page faults and writes to `watched` twice; one of outer() makes two of those.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __clang__
#define COUNTED static __attribute__((noinline))
#else
#define COUNTED static __attribute__((noipa))
#endif

enum {
	PAGES = 7,
	THREADS = 3,
};

volatile long watched;
static volatile int sink;
static size_t page_size;
static jmp_buf landing;

static char *fresh(size_t pages)
{
	char *memory = mmap(NULL, pages * page_size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise(memory, pages * page_size, MADV_NOHUGEPAGE);
	return memory;
}

/* A fork leaves the stack and the data to be copied, and the code to be mapped, at the next use. */
static __attribute__((noinline)) void warm_up(void)
{
	extern const char __executable_start, etext; /* NOLINT: the linker's names */
	volatile char stack[8192];

	for (size_t i = 0; i < sizeof(stack); i += 512)
		stack[i] = 0;
	for (const volatile char *at = &__executable_start; at < &etext; at += 4096)
		sink = (unsigned char)*at;
	watched = 0;
}

COUNTED void touch(volatile char *memory)
{
	for (size_t i = 0; i < PAGES; i++)
		memory[i * page_size] = 1;
	watched = 1;
	watched = 2;
}

COUNTED void outer(char *memory)
{
	touch(memory);
	touch(memory + PAGES * page_size); /* a tail call */
}

COUNTED void recurse(char *memory, int depth)
{
	if (depth)
		recurse(memory + page_size, depth - 1);
	*(volatile char *)memory = 1;
}

COUNTED void jump(volatile char *memory)
{
	if (!memory)
		longjmp(landing, 1);
	*memory = 1;
}

COUNTED void leap(char *memory)
{
	jump(memory);
	jump(NULL);
	sink++;
}

COUNTED void empty(void)
{
	sink++;
}

COUNTED void nothing(void)
{
	__asm__ volatile("");
}

COUNTED void await_line(void)
{
	char byte = 0;

	while (read(STDIN_FILENO, &byte, 1) == 1 && byte != '\n')
		continue;
	sink++;
}

COUNTED void linger(void)
{
	touch(fresh(PAGES));
	fclose(fopen("lingering", "w"));
	await_line();
}

#ifdef __x86_64__
/* The kernel will not probe a `lock`. */
void locked(volatile int *number);
__asm__(".text\n"
	".type locked, @function\n"
	"locked: .cfi_startproc\n"
	"	lock incl (%rdi)\n"
	"	ret\n"
	".cfi_endproc\n"
	".size locked, . - locked\n");
#endif

static void *calls(void *unused)
{
	warm_up();
	for (int i = 0; i < 5; i++)
		outer(fresh(2 * PAGES));
	return unused;
}

static void threads(void)
{
	pthread_t started[THREADS];

	for (int i = 0; i < THREADS; i++)
		pthread_create(&started[i], NULL, calls, NULL);
	for (int i = 0; i < THREADS; i++)
		pthread_join(started[i], NULL);
}

static void child(void)
{
	if (!fork())
		_exit(calls(NULL) != NULL);
	wait(NULL);
}

static void *execute(void *arguments)
{
	execv(*(char **)arguments, arguments);
	abort();
}

static void load(const char *path)
{
#ifdef STATIC
	(void)path;
#else
	sigset_t all, before;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);
	if (!dlopen(path, RTLD_NOW))
		abort();
	sigprocmask(SIG_SETMASK, &before, NULL);
#endif
}

static void on_signal(int number)
{
	(void)number;
	empty();
}

static void fill(void)
{
	void *(*volatile set)(void *, int, size_t) = memset;
	char bytes[100];

	for (int i = 1; i <= 10; i++) {
		set(bytes, i, sizeof(bytes));
		if (bytes[50] != i)
			abort();
	}
}

static void leaps(void)
{
	for (volatile int i = 0; i < 4; i++) {
		if (!setjmp(landing))
			leap(fresh(1));
		*(volatile char *)fresh(1) = 1;
	}
}

static bool is_asleep(pid_t pid)
{
	char path[32], state = 0;

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);

	FILE *file = fopen(path, "r");

	if (!file || fscanf(file, "%*d %*s %c", &state) != 1)
		abort();
	fclose(file);
	return state == 'S';
}

/* Prints what an endless epoll_wait() gives, if that signal comes before the event does. */
static void wait_through(int number)
{
	struct epoll_event event = {.events = EPOLLIN};
	const int waits = epoll_create1(0);
	int ends[2];

	if (pipe(ends) || epoll_ctl(waits, EPOLL_CTL_ADD, ends[0], &event))
		abort();
	if (!fork()) {
		/* The signal wakes the parent before kill() returns, unless it is dropped. */
		for (int i = 0; i < 2; i++) {
			while (!is_asleep(getppid()))
				usleep(1000);
			kill(getppid(), i ? 0 : number);
		}
		_exit(0); /* and so the pipe hangs up */
	}
	close(ends[1]);
	printf("%d\n", epoll_wait(waits, &event, 1, -1));
	wait(NULL);
}

static void *rest(void *unused)
{
	void *volatile held = malloc(100); /* a leak, to a check that cannot see this thread */

	for (sink = 1; held;)
		pause();
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	(void)argc;
	page_size = (size_t)getpagesize();
	warm_up();
	for (char **step = argv + 1; *step; step++) {
		if (!strcmp(*step, "calls")) {
			calls(NULL);
		} else if (!strcmp(*step, "threads")) {
			threads();
		} else if (!strcmp(*step, "fork")) {
			child();
		} else if (!strcmp(*step, "exec")) {
			pthread_create(&thread, NULL, execute, step + 1);
			pause();
		} else if (!strcmp(*step, "load")) {
			load(*++step);
		} else if (!strcmp(*step, "recurse")) {
			recurse(fresh(10), 9);
		} else if (!strcmp(*step, "leaps")) {
			leaps();
		} else if (!strcmp(*step, "fill")) {
			fill();
		} else if (!strcmp(*step, "signal")) {
			signal(SIGUSR1, on_signal);
			raise(SIGUSR1);
		} else if (!strcmp(*step, "epoll")) {
			signal(SIGUSR1, on_signal);
			wait_through(SIGCHLD);
			wait_through(SIGUSR1);
		} else if (!strcmp(*step, "rest")) {
			sink = 0;
			for (pthread_create(&thread, NULL, rest, NULL); !sink;)
				usleep(1000);
		} else if (!strcmp(*step, "linger")) {
			linger();
		} else if (!strcmp(*step, "nothing")) {
			nothing();
		} else if (!strcmp(*step, "empty")) {
			for (long i = strtol(*++step, NULL, 10); i > 0; i--)
				empty();
		} else if (!strcmp(*step, "wait")) {
			await_line();
			warm_up(); /* The kernel may have reclaimed idle pages meanwhile. */
		} else if (!strcmp(*step, "mark")) {
			fclose(fopen(*++step, "w"));
#ifdef __x86_64__
		} else if (!strcmp(*step, "locked")) {
			locked(&sink);
#endif
		} else {
			return 2;
		}
	}
	return 0;
}
