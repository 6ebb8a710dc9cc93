/* The agent's insides. It lives in other people's programs: see pmutool-ebb(7) for its rules. */
#pragma once

#include "agent/pmutool.h"
#include "agent/protocol.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <threads.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

/* Other models may allocate at a thread's first use. */
#define PER_THREAD __thread __attribute__((tls_model("initial-exec")))

static inline void errno_restore(const int *saved)
{
	errno = *saved;
}

/* Puts errno back at the end of the scope. */
#define KEEP_ERRNO const int kept_errno __attribute__((cleanup(errno_restore), unused)) = errno

enum {
	SIGNAL_STACK = 256 << 10, /* the program's own SA_ONSTACK handlers may land here too */
	HANDLER_STACK = 128 << 10,
};

/* The functions that the agent stands in front of. */
#define WRAPPED(each) \
	each(execve) each(execvpe) each(fexecve) each(execveat) each(posix_spawn) \
		each(posix_spawnp) each(system) each(popen) each(_Fork) each(pthread_create) \
			each(thrd_create) each(pthread_cancel) each(sigaction) each(sigaltstack) \
				each(pthread_sigmask) each(signal) each(__sysv_signal)

struct wrapped {
#define MEMBER(name) __typeof__(name) *name;
	WRAPPED(MEMBER)
#undef MEMBER
};

/* The writer's end of a slot's ring. */
struct channel {
	struct agent_slot *slot; /* NULL if it is closed */
	char *ring;
	uint64_t serial;
};

struct thread {
	struct channel channel;
	bool armed;
	char *memory; /* guard, signal stack, guard, handler stack */
	uintptr_t stack_low, stack_high;
	stack_t asked_stack;  /* what the program believes its alternate stack to be */
	stack_t signal_stack; /* what it is */
	uint64_t random;
	uint32_t tid;
	int paused;
};

/* What makes samples happen. Every call is about the calling thread. */
struct trigger {
	void (*install)(void); /* once for each program */
	int (*start)(void);    /* gives 0 or an errno */
	void (*stop)(void);
	int (*sigaction)(int number, const struct sigaction *action, struct sigaction *old);

	/* The rest may be NULL. */
	void (*pause)(void);
	/*
	 * Gives the kernel the signal state that the program believes in, for a new thread or
	 * program to inherit, and then takes it back. Both may be called after vfork().
	 */
	void (*reveal)(bool for_exec);
	void (*conceal)(void);
};

struct agent {
	struct agent_header *header;
	const struct trigger *trigger; /* NULL if the agent only passes calls on */
	struct agent_config config;
	struct channel log;
	pid_t pid; /* of the process that this memory describes */
	const char *library;
	char setting[96]; /* AGENT_VARIABLE's entry */
	__typeof__(pmutool_handler) *handler;
	struct wrapped next;
};

extern struct agent agent;
extern PER_THREAD struct thread self;
extern const struct trigger timer_trigger, ebb_trigger;

/* agent.c */

/* Each does its work once. Another library's constructor may call a wrapper before ours runs. */
const struct wrapped *agent_next(void);
void agent_start(void);

/* The next definition of a function of which glibc has those two versions. */
void *agent_find_newer(const char *name, const char *older, const char *newer);

/* False in a child of vfork(), which borrows the parent's memory, or of a raw clone(). */
static inline bool agent_is_home(void)
{
	return getpid() == agent.pid;
}

static inline bool agent_is_closed(void)
{
	return __atomic_load_n(&agent.header->closed, __ATOMIC_RELAXED);
}

/* Whether the program that an exec starts now could load the agent and attach. */
bool agent_is_reachable(void);

/* `subject` may be NULL. */
void agent_note(unsigned int kind, int errnum, const char *subject);
void agent_take_back_note(unsigned int kind);

/* channel.c */

/* Claims a slot, or notes why it cannot. The launcher sees nothing until channel_publish(). */
bool channel_open(struct channel *channel);
void channel_publish(struct channel *channel, enum agent_slot_state state);
void channel_close(struct channel *channel);

struct part {
	const void *bytes;
	size_t size; /* a multiple of 8 */
};

/* Appends a whole record, or gives false if there is no room. */
bool channel_write(const struct channel *channel, const struct part *parts, size_t count);

/* Records a sample with the parts that its fields announce, and calls the user's handler. */
struct sample_parts {
	const uint64_t *others, *marks, *branches, *chain, *regs;
	const void *stack;
};

void channel_sample(struct agent_sample *sample, const struct sample_parts *parts,
		    uint64_t stack_pointer);

/* exec.c: the two ways out of POWER's syscall(), which is in assembly. */

long syscall_exec(long number, long a, long b, long c, long d, long e);
long syscall_failed(int errnum);

/* modules.c */

/* Logs the libraries that have been loaded since the last call. */
void modules_update(void);
/* Logs all that the parent had logged. */
void modules_after_fork(void);

/* thread.c */

void thread_begin_main(void);
void thread_after_fork(void);
void thread_before_exec(void);
void thread_after_failed_exec(void);
void thread_disarm(void);
/* A number below `bound`. */
uint64_t thread_random(uint64_t bound);

static inline char *thread_handler_stack_top(void)
{
	return self.memory + 2 * (size_t)getpagesize() + SIGNAL_STACK + HANDLER_STACK;
}

/* signals.c */

/* Gives the thread our alternate stack unless it has a usable one, and takes it away again. */
void signal_stack_install(void);
void signal_stack_remove(void);

/* Masks as the kernel has them: libc's functions refuse the signals that it keeps for itself. */
#define SIGNAL_BIT(number) (UINT64_C(1) << ((number)-1))
#define SIGNAL_BITS(set) ((set)->__val[0])

/* Gives the old mask. */
uint64_t signal_mask(int how, uint64_t mask);
