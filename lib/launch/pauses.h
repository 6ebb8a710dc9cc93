/* Whether a program calls pmutool_pause(), which only the agent can honour. */
#pragma once

#include <stdbool.h>

/*
 * Looks in each word of the command that names a program, since the first may be a wrapper such as
 * taskset, and in the libraries that those find outside the system's folders.
 */
bool pauses_in_command(char *const *words);
bool pauses_in_file(const char *path);
