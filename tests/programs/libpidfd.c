/* pidfd_spawnp() for an older glibc. Like glibc's own, it starts the child past any wrapper. */
#include <dlfcn.h>
#include <spawn.h>

#if __GLIBC_PREREQ(2, 39)
extern int not_needed;
#else
__typeof__(posix_spawnp) pidfd_spawnp;

/* It gives the child's id in place of a descriptor. */
int pidfd_spawnp(int *pidfd, const char *file, const posix_spawn_file_actions_t *actions,
		 const posix_spawnattr_t *attr, char *const argv[], char *const envp[])
{
	__typeof__(posix_spawnp) *spawn = dlsym(RTLD_NEXT, "posix_spawnp");

	return spawn(pidfd, file, actions, attr, argv, envp);
}
#endif
