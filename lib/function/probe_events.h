/*
 * The kernel's probes, as events of tracefs.
 *
 * One such event holds any number of probes, and a thread needs one descriptor for all of them. An
 * event of the uprobe PMU holds only one, for one thread, and takes some 50 ms to close. The price
 * is that a definition outlasts its maker, so the keeper removes ours (probe_keeper.h).
 */
#pragma once

#include "perf/perf.h"

struct probe_events {
	int folder, list; /* tracefs, and its uprobe_events; or -1 */
	pid_t keeper;     /* our events are named after it */
	uint32_t defined;
};

struct probe_place {
	int file;
	uint64_t offset;
};

/*
 * An event that is known to work. To close its last descriptor is slow, so the anchor, which counts
 * nothing, stays open while threads come and go.
 */
struct probe_event {
	uint64_t id;
	int anchor;
};

/* The events at which the keeper stops a thread (probe_keeper.h), or 0. */
struct probe_hooks {
	uint64_t ids[2];
};

enum {
	HOOK_LINKER,
	HOOK_LEAK_CHECK,
};

/* What a probe puts in its sample, as PERF_SAMPLE_RAW. */
struct __attribute__((packed)) probe_raw {
	uint32_t size;
	uint64_t common, address;
	uint32_t number;
};

/* Close them whether or not this succeeds. */
struct error *probe_events_open(struct probe_events *events);
void probe_events_close(struct probe_events *events);

/*
 * Defines an event whose probes are numbered from `first`, and tries it on a thread that has their
 * files mapped. Gives 0 or an errno: ENOSYS if the kernel does not understand the definition. It
 * looks at the instructions only later, so that is no refusal of one.
 */
int probe_events_add(struct probe_events *events, const struct probe_place *places, size_t count,
		     uint32_t first, pid_t tid, struct probe_event *event);
/* Whether that errno says that the kernel will not probe one of the instructions. */
bool probe_is_refusal(int errnum);
/* For a sample at each hit. */
union event_attr probe_attr(uint64_t id);

/* Removes our events, and any whose keeper is gone. False if one of ours is still open. */
bool probe_events_remove(const struct probe_events *events);
