/*
 * The one way to open a path that a profiled program or a saved profile names. Such a path may lead
 * to a pipe, which would block us, to a device, on which opening may act, or to a file that we may
 * read and the program's user may not, which would then be quoted in a report.
 */
#pragma once

#include "base/error.h"
#include "base/identity.h"

#include <fcntl.h>
#include <sys/stat.h>

/*
 * Opens a regular file for reading, if `user` may read it and search every folder on the way.
 * With a NULL `user`, our own rights count. Gives -1 and sets errno if it cannot.
 */
int untrusted_open(const struct identity *user, const char *path, struct stat *status);

/* The same where the path starts at the open folder `root`, or AT_FDCWD. It takes O_NOFOLLOW. */
int untrusted_open_in(const struct identity *user, int root, const char *path, int flags,
		      struct stat *status);

/* Follows a path without leaving `root`, and reads nothing. An O_PATH descriptor, or -1. */
int untrusted_find(int root, const char *path, int flags);

/* A name that is sure to lead to that descriptor's file; with no /proc, `path`. Free it. */
char *untrusted_name(int place, const char *path);

/* Puts into words the errno that one of the above has left. */
struct error *untrusted_error(int errnum, const struct identity *user, const char *path);
