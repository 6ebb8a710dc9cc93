/*
 * The processes and threads that a source reports, and the code that they have mapped.
 *
 * Its main job is to turn an address into a frame. A frame is a place in some code, such as byte
 * 0x1f40 of libz.so, and is the same number in every process that maps that file, wherever it does.
 * Only the sink's changes move it on, so it serves a recording as well as a running program.
 */
#pragma once

#include "process/host.h"
#include "process/sink.h"
#include "symbol/module.h"
#include "symbol/procfs.h"
#include "symbol/space.h"

/* A process from one fork or exec to the next. The strings may be NULL. */
struct image {
	uint32_t pid;
	char *name, *command;
	uint64_t rank;
	bool has_rank;

	bool described; /* /proc has been asked for the above */
	bool over;
	uint64_t stale_ns, fresh_for_ns; /* of a forked one's command line */
	struct indexes codes;            /* the files that it was seen to run */
	uint32_t generated;              /* its CODE_GENERATED, or 0 */
	size_t references;
	size_t *bytes; /* the count of memory that it is part of */
};

/* A thread of one image. Its name may still change, so hold the thread and read that late. */
struct thread {
	uint32_t tid;
	char *name; /* NULL if it goes by its image's */
	struct image *image;

	uint8_t ended; /* as idmap_is_over() counts it; 0 while it lives */
	size_t references;
};

void thread_hold(struct thread *thread);
void thread_release(struct thread *thread);

enum code_kind {
	CODE_GENERATED, /* one process's anonymous memory, and whatever else is in no mapping */
	CODE_FILE,
	CODE_OPAQUE, /* has a name but no file, such as [vsyscall] */
	CODE_KERNEL,
	CODE_PYTHON, /* its frames' offsets are a function, and in the lower half a line */
};

struct code {
	enum code_kind kind;
	char *path;            /* as it was mapped */
	struct module *module; /* of CODE_FILE; in a recording, it may be a copy from elsewhere */
	struct generated *generated; /* of CODE_GENERATED, and held: see generated.h */
	bool sought;                 /* a recording's file has been looked for */
	bool unproven;               /* and nothing shows that what was found is what ran */
};

/* A caller's frame is the last byte of its call. */
struct frame {
	uint64_t offset; /* in the code's file; an address where there is no file */
	uint32_t code;
	uint32_t unmapped; /* in no mapping that we were told of */
};

/* The frames that are no code. */
enum {
	FRAME_CUT,       /* the missing part of a stack */
	FRAME_OVERFLOW,  /* any new address, once there are too many frames */
	FRAME_INTERRUPT, /* these three are in the causes of waits: see profile.h */
	FRAME_UNFINISHED,
	FRAME_RESUMED,
	/* The leaves of a wall-clock profile. The first is for a thread with no sample at all. */
	FRAME_RUNNING,
	FRAME_BLOCKED,
	FRAME_PREEMPTED,
	FIXED_FRAMES,
};

struct processes;
struct process;

struct processes *processes_new(const struct sample_host *host);
void processes_free(struct processes *processes);

/* A line of /proc's list, as a source would tell of it. */
struct sink_mapping processes_mapping_of(const struct procfs_map *map);

void processes_change(struct processes *processes, const struct sink_change *change);

/* Both last until the next call of this or of processes_change(), unless the thread is held. */
struct sampled_task {
	struct process *process;
	struct thread *thread;
};

/* For a thread that has a sample. */
struct sampled_task processes_find(struct processes *processes, uint32_t pid, uint32_t tid);

/*
 * Generated code changes with time. Say when a live source starts to read its rings, and before
 * asking for a sample's frames, when that was taken; with 0, it was since the drain before.
 */
void processes_begin_drain(struct processes *processes, uint64_t now_ns);
void processes_advance(struct processes *processes, struct process *process, uint64_t time_ns);
/* How long samples may wait to be read; UINT64_MAX unless they are of generated code. */
uint64_t processes_patience_ns(const struct processes *processes);

/* A number that no other process has, and that changes whenever an address's frame may. */
uint32_t process_token(const struct process *process);

/* Unlike the rest, this makes no frame for the address. */
bool process_has_code(const struct process *process, uint64_t address);

uint32_t processes_frame(struct processes *processes, const struct process *process,
			 uint64_t address);
uint32_t processes_kernel_frame(struct processes *processes, uint64_t address);
/* For a function of the kernel's that /proc gave by name alone. */
uint32_t processes_kernel_name(struct processes *processes, const char *name);
/*
 * The name of a kernel frame that kallsyms is not to be asked about, or NULL. As in that file, a
 * tab and a module may follow it.
 */
const char *processes_kernel_name_at(const struct processes *processes, uint64_t offset);
/* With PYTHON_NO_FUNCTION, it is the mark of Python frames that may not fit the native ones. */
uint32_t processes_python_frame(struct processes *processes, struct python_frame frame);

/* Where the process has that frame of a file. */
bool process_address(const struct process *process, const struct frame *frame, uint64_t *address);

/* The frames of the calls before those return addresses. It stops at one that is not in code. */
size_t processes_callers(struct processes *processes, const struct process *process,
			 const uint64_t *returns, size_t count, uint32_t *frames);

/* A variable, or else the mapping that it is in. The path is that of its file, or "". */
struct datum {
	const char *name, *path;
};

/* What is at a data address now. The number is never 0. */
uint32_t processes_datum(struct processes *processes, struct process *process, uint64_t address);
struct datum processes_datum_at(const struct processes *processes, uint32_t datum);

/* Past that many frames, a new one is FRAME_OVERFLOW. */
void processes_limit_frames(struct processes *processes, size_t most);

struct held_frames {
	VEC(uint32_t *);
};

/*
 * Drops all frames but those, which get new numbers, and closes the code that neither they nor any
 * running process has. Codes get new numbers too.
 */
void processes_forget(struct processes *processes, const struct held_frames *held);

size_t processes_frame_count(const struct processes *processes);
const struct frame *processes_frame_at(const struct processes *processes, uint32_t frame);
size_t processes_code_count(const struct processes *processes);
const struct code *processes_code_at(const struct processes *processes, uint32_t code);

const struct sample_host *processes_host(const struct processes *processes);

/* What a recording says of its kernel. */
struct recorded_kernel {
	char *build_id;       /* or NULL */
	char *anchor;         /* a symbol such as _text, or NULL */
	uint64_t address;     /* where that was */
	struct space modules; /* each to its index in `names` */
	struct strings names; /* as kallsyms spells them: "[ext4]" */
};

const struct recorded_kernel *processes_kernel(const struct processes *processes);

/* The memory of the threads and images that are running or held. */
size_t processes_bytes(const struct processes *processes);
