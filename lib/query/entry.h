/* How a frame of a stack came to have another inside it. Not every such step is a call. */
#pragma once

#include "profile/profile.h"

enum frame_entry {
	ENTRY_CALL,
	ENTRY_FAULT,
	ENTRY_INTERRUPT,
	ENTRY_SYSTEM_CALL,
	ENTRY_KERNEL, /* one of those three, but the names do not tell which */
	ENTRY_SIGNAL,
	ENTRY_WAIT, /* a wall-clock profile's time off the CPU */
	FRAME_ENTRIES,
};

/* For the frame at that depth, which is at least 1. It goes by the names of the inner frames. */
enum frame_entry entry_from(const struct profile *profile, const struct profile_sample *sample,
			    size_t depth);
