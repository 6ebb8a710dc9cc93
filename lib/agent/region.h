/*
 * Regions, inside the program.
 *
 * A thread has a node for each path that it has entered, and the open regions are the chain from
 * its current node to the root. A begin stores the counters in the node's `start`. An end adds the
 * difference to the node's record, in memory that the launcher reads.
 *
 * Whatever moves a counter, such as a pause or the emptying of a 32-bit PMC, moves the `start` of
 * every open node by as much, and changes the thread's epoch. That can happen in a signal handler,
 * so a reader compares the epoch before and after, and reads again if it has changed.
 */
#pragma once

#include "agent/agent.h"
#include "agent/region_protocol.h"

struct region_node {
	/* The next begin is guessed to be of `last_child->successor`. Neither is ever NULL. */
	struct region_node *last_child, *successor;
	struct region_node *parent, *same_hash;
	struct region_record *record;
	struct region_thread *thread;
	uint64_t name_mask;   /* of the bytes of its first word that the name and its NUL fill */
	uint32_t short_until; /* the first offset in a page at which one load cannot check it */
	uint16_t name_size;   /* with the NUL */
	uint16_t index, depth;
	bool mismatched;
	bool is_paused;     /* its call is, for its OpenMP workers to see */
	bool is_open;       /* in a live table: its start is that of a call that has not ended */
	uint32_t logged;    /* calls, of REGION_LOGGED_CALLS */
	uint64_t log_at;    /* a call that ends before this time has nothing to log */
	uint64_t watched;   /* when the open call began, if region_watch() chose it; or 0 */
	uint64_t others_ns; /* the other threads' CPU time then */

	/* See function.h. `call` is the nearest function's node, from this one out; or the root. */
	struct region_node *call;
	uint16_t function;     /* its number plus 1, or 0 for a marked region */
	bool has_begun;        /* its call is open, and has its start */
	bool is_spare;         /* see REGION_SPARE */
	uintptr_t frame;       /* of its call; UINTPTR_MAX if no return can end it */
	uint64_t earlier_time; /* of its call, which a pause has added to the record already */
	struct region_durations *durations;

	uint64_t time_at_join;            /* its record's, when the thread last joined it */
	uint64_t reset_calls, reset_time; /* in a live table: the totals at its last reset */
	_Alignas(uint64_t) char name[REGION_NAME_MAX + 1];
	uint64_t start[]; /* and then as many words again, for an end to read into */
};

/* It is wiped by a fork, so that the child of a raw clone() keeps away from its parent's table. */
struct region_stack {
	uint64_t epoch; /* odd while POWER's fast path may run */
	struct region_node *current;
	const volatile uint32_t *on_pmu; /* 0 once the EBB group has been evicted */
};

struct region_counter {
	int fd;
	uint64_t id; /* the kernel's, or 0 if there is no descriptor */
	struct perf_event_mmap_page *page;
	uint64_t sure_until; /* see region_fd_is_sure() */
};

struct region_group_state {
	bool live;
	int cpu;            /* for a shared group, where the thread last was */
	uint32_t domain;    /* and which of the launcher's that is in */
	uint64_t since;     /* what has been counted before this time is safe from a loss */
	uint64_t retry_at;  /* when to open it again */
	uint64_t opened_ns; /* on the thread's CPU-time clock */
};

enum {
	REGION_BUCKETS = 256
};

/* A bit for each depth, from 1. */
typedef unsigned __int128 region_depths;

struct region_thread {
	struct region_thread *next;
	struct region_stack *stack;
	struct channel channel; /* a copy of the thread's, so that a fork does not change it */
	struct region_node *root;
	const struct region_node *beginning; /* it is current, but has no start yet */
	uint32_t node_count, chunk_count, depth_at_fork;
	bool calibrated, paused, logging;
	bool is_inherited; /* it is the parent's, which a forked child keeps for `region_in_use` */
	uint32_t vfork_checks; /* how many more sites must check for a child of vfork() */
	uint64_t touched;      /* bytes of its ring that will cause no page fault */
	uint32_t tid;
	uint32_t finishing;    /* for ebb_finish.c */
	uint64_t first_cpu_ns; /* its CPU time when it began to count */
	bool was_adopted;      /* the agent did not see it start */

	/* Regions past a limit are skipped with all that they hold. */
	uint64_t skipped, skipped_names;

	/* See region_team.h. The innermost is parked first. */
	region_depths joined;
	const struct region_node *paused_team; /* its first thread's node, if that was paused */
	uint32_t parked_count;
	struct region_node *parked[REGION_DEPTH_MAX];

	/* While it is held, every reading is `frozen`, so that nothing is counted. */
	uint32_t holds;
	uint64_t frozen[REGION_WORDS];

	uint64_t trial[WORD_VALUES + REGION_EVENTS]; /* a group's first reading */
	struct region_group_state groups[REGION_GROUPS];
	struct region_counter counters[REGION_EVENTS];
	struct region_node *buckets[REGION_BUCKETS];
	struct region_chunk {
		char *nodes, *records;
		size_t mapped; /* how many chunks its mappings hold, from this one on */
	} chunks[];            /* as many as the table has */
};

/* So that calls between these files need no TOC to be restored, and can be tail calls. */
#pragma GCC visibility push(hidden)

extern struct region_config region_config;
/* A fork in a signal handler changes these two at any moment. So read each once, into a variable.
 */
extern PER_THREAD struct region_thread *volatile region_self; /* or NULL */
extern PER_THREAD struct region_stack *volatile region_stack; /* never NULL */
/* How many regions were open at the fork that made this thread. Their ends are no mistake. */
extern PER_THREAD uint32_t region_inherited;

/* The calling thread's regions, or NULL if it has none or they are finished. It makes none. */
static inline struct region_thread *region_active(void)
{
	return region_stack->current ? region_self : NULL;
}

static inline uint64_t region_epoch(const struct region_stack *stack)
{
	signal_fence();

	const uint64_t epoch = __atomic_load_n(&stack->epoch, __ATOMIC_RELAXED);

	signal_fence();
	return epoch;
}

/* region_calls.c: what the program's calls lead to. They are quicker ones under EBB. */
extern struct pmutool_agent_calls region_calls;

/* region.c: the tree. */

void region_begin(const char *name);
void region_end(const char *name);
/* The same for a node that is known: a child of the current one, and the current one itself. */
void region_enter(struct region_thread *thread, struct region_node *node);
void region_leave(struct region_thread *thread, struct region_node *node);
/* Leaves the innermost region, and adds nothing to its record. */
void region_abandon(struct region_thread *thread);
/* Adds a node under the current one, or gives NULL if there is no memory. */
struct region_node *region_add_node(struct region_thread *thread, const char *name);
/* The same under any parent, while regions are open. None of them is charged with it. */
struct region_node *region_add_quietly(struct region_thread *thread, struct region_node *parent,
				       const char *name);
void region_wipe_on_fork(const struct region_thread *thread, bool wipe);
void region_unmap_nodes(struct region_thread *thread);

/* region_log.c: what the launcher needs to tell how the calls of different threads overlap. */

/* Before a call begins. For a few calls, it notes how much CPU time the other threads use. */
void region_watch(struct region_thread *thread, struct region_node *node);
/* Adds a call, or the part of it so far, to its record, and logs its span if that is due. */
void region_add_elapsed(struct region_thread *thread, struct region_node *node,
			const uint64_t *elapsed);
/* After a call has ended. */
void region_after_end(struct region_thread *thread, struct region_node *node);
/* Does the rest of those two for EBB's quick path, which has added the call to its record. */
void region_log_late(struct region_node *node, uint64_t end, uint64_t time);
/* Adds the open calls so far, for a pause; or one shared group's part, for a move to another. */
void region_split(struct region_thread *thread);
void region_split_group(struct region_thread *thread, uint32_t group, const uint64_t *words);
void region_touch_ring(struct region_thread *thread);
uint64_t region_clock_ns(clockid_t clock);

/* region_live.c: showing the launcher where the thread's life and its open calls began. */

/* Says whether the node's call is open. */
void region_set_open(struct region_node *node, bool is_open);
/* The starts have moved, and are hidden until region_show_starts(). */
void region_hide_starts(const struct region_thread *thread);
void region_show_starts(const struct region_thread *thread);

/* region_thread.c: a thread's life. */

/* The calling thread's state, which is made at its first call; or NULL if it cannot have any. */
struct region_thread *region_thread(void);
/* Tells the launcher why a thread for which that gave NULL cannot count the region. */
void region_note_uncounted(const char *name);
/*
 * Blocks signals, and keeps other threads from changing the list of threads or the limit on
 * descriptors. Gives the old mask.
 */
uint64_t region_lock(void);
void region_unlock(uint64_t mask);
/* Saves the thread's totals as final, or takes that back. */
void region_finish(struct region_thread *thread);
void region_unfinish(struct region_thread *thread);
/* Calls it for every other thread, under the lock, and gives how often it gave true. */
size_t region_count_others(bool (*visit)(struct region_thread *thread));

/* region_unseen.c: finding the CPU time of threads that count nothing. */

/* For a new program, and for a forked child. */
void region_unseen_reset(void);
/* For the calling thread, as it leaves the list of threads. */
void region_unseen_end_thread(const struct region_thread *thread);
/* Tells the launcher, for an exec or an exit. Both of these need region_lock(). */
void region_unseen_report(const struct region_thread *threads);

/* region_reading.c: readings, and what moves them. */

void region_new_epoch(struct region_thread *thread);
/* Sets the node's start to now. */
void region_stamp(struct region_thread *thread, struct region_node *node);
/* What has been counted since then. It lasts until the node's next reading. */
const uint64_t *region_elapsed(struct region_thread *thread, struct region_node *node);

/* Nothing between these is counted. A pause, unlike our own work, is part of the thread's life. */
void region_hold(struct region_thread *thread);
void region_release(struct region_thread *thread, bool is_pause);

static inline void region_end_own_work(struct region_thread *const *thread)
{
	region_release(*thread, false);
}

/*
 * The rest of the scope is the agent's own work, which no region is charged with. Signals wait,
 * since a handler's regions would count nothing, and a jump out of one would never end the hold.
 */
#define UNCOUNTED(thread) \
	BLOCK_SIGNALS; \
	struct region_thread *const held __attribute__((cleanup(region_end_own_work))) = thread; \
	region_hold(held)

/* The group's words have dropped by these amounts. */
void region_carry(struct region_thread *thread, uint32_t group, const uint64_t *amounts);
/* The group cannot be read, and counts as 0 until it is recovered, when it starts from 0 again. */
void region_lose(struct region_thread *thread, uint32_t group);
void region_recover(struct region_thread *thread, uint32_t group);

/*
 * Writes the totals so far of the thread's life and root, for the first so many groups. Gives false
 * if some could not be read.
 */
bool region_save_totals(struct region_thread *thread, uint32_t groups);
/* Says whether the open calls of functions end where those totals were saved. */
void region_cut_calls(const struct region_thread *thread, bool is_cut);

/* region_counters.c: the kernel's groups. */

void region_counters_open(struct region_thread *thread);
/* Reads one group into its words, or gives false. The thread need not be the caller. */
bool region_counters_read(struct region_thread *thread, uint32_t group, uint64_t *words);
/* Where the launcher can read the group. */
union region_descriptor region_counters_descriptor(const struct region_thread *thread,
						   uint32_t group);
/* Tries again for a group that was lost, unless the last try was only a moment ago. */
void region_counters_reopen(struct region_thread *thread, uint32_t group);
/* A forked child has the descriptors, but not the `mapped` pages. */
void region_counters_close(struct region_thread *thread, bool mapped);

/* region_fd.c: descriptors that the program neither misses nor can confuse with its own. */

/* Takes over the descriptor of a perf event. Gives 0 or an errno. */
int region_fd_keep(struct region_counter *counter, int fd);
/* Asks the kernel. False once the program has closed it. */
bool region_fd_is_ours(const struct region_counter *counter);
/* The same before a read. Where functions are counted, it mostly needs no system call. */
bool region_fd_is_sure(struct region_counter *counter);
/* The program is about to replace a descriptor. */
void region_fd_doubt_all(void);
void region_fd_close(struct region_counter *counter);

/* arch/powerpc/agent/ebb_region.c */

void ebb_region_choose_calls(void);
/* Starts reading the EBB group, if that is on the PMU. */
void ebb_region_join(struct region_thread *thread);
bool ebb_region_read(uint64_t *words);
void ebb_region_tag_samples(void);
/* Empties the calling thread's PMCs now, and so brings its gaps and its CPU time up to date. */
void ebb_region_settle(void);

/* arch/powerpc/agent/ebb_finish.c */

/* Has the other threads finish themselves, and holds them until they are killed or released. */
void ebb_finish_others(bool for_exec);
void ebb_release_others(void);
/* Gives whether region_finish_process() will be called at the very end of this exit(). */
bool ebb_finish_after_destructors(void);

static inline void region_tag_samples(uint16_t index)
{
	self.region = index;
#ifdef __powerpc64__
	ebb_region_tag_samples();
#endif
}

#pragma GCC visibility pop
