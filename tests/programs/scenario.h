/*
 * Programs that do what harms a simple profiler. `PROGRAM SCENARIO` prints the same whether or not
 * it is profiled, and spends BURN seconds (from the environment) in each function it names.
 */
#pragma once

#include "tests/programs/burn.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

BURNER(in_parent)
BURNER(in_child)
BURNER(afterwards)

#define must(condition) \
	((condition) ? (void)0 \
		     : (fprintf(stderr, "line %d: not so: %s (errno %d)\n", __LINE__, #condition, \
				errno), \
			_exit(99)))

static inline double burn_time(void)
{
	return strtod(getenv("BURN") ?: "0.05", NULL);
}

/* If the file "worked" exists, it gets the function's name: the truth to check a profile by. */
static inline void work(void (*burner)(unsigned long))
{
	const char *name = burner == in_parent    ? "in_parent\n"
			   : burner == in_child   ? "in_child\n"
			   : burner == afterwards ? "afterwards\n"
						  : "";

	burn(burner, burn_time());

	/* libc's own calls would be cancellation points. */
	const int errnum = errno;
	const long fd = syscall(SYS_openat, AT_FDCWD, "worked", O_WRONLY | O_APPEND | O_CLOEXEC);

	if (fd >= 0) {
		syscall(SYS_write, fd, name, strlen(name));
		syscall(SYS_close, fd);
	}
	errno = errnum;
}

static inline void print_status_of(pid_t pid)
{
	int status = -1;

	must(waitpid(pid, &status, 0) == pid);
	printf("status 0x%x\n", status & ~0x80);
}

/* Refuses if the parent is anything but pmutool, such as the shell of someone trying this out. */
static inline void signal_launcher(int number)
{
	const pid_t parent = getppid();
	char text[32];

	snprintf(text, sizeof(text), "/proc/%d/comm", parent);

	FILE *name = fopen(text, "re");

	must(name && fgets(text, sizeof(text), name) && strcmp(text, "pmutool\n") == 0);
	fclose(name);
	must(kill(parent, number) == 0);
}

struct scenario {
	const char *name;
	void (*run)(void);
};

/* What follows the scenario's name, or NULL. */
__attribute__((unused)) static const char *scenario_argument;

#define SCENARIO(function) \
	{ \
#function, function \
	}

#define RUN_SCENARIOS(...) \
	int main(int argc, char **argv) \
	{ \
		static const struct scenario all[] = {__VA_ARGS__}; \
		setvbuf(stdout, NULL, _IONBF, 0); \
		for (size_t i = 0; argc > 1 && i < sizeof(all) / sizeof(all[0]); i++) { \
			if (strcmp(argv[1], all[i].name) == 0) { \
				scenario_argument = argv[2]; \
				all[i].run(); \
				return 0; \
			} \
		} \
		fputs("no such scenario\n", stderr); \
		return 99; \
	}
