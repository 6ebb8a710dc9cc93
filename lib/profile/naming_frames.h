/* The locations of the collector's frames: in files, in generated code and in the kernel. */
#pragma once

#include "process/processes.h"
#include "profile/naming.h"

/* There is one of these for each frame. */
struct frame_use {
	uint64_t leaf_samples;
	bool used;
	bool in_scheduler; /* naming sets it */
};

/* As collector_prepare(). */
struct error *naming_prepare(struct naming_cache *cache, const struct processes *processes,
			     struct error *(*between)(void *arg), void *arg);

/* Gives the location of each frame that is used, but for wall.h's marks. The caller frees it. */
uint32_t *naming_frames(struct profile *profile, const struct processes *processes,
			struct frame_use *uses, const struct naming_request *request);
