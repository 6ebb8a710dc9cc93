/*
 * Where a source sends what it sees. A source is the kernel's rings, the agent's rings or a
 * perf.data file. A sample says where one thread was at one time. A change says what became of a
 * process between samples: it forked, ran another program or mapped code. Each sample comes after
 * the changes that happened before it, so an address means whatever was mapped when its sample
 * arrives. What they point to lasts only for the call.
 */
#pragma once

#include "base/vec.h"
#include "python/decode.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Starts the path of the kernel's own mapping. The rest names the symbol that is at its offset. */
#define SINK_KERNEL_PATH "[kernel.kallsyms]"

/* Mapped memory. It replaces whatever it overlaps. */
struct sink_mapping {
	uint64_t start, size, offset;
	const char *path; /* as the kernel spells it: "[vdso]"; "" or "//anon" for JIT code */
	uint64_t
		file_start; /* if not 0, the offset follows from this address of the file's start */

	/* What proves that the file is still the one that ran. Give all that are known. */
	const uint8_t *build_id;
	size_t build_id_size;
	uint64_t inode;
	uint64_t time_ns; /* CLOCK_REALTIME, at or soon after the mapping, or 0 */

	bool shared; /* as MAP_SHARED, which loaders do not use */
};

/* POWER's back chain. Frame 0 is at r1, and each frame's first word points to the next. */
struct sink_chain {
	uint64_t link;         /* LR */
	const uint64_t *saved; /* the word 16 bytes into each frame, from frame 0 on */
	size_t count;
	bool cut; /* the walk ended before a null back pointer */
};

struct sink_stack {
	const uint64_t *regs; /* user registers, in the slots of arch/unwind.h */
	const void *bytes;    /* from the stack pointer up; need not be aligned */
	size_t size;
	uint64_t unknown; /* a bit for each slot that holds nothing */
};

/*
 * Return addresses that the kernel has found, the innermost first. On POWER the first is LR. There
 * a word of SINK_INTERRUPTED or more may come among them, followed by the address that a signal or
 * an interrupt stopped, and by LR again.
 */
#define SINK_INTERRUPTED ((uint64_t)-4095)

struct sink_returns {
	const uint64_t *at;
	size_t count;
	bool cut; /* the outer ones are missing */
};

struct sink_branch {
	uint64_t from, to; /* 0 if not known */
	bool mispredicted;
};

struct module;
struct sink_sample;

/* What a sink may ask of a source whose program still runs. Either may be NULL. */
struct sink_source {
	/* For a sample in an interpreter that lies `bias` above its file's addresses; or NULL. */
	const struct python_stack *(*read_python)(struct sink_source *source,
						  const struct sink_sample *sample,
						  const struct module *interpreter, uint64_t bias);
	/* Says that the copy of a stack was too short. */
	void (*deepen)(struct sink_source *source);
};

struct sink_sample {
	uint32_t pid, tid;
	uint64_t time_ns; /* on the source's clock, or 0 if that was not read */
	uint64_t address;
	bool kernel;     /* the address is the kernel's */
	uint32_t event;  /* which of the consumer's events took it */
	uint64_t weight; /* how much of that event it stands for */

	/* The rest is optional. */
	uint32_t count; /* if not 0, it is the sum of that many samples that were alike */
	uint32_t cpu;
	bool has_cpu;
	bool leaving;      /* it only gives the stack with which the thread is leaving the CPU */
	uint32_t wakee;    /* if not 0, it only gives the stack from which that thread is woken */
	bool in_interrupt; /* by an interrupt, and not by the sample's thread */

	/* For a stack that ends in the kernel: its callers there, and where user code left off. */
	struct sink_returns kernel_returns;
	uint64_t user_address;
	const struct strings *kernel_names; /* for a user address: what /proc says is inside it */

	/* The user code's callers, in one of three forms. A stack may have returns beside it. */
	const struct sink_chain *chain;
	const struct sink_stack *stack;
	struct sink_returns user_returns;
	bool by_returns; /* the copy is only for the frames that those lack */

	const struct python_stack *python;
	struct sink_source *source;

	const uint64_t *others; /* what each counter that is read with the event has gained */
	uint64_t data_address;
	const struct sink_branch *branches;
	size_t branch_count;
};

/* What an event gained while a thread went a short way, and what the first event did meanwhile. */
struct sink_window {
	uint32_t pid, tid;
	uint32_t event;
	uint64_t from, to; /* user addresses */
	uint32_t lead, gained;
	const struct python_frame *python; /* the innermost at each end, or NULL */
};

enum sink_thread_state {
	THREAD_RUNNING,
	THREAD_BLOCKED,
	THREAD_PREEMPTED, /* ready to run, and waiting for a CPU */
	THREAD_ENDED,
};

enum sink_change_kind {
	SINK_MAP,
	SINK_MAP_DATA, /* memory that is not executable; a source tells of it only with -d */
	SINK_FORK, /* a new task, named as `parent_tid` is; a process gets a copy of the mappings */
	SINK_EXEC, /* its mappings are gone; with a `parent` it is a fork, whose files follow */
	SINK_EXIT, /* its last thread has ended */
	SINK_NAME, /* a thread with no name takes its process's, which is that of tid == pid */
	SINK_STATE,      /* a thread is in `state` from `time_ns` on; only its end is always told */
	SINK_COMMAND,    /* `name` is the command line of the next program that the process runs */
	SINK_MAP_KERNEL, /* in a recording: the kernel's own code, or that of one of its modules */
	/* Code that the kernel makes, as for a BPF program. The mapping's path is its module's. */
	SINK_KERNEL_FUNCTION,
	SINK_KERNEL_FUNCTION_GONE,
	SINK_REGION, /* the samples that follow were taken in the region `name`, or NULL for none */
};

struct sink_change {
	enum sink_change_kind kind;
	uint32_t pid, tid, parent, parent_tid;
	const char *name;
	const struct sink_mapping *mapping;
	enum sink_thread_state state;
	uint64_t time_ns;
	bool uncertain; /* of SINK_EXIT: records were lost, so some thread may yet be left */
};

struct sink {
	void (*change)(struct sink *sink, const struct sink_change *change);
	void (*add)(struct sink *sink, const struct sink_sample *sample);
	/* Samples of the first event that are only a user address, with one weight. */
	void (*add_flat)(struct sink *sink, uint32_t pid, uint32_t tid, const uint64_t *addresses,
			 size_t count, uint64_t weight);
	void (*add_window)(struct sink *sink, const struct sink_window *window);
};

#define sink_tell(sink, ...) (sink)->change(sink, &(struct sink_change){__VA_ARGS__})
