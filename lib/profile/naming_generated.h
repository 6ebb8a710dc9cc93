/* The locations of frames in generated code, and what to tell the user if they have no names. */
#pragma once

#include "profile/naming_frames.h"

struct generated_namer {
	struct namer *namer;
	const struct processes *processes;
	const struct frame_use *uses;

	/* Many processes may have the same trouble, and each only a few samples. */
	struct intern troubles;
	struct {
		VEC(uint64_t);
	} samples; /* of each */
};

void naming_generated(struct generated_namer *state, const struct code *code,
		      const struct naming_item *first, const struct naming_item *end);

/* Warns of the troubles that have a real share of those samples, and frees the state. */
void naming_generated_finish(struct generated_namer *state, uint64_t samples);
