/*
 * Reads what the kernel's sample of a thread lacks from the thread's process: the rest of a deep
 * stack, and Python's frames. The thread is not stopped, so what is read may be out of date.
 */
#pragma once

#include "process/sink.h"
#include "symbol/module.h"

struct peek {
	uint32_t pid, tid;
	uint64_t sp; /* in the sample */

	/* What was read. A peek may be used again, and then keeps its memory. */
	struct {
		VEC(uint64_t);
	} stack, python; /* from `sp` up; and a capture */
};

void peek_free(struct peek *peek);

/* Every capture of one must be decoded, in order. It belongs to one of our threads. */
struct peeker;

struct peeker *peeker_new(void);
void peeker_free(struct peeker *peeker);

/* The module lies `bias` above its file's addresses. Gives 0 or an errno; ENOEXEC for no Python. */
int peeker_identify(struct peeker *peeker, uint32_t pid, const struct module *module, uint64_t bias,
		    struct python_runtime *runtime);

/*
 * `runtime` may be NULL. The whole stack is read if it is longer than `copied` bytes, and otherwise
 * only its top; SIZE_MAX asks for that alone.
 */
void peeker_read(struct peeker *peeker, const struct python_runtime *runtime, size_t copied,
		 struct peek *peek);

/* Whether the top of the stack still had the addresses that are in the sample's copy. */
bool peek_agrees(const struct peek *peek, const struct sink_stack *copy);
