/* cputime COMMAND...: runs it, and prints the nanoseconds of CPU time of it and its children. */
#include <spawn.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	struct rusage usage;
	int status;
	pid_t pid;

	if (argc < 2 || posix_spawnp(&pid, argv[1], NULL, NULL, argv + 1, environ) ||
	    wait4(pid, &status, 0, &usage) != pid || status)
		return 1;
	printf("%ld000\n", (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000 +
				   usage.ru_utime.tv_usec + usage.ru_stime.tv_usec);
	return 0;
}
