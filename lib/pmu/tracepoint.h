/* The kernel's tracepoints, from tracefs. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

#include <stdint.h>

/* Adds each "subsystem:name" that the glob matches, ignoring case. */
struct error *tracepoint_match(const char *glob, struct strings *names);

struct error *tracepoint_id(const char *name, uint64_t *id);

/* The rest is the running kernel's, whatever the sysroot. */

/* Opens tracefs, which root need not have mounted. Gives -1 and errno if it cannot. */
int tracepoint_reach(void);

/* The id of "SUBSYSTEM/NAME", and where one of its fields lies in its records. */
struct error *tracepoint_find(const char *name, const char *field, uint64_t *id, size_t *offset);

/* What each such record starts with. */
struct tracepoint_common {
	uint16_t type;
	uint8_t flags, preempt_count;
	uint32_t pid; /* the thread that was running, by its id outside all namespaces */
};

enum {
	TRACEPOINT_IN_INTERRUPT = 0x08 | 0x10 /* the flags of a hard one, and of a soft one */
};
