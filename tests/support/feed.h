/* Made-up changes and samples for a collector, as a source would give them. */
#pragma once

#include "profile/collector.h"

/* A collector of this machine, for one event that reads the others. */
static inline struct collector *feed_collector(struct collector_config config,
					       const struct collector_event *group, size_t count)
{
	config.host = (struct sample_host){UNWIND_NATIVE, .live = true};

	struct collector *collector = collector_new(&config);

	collector_add_event(collector, group, count);
	return collector;
}

static inline void feed_map(struct collector *collector, uint32_t pid,
			    const struct sink_mapping *mapping)
{
	sink_tell(collector_sink(collector), SINK_MAP, pid, .mapping = mapping);
}

static inline void feed_fork(struct collector *collector, uint32_t parent, uint32_t child)
{
	sink_tell(collector_sink(collector), SINK_FORK, child, .parent = parent);
}

static inline void feed_exec(struct collector *collector, uint32_t pid)
{
	sink_tell(collector_sink(collector), SINK_EXEC, .pid = pid);
}

static inline void feed_exit(struct collector *collector, uint32_t pid)
{
	sink_tell(collector_sink(collector), SINK_EXIT, .pid = pid);
}

static inline void feed_name(struct collector *collector, uint32_t pid, uint32_t tid,
			     const char *name)
{
	sink_tell(collector_sink(collector), SINK_NAME, pid, tid, .name = name);
}

static inline void feed_sample(struct collector *collector, const struct sink_sample *sample)
{
	collector_sink(collector)->add(collector_sink(collector), sample);
}

static inline void feed_flat(struct collector *collector, uint32_t pid, uint32_t tid,
			     const uint64_t *addresses, size_t count, uint64_t weight)
{
	collector_sink(collector)->add_flat(collector_sink(collector), pid, tid, addresses, count,
					    weight);
}

/* The profile so far, with no lines. */
static inline struct profile *feed_snapshot(struct collector *collector)
{
	return collector_snapshot(collector, 0, &(struct naming_request){0});
}
