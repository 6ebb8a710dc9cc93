/* What the collector's own files share. */
#pragma once

#include "profile/collector.h"
#include "profile/ledger.h"
#include "symbol/cfi.h"
#include "symbol/jit.h"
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
	struct jit_source jit; /* of CODE_GENERATED */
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
	bool in_scheduler; /* known once it is named */
};

/* The frames that are no code. */
enum {
	FRAME_CUT, /* the missing part of a stack */
	/* The leaves of a wall-clock profile. The first is for a thread with no sample at all. */
	FRAME_RUNNING,
	FRAME_BLOCKED,
	FRAME_PREEMPTED,
	FIXED_FRAMES,
};

union stack_room {
	struct ledger_key key;
	char room[sizeof(struct ledger_key) + (COLLECTOR_MAX_DEPTH + 1) * sizeof(uint32_t)];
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
	uint32_t parent;  /* its id, or 0 */
	uint32_t program; /* the code that it mapped first */
	uint32_t token;   /* changes with the mappings, which retires what the cache holds */
};

struct thread {
	uint32_t tid, name, image;
	uint32_t process;
	uint32_t token, process_token;
	uint32_t region; /* its name, if this record is only for the samples in one */
	uint32_t whole;  /* the record that is in no region, and that holds the thread's name */
};

struct wall_thread {
	enum sink_thread_state state;
	uint32_t thread;
	uint32_t last_run;  /* the stack of its latest sample, or LEDGER_NONE */
	uint64_t since_ns;  /* its time before this is accounted for */
	uint64_t run_ns;    /* on the CPU since its latest sample */
	uint64_t waited_ns; /* off the CPU since the latest whole period */
	struct {
		VEC(uint32_t);
	} stack; /* the frames with which it left the CPU */
};

struct wall {
	uint64_t period; /* 0 unless it is a wall-clock profile */
	uint64_t running_ns;
	struct intern tids;
	struct {
		VEC(struct wall_thread);
	} threads;
};

struct branch_key {
	uint32_t to, from;
};

struct branch_count {
	uint64_t taken, mispredicted;
};

/* The value is the frame of that address, in the process that has that token. */
struct cache_entry {
	uint64_t address;
	uint32_t token, value;
};

enum {
	CACHE_BITS = 14
};

/*
 * Counts flat samples by their address plus a salt for the thread. An EBB sample costs the program
 * some 40 instructions, so here it may cost little more than a comparison and an increment.
 */
struct flat_cache {
	struct flat_entry {
		uint64_t key, hits;
	} entries[1 << CACHE_BITS];
	uint32_t records[1 << CACHE_BITS]; /* each entry's stack */
	uint64_t weight;                   /* of each hit */
	bool used;
};

/* Each `struct intern` numbers the items of the vector after it. */
struct collector {
	struct sink sink; /* first, so that a pointer to it is one to the collector */
	struct profile *profile;
	const struct unwind_arch *arch;
	uint64_t totals[1 + COLLECTOR_MAX_EVENTS];
	uint64_t start_ns, dropped_data;
	uint64_t from_ns; /* earlier samples are dropped */
	uint64_t to_ns;   /* no thread is given elapsed time after this */
	uint32_t region;
	struct wall wall;

	struct intern code_keys;
	struct {
		VEC(struct code);
	} codes;
	struct intern code_uses; /* each image with each code that it was seen to run */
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
	struct intern region_keys;
	struct indexes region_threads;
	struct intern branch_keys;
	struct {
		VEC(struct branch_count);
	} branches;

	struct ledger stacks; /* their values are the samples, and then each event */
	struct intern timed_records;
	struct timeline timeline; /* its width is 0 unless times are kept */
	struct {
		VEC(struct image);
	} images;
	struct {
		VEC(struct thread);
	} threads;
	uint32_t last_thread, last_token;
	size_t data_stacks;
	struct cache_entry cache[1 << CACHE_BITS];
	struct flat_cache flat;
};

static inline struct cache_entry *collector_cache(struct collector *collector, uint32_t token,
						  uint64_t address)
{
	const uint32_t hash = (uint32_t)address * 0x9e3779b1U >> (32 - CACHE_BITS);

	return &collector->cache[(hash + token) % ARRAY_LEN(collector->cache)];
}

/* Adds the codes and the frames that have fixed numbers. */
void collector_add_fixed(struct collector *collector);

/* The thread's record in its process's present image, with a token that is up to date. */
uint32_t collector_thread(struct collector *collector, uint32_t pid, uint32_t tid);

void collector_map_code(struct collector *collector, struct process *process,
			const struct sink_mapping *mapping);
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
			const struct sink_sample *sample, uint32_t *frames);

/* Adds `count` samples, and the sample's weight, to a stack. A wait has a length. */
void collector_charge(struct collector *collector, uint32_t record, uint64_t count,
		      const struct sink_sample *sample, uint64_t length_ns);

void wall_change(struct collector *collector, const struct sink_change *change);
void wall_add(struct collector *collector, const struct sink_sample *sample,
	      struct ledger_key *key);
void wall_end(struct collector *collector);
/*
 * For a stack whose leaf is a mark, with the location of each of its other frames: puts the mark's
 * in place, and gives its index. The stack then starts there.
 */
size_t wall_name_mark(struct collector *collector, const struct ledger_key *key,
		      uint32_t *locations);
void wall_free(struct wall *wall);

struct frame_use {
	bool used;
	uint64_t leaf_samples;
};

/* Names the frames that are used, and gives the location of each. The caller frees the result. */
uint32_t *collector_locate(struct collector *collector, const struct frame_use *uses,
			   const struct collector_needs *needs);
