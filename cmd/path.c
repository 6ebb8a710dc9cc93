#include "cmd/path.h"

#include "base/text.h"
#include "cmd/command.h"
#include "process/rank.h"

#include <inttypes.h>
#include <sys/utsname.h>

bool path_has_rank(void)
{
	return rank_of_self(&(uint64_t){0});
}

static uint64_t rank_or_pid(pid_t pid)
{
	uint64_t rank = 0;

	if (rank_of_self(&rank))
		return rank;
	/* With one fixed number, the ranks of an unknown launcher would overwrite each other. */
	command_warn("no MPI or Slurm rank is set, so %%r is the process ID");
	return (uint64_t)pid;
}

struct error *path_expand(const char *option, const char *pattern, pid_t pid, char **path)
{
	scoped(strings_free) struct strings parts = {0};
	struct utsname machine = {0};

	for (const char *at = pattern; *at; at++) {
		if (*at != '%' || *++at == '%')
			strings_add(&parts, "%c", *at);
		else if (*at == 'h' && uname(&machine) == 0)
			strings_add(&parts, "%s", machine.nodename);
		else if (*at == 'p')
			strings_add(&parts, "%d", pid);
		else if (*at == 'r')
			strings_add(&parts, "%" PRIu64, rank_or_pid(pid));
		else
			return error_hint(error_new(ERROR_INPUT, "%s %s: '%%%.1s' means nothing",
						    option, pattern, at),
					  "use %%h for the host, %%p for the process, %%r for the "
					  "rank, or %%%% for a percent sign");
	}
	*path = strings_join(&parts, "");
	return NULL;
}
