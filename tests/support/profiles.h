/* Made-up samples for a collector, and ways to look at the profile that results. */
#pragma once

#include "profile/collector.h"
#include "render/profile.h"

enum {
	PID = 0x7ffffff0, /* no real process has it, so none has a JIT map for it */
	JIT_START = 0x10000
};

/* A collector of cycles and instructions, in whose process PID this program is mapped as it is. */
struct collector *profiles_collector(void);

void profiles_add(struct collector *collector, uint32_t pid, uint32_t tid, uint64_t address);
struct profile *profiles_finish(struct collector *collector);

/* The caller frees these. */
char *profiles_folded(const struct profile *profile);
char *profiles_text(const struct profile *profile, const struct profile_style *style);
char *profiles_json(const struct profile *profile);
