/* What processes.c, which follows tasks, shares with the files that follow code and data. */
#pragma once

#include "base/idmap.h"
#include "base/intern.h"
#include "process/generated.h"

/* Each process resolves the first of these to a code of its own. */
enum {
	CODE_ID_ANONYMOUS,
	CODE_ID_KERNEL,
	CODE_ID_PYTHON,
};

enum {
	FRAME_CACHE_BITS = 14
};

/* When /proc may next be asked for the mappings that the source leaves out. */
struct process_holes {
	uint64_t due_ns, wait_ms;
	bool missed; /* it was wanted too early */
};

struct generated_times {
	VEC(uint64_t);
};

struct generated_state {
	uint64_t drain_ns,
		middle_ns; /* the start of this drain, and half way from the one before */
	uint64_t time_ns;  /* of the sample at hand, or 0 */
	uint64_t calm_until_ns, hasty_until_ns;
	struct generated_times times; /* of each frame's first sample, as far as any has a slice */
	size_t sliced;                /* how many have one */
	struct host_counter counter;  /* at the start */
};

struct process {
	struct space space; /* its code */
	/* Its other mappings, each to a datum: from the source, and from /proc. */
	struct space data, read_maps;
	uint64_t maps_ns;
	struct process_holes holes;
	struct generated *generated; /* held, from when it is needed */
	struct generated_origin origin;
	struct image *image;
	uint32_t parent;  /* its id, or 0 */
	bool forked;      /* it is known to have run no other program since */
	uint32_t program; /* the code that it mapped first */
	uint32_t token;
	uint8_t ended;      /* as in struct thread */
	char *next_command; /* from SINK_COMMAND */
};

struct processes {
	struct sample_host host;
	uint64_t start_ns; /* since 1970 */
	struct idmap by_pid, by_tid;
	struct sampled_task latest; /* what processes_find() gave last, or zeros */
	uint32_t last_token, kernel_token;
	size_t bytes;

	struct intern code_keys;
	struct {
		VEC(struct code);
	} codes;
	struct intern data; /* each a name, a zero and a path */
	struct intern frames, kernel_names;
	/*
	 * Functions that the kernel has made since we came, and older ones that it has freed. Each
	 * leads to the number of its name plus one, or to 0 once one of the first has been freed.
	 */
	struct space kernel_made, kernel_freed;
	size_t most_frames;
	struct recorded_kernel kernel;
	struct generated_state generated;

	/* The frame of an address, in the process that has that token. */
	struct frame_cache_entry {
		uint64_t address;
		uint32_t token, frame;
	} cache[1 << FRAME_CACHE_BITS];
};

/* Adds the codes and the frames that have fixed numbers. */
void code_start(struct processes *processes);
void code_map(struct processes *processes, struct process *process,
	      const struct sink_mapping *mapping);
void code_map_kernel(struct processes *processes, const struct sink_mapping *mapping);
void code_change_kernel_function(struct processes *processes, const struct sink_change *change);
void code_free(struct processes *processes);

/* The file behind one of the process's mappings of code, or NULL. */
struct module *code_open(struct processes *processes, const struct process *process,
			 const struct space_map *map);
bool code_is_anonymous(const char *path);
/* The path without the kernel's mark of a deleted file. The caller frees it. */
char *code_undeleted(const char *path);

/* The key starts with a `struct frame`. */
uint32_t code_add_frame(struct processes *processes, const void *key, size_t size);
bool code_has_room(const struct processes *processes);
/* Takes over the reference. */
uint32_t code_add_generated(struct processes *processes, const struct process *process,
			    struct generated *generated);

/* Gives whether it has learnt of more code. */
bool holes_fill(struct processes *processes, struct process *process);

void generated_start(struct processes *processes);
struct generated *generated_of(struct processes *processes, struct process *process);
void generated_fork(struct processes *processes, struct process *parent, struct process *child,
		    uint64_t time_ns);
/* False unless the path is that of a dump, which is mapped only to be noticed. */
bool generated_map_dump(struct processes *processes, struct process *process, const char *mapped);
uint32_t generated_frame(struct processes *processes, struct process *process, uint64_t address,
			 bool mapped);
/* For processes_forget(). The caller frees the old times, once it has added the frames to keep. */
struct generated_times generated_forget(struct processes *processes);
uint32_t generated_keep(struct processes *processes, const struct frame *frame, uint32_t code,
			const struct generated_times *times, uint32_t number);
/* At the end of an image. */
void generated_leave(struct process *process);
void generated_release(struct generated *generated);

/* The data that have fixed numbers. */
enum {
	DATUM_NONE,
	DATUM_UNKNOWN,
	DATUM_LATER, /* any new one, once there are too many */
	DATUM_KERNEL,
	DATUM_ANONYMOUS,
	DATUM_HEAP,
	DATUM_STACK,
};

void data_start(struct processes *processes);
void data_map(struct processes *processes, struct process *process,
	      const struct sink_mapping *mapping);
void data_free(struct process *process);
