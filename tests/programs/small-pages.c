/*
 * small-pages COMMAND...: runs it without transparent huge pages. The kernel may otherwise fill a
 * mapping up to 2 MiB at any moment, which looks like growth.
 */
#include <err.h>
#include <sys/prctl.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	if (argc < 2)
		errx(2, "name a command");
	if (prctl(PR_SET_THP_DISABLE, 1UL, 0UL, 0UL, 0UL))
		err(1, "cannot turn huge pages off");
	execvp(argv[1], argv + 1);
	err(127, "%s", argv[1]);
}
