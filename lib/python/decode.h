/* Turns captures (capture.h) into functions and lines. Any words are safe. */
#pragma once

#include "base/intern.h"
#include "python/capture.h"

#define PYTHON_MODULE "[python]"
#define PYTHON_LOOP "_PyEval_EvalFrameDefault" /* the native function that runs bytecode */

/* All the code that captures have described. The same code in many processes is kept once. */
struct python_names {
	struct intern functions; /* each a first line, a name, a zero and a path */
	struct intern codes;
};

void python_names_free(struct python_names *names);

struct python_function {
	const char *name, *path;
	uint32_t first_line;
};

struct python_function python_function_at(const struct python_names *names, uint32_t function);

#define PYTHON_NO_FUNCTION UINT32_MAX /* such a frame ends a run */

struct python_frame {
	uint32_t function, line; /* the line is 0 if it is not known */
};

/* The innermost first. */
struct python_stack {
	VEC(struct python_frame);
	bool cut;  /* the outer ones are missing */
	bool late; /* the thread had run on since the sample */
};

/* Follows one reader's slots. A zeroed one is new. */
struct python_decoder {
	struct python_slot {
		uint32_t code;         /* plus one */
		uint32_t offset, line; /* the latest that was looked up */
	} slots[PYTHON_SLOTS];
};

/* Replaces the stack's frames. False if the words make no sense. */
bool python_decode(struct python_decoder *decoder, struct python_names *names,
		   const uint64_t *words, size_t count, struct python_stack *stack);
