/*
 * Families to attach to. Each makes the file "ready" once it stands, and ends with its first
 * process.
 *
 *	brood server N			N idle workers, a busy one, and its busy child
 *	brood processes|threads N	two breeders that start up to N tasks each
 *
 * Breeding lasts from when the file "breed" appears until "stop" does, and "quiet" then gets the
 *number of page faults to come. After "go", each task that was bred takes its equal part of them,
 *and "done" appears.
 */
#include "tests/programs/scenario.h"

#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>

enum {
	PAGES = 8
};

static struct {
	atomic_int round, bred, breeders, finished;
} * shared;
static bool uses_threads;
static size_t page;
static long count;

static bool is_child(void)
{
	const pid_t parent = getpid(), pid = fork();

	must(pid >= 0);
	if (!pid && (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent))
		_exit(0);
	return !pid;
}

static void start(void *(*task)(void *))
{
	pthread_attr_t attr;
	pthread_t thread;

	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, 256 << 10);
	if (uses_threads)
		must(!pthread_create(&thread, &attr, task, NULL));
	else if (is_child())
		task(NULL);
}

static void tell(const char *name, int number)
{
	char text[16];
	const int fd = open("told", O_WRONLY | O_CREAT, 0666);

	must(write(fd, text, (size_t)snprintf(text, sizeof(text), "%d\n", number)) > 0);
	must(!close(fd) && !rename("told", name));
}

static void await_file(const char *name)
{
	do
		usleep(1000);
	while (access(name, F_OK));
}

DISTINCT static void fault(const volatile char *memory)
{
	for (size_t i = 0; i < PAGES; i++)
		(void)memory[i * page];
}

/* The first round is a rehearsal, so that the second takes no other fault. */
static void *live(void *unused)
{
	char *memory = mmap(NULL, 2 * PAGES * page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise(memory, 2 * PAGES * page, MADV_NOHUGEPAGE);
	for (int round = 0;; round++) {
		do
			syscall(SYS_futex, &shared->round, FUTEX_WAIT, round, NULL);
		while (shared->round == round);
		fault(memory + (size_t)round * PAGES * page);
		shared->finished++;
	}
	return unused;
}

static void *breed(void *unused)
{
	for (int i = 0; i < count && access("stop", F_OK); i++, shared->bred++) {
		start(live);
		usleep(3 * (unsigned int)i); /* ever slower, so as to outlast the attaching */
	}
	for (shared->breeders--;;)
		pause();
	return unused;
}

static void play_round(const char *cue, const char *news)
{
	await_file(cue);
	while (shared->breeders)
		usleep(1000);
	shared->round++;
	syscall(SYS_futex, &shared->round, FUTEX_WAKE, INT_MAX, NULL);
	while (shared->finished < shared->round * shared->bred)
		usleep(1000);
	tell(news, shared->bred * PAGES);
}

static void serve(void)
{
	while (count--) {
		if (is_child())
			pause();
	}
	if (!is_child())
		return;
	if (is_child()) {
		tell("ready", getpid());
		for (;;)
			burn(afterwards, 1);
	}
	for (;;)
		burn(in_child, 1);
}

int main(int argc, char **argv)
{
	page = (size_t)getpagesize();
	shared = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	must(argc > 2 && shared != MAP_FAILED);
	uses_threads = !strcmp(argv[1], "threads");
	count = strtol(argv[2], NULL, 10);
	if (!strcmp(argv[1], "server")) {
		serve();
	} else {
		shared->breeders = 2;
		tell("ready", 0);
		await_file("breed");
		start(breed);
		start(breed);
		play_round("stop", "quiet");
		play_round("go", "done");
	}
	for (;;)
		pause();
}
