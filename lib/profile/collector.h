/*
 * The sink that makes profiles. It has the processes and the unwinder turn each sample into a stack
 * id, and adds up the samples that agree in event, stack, thread and CPU. Its memory is bounded: at
 * the bound it thins what it holds (thin.h). Names are looked up only for a snapshot.
 *
 * It reads no clock and knows no machine but the one that it is told, so it serves a recording too.
 * No call fails, and any values are safe; what goes wrong becomes a warning in the profile.
 */
#pragma once

#include "process/host.h"
#include "process/sink.h"
#include "profile/naming.h"

enum {
	COLLECTOR_MAX_GROUP = 16,       /* an event, and the counters that are read with it */
	COLLECTOR_MAX_BYTES = 48 << 20, /* of samples and stacks */
	COLLECTOR_SHARE = 16,           /* nor more than one part in this many of memory_limit() */
};

#define COLUMN_WALL "wall-clock" /* the event of a profile that includes waits */

struct collector_config {
	struct sample_host host;
	bool keep_times; /* for a timeline */
	/*
	 * If not 0, it is a wall-clock profile, of a clock that is sampled that often. It then
	 * needs every thread's SINK_STATE changes, and a `leaving` sample before each wait.
	 * Only such a profile takes samples that have a `wakee`.
	 */
	uint64_t wall_period_ns;
	bool name_data;    /* a data address becomes the name of its variable or mapping */
	size_t most_bytes; /* or 0 for the usual bound */
};

struct collector_event {
	const char *name;
	const char *unit; /* "nanoseconds" or "count" */
	uint64_t period;  /* or 0 if it starts at 1, and is adjusted to a frequency */
	bool in_windows;  /* it takes no samples, and the sink gets windows of it */
	bool read;        /* its samples are readings, made at those of another event */
	/*
	 * An event that takes turns is added once for each, under one name. The first event is
	 * the lead, and has every turn. Turns count from 1, and those of one PMU have one `lap`.
	 */
	uint32_t turn, lap;
};

struct collector;

struct collector *collector_new(const struct collector_config *config);
void collector_freep(struct collector **pointer);

/* Adds an event that takes samples, with any counters that it reads. Gives its samples' `event`. */
uint32_t collector_add_event(struct collector *collector, const struct collector_event *group,
			     size_t count);

/* The weight of an event's samples so far, before any scaling. */
uint64_t collector_event_weight(const struct collector *collector, uint32_t event);

/* From now on, snapshots multiply the weights of all that event's samples by this. */
void collector_calibrate(struct collector *collector, uint32_t event, double factor);

struct sink *collector_sink(struct collector *collector);

/* For a live source: say when each drain starts, and let no more than that pass until the next. */
void collector_begin_drain(struct collector *collector, uint64_t now_ns);
uint64_t collector_patience_ns(const struct collector *collector);

/*
 * Times are on the source's clock. Without these calls, a profile runs from its first sample to its
 * last. After collector_hold(), samples are dropped until collector_start().
 */
void collector_hold(struct collector *collector);
void collector_start(struct collector *collector, uint64_t now_ns);
/* Call it before the last samples are added, since some may be from after that. */
void collector_stop(struct collector *collector, uint64_t now_ns);

/* Waits for the thread that thins, if there is one. Call it before a fork whose child needs the
 * samples. */
void collector_settle(struct collector *collector);

/*
 * Reads the symbols that the next snapshot will want. That may take longer than the rings last, so
 * it calls `between` after each file, which may add samples.
 */
struct error *collector_prepare(struct collector *collector, struct naming_cache *cache,
				struct error *(*between)(void *arg), void *arg);

/*
 * The profile up to `now_ns`, or with 0 up to the stop or the latest sample. Collecting may go on.
 * The caller owns the profile, and fills in the rest of its `info`.
 */
struct profile *collector_snapshot(struct collector *collector, uint64_t now_ns,
				   const struct naming_request *request);

/* The same in about half the memory, after which the collector can add and give no samples. */
struct profile *collector_finish(struct collector *collector, uint64_t now_ns,
				 const struct naming_request *request);

/* Drops the samples up to `now_ns`, where the next profile starts. */
void collector_clear(struct collector *collector, uint64_t now_ns);

/*
 * Whether that holds of the path of any file that was mapped, with samples or without. It is asked
 * only once of each file, so it must always be the same question.
 */
bool collector_any_file(struct collector *collector, bool (*holds)(const char *path));

/* In a wall-clock profile, the threads' time on the CPU. */
uint64_t collector_running_ns(const struct collector *collector);
