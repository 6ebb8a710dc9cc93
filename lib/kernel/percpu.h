/*
 * This folder reads the running kernel: its symbols from kallsyms, its variables' types from a
 * vmlinux, and its memory from kcore. A per-CPU variable has a copy for each CPU, at the symbol's
 * address plus that CPU's offset. This header finds each copy, to read it or to watch it.
 */
#pragma once

#include "kernel/kcore.h"
#include "kernel/vmlinux.h"
#include "pmu/event.h"

/* A zeroed one is closed. */
struct percpu_kernel {
	struct cpuset possible;
	uint64_t *offsets; /* by CPU number: what is added to a symbol's address, modulo 2^64 */
	size_t offset_count;
	uint64_t start, end; /* of the per-CPU section, among `symbols` */
	uint64_t slide;      /* from there to the running kernel's per-CPU symbols */
	struct kernel_symbols symbols;
	struct vmlinux vmlinux;
	struct kcore *kcore;
};

/* Takes symbols from `vmlinux`, or from kallsyms if that is NULL. Close it even after a failure. */
struct error *percpu_open(struct percpu_kernel *kernel, const char *vmlinux);
void percpu_close(struct percpu_kernel *kernel);

/* SYMBOL[.MEMBER]...[+OFF][/LEN] */
struct percpu_request {
	const char *symbol; /* with any members */
	uint64_t offset;
	uint64_t length; /* or 0 */
};

struct percpu_variable {
	uint64_t address; /* in the running kernel, before a CPU's offset is added */
	uint64_t length;
	bool length_guessed; /* from the next symbol's address, for want of a size */
	enum value_kind kind;
};

struct error *percpu_find(struct percpu_kernel *kernel, const struct percpu_request *request,
			  struct percpu_variable *variable);

static inline uint64_t percpu_address(const struct percpu_kernel *kernel,
				      const struct percpu_variable *variable, int cpu)
{
	return variable->address + kernel->offsets[cpu];
}

/* Whether it is as long as an integer. */
static inline bool percpu_is_scalar(const struct percpu_variable *variable)
{
	return variable->length <= sizeof(uint64_t) && __builtin_popcountll(variable->length) == 1;
}

/* A scalar's value on a possible CPU, with its sign extended unless it is known to have none. */
struct error *percpu_read(const struct percpu_kernel *kernel,
			  const struct percpu_variable *variable, int cpu, uint64_t *value);

/*
 * Gives each percpu: event its length and its address on every CPU, once the hardware is known to
 * be able to watch them. Reads nothing if there is no such event. `vmlinux` may be NULL.
 */
struct error *percpu_resolve_events(struct event_list *events, const char *vmlinux);
