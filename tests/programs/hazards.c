/* Programs that fork, borrow their own memory and replace descriptors around counted functions. */
#include "tests/programs/touch.h"

#include <dirent.h>
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/time.h>

static volatile long steps;
static volatile int forks, is_child, is_done;

DISTINCT static void step(void)
{
	steps++;
}

DISTINCT static void last(void)
{
	touch(9);
	steps++;
}

static void fork_and_return(int number __attribute__((unused)))
{
	const pid_t pid = forks < 30 && !is_child ? fork() : -1;
	int status = -1;

	is_child |= !pid;
	if (pid > 0) {
		must(waitpid(pid, &status, 0) == pid && !status);
		forks++;
	}
}

/* The child goes on with whatever the signal interrupted. */
static void fork_in_handler(void)
{
	must(!sigaction(SIGALRM,
			&(struct sigaction){.sa_handler = fork_and_return, .sa_flags = SA_RESTART},
			NULL));
	for (int before = -1; forks < 30 && !is_child; step()) {
		if (before != forks) {
			before = forks;
			must(!setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 200}},
					NULL));
		}
	}
	touch(1);
	last();
}

static int hold_linker(struct dl_phdr_info *info __attribute__((unused)),
		       size_t size __attribute__((unused)), void *ready)
{
	must(write(*(int *)ready, "", 1) == 1);
	while (!is_done)
		usleep(1000);
	return 1;
}

static void *walk_modules(void *ready)
{
	dl_iterate_phdr(hold_linker, ready);
	return NULL;
}

/* The child has the linker's lock held by a thread that it does not have. */
static void fork_under_lock(void)
{
	pthread_t thread;
	int ends[2];

	must(!pipe(ends) && !pthread_create(&thread, NULL, walk_modules, &ends[1]));
	must(read(ends[0], &(char){0}, 1) == 1);

	const pid_t pid = fork();

	step();
	if (!pid) {
		alarm(20);
		exit(0);
	}
	print_status_of(pid);
	is_done = true;
	must(!pthread_join(thread, NULL));
}

/* Calls `act` for each descriptor above the standard three and `kept`. */
static void each_descriptor(int kept, void (*act)(int fd, int kept))
{
	DIR *folder = opendir("/proc/self/fd");

	must(folder);
	for (const struct dirent *entry; (entry = readdir(folder));) {
		const int fd = (int)strtol(entry->d_name, NULL, 10);

		if (fd > kept && fd != dirfd(folder))
			act(fd, kept);
	}
	closedir(folder);
}

static void replace_and_step(int fd, int kept)
{
	step();
	/* One above the limit is out of the program's reach. */
	must(dup2(kept, fd) == fd || errno == EBADF);
	step();
}

/* Nothing may read from the pipe through a number that was once the agent's. */
static void replacing(void)
{
	static const char text[64] = "all of it";
	char got[sizeof(text)];
	int ends[2];

	must(!pipe2(ends, O_NONBLOCK) && write(ends[1], text, sizeof(text)) == sizeof(text));
	each_descriptor(dup(ends[0]), replace_and_step);
	must(read(ends[0], got, sizeof(got)) == sizeof(got));
	puts(got);
}

DISTINCT static void borrow(void)
{
	char *words[] = {(char[]){"/bin/sh"}, (char[]){"-c"}, (char[]){":"}, NULL};
	posix_spawn_file_actions_t actions;
	/* NOLINTBEGIN: to do more than exec in the child is the point. */
	pid_t pid = vfork();

	if (!pid) {
		for (int fd = 3; fd <= 16400; fd++)
			syscall(SYS_close, fd);
		step();
		_exit(0);
	}
	/* NOLINTEND */
	print_status_of(pid);
	must(!posix_spawn_file_actions_init(&actions) &&
	     !posix_spawn_file_actions_adddup2(&actions, 1, 2));
	must(!posix_spawn(&pid, *words, &actions, NULL, words, environ));
	print_status_of(pid);
	last();
	steps++;
}

static void borrowing(void)
{
	touch(1);
	borrow();
}

static void call_step(int number __attribute__((unused)))
{
	step();
}

/* Signals come while the agent waits for a library's patches. */
static void loading(void)
{
	must(signal(SIGALRM, call_step) != SIG_ERR);
	must(!setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL));
	must(dlopen("libcounted.so", RTLD_NOW));
	must(signal(SIGALRM, SIG_IGN) != SIG_ERR);
	step();
	fprintf(stderr, "%ld\n", steps);
}

/* The argument is a library that raises SIGALRM while it is being patched. */
static void fork_while_loading(void)
{
	must(!sigaction(SIGALRM, &(struct sigaction){.sa_handler = fork_and_return}, NULL));

	void *library = dlopen(scenario_argument, RTLD_NOW);

	must(library && (forks || is_child));
	((void (*)(void))dlsym(library, "work"))();
}

RUN_SCENARIOS(SCENARIO(fork_in_handler), SCENARIO(fork_under_lock), SCENARIO(replacing),
	      SCENARIO(borrowing), SCENARIO(loading), SCENARIO(fork_while_loading))
