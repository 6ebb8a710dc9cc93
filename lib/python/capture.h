/*
 * Reads which Python functions a thread of CPython is in, from the interpreter's memory.
 *
 * The agent does that inside the program, at a sample. For the `perf` back end pmutool does it from
 * outside. Both get a capture, a list of words that decode.h turns into functions and lines. The
 * interpreter may have been interrupted anywhere, so no pointer is followed unchecked.
 *
 * This runs in signal handlers and EBB entries, so it allocates nothing and calls no library.
 */
#pragma once

#include "agent/word_ring.h"

#include <stdbool.h>
#include <stdint.h>

#define PYTHON_KNOWN "3.8 to 3.14"

enum {
	PYTHON_BLOCK = 512,  /* bytes of memory that are asked for at a time */
	PYTHON_SLOTS = 2048, /* code objects that a reader remembers having described */
	PYTHON_MOST_FRAMES = 32768,
	PYTHON_MOST_TEXT = 1024,  /* characters of a name or a path */
	PYTHON_MOST_TABLE = 32768 /* bytes of a table of lines */
};

struct python_memory {
	/* The block at that aligned address, or NULL. It lasts until the next call. */
	const uint64_t *(*block)(struct python_memory *memory, uint64_t address);
};

/* Where one version keeps things, in bytes from the start of each of its structures. */
struct python_layout {
	uint16_t interpreters;                         /* in _PyRuntime */
	uint16_t next_interpreter, threads;            /* in an interpreter */
	uint16_t next_thread, pthread, tid, frame;     /* in a thread; `tid` is 0 if it has none */
	uint16_t previous, code, instruction, owner;   /* in a frame */
	uint16_t name, file, lines, first_line, start; /* in a code object */
	uint16_t header;                               /* the size of what starts every object */
	uint16_t copy, copies; /* in a frame and in its code; 0 unless threads copy the bytecode */
};

struct python_runtime {
	uint64_t address; /* of _PyRuntime */
	uint16_t minor;   /* of the version, or 0 if that cannot be told */
	bool known;       /* we have its layout */
	struct python_layout at;
};

/* Gives the address of a symbol that one module exports, or 0. */
typedef uint64_t python_lookup(const void *module, const char *name);

/* False if the module is no CPython. */
bool python_identify(python_lookup *lookup, const void *module, struct python_memory *memory,
		     struct python_runtime *runtime);

/* Where a thread's state was found, to spare the next search. A zeroed one is new. */
struct python_seen {
	uint64_t thread, state;
	uint32_t skips; /* of searches, for a thread that had no frames */
};

struct python_thread {
	uint64_t process;    /* any number that tells it from the reader's other processes */
	uint64_t descriptor; /* an address in the thread's pthread_t, or 0 */
	uint32_t tid; /* in the process's own namespace; it counts if there is no descriptor */
	struct python_seen *seen; /* it may have been another thread's */
};

/* What one capture leaves for the next. A zeroed one is new. */
struct python_reader {
	uint64_t code_type;
	uint64_t described[PYTHON_SLOTS];
};

/*
 * A capture is a word for each frame, the innermost first. One call of the interpreter's loop runs
 * one or more frames, and a word with PYTHON_END_OF_RUN follows each such run. A frame names its
 * code by a slot. When a slot gets new code, a description follows the word: a struct python_code,
 * and then the name, the path and the table of lines, each padded to whole words. So every capture
 * of a reader must be decoded, in order; after losing one, zero the reader.
 */
#define PYTHON_SLOT_SHIFT 32 /* below it is the instruction's offset, in bytes */
#define PYTHON_DESCRIBED (UINT64_C(1) << 61)
#define PYTHON_END_OF_RUN (UINT64_C(1) << 62)
#define PYTHON_CUT (UINT64_C(1) << 63) /* the outer frames could not be read */

struct python_code {
	uint32_t first_line;
	uint16_t table_size, minor;
	struct python_text {
		uint16_t length, width; /* in characters, and the bytes of each */
	} name, file;
};

/* Writes nothing if the thread is in no Python function. It never overfills `out`. */
void python_capture(struct python_reader *reader, const struct python_runtime *runtime,
		    struct python_memory *memory, const struct python_thread *thread,
		    uint32_t most_frames, struct word_ring *out);
