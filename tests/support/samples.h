/* Made-up contents for the agent's rings and the kernel's, and a look at what came of them. */
#pragma once

#include "sample/agent_samples.h"
#include "tests/support/feed.h"

#include <string.h>
#include <unistd.h>

static inline struct collector *samples_collector(size_t events, uint64_t wall_period_ns)
{
	static const struct collector_event all[] = {{"first", .unit = "count"},
						     {"second", .unit = "count"}};

	return feed_collector((struct collector_config){.wall_period_ns = wall_period_ns}, all,
			      events);
}

/* The self samples in one module, or in all of them for NULL. */
static inline uint64_t samples_in(const struct profile *profile, const char *module,
				  const char *column)
{
	const int index = profile_find_column(profile, column);
	uint64_t sum = 0;

	for (size_t i = 0; index >= 0 && i < profile->samples.len; i++) {
		const uint32_t leaf = profile_sample(profile, i)->locations[0];
		const char *name =
			profile_module_name(profile, profile_location(profile, leaf)->module);

		if (!module || strcmp(name, module) == 0)
			sum += profile_values(profile, i)[index];
	}
	return sum;
}

/* Claims slot 0 for a process, and slot 1 for its one thread. */
static inline void samples_join(struct rings *rings, uint32_t pid)
{
	struct agent_header *header = rings->header;
	const uint64_t serial = header->serial;

	header->slots[0] = (struct agent_slot){
		.state = SLOT_PROCESS, .serial = serial + 1, .pid = pid, .threads = 1};
	header->slots[1] = (struct agent_slot){.state = SLOT_THREAD,
					       .serial = serial + 2,
					       .process_serial = serial + 1,
					       .pid = pid,
					       .tid = pid};
	header->serial += 2;
	header->slots_used = 2;
}

/* Appends to a slot's ring, full or not. */
static inline void samples_append(struct rings *rings, uint32_t slot, const void *bytes,
				  size_t size)
{
	uint64_t *head = &rings->header->slots[slot].head;

	for (size_t done = 0, part; done < size; done += part, *head += part) {
		const uint64_t at = *head % rings->config.ring_size;

		part = size - done < rings->config.ring_size - at ? size - done
								  : rings->config.ring_size - at;
		if (pwrite(rings->fd, (const char *)bytes + done, part,
			   (off_t)(agent_ring_offset(&rings->config, slot) + at)) != (ssize_t)part)
			abort();
	}
}
