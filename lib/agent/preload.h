/*
 * Getting the agent into a program, for the launcher and for the agent's own exec wrappers. Nothing
 * here allocates or locks, so it may run after vfork().
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* "PATH:INODE" of the shared memory. AGENT_EARLY follows if functions are counted. */
#define AGENT_VARIABLE "PMUTOOL_AGENT"
#define AGENT_EARLY ":early"
#define AGENT_HANDLER "pmutool_handler"

/* A Go program that can load the agent exports this. It keeps no room below its stack pointer. */
#define GO_RUNTIME "_cgo_topofstack"

/* Why a program is run without the agent. */
enum obstacle {
	OBSTACLE_NONE,
	OBSTACLE_MISSING,
	OBSTACLE_UNREADABLE,
	OBSTACLE_STATIC,
	OBSTACLE_FOREIGN,
	OBSTACLE_OLD_LINKER,
	OBSTACLE_PRIVILEGED,
	OBSTACLE_UNREACHABLE,
	OBSTACLE_NO_ROOM,
	OBSTACLE_NESTED,
	OBSTACLE_GO, /* only to EBB */
	OBSTACLE_COUNT,
};

/* What follows the program's name in a message. */
const char *preload_explain(enum obstacle obstacle);

/* The file that execvp() would run, or "". `buffer` holds PATH_MAX bytes. */
const char *preload_search(const char *name, char *buffer);

/* Whether the dynamic linker would load the agent into it in silence. Scripts are followed. */
enum obstacle preload_check(const char *path);

/* The last entry for a variable, which is the one that the dynamic linker obeys; or NULL. */
char **preload_find(char *const *environment, const char *name);

/* The room that preload_add() needs, in bytes. */
size_t preload_size(char *const *environment, const char *library);

/*
 * The environment with two entries appended: an LD_PRELOAD that extends the program's own, and
 * `setting`. It is built in `room`, and shares the old strings.
 */
char **preload_add(char *const *environment, const char *library, const char *setting, void *room);

/* Undoes that in place, even if a shell has merged or reordered the entries. */
void preload_remove(char **environment, const char *library);
