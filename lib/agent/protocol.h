/*
 * The memory that the launcher shares with every agent: a header, a table of slots, and then a ring
 * for each slot. A process holds one slot, whose ring is a log of its mappings, and each of its
 * threads holds another, for samples. A ring has one writer and one reader.
 *
 * The program can write anything here. The launcher checks all that it reads, and the agent never
 * takes an address or a size from it after attaching.
 */
#pragma once

#define AGENT_RING_SHIFT 19  /* log2 of a ring's size in bytes, unless large stacks are copied */
#define AGENT_FLAT_REGION 48 /* a flat sample has its region from this bit up */
#define AGENT_STAMP_CPU 48   /* a stamp has the clock below this bit, and the CPU from it up */
#define AGENT_CHAIN 256      /* the most frames of a back chain on the quick path; an even number */
#define AGENT_SPR_CPU 259    /* POWER's SPRG3, whose low 16 bits Linux sets to the CPU's number */

#ifndef __ASSEMBLER__

#include "agent/preload.h"
#include "agent/region_protocol.h"

#include <limits.h>
#include <linux/limits.h>
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <time.h>

#define AGENT_MAGIC UINT64_C(0x07746e6567616d70) /* "pmagent", and the layout's version */
#define AGENT_VDSO "[vdso]"

enum {
	AGENT_SLOTS = 4096,
	AGENT_COUNTERS = 6, /* of one group */
	AGENT_GROUPS = 64,
	AGENT_SHARE = 8, /* the agent takes at most one part in this many of any limit */
	AGENT_MARKS = 3, /* words */
	AGENT_BRANCHES = 32,
	AGENT_BUILD_ID = 32,         /* bytes */
	AGENT_RECORD_MAX = 65536,    /* but a deep stack's may fill its ring */
	AGENT_WATCHDOG_MS = 10,      /* of a thread's user time */
	AGENT_EBB_SHORTEST = 1000,   /* a period must outlast the handler's return */
	AGENT_EBB_LONGEST = 1 << 30, /* and half as much again must fit in 31 bits */
	AGENT_EBB_RAREST = 100,      /* the least that a period is adjusted to, except the lead's */
	AGENT_EBB_GUESS = 20000,     /* a period for an event whose rate is not known */
};

enum agent_trigger {
	TRIGGER_TIMER,
	TRIGGER_EBB,
	TRIGGER_NONE,
};

/* A flat ring holds no records, and overwrites its oldest sample. This is the words of one. */
enum agent_flat {
	FLAT_ADDRESS = 1,
	FLAT_STAMPED, /* the address, and then agent_stamp() */
};

/* One PMC. It takes samples, is read at another's, is measured in windows, or is only there. */
struct agent_counter {
	uint64_t code;      /* perf's config */
	uint32_t period;    /* the mean between its own samples, or 0 if it takes none */
	uint32_t frequency; /* if not 0, the period is adjusted to meet it */
	uint8_t excluded;   /* EXCLUDE_ bits */
	uint8_t reads;      /* how many of the counters that follow are read at its samples */
	uint8_t in_windows;
};

/* What is on the PMU at one time. The first is the lead. */
struct agent_group {
	struct agent_counter at[AGENT_COUNTERS];
	uint32_t len;
};

struct agent_config {
	uint64_t magic;
	uint64_t ring_size;  /* a power of two */
	uint64_t table_size; /* of the table of regions that follows each ring */
	uint64_t period;     /* of the timer in nanoseconds, or of the first counter */
	uint8_t group_count; /* if there are several, they take turns */
	uint8_t counters;    /* of the largest group */
	uint8_t trigger;
	uint32_t slots;
	uint32_t most_mappings; /* vm.max_map_count, or 0 */
	uint32_t stack_bytes;   /* for the timer to copy */
	uint8_t flat;           /* an enum agent_flat for the threads' rings, or 0 */
	uint8_t lean;           /* EBB writes most records without calling C */
	uint8_t counting;       /* it counts regions, and takes no samples */
	uint8_t markers;        /* likwid's and PAPI's calls mark regions too */
	uint8_t functions;      /* and so do the calls of some functions (patch_protocol.h) */
	uint8_t stacks, branches;
	uint8_t outer_stacks; /* the timer goes on beyond `stack_bytes` */
	uint8_t python;       /* its frames are captured */
	char handler[PATH_MAX];
	struct agent_group groups[AGENT_GROUPS];
};

/* By the number that records give it: its group times AGENT_COUNTERS, plus its place there. */
static inline const struct agent_counter *agent_counter_at(const struct agent_config *config,
							   uint64_t number)
{
	return number < AGENT_GROUPS * AGENT_COUNTERS
		       ? &config->groups[number / AGENT_COUNTERS].at[number % AGENT_COUNTERS]
		       : NULL;
}

enum {
	EXCLUDE_USER = 1,
	EXCLUDE_KERNEL = 2,
	EXCLUDE_HYPERVISOR = 4,
};

/* Things that cost samples. Those below OBSTACLE_COUNT are programs run without the agent. */
enum agent_note_kind {
	NOTE_NO_SLOT = OBSTACLE_COUNT,
	NOTE_NO_MEMORY,
	NOTE_LOW_MEMORY, /* the agent has had its share of the limit */
	NOTE_LOW_MAPPINGS,
	NOTE_NO_TRIGGER,
	NOTE_NO_HANDLER,
	NOTE_REVIVED,
	NOTE_EVICTED, /* counts the watchdog's periods */
	NOTE_LOG_FULL,
	NOTE_NO_TURNS,        /* a thread kept its group, since it could not open the next */
	NOTE_STACK_SHORTENED, /* to fit in a ring that was nearly full */
	NOTE_PYTHON_UNKNOWN,  /* its errnum is the minor version */
	NOTE_KINDS,
};

/* Things that cost regions. Up to NOTE_REGION_NO_MEMORY, the subject is a region's name. */
enum region_note_kind {
	NOTE_REGION_UNBEGUN = NOTE_KINDS,
	NOTE_REGION_MISMATCH,
	NOTE_REGION_ABANDONED,
	NOTE_REGION_NAME,
	NOTE_REGION_DEPTH,
	NOTE_REGION_COUNT,
	NOTE_REGION_UNSEEN, /* in a thread that the agent is not in */
	NOTE_REGION_NO_MEMORY,
	NOTE_REGION_NO_COUNTERS,
	NOTE_FUNCTION_NO_MEMORY, /* counts calls */
	NOTE_FUNCTION_UNSEEN,    /* likewise, in a thread that has no regions */
	NOTE_FUNCTION_BORROWED,  /* and in a child of vfork() */
	NOTE_FUNCTION_UNPATCHED,
	NOTE_ALL_KINDS,
};

struct agent_note {
	uint32_t count;
	int32_t errnum;
	char subject[248]; /* of one of them */
};

/*
 * Where the threads' CPU time went; under EBB, their user time. A thread adds the time since its
 * last addition at each signal of its timer or watchdog, and when it ends, to the account of the
 * state that it is in then.
 */
enum agent_account {
	ACCOUNT_SAMPLED,
	ACCOUNT_STARTING, /* in exec and the dynamic linker, before the agent began */
	ACCOUNT_PAUSED,
	ACCOUNT_ON_SIGNAL_STACK,
	ACCOUNT_STALLED, /* branches had stopped coming */
	ACCOUNT_EVICTED,
	ACCOUNT_UNSEEN, /* when counting: in threads that the agent did not see start */
	ACCOUNT_KINDS,
};

enum agent_slot_state {
	SLOT_FREE,    /* set by the launcher */
	SLOT_CLAIMED, /* being filled in */
	SLOT_PROCESS,
	SLOT_THREAD,
};

struct agent_slot {
	uint64_t head;   /* bytes ever written */
	uint64_t lost;   /* records that did not fit */
	uint64_t serial; /* orders the claims */
	uint64_t process_serial;
	uint64_t barrier; /* the head in the latest barrier */
	uint32_t state;
	uint32_t pid, tid;
	uint32_t process; /* a thread's process's slot */
	uint32_t threads; /* how many a process has begun to start */
	uint32_t parent;  /* the id of the process that a process is a fork of, or 0 */
	uint32_t has_timer, has_table;
	char name[16];

	/* Robust, and never unlocked. The kernel marks it when the thread ends or execs. */
	pthread_mutex_t life;
	_Alignas(128) uint64_t tail; /* bytes ever read */
	uint32_t request_state;      /* see patch_protocol.h */
};

struct agent_header {
	struct agent_config config;
	uint64_t serial;                 /* the latest given out */
	int64_t accounts[ACCOUNT_KINDS]; /* in nanoseconds */
	uint64_t slots_used;             /* no slot from here on was ever claimed */
	uint32_t closed;                 /* nobody is reading any more */
	uint32_t has_paused;
	uint32_t doorbell;      /* a futex: some process has a request for the launcher */
	pthread_mutex_t server; /* robust; the launcher holds it for as long as it answers */
	struct agent_note notes[NOTE_ALL_KINDS];
	struct region_shared regions;
	struct agent_slot slots[AGENT_SLOTS];
};

/* Rings are aligned for any page size. */
static inline uint64_t agent_ring_offset(const struct agent_config *config, uint32_t slot)
{
	return (sizeof(struct agent_header) | 0xffff) + 1 +
	       slot * (config->ring_size + config->table_size);
}

static inline uint64_t agent_table_offset(const struct agent_config *config, uint32_t slot)
{
	return agent_ring_offset(config, slot) + config->ring_size;
}

/* The clock of samples. On POWER it is the time base, which one instruction reads. */
static inline uint64_t agent_clock(void)
{
#ifdef __powerpc64__
	return __builtin_ppc_get_timebase();
#else
	struct timespec now = {0};

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
#endif
}

/* When and where a sample is taken. The CPU's bits are all set if it is not known. */
static inline uint64_t agent_stamp(void)
{
	uint64_t cpu;

#ifdef __powerpc64__
	__asm__ volatile("mfspr %0,%1" : "=r"(cpu) : "i"(AGENT_SPR_CPU));
#else
	cpu = (uint64_t)sched_getcpu();
#endif
	return cpu << AGENT_STAMP_CPU | agent_clock() % (UINT64_C(1) << AGENT_STAMP_CPU);
}

enum agent_record_type {
	RECORD_SAMPLE = 1,
	RECORD_MAPPING,
	RECORD_BARRIER,
	RECORD_SPAN,
	RECORD_WINDOW,
	RECORD_PYTHON, /* a capture (python/capture.h), for the sample or the windows that follow */
};

struct agent_record {
	uint32_t type;
	uint32_t size; /* of the whole, a multiple of 8 */
};

enum {
	SAMPLE_IS_CUT = 1,     /* the chain is incomplete */
	SAMPLE_HAS_PYTHON = 2, /* the record before is its capture */
};

/*
 * Followed by as many words of each part as its field says, in their order. Any words after a copy
 * of the stack are its outer part, of which only the addresses are kept: for each 64 words of the
 * stack there is a mask, and then the words whose bits are set in that.
 */
struct agent_sample {
	struct agent_record record;
	uint64_t address, weight;
	uint64_t stamp;    /* from agent_stamp() */
	uint16_t others;   /* the other counters' counts */
	uint16_t marks;    /* SIER, SIAR and SDAR */
	uint16_t branches; /* raw entries of the branch history */
	uint16_t chain;    /* LR, and then each frame's saved return address */
	uint8_t regs;      /* as in arch/unwind.h */
	uint8_t flags;
	uint16_t stack;
	uint16_t counter; /* that took it; see agent_counter_at() */
	uint16_t region;  /* the index of its record in the thread's table, or 0 */
};

/* What a counter gained in a short stretch after a sample of the lead. */
struct agent_window {
	struct agent_record record;
	uint64_t from, to; /* addresses */
	uint32_t lead, gained;
	uint64_t counter; /* as a sample's */
};

/* What a call spanned of the clock, or of the clock and then of one uncore group's readings. */
struct agent_span {
	struct agent_record record;
	uint16_t region; /* the index of its record in the thread's table */
	uint16_t word;   /* WORD_TIME, or the group's first */
	uint32_t domain;
	struct region_range ranges[];
};

struct agent_mapping {
	struct agent_record record;
	uint64_t start, size, offset, inode, time_ns;
	uint64_t build_id_size;
	uint8_t build_id[AGENT_BUILD_ID];
	char path[];
};

/* A thread's samples up to `head` were taken before the mappings that follow in the log. */
struct agent_barrier {
	struct agent_record record;
	uint64_t slot, serial, head;
};

#endif
