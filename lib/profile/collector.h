/*
 * Turns what a back end saw into a profile. Give it each process's records in the order that they
 * happened: an address means what was mapped when its sample is added. No call fails, and any
 * values are safe; what goes wrong becomes a warning in the profile.
 */
#pragma once

#include "profile/profile.h"

enum {
	COLLECTOR_MAX_EVENTS = 16,
	COLLECTOR_MAX_DEPTH = 512, /* deeper stacks are cut, and marked */
};

struct collector_event {
	const char *name;
	const char *unit; /* "nanoseconds" or "count" */
};

/* Executable memory. It replaces whatever it overlaps. */
struct collector_mapping {
	uint64_t start, size, offset;
	const char *path; /* as the kernel spells it: "[vdso]"; "" or "//anon" for JIT code */

	/* What proves that the file is still the one that ran. Give all that are known. */
	const uint8_t *build_id;
	size_t build_id_size;
	uint64_t inode;
	uint64_t time_ns; /* CLOCK_REALTIME, at or soon after the mapping */
};

/* POWER's back chain. Frame 0 is at r1, and each frame's first word points to the next. */
struct collector_chain {
	uint64_t link;         /* LR */
	const uint64_t *saved; /* the word 16 bytes into each frame, from frame 0 on */
	size_t count;
	bool cut; /* the walk ended before a null back pointer */
};

struct collector_stack {
	const uint64_t *regs; /* user registers, in the slots of arch/unwind.h */
	const void *bytes;    /* from the stack pointer up; need not be aligned */
	size_t size;
};

struct collector_branch {
	uint64_t from, to; /* 0 if not known */
	bool mispredicted;
};

struct collector_sample {
	uint32_t pid, tid;
	uint64_t address;
	bool kernel;     /* the address is the kernel's */
	uint64_t weight; /* how much of the first event it stands for */

	/* The rest is optional. At most one of these two: */
	const struct collector_chain *chain;
	const struct collector_stack *stack;

	const uint64_t *others; /* each later event's count since the thread's previous sample */
	uint64_t data_address;
	const struct collector_branch *branches;
	size_t branch_count;
};

/* Which modules' DWARF is read, for lines and inlined functions. */
enum collector_lines {
	LINES_NONE,
	LINES_HOT, /* those with a fifth of the samples */
	LINES_ALL,
};

struct collector_needs {
	enum collector_lines lines;
	/* Called often while naming, if not NULL. */
	void (*progress)(void *arg, const char *what, size_t done, size_t total);
	void *arg;
};

struct collector;

/* The first event triggers the samples. Call it just before the program starts. */
struct collector *collector_new(const struct collector_event *events, size_t count);
void collector_freep(struct collector **pointer);

void collector_map(struct collector *collector, uint32_t pid,
		   const struct collector_mapping *mapping);
/* A new process, with a copy of its parent's mappings and name. Threads need no call. */
void collector_fork(struct collector *collector, uint32_t parent, uint32_t child);
/* Drops the mappings. Earlier samples keep the old names. */
void collector_exec(struct collector *collector, uint32_t pid);
/* Frees the mappings, once the last thread has gone. */
void collector_exit(struct collector *collector, uint32_t pid);
/* A thread with no name of its own takes its process's, which is that of tid == pid. */
void collector_name(struct collector *collector, uint32_t pid, uint32_t tid, const char *name);

void collector_add(struct collector *collector, const struct collector_sample *sample);

/* Samples that are only a user address, each of the same weight: the fast path. */
void collector_add_flat(struct collector *collector, uint32_t pid, uint32_t tid,
			const uint64_t *addresses, size_t count, uint64_t weight);

/* How many samples have been added. */
uint64_t collector_count(const struct collector *collector);

/* Names everything. Call it once. The caller owns the profile, and fills in the rest of `info`. */
struct profile *collector_finish(struct collector *collector, const struct collector_needs *needs);
