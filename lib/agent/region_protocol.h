/*
 * What the launcher and the agents share about regions.
 *
 * Each thread that has regions writes a table, with one record for each path that it has entered.
 * A record holds totals, as an array of words: first the time, and then each group's reading as
 * read(2) lays it out. Only the thread writes its table, and it takes no address or size from it.
 *
 * The clock and the uncore counters are shared, so their words cannot be added up over threads: two
 * threads that are in a region for the same second took one second. For those, a thread also logs
 * each call's span, from the reading at its begin to that at its end, and the launcher takes the
 * union of the spans (region/overlap.h).
 */
#pragma once

#include "agent/function_protocol.h"

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>

/* The same on all our machines, and newer than the oldest headers that we build with. */
#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif
#ifndef SYS_pidfd_getfd
#define SYS_pidfd_getfd 438
#endif

enum {
	REGION_NAME_MAX = 255, /* bytes */
	REGION_DEPTH_MAX = 128,
	REGION_PATHS_MAX = 4000, /* of one thread */
	REGION_EVENTS = 128,
	REGION_GROUPS = 32,
	REGION_DOMAINS = 256,
	REGION_CPUS = 2048,
	REGION_CHUNK = 64 << 10, /* a table is mapped this many bytes at a time */
};

/*
 * To bound the cost, a thread logs all of only so many calls of a region. After that it logs those
 * that span a tick, which comes for all threads at once, about every 130 microseconds.
 */
enum {
	REGION_LOGGED_CALLS = 4096,
#ifdef __powerpc64__
	REGION_TICK_SHIFT = 16,
#else
	REGION_TICK_SHIFT = 17,
#endif
};

/*
 * The records that open every table. In the first two, an EBB group's WORD_ENABLED is the thread's
 * CPU time in nanoseconds, and its WORD_RUNNING is the part of that which was counted.
 */
enum {
	REGION_LIFE,   /* the thread, since its counters were opened */
	REGION_ROOT,   /* the same without its pauses, and the parent of the outermost regions */
	REGION_AROUND, /* a region that holds only the next one */
	REGION_EMPTY,  /* one that holds nothing; these two measure the cost of the calls */
	REGION_FIRST,
	/* Past its paths, a thread has one more record for each function, under the root. */
	REGION_RECORDS = REGION_FIRST + REGION_PATHS_MAX + FUNCTIONS_MAX,
};

/* The first word of a record, and the words of a group from its own first. */
enum {
	WORD_TIME = 0,
	WORD_GAP = 0, /* the time for which the group could not be read */
	WORD_ENABLED,
	WORD_RUNNING,
	WORD_VALUES,
	REGION_WORDS = 1 + REGION_GROUPS * WORD_VALUES + REGION_EVENTS,
};

enum region_method {
	REGION_READ,   /* read(2) */
	REGION_MAPPED, /* rdpmc or mrs, by way of each event's mapped page */
	REGION_EBB, /* mfspr; its values are PMC1, PMC2 and so on. Only the first group can be. */
	REGION_SHARED, /* read(2) of the launcher's own group, for the CPU that the thread is on */
};

struct region_group {
	uint16_t method;
	uint16_t first_event, count;
	uint16_t word; /* its first */
};

/*
 * Whether read(2), which gave that length, has filled the group's words. A thread opens a lone
 * event as no group, which the kernel reads sooner. Its count then comes first, and is moved here.
 */
static inline bool region_group_was_read(const struct region_group *group, uint64_t *words,
					 long length)
{
	const long word = sizeof(*words);

	if (group->count != 1 || length != WORD_VALUES * word)
		return length == (WORD_VALUES + group->count) * word;
	words[WORD_VALUES] = words[0];
	return true;
}

/* perf_event_attr, with room for fields that our kernel headers may predate. */
union region_attr {
	struct perf_event_attr attr;
	uint64_t words[18];
};

/* All zero under sampling, where regions have names and no counts. */
struct region_config {
	uint32_t words, group_count;
	uint32_t from_start; /* every thread counts from its start, and not from its first call */
	uint32_t has_names;  /* each thread is shown under its name */
	uint32_t is_live;    /* the launcher reads the tables while the threads run, as for -I */
	uint32_t has_functions; /* so each record ends in a struct region_durations */
	struct region_group groups[REGION_GROUPS];
	union region_attr attrs[REGION_EVENTS];
};

#define each_shared_group(group, config) \
	for (const struct region_group *group = (config)->groups; \
	     group < (config)->groups + (config)->group_count; group++) \
		if (group->method == REGION_SHARED)

/* One of the launcher's uncore groups, and the CPUs that it stands for. */
struct region_domain {
	uint32_t group;
	int32_t fd;
	uint64_t cpus[REGION_CPUS / 64];
};

struct region_shared {
	struct region_config config;
	int32_t launcher; /* its process id */
	uint32_t domain_count;
	struct region_domain domains[REGION_DOMAINS];
};

enum {
	REGION_MISMATCHED = 1,     /* an end came under another name while it was the innermost */
	REGION_ABANDONED = 2,      /* a region around it ended first */
	REGION_LEFT_OPEN = 4,      /* it was the innermost when the thread finished */
	REGION_FINISHED = 8,       /* on the root: its totals are final */
	REGION_FELL_BACK = 16,     /* on the root: a mapped group had to be read by read(2) */
	REGION_AMONG_THREADS = 32, /* the run had other threads, so `accounted_time` is kept */
	REGION_FROZE = 64,         /* some of its gap is from an overflow that froze POWER's PMCs */
	REGION_OVERLAPS = 128,     /* some of its counts are also those of a region beside it */
	REGION_RESET = 256,        /* its totals were cleared, though its logged spans remain */
	REGION_JOINED = 512,  /* the open call may be a join, and so no part of the calls' time */
	REGION_PAUSED = 1024, /* the thread paused during a call */
	REGION_OUT_OF_STEP = 2048, /* workers were counted at other times than its caller */
	REGION_SPARE = 4096,       /* a function's, for the calls on all paths that found no room */
};

/*
 * The root's record, and in a live table each open region's, also shows the reading at which its
 * call began. The launcher reads the same counters, and so learns how far the call has come.
 */
enum region_state {
	REGION_CLOSED, /* or its start is being changed */
	REGION_OPEN,
	REGION_HELD, /* nothing is being counted, so take every reading to be 0 */
};

/* In a start, each group's WORD_GAP is this: where to read the group. If it is 0, take 0. */
union region_descriptor {
	uint64_t word;
	struct {
		uint32_t id; /* the low half of the event's */
		uint32_t fd : 24, domain : 8;
	};
};

struct region_range {
	uint64_t from, to;
};

/* The first one with no name ends the table. */
struct region_record {
	char name[REGION_NAME_MAX + 1];
	uint32_t parent; /* an earlier record's index */
	uint32_t flags;
	uint64_t state;
	uint64_t calls;       /* that have ended */
	uint64_t joins;       /* those in which the thread only worked for another thread's call */
	uint64_t missed_time; /* of joins that were dropped, though their caller had resumed */
	uint64_t team_call;   /* the latest call, from 1, in which it started a team */
	uint64_t joined_time; /* as an OpenMP worker */
	uint64_t accounted_time; /* that was logged, or that came before there were other threads */
	/* Of a few calls: their time, and the CPU time of the process's other threads meanwhile. */
	uint64_t watched_time, others_ns;
	/* Of a function. */
	uint64_t
		reentries; /* recursive calls, which are part of the outermost and not in `calls` */
	uint64_t leaves;   /* of its `calls`, those that ended at a SITE_LEAVE */
	uint64_t strays;   /* calls whose end was not seen, so that they have no counts */
	uint64_t cut_call; /* the one, from 1, that was open when the thread finished; or 0 */
	uint64_t words[];  /* and then as many again, for the start */
};

/*
 * A function's record has no name but this mark, followed by its number in the 16 digits 'a' to
 * 'p'. The launcher knows the name, which may be far longer than a record's.
 */
#define REGION_FUNCTION_MARK "\x7f\x01"

enum {
	REGION_FUNCTION_NAME = sizeof(REGION_FUNCTION_MARK) + SITE_FUNCTION_BITS / 4
};

static inline void region_function_name(char name[static REGION_FUNCTION_NAME], uint32_t number)
{
	char *end = stpcpy(name, REGION_FUNCTION_MARK);

	for (int shift = SITE_FUNCTION_BITS - 4; shift >= 0; shift -= 4)
		*end++ = (char)('a' + (number >> shift & 15));
	*end = '\0';
}

/* The number in such a name, or -1 for any other. */
static inline int region_function_of(const char *name)
{
	int number = 0;

	if (name[0] != REGION_FUNCTION_MARK[0] || name[1] != REGION_FUNCTION_MARK[1])
		return -1;
	for (name += 2; *name >= 'a' && *name < 'a' + 16 && number < FUNCTIONS_MAX; name++)
		number = number * 16 + *name - 'a';
	return *name || number >= FUNCTIONS_MAX ? -1 : number;
}

/* Each doubling of a call's time is split into 16 buckets. The last has all that are longer too. */
enum {
	DURATION_STEP_BITS = 4,
	DURATION_BITS = 40,
	DURATION_BUCKETS = (DURATION_BITS - DURATION_STEP_BITS + 1) << DURATION_STEP_BITS,
};

/* How long a function's `calls` took, by agent_clock(). */
struct region_durations {
	uint64_t least_inverted; /* ~least, so that a zeroed one is empty */
	uint64_t most;
	uint64_t buckets[DURATION_BUCKETS];
};

static inline unsigned int duration_bucket(uint64_t time)
{
	const unsigned int shift = 63U - DURATION_STEP_BITS -
				   (unsigned int)__builtin_clzll(time | 1 << DURATION_STEP_BITS);
	const uint64_t bucket = ((uint64_t)shift << DURATION_STEP_BITS) + (time >> shift);

	return bucket < DURATION_BUCKETS ? (unsigned int)bucket : DURATION_BUCKETS - 1;
}

static inline void region_durations_add(struct region_durations *durations, uint64_t time)
{
	if (~time > durations->least_inverted)
		durations->least_inverted = ~time;
	if (time > durations->most)
		durations->most = time;
	durations->buckets[duration_bucket(time)]++;
}

/* The place of a record's durations, if it has them. */
static inline uint32_t region_durations_offset(uint32_t words)
{
	return (uint32_t)(sizeof(struct region_record) + 2 * sizeof(uint64_t) * words);
}

/* After those come the readings at the begin of its `cut_call`, and when the thread finished. */
static inline uint32_t region_cut_offset(uint32_t words)
{
	return region_durations_offset(words) + (uint32_t)sizeof(struct region_durations);
}

static inline uint32_t region_record_size(const struct region_config *config)
{
	return config->has_functions ? region_cut_offset(config->words) +
					       config->words * (uint32_t)sizeof(struct region_range)
				     : region_durations_offset(config->words);
}

/* No record straddles two chunks. */
static inline uint64_t region_record_offset(const struct region_config *config, uint32_t index)
{
	const uint32_t size = region_record_size(config), per_chunk = REGION_CHUNK / size;

	return (uint64_t)(index / per_chunk) * REGION_CHUNK + (uint64_t)(index % per_chunk) * size;
}

static inline uint32_t region_record_count(const struct region_config *config)
{
	return config->has_functions ? REGION_RECORDS : REGION_FIRST + REGION_PATHS_MAX;
}

static inline uint64_t region_table_size(const struct region_config *config)
{
	return (region_record_offset(config, region_record_count(config) - 1) |
		(REGION_CHUNK - 1)) +
	       1;
}
