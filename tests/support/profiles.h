/* Made-up samples for a collector, and ways to look at the profile that results. */
#pragma once

#include "render/profile.h"
#include "tests/support/feed.h"

enum {
	PID = 0x7ffffff0, /* no real process has it, so none has a JIT map for it */
	JIT_START = 0x10000
};

/* A collector of cycles and instructions, in whose process PID this program is mapped as it is. */
struct collector *profiles_collector(void);
struct collector *profiles_collector_with(struct collector_config config);

void profiles_map_self(struct collector *collector);

void profiles_add(struct collector *collector, uint32_t pid, uint32_t tid, uint64_t address);

/* All of its samples. The caller frees it. */
struct query *profiles_query(const struct profile *profile);
struct breakdown profiles_rows(const struct profile *profile, unsigned int by);
bool profiles_have_timeline(const struct profile *profile);
/* As pprof. */
void profiles_save(const struct profile *profile, FILE *out);

/* The caller frees these. */
char *profiles_folded(const struct profile *profile);
char *profiles_text(const struct profile *profile, const struct profile_style *style);
char *profiles_json(const struct profile *profile);
char *profiles_json_by(const struct profile *profile, enum breakdown_by by);
