/* Event-Based Branches: what the agent's files and its assembly entries share. */
#pragma once

#include "arch/powerpc/ebb_registers.h"

/* The flat and lean entries take their periods from a table of this many, in turn. */
#define EBB_RELOADS_SHIFT 11

#define EBB_SHORTEST 1000 /* AGENT_EBB_SHORTEST */

/* Offsets in struct ebb_thread. */
#define THREAD_HEAD 0
#define THREAD_RING 8
#define THREAD_STEP 16
#define THREAD_FRAME 24
#define THREAD_IN_CALL 32
#define THREAD_SIGNAL_STACK 40
#define THREAD_WINDOW 48
#define THREAD_SAVES_ALL 56
#define THREAD_PERIOD 64
#define THREAD_TAKEN 72
#define THREAD_CURSOR 80
#define THREAD_LIMIT 88
#define THREAD_OTHER_COUNT 96
#define THREAD_WALKS 104
#define THREAD_STACK_LOW 112
#define THREAD_LAST_FRAME 120
#define THREAD_PLACES 128
#define THREAD_ON_BRANCH 136
#define THREAD_REGION 144
#define THREAD_COUNTING 152
#define THREAD_LOADED(pmc) (160 + 8 * (pmc))

#define WALKS_DEEP 2 /* `walks`, once a chain has been too long for the lean entry */

/* Offsets in struct agent_sample, its size, and its type. */
#define SAMPLE_SIZE 4
#define SAMPLE_ADDRESS 8
#define SAMPLE_WEIGHT 16
#define SAMPLE_STAMP 24
#define SAMPLE_OTHERS 32
#define SAMPLE_CHAIN 38
#define SAMPLE_REGS 40
#define SAMPLE_FLAGS 41
#define SAMPLE_PARTS 48
#define SAMPLE_TYPE 1

/* Offsets in stack_t. */
#define STACK_LOW 0
#define STACK_SIZE 16

/* Offsets in struct ebb_frame, and its size. */
#define FRAME_GPRS 32
#define FRAME_LR 288
#define FRAME_CTR 296
#define FRAME_XER 304
#define FRAME_FPSCR 312
#define FRAME_VSCR 320
#define FRAME_VSRS 336
#define FRAME_SIZE 1360

#ifndef __ASSEMBLER__

#include "agent/agent.h"

#define EBB_LONGEST_RECORD \
	(SAMPLE_PARTS + 8 * (AGENT_COUNTERS + AGENT_MARKS + AGENT_BRANCHES + 1 + AGENT_CHAIN))

/* The interrupted code's registers. It is also the outermost frame of the handler's stack. */
struct ebb_frame {
	uint64_t linkage[4];
	uint64_t gprs[32];
	uint64_t lr, ctr, xer, fpscr;
	uint64_t vscr[2], vsrs[64][2];
};

/* What a thread knows of one of a group's counters. It outlasts the group's turn. */
struct ebb_counter {
	const struct agent_counter *config;
	uint8_t pmc, reads;
	bool has_parts;  /* its records are more than a struct agent_sample */
	uint32_t period; /* the present mean, or 0 if it takes no samples */
	uint32_t weight; /* the mean that its PMC was last loaded around */
	uint32_t left;   /* of that, while the group is stopped; 0 for a random start */
	uint32_t ticks_seen, recent_samples;
	uint64_t carried; /* towards a sample that reads others, before the group last stopped */
	uint64_t recent_events; /* since `ticks_seen` */
};

struct ebb_group {
	struct ebb_counter at[AGENT_COUNTERS];
	uint32_t len;
	uint32_t first;      /* the number that records give its first counter */
	uint32_t ticks;      /* of the watchdog, in this group's turns */
	uint32_t in_windows; /* a bit for each counter; a window follows each sample of the lead */
};

struct ebb_thread {
	uint64_t *head;
	char *ring;
	uint64_t step; /* what a flat sample adds to the head: 0 while paused */
	struct ebb_frame *frame;
	uint64_t in_call; /* the full entry is in its C function */
	const stack_t *signal_stack;
	uint64_t window;    /* its length in the lead's events, while one is open */
	uint64_t saves_all; /* that function may use the floating-point and vector registers */
	uint64_t period;    /* the mean, for the lean entry */
	uint64_t taken;     /* samples, by the lean entry */

	/* Any record fits at `cursor` if that is below `limit`. If not, the lean entry calls C. */
	char *cursor, *limit;
	uint64_t other_count, walks;
	uintptr_t stack_low, last_frame; /* where a frame may start */
	uint8_t places[8];               /* where in a record each PMC's count goes */
	void (*on_branch)(const struct ebb_frame *frame);
	uint64_t region;    /* `self.region`, in the top two bytes */
	uint64_t counting;  /* regions, and not samples */
	uint64_t loaded[8]; /* by PMC: this time's period, or 0 if it takes no samples */

	struct ebb_group group;
	/* What each counter that takes no samples has counted since it was last recorded. */
	uint64_t gained[AGENT_COUNTERS];
	uint64_t window_from;
	char *spare; /* room for a record */

	/* An event lives as long as its first page is mapped, and no descriptor need stay open. */
	struct perf_event_mmap_page *pages[AGENT_COUNTERS];
	struct perf_event_mmap_page **watchdog; /* another thread may take the page away */
	bool seen_off;                          /* branches were off at its last tick */
};

/* The entries find this from their own address. They have no TOC to find anything else with. */
struct ebb_shared {
	int64_t thread_offset; /* of `ebb` from the thread pointer */
	uint32_t reloads[1 << EBB_RELOADS_SHIFT];
};

/* A signal's action, as the program asked for it. */
struct ebb_action {
	void (*handler)(int, siginfo_t *, void *);
	uint64_t mask;
	int flags;
};

extern PER_THREAD struct ebb_thread ebb;
extern struct ebb_shared ebb_shared;

/* The kernel publishes the counter's number while the event is on the PMU. */
static inline bool ebb_is_evicted(void)
{
	return !ebb.pages[0] || !__atomic_load_n(&ebb.pages[0]->index, __ATOMIC_RELAXED);
}

static inline bool ebb_is_counting(void)
{
	return agent.trigger == &ebb_trigger && agent.config.counting;
}

static inline struct pt_regs *regs_of(ucontext_t *context)
{
	return (struct pt_regs *)context->uc_mcontext.gp_regs;
}

#pragma GCC visibility push(hidden)

/* ebb_entry.S */
extern const char ebb_entries[], ebb_entries_end[], ebb_entry_full[], ebb_resume_trap[];
extern const char ebb_entry_flat1[], ebb_entry_flat2[], ebb_entry_flat3[], ebb_entry_flat4[];
extern const char ebb_entry_stamped1[], ebb_entry_stamped2[], ebb_entry_stamped3[],
	ebb_entry_stamped4[];
extern const char ebb_entry_lean1[], ebb_entry_lean2[], ebb_entry_lean3[], ebb_entry_lean4[];
void ebb_read_branches(uint64_t entries[AGENT_BRANCHES]);

/* ebb_sample.c */
void ebb_take_samples(const struct ebb_frame *frame);
/* Sets `cursor` and `limit` as far as is now safe. No branch may come meanwhile. */
void ebb_plan_records(void);

/* ebb_counters.c */
/* The state of one of the config's groups, before its first turn. */
struct ebb_group ebb_new_group(unsigned int index);
/* These two need branches off and the counters frozen. The first notes what is left of each. */
void ebb_save_counters(void);
void ebb_load_counters(void);
void ebb_zero_counters(void);
uint64_t ebb_read_pmc(uint64_t pmc);

/* ebb_turns.c */
/* Chooses the thread's first group. The others are kept below `top`; gives their start. */
char *ebb_begin_turns(char *top);
/* For each tick of the watchdog at which branches are coming as they should. */
void ebb_take_turns(void);
/* seccomp() and prctl(), for syscall(). */
long syscall_filter(long number, long a, long b, long c, long d, long e);

/* ebb_forks.c */
void ebb_forks_install(void);
/* Keeps forks waiting until it is released. Gives false if one has begun. */
bool ebb_hold_forks(void);
void ebb_release_forks(void);
void ebb_forget_forks(void); /* in a child */
/* Sleeps a moment, or gives false if this wait has been long enough. */
bool ebb_nap(unsigned int *naps);

/* ebb.c */
/* `in_entry`: the tick interrupted an entry, whose work must be left alone. */
void ebb_watchdog(bool in_entry);
/*
 * Puts that group on the PMU, frozen, in place of any other. Gives 0 or an errno: EBUSY if someone
 * else holds the PMU, and EAGAIN during a fork. If the events cannot even be opened, the other
 * group stays.
 */
int ebb_open_counters(const struct agent_group *group);
/* Turns branches off and freezes the counters; and starts both again. */
void ebb_freeze_counters(void);
void ebb_thaw_counters(void);
/* Gives whether branches were on. */
bool ebb_turn_off(void);
/* Turns branches on again, with a new period. SIGILL must not be blocked. */
void ebb_resume(void);

/* ebb_region.c */
/* Empties the PMCs into the open regions. The counters must be frozen, and branches off. */
void ebb_region_carry(bool is_branch);
/* The PMCs no longer hold this thread's counts. */
void ebb_region_lose(void);

/* ebb_freeze.c */
struct region_thread;
/* The thread's CPU time is accounted for from now. */
void ebb_freeze_reset(void);
/* Books the CPU time since the last carry, and any that was frozen. It may spoil the PMCs. */
void ebb_freeze_account(struct region_thread *thread, bool was_live, bool is_branch);

/* ebb_finish.c */
/* For a signal handler that has interrupted no entry. It may block every signal but SIGILL. */
void ebb_finish_if_asked(void);

/* interrupted.c */
/* Whether a call that sleeps has done nothing yet, so that it can be started again. */
bool ebb_call_only_waits(long number, const unsigned long *args);
/* Fails a call that the kernel restarted for us, if a signal has come since that should fail it. */
void ebb_undo_restart(ucontext_t *context);

/* ebb_defer.c */
bool ebb_interrupted_entry(ucontext_t *context);
/* Every signal but SIGILL must be blocked. Gives false if the caller must send this one again. */
bool ebb_defer(const siginfo_t *info, const struct ebb_action *action, ucontext_t *context);
/* Gives whether the signal was the trap that follows a deferral. */
bool ebb_end_deferral(const siginfo_t *info, ucontext_t *context);

/* ebb_signals.c */
#define WATCHDOG_SIGNAL SIGURG
void ebb_signals_install(void);
/* Puts the wrapper in front of whatever action the kernel has now, if that needs one. */
void ebb_adopt(int number);
void ebb_on_signal(int number, siginfo_t *info, void *context);
/* What is blocked while the action's handler runs. */
uint64_t ebb_handler_mask(int number, const struct ebb_action *action);
void ebb_call_handler(const struct ebb_action *action, siginfo_t *info, ucontext_t *context);
int ebb_sigaction(int number, const struct sigaction *action, struct sigaction *old);
void ebb_reveal(bool for_exec);
void ebb_conceal(void);

#pragma GCC visibility pop

#endif
