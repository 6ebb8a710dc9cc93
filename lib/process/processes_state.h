/* What processes.c, which follows the tasks, shares with code.c, which follows their code, and
 * data.c. */
#pragma once

#include "base/idmap.h"
#include "base/intern.h"
#include "process/processes.h"

/* Each process resolves the first of these to a code of its own. */
enum {
	CODE_ID_ANONYMOUS,
	CODE_ID_KERNEL
};

enum {
	FRAME_CACHE_BITS = 14
};

struct process {
	struct space space; /* its code */
	/* Its other mappings, each to a datum: as the source told them, and as /proc last showed.
	 */
	struct space data, read_maps;
	uint64_t maps_ns;
	struct image *image;
	uint32_t parent;  /* its id, or 0 */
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
	uint32_t last_token;
	size_t bytes;

	struct intern code_keys;
	struct {
		VEC(struct code);
	} codes;
	struct intern data; /* each a name, a zero and a path */
	struct intern frames;
	size_t most_frames;
	struct recorded_kernel kernel;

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
void code_free(struct processes *processes);

/* The file behind one of the process's mappings of code, or NULL. */
struct module *code_open(struct processes *processes, const struct process *process,
			 const struct space_map *map);
bool code_is_anonymous(const char *path);
/* The path without the kernel's mark of a deleted file. The caller frees it. */
char *code_undeleted(const char *path);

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
