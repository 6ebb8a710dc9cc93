/* What the collector's own files share. */
#pragma once

#include "profile/collector.h"
#include "profile/ledger.h"
#include "symbol/cfi.h"
#include "symbol/space.h"

enum code_kind {
	CODE_GENERATED, /* one process's anonymous memory, and whatever else is in no mapping */
	CODE_FILE,
	CODE_OPAQUE, /* has a name but no file, such as [vsyscall] */
	CODE_KERNEL,
};

/* Code is shared by all the processes that map it, wherever they do. */
struct code {
	enum code_kind kind;
	uint32_t pid;          /* of CODE_GENERATED */
	struct module *module; /* holds only a path, unless it is CODE_FILE */
};

/* Each process resolves the first of these to a code of its own. */
enum {
	CODE_ID_ANONYMOUS,
	CODE_ID_KERNEL
};

/* A frame is a place in some code. A caller's is the last byte of its call. */
struct frame_key {
	uint64_t offset;
	uint32_t code;
	uint32_t unmapped; /* in no mapping that we were told of */
};

struct frame {
	struct frame_key key;
	struct cfi_rule *rule;
	bool rule_sought;
};

/* Frame 0 stands for the missing part of a stack. */
enum {
	FRAME_CUT
};

/* Set in what collector_resolve() gives for an unmapped address, to spare walks a load. */
#define FRAME_UNMAPPED (UINT32_C(1) << 31)

/* A process from one fork or exec to the next. */
struct image {
	uint32_t pid, name;
};

struct process {
	struct space space;
	uint32_t image;
	uint32_t token; /* changes with the mappings, which retires what the cache holds */
};

struct thread {
	uint32_t tid, name, image;
	uint32_t process;
	uint32_t token, process_token;
};

struct branch_key {
	uint32_t to, from;
};

struct branch_count {
	uint64_t taken, mispredicted;
};

/* With a process's token the value is a frame; with a thread's, the record of a one-frame stack. */
struct cache_entry {
	uint64_t address;
	uint32_t token, value;
};

enum {
	CACHE_BITS = 14
};

/* Each `struct intern` numbers the items of the vector after it. */
struct collector {
	struct profile *profile;
	const struct unwind_arch *arch;
	uint64_t totals[1 + COLLECTOR_MAX_EVENTS];
	uint64_t start_ns, dropped_data;

	struct intern code_keys;
	struct {
		VEC(struct code);
	} codes;
	struct intern frame_keys;
	struct {
		VEC(struct frame);
	} frames;
	struct intern pids;
	struct {
		VEC(struct process);
	} processes;
	struct intern tids;
	struct indexes current_threads;
	struct intern branch_keys;
	struct {
		VEC(struct branch_count);
	} branches;

	struct ledger stacks; /* their values are the samples, and then each event */
	struct {
		VEC(struct image);
	} images;
	struct {
		VEC(struct thread);
	} threads;
	uint32_t last_thread, last_token;
	size_t data_stacks;
	struct cache_entry cache[1 << CACHE_BITS];
};

static inline struct cache_entry *collector_cache(struct collector *collector, uint32_t token,
						  uint64_t address)
{
	const uint32_t hash = (uint32_t)address * 0x9e3779b1U >> (32 - CACHE_BITS);

	return &collector->cache[(hash + token) % ARRAY_LEN(collector->cache)];
}

/* Adds the codes and the frame that have fixed numbers. */
void collector_add_fixed(struct collector *collector);

/* The thread's record in its process's present image, with a token that is up to date. */
uint32_t collector_thread(struct collector *collector, uint32_t pid, uint32_t tid);

uint32_t collector_resolve(struct collector *collector, const struct process *process,
			   uint64_t address);
uint32_t collector_kernel_frame(struct collector *collector, uint64_t address);

static inline uint32_t collector_resolve_cached(struct collector *collector,
						const struct process *process, uint64_t address)
{
	struct cache_entry *entry = collector_cache(collector, process->token, address);

	if (entry->address != address || entry->token != process->token)
		*entry = (struct cache_entry){address, process->token,
					      collector_resolve(collector, process, address)};
	return entry->value;
}

static inline uint32_t collector_frame(struct collector *collector, const struct process *process,
				       uint64_t address)
{
	return collector_resolve_cached(collector, process, address) & ~FRAME_UNMAPPED;
}

/* Fills in the sample's frames, the leaf first, and gives how many: up to COLLECTOR_MAX_DEPTH. */
uint32_t collector_walk(struct collector *collector, const struct process *process,
			const struct collector_sample *sample, uint32_t *frames);

struct frame_use {
	bool used;
	uint64_t leaf_samples;
};

/* Names the frames that are used, and gives the location of each. The caller frees the result. */
uint32_t *collector_locate(struct collector *collector, const struct frame_use *uses,
			   const struct collector_needs *needs);
