/* Getting the agent into a command, to sample it or to count its regions. */
#pragma once

#include "launch/rings.h"

/* A zeroed one is closed. */
struct launcher {
	struct rings rings;
	char **environment; /* for the command */

	int library_fd; /* or -1, once `library` is set */
	char *library, *setting;
	void *room; /* that holds the environment */
};

/* Close it whether or not this succeeds. */
struct error *launcher_open(struct launcher *launcher, const struct agent_config *config);
void launcher_close(struct launcher *launcher);

/* A copy of one of the agents' notes, whose subject is sure to end. */
struct agent_note launcher_note(const struct launcher *launcher, unsigned int kind);
/* One for each kind of mistake that the program made with its regions. */
struct strings launcher_region_warnings(const struct launcher *launcher,
					const struct region_tree *tree);
