/* Scenarios that spend half of their CPU time where a back end may not see it. */
#include "tests/programs/scenario.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>

static void read_zeros(unsigned long steps __attribute__((unused)))
{
	static char buffer[1 << 18];
	static int fd;

	fd = fd ?: open("/dev/zero", O_RDONLY);
	must(read(fd, buffer, sizeof(buffer)) > 0);
}

static void in_kernel(void)
{
	work(in_parent);
	burn(read_zeros, burn_time());
}

static void raw_child(void)
{
	const pid_t pid = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);

	if (!pid) {
		work(in_child);
		_exit(0);
	}
	print_status_of(pid);
	work(in_parent);
}

static void on_signal(int number __attribute__((unused)))
{
	work(in_child);
}

static void on_alternate_stack(void)
{
	static char stack[1 << 18];
	const struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_ONSTACK};

	must(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof(stack)}, NULL) == 0);
	must(sigaction(SIGUSR1, &action, NULL) == 0);
	work(in_parent);
	raise(SIGUSR1);
}

static void *work_in_thread(void *unused)
{
	work(in_child);
	return unused;
}

/* The emulator loses most branches while several of its CPUs are busy. */
static void four_at_once(void)
{
	pthread_t threads[4];

	for (size_t i = 0; i < 4; i++)
		must(pthread_create(&threads[i], NULL, work_in_thread, NULL) == 0);
	for (size_t i = 0; i < 4; i++)
		must(pthread_join(threads[i], NULL) == 0);
}

/* Where glibc is older than 2.39, libpidfd.so has the function. */
static void pidfd_child(void)
{
	__typeof__(posix_spawnp) *spawn = dlsym(RTLD_DEFAULT, "pidfd_spawnp");
	char *const argv[] = {(char *)"family", (char *)"child", NULL};
	int pidfd = -1;

	must(spawn && spawn(&pidfd, "family", NULL, NULL, argv, environ) == 0);
	must(waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED) == 0);
}

RUN_SCENARIOS(SCENARIO(in_kernel), SCENARIO(raw_child), SCENARIO(on_alternate_stack),
	      SCENARIO(four_at_once), SCENARIO(pidfd_child))
