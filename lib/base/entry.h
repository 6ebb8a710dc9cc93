/*
 * Where a path that is to be written leads. Root runs pmutool in other users' folders, so a link
 * that another user made is never followed. The path is looked up once, a name at a time, and all
 * later work goes through the folder's descriptor, which nobody can redirect.
 */
#pragma once

#include "base/error.h"

#include <sys/stat.h>

/* A name in a folder. A zeroed one is closed. */
struct folder_entry {
	int folder; /* O_PATH */
	char *name;
	struct stat status; /* zeroed if there is no such file yet */
	bool is_descriptor; /* such as /dev/stdout: `name` is the kernel's own link to the file */
};

/*
 * With `make_folders`, the missing folders before the last name are made. An error has the cause
 * alone, and the caller adds what it was doing. Close the entry whether or not this succeeds.
 */
struct error *entry_find(struct folder_entry *entry, const char *path, bool make_folders);

/* Opens it, unless it has become a link meanwhile. Gives -1 and sets errno if it cannot. */
int entry_open(const struct folder_entry *entry, int flags, mode_t mode);

/* Whether that owner of a file is neither our own user nor root. */
bool entry_distrusts(uid_t owner);

/*
 * Whether somebody else may have put that file under the entry's name for us to write to: it is
 * their own in a folder like /tmp, or a hard link that they could have made.
 */
bool entry_is_planted(const struct folder_entry *entry, const struct stat *file);

void entry_close(struct folder_entry *entry);
