/* What wall.c, which follows each thread's state, shares with the files that explain its waits. */
#pragma once

#include "base/idmap.h"
#include "profile/history.h"
#include "profile/wall.h"

struct wall_waking {
	uint64_t time_ns; /* or 0 if there has been none */
	uint32_t step;
	uint32_t tid; /* or 0 for an interrupt */
};

struct wall_stack {
	VEC(uint32_t);
};

struct wall_thread {
	uint32_t pid, tid;
	enum sink_thread_state state;
	uint64_t changed_ns;                  /* when it entered that */
	uint64_t since_ns;                    /* its time before this is accounted for */
	uint64_t run_ns;                      /* on the CPU since its latest sample */
	uint64_t awake_ns;                    /* on the CPU since it was last blocked */
	uint64_t spare_run_ns, spare_wait_ns; /* beyond their whole periods */
	struct wall_stack left;               /* with which it left the CPU */
	struct wall_stack last_run;           /* of its latest sample */
	uint32_t last_cpu;
	bool has_cpu;
	bool was_unfinished; /* its wait went on at the end of the last profile */
	struct wall_waking waking;
	struct history history;
	/* Its latest waits at one point, each with the interrupt that ended it as `cause`. */
	struct {
		VEC(struct history_entry);
	} interrupted;
};

/* The thread that a process was last seen to run Python in. */
struct wall_runner {
	uint32_t tid;
	uint64_t time_ns;
};

struct wall {
	uint64_t period_ns, from_ns, to_ns;
	uint64_t running_ns;
	struct idmap threads;
	struct processes *processes;
	struct causes *causes;
	struct wall_stack marked; /* the stack of the wait in hand */
	void (*charge)(void *arg, const struct wall_charge *charge);
	void *arg;
	struct wall_runner runners[256]; /* by pid */
};

/* Time counts as the samples that would have fallen in it, which keeps counts in proportion. */
static inline uint64_t wall_count(const struct wall *wall, uint64_t *spare_ns, uint64_t ns)
{
	ns += *spare_ns;
	*spare_ns = ns % wall->period_ns;
	return ns / wall->period_ns;
}

static inline uint32_t wall_mark_step(const struct wall *wall, uint32_t mark)
{
	return causes_add_step(wall->causes, NULL, &mark, 1);
}

/* Each charges the time between two moments to the stack with which the thread left the CPU. */
void wall_charge_blocked(struct wall *wall, struct wall_thread *thread, uint64_t from_ns,
			 uint64_t to_ns, struct wall_waking waking);
void wall_charge_ready(struct wall *wall, struct wall_thread *thread, uint64_t from_ns,
		       uint64_t to_ns);

/* Call it for a running thread's sample, once that is its `last_run`. */
void wall_gil_note(struct wall *wall, const struct wall_thread *thread, uint64_t time_ns);
/* The thread that held Python's GIL while this one was blocked on it, or NULL. */
const struct wall_thread *wall_gil_holder(const struct wall *wall,
					  const struct wall_thread *waiter);

/* Charges the waits that were held back in case the thread resumed them. */
void wall_settle(struct wall *wall, struct wall_thread *thread);
