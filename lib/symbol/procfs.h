/*
 * What /proc says of a running process. It may be another user's and in a container, so its paths
 * are followed only inside its own root, and nothing is opened for reading until it is known to be
 * a regular file. The process may end at any moment, and then every call here fails.
 */
#pragma once

#include "base/file.h"
#include "base/identity.h"

#include <stdint.h>
#include <sys/types.h>

struct procfs_map {
	uint64_t start, end, offset, inode;
	const char *path; /* "" for anonymous memory */
	/*
	 * Huge-page loaders replace a file's code by an anonymous copy, which then lies between two
	 * other parts of the file. Such a copy has the file's path and inode but no offset, and
	 * this is where the file's first byte is mapped. Otherwise it is 0.
	 */
	uint64_t file_start;
	bool shared;
};

/* The executable mappings, in order of address. A zeroed one is empty. */
struct procfs_maps {
	VEC(struct procfs_map);
	struct bytes text;
	bool with_data; /* set it beforehand for the other mappings too */
};

struct error *procfs_read_maps(uint32_t tid, struct procfs_maps *maps);
/* Parses maps->text in place, and skips lines that make no sense. */
void procfs_parse_maps(struct procfs_maps *maps);
/* NULL if the address is in none. */
const struct procfs_map *procfs_find_map(const struct procfs_maps *maps, uint64_t address);
void procfs_maps_free(struct procfs_maps *maps);

/* Each gives an O_PATH descriptor, or -1 and errno. Only root may follow a mapping to its file. */
int procfs_reach_root(uint32_t pid);
int procfs_reach_path(uint32_t pid, const char *path);
int procfs_reach_program(uint32_t pid);
int procfs_reach_mapping(uint32_t pid, uint64_t address);

struct procfs_ids {
	VEC(uint32_t);
};

/* These are empty on any failure. */
struct procfs_ids procfs_processes(void);
struct procfs_ids procfs_threads(uint32_t pid);
/* Adds the processes in an open cgroup folder, and in those below it. */
void procfs_cgroup_members(int cgroup, struct procfs_ids *pids);
void procfs_ids_free(struct procfs_ids *ids);

/* Reads a small file of the task's, such as "stat". The caller frees it; NULL on any failure. */
char *procfs_text(uint32_t tid, const char *name);
/* The same for one with NULs in it, such as "cmdline". It is empty on any failure. */
struct bytes procfs_bytes(uint32_t tid, const char *name);

/* The last number on a line of "status", such as "Tgid". */
bool procfs_status(uint32_t tid, const char *key, uint64_t *value);

/* The ids with which the process reads files. Those of a set-user-ID program are its caller's. */
bool procfs_identity(uint32_t pid, struct identity *identity);

/* How far our time namespace has moved CLOCK_MONOTONIC from the kernel's own; usually 0. */
int64_t procfs_clock_shift_ns(void);

struct procfs_times {
	uint64_t user_ns, system_ns;
	uint64_t start_ns;                         /* since 1970 */
	uint64_t reaped_user_ns, reaped_system_ns; /* the children's part of the first two */
};

/* A whole process's times include those of the children that it has waited for. */
bool procfs_read_times(uint32_t id, bool whole_process, struct procfs_times *times);
