/* The runtimes that generate code, and what each must be told before it names that code. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A flag is a shell pattern, for a word of the command line or a variable of the environment. */
struct runtime {
	const char *name;
	const char *files[4];
	const char *name_flags[4];
	const char *for_names;   /* what to do */
	const char *while_alive; /* what to do if its flag takes effect only at exit; or NULL */
	const char *frame_flag;  /* without which it keeps no frame pointers; or NULL */
	const char *for_frames;
};

struct runtime_use {
	const struct runtime *runtime; /* or NULL */
	bool has_name_flag;
	bool lacks_frame_flag; /* for certain */
};

/* The runtime that has that file mapped, or NULL. */
const struct runtime *runtime_of_file(const char *path);

/* Judges a running process. If it has ended, `command` stands in, unless that is NULL. */
void runtime_read_flags(struct runtime_use *use, uint32_t pid, const char *command);
