/* File names that differ from one host, process or MPI rank to the next. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

/* Whether MPI or Slurm has given this process a rank. */
bool path_has_rank(void);

/* Replaces %h, %p, %r and %%. `option` names the pattern in an error. The caller frees `path`. */
struct error *path_expand(const char *option, const char *pattern, pid_t pid, char **path);
