/*
 * A correct program for the sanitizers to watch. Its threads share nothing, so any race or lock
 * that is reported is the agent's. Each argument is a library to load.
 */
#include "agent/pmutool.h"
#include "tests/programs/scenario.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	CROWD = 16,
	REUSE_US = 100000, /* long enough for the launcher to free an ended thread's slot */
};

BURNER(spin)

static pthread_t start(void *(*routine)(void *), void *arg)
{
	pthread_t thread;

	must(pthread_create(&thread, NULL, routine, arg) == 0);
	return thread;
}

static void *idle(void *unused __attribute__((unused)))
{
	for (;;)
		pause();
	return NULL;
}

static void *work_in_region(void *unused)
{
	pmutool_region_begin("work");
	burn(spin, 0.002);
	pmutool_region_end("work");
	return unused;
}

static void *load(void *path)
{
	must(dlopen(path, RTLD_NOW));
	return idle(NULL);
}

static void cancel_in_turn(void)
{
	for (int i = 0; i < 2; i++) {
		const pthread_t thread = start(idle, NULL);

		usleep(9000);
		must(pthread_cancel(thread) == 0 && pthread_join(thread, NULL) == 0);
		usleep(REUSE_US);
	}
}

/* Nothing that a sanitizer can see orders one crowd after the other. */
static void work_in_crowds(void)
{
	pthread_t threads[2 * CROWD];

	for (int i = 0; i < 2 * CROWD; i++) {
		if (i == CROWD)
			usleep(REUSE_US);
		threads[i] = start(work_in_region, NULL);
	}
	for (int i = 0; i < 2 * CROWD; i++)
		pthread_join(threads[i], NULL);
}

/* The child takes its first lock while it holds this one, and then takes this one again. */
static void fork_under_lock(void)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	int status = 0;

	pthread_mutex_lock(&lock);

	const pid_t child = fork();

	pthread_mutex_unlock(&lock);
	if (child == 0) {
		pthread_mutex_lock(&lock);
		pthread_mutex_unlock(&lock);
		exit(0);
	}
	must(waitpid(child, &status, 0) == child && status == 0);
}

int main(int argc, char **argv)
{
	alarm(60);
	burn(spin, 0.05);
	fork_under_lock();
	cancel_in_turn();
	work_in_crowds();
	for (int i = 1; i < argc; i++) {
		pthread_detach(start(load, argv[i]));
		usleep(REUSE_US);
	}
	return 0;
}
