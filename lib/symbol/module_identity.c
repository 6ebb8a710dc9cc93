/* Who ran a module, and so chose the sources and the debug files that it names. */
#include "symbol/module.h"

#include "base/untrusted.h"
#include "symbol/procfs.h"

#include <errno.h>
#include <unistd.h>

void module_add_identity(struct module *module, const struct identity *identity)
{
	if (module->identity)
		identity_narrow(module->identity, identity);
	else
		module->identity = xmemdup(identity, sizeof(*identity));
}

/*
 * We hear of a process late. By now it may have run sudo, or have left its id to a process of
 * root's. So its ids count only if it still has the file mapped after they were read.
 */
void module_add_process(struct module *module, struct module_user user)
{
	scoped(procfs_maps_free) struct procfs_maps maps = {0};
	struct identity identity;

	if (!procfs_identity(user.pid, &identity))
		return;
	/* An ordinary user has no rights to gain in that way, and is spared the cost. */
	if (!geteuid() || identity.uid != geteuid()) {
		error_discard(procfs_read_maps(user.pid, &maps));

		const struct procfs_map *map = procfs_find_map(&maps, user.address);

		if (!map || map->inode != module->stamp.inode)
			return;
	}
	module_add_identity(module, &identity);
}

/* Stricter than module_is_at_path(), whose stamp does not name the device. */
static bool is_at_path(const struct module *module)
{
	struct stat held;

	return !fstat(module->fd, &held) && file_is_at(module->path, &held);
}

static bool is_private(const struct module *module)
{
	scoped(closep) int fd = untrusted_open(&IDENTITY_ANYONE, module->path, &(struct stat){0});

	return fd < 0 && errno == EACCES && is_at_path(module);
}

/*
 * If no process was seen in time, the file has to tell. One that is not open to all is taken to
 * have been run by its owner, who in any case chose what it names.
 */
static struct identity guess_identity(const struct module *module)
{
	return geteuid() || is_private(module) ? identity_of_user(module->owner) : IDENTITY_ANYONE;
}

struct identity module_identity(const struct module *module)
{
	if (!module->identity)
		return guess_identity(module);
	/* In a mount namespace, a user can pass a file off under the path of one that root runs. */
	if (!module->identity->uid && !module->identity->contained && module->owner &&
	    !is_at_path(module))
		return identity_of_user(module->owner);
	return *module->identity;
}
