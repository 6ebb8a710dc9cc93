/*
 * The sink that makes a profile: it unwinds each sample, adds up those with the same stack, and
 * names them at the end. No call fails, and any values are safe; what goes wrong becomes a warning
 * in the profile.
 */
#pragma once

#include "profile/profile.h"
#include "profile/sink.h"

enum {
	COLLECTOR_MAX_EVENTS = 16,
	COLLECTOR_MAX_DEPTH = 512, /* deeper stacks are cut, and marked */
};

#define LABEL_REGION "region"
#define COLUMN_WALL "wall-clock" /* the event of a profile that includes waits */

struct collector_event {
	const char *name;
	const char *unit; /* "nanoseconds" or "count" */
};

/* Which modules' DWARF is read, for lines and inlined functions. */
enum collector_lines {
	LINES_NONE,
	LINES_HOT, /* those with a fifth of the samples */
	LINES_ALL,
};

struct collector_needs {
	enum collector_lines lines;
	/* Called often while naming, if not NULL. */
	void (*progress)(void *arg, const char *what, size_t done, size_t total);
	void *arg;
};

struct collector;

/* The first event triggers the samples. Call it just before the program starts. */
struct collector *collector_new(const struct collector_event *events, size_t count);
void collector_freep(struct collector **pointer);

/* Also keeps when each sample was taken. Call it before the first. */
void collector_keep_times(struct collector *collector);

/*
 * Makes it a wall-clock profile, of a clock that is sampled every `period_ns`. It then needs every
 * thread's SINK_STATE changes, and a `leaving` sample before each wait.
 */
void collector_keep_waits(struct collector *collector, uint64_t period_ns);

/* Until collector_start(), it drops samples but still follows what is mapped. */
void collector_hold(struct collector *collector);
/* The profile's time starts now. */
void collector_start(struct collector *collector);
/*
 * It ends at `now_ns`, on CLOCK_MONOTONIC. Call this before the last samples are added, since some
 * may be from after that. Without this call it ends at collector_finish().
 */
void collector_stop(struct collector *collector, uint64_t now_ns);

/* For back ends. Each of its calls is one of the functions that follow. */
struct sink *collector_sink(struct collector *collector);

void collector_map(struct collector *collector, uint32_t pid, const struct sink_mapping *mapping);
void collector_fork(struct collector *collector, uint32_t parent, uint32_t child);
void collector_exec(struct collector *collector, uint32_t pid);
void collector_exit(struct collector *collector, uint32_t pid);
void collector_name(struct collector *collector, uint32_t pid, uint32_t tid, const char *name);

void collector_add(struct collector *collector, const struct sink_sample *sample);
void collector_add_flat(struct collector *collector, uint32_t pid, uint32_t tid,
			const uint64_t *addresses, size_t count, uint64_t weight);

/* How many samples have been added. */
uint64_t collector_count(const struct collector *collector);
/* Whether that holds of the path of any file that was mapped, with samples or without. */
bool collector_any_file(const struct collector *collector, bool (*holds)(const char *path));

/* In a wall-clock profile, the threads' time on the CPU. */
uint64_t collector_running_ns(const struct collector *collector);

/* Names everything. Call it once. The caller owns the profile, and fills in the rest of `info`. */
struct profile *collector_finish(struct collector *collector, const struct collector_needs *needs);
