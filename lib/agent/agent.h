/*
 * The agent is the library that the launcher (pmutool) preloads into a program. In each thread a
 * trigger, either a timer or POWER's Event-Based Branches, interrupts the program to take samples.
 * The thread writes them to its channel: a slot and a ring in memory shared with the launcher. The
 * agent stands in front of the libc functions that start threads and programs, so that it follows
 * them, and of those through which the program could see it or be harmed by it. What it takes from
 * the process is its footprint. pmutool-ebb(7) lists what it promises.
 */
#pragma once

#include "agent/pmutool.h"
#include "agent/protocol.h"
#include "agent/word_ring.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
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
	SIGNAL_STACK = 256 << 10,  /* the program's own SA_ONSTACK handlers may land here too */
	ENTRY_STACK = 64 << 10,    /* for the C half of an EBB entry */
	HANDLER_STACK = 128 << 10, /* the same, with the user's handler */
};

/* An older glibc lacks these. */
typedef int pidfd_spawn_function(int *pidfd, const char *path,
				 const posix_spawn_file_actions_t *actions,
				 const posix_spawnattr_t *attr, char *const argv[],
				 char *const envp[]);
#if !__GLIBC_PREREQ(2, 39)
pidfd_spawn_function pidfd_spawn, pidfd_spawnp;
#endif
#if !__GLIBC_PREREQ(2, 34)
pid_t _Fork(void);
int execveat(int fd, const char *path, char *const argv[], char *const envp[], int flags);
#endif

/* The functions that the agent stands in front of: those of every glibc, and the newer ones. */
#define WRAPPED(each) \
	each(execve) each(execvpe) each(fexecve) each(syscall) each(posix_spawn) \
		each(posix_spawnp) each(system) each(popen) each(pthread_create) each(thrd_create) \
			each(pthread_cancel) each(mlockall) each(sigaction) each(sigaltstack) \
				each(pthread_sigmask) each(signal) each(__sysv_signal)
#define WRAPPED_NEWER(each) each(pidfd_spawn) each(pidfd_spawnp) each(_Fork)

struct wrapped {
#define MEMBER(name) __typeof__(name) *name;
	WRAPPED(MEMBER)
	WRAPPED_NEWER(MEMBER)
#undef MEMBER
};

/* The writer's end of a slot's ring. */
struct channel {
	struct agent_slot *slot; /* NULL if it is closed */
	char *ring;
	uint64_t serial;
};

struct agent_thread {
	struct channel channel;
	bool armed;
	bool is_known; /* the agent has begun to follow it, or has tried to */
	char *memory;  /* a guard page, the stack of any EBB entry, and the signal stack */
	struct python_reader *python; /* after those, if the config asks for it */
	uintptr_t stack_low, stack_high;
	stack_t asked_stack;  /* what the program believes its alternate stack to be */
	stack_t signal_stack; /* what it is */
	uint64_t random;
	int64_t accounted; /* its CPU time up to here is in some account */
	uint32_t tid;
	int paused;
	uint16_t region; /* for its samples */
};

/* What makes samples happen. Every call is about the calling thread. */
struct trigger {
	void (*install)(void); /* once for each program */
	int (*start)(void);    /* gives 0 or an errno */
	void (*stop)(void);
	int (*sigaction)(int number, const struct sigaction *action, struct sigaction *old);

	/* The rest may be NULL. */
	void (*pause)(void);
	void (*settle)(void);      /* accounts for the time since the trigger's last signal */
	void (*adopt)(int number); /* after libc has set an action without sigaction() */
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
	pid_t pid;         /* of the process that this memory describes */
	bool locks_future; /* the program has called mlockall(MCL_FUTURE) */
	bool has_python;   /* of a version whose frames we can read */
	const char *library;
	char setting[96]; /* AGENT_VARIABLE's entry */
	__typeof__(pmutool_handler) *handler;
	struct wrapped next;
	/* libc's own, past any library that stands in front of them */
	__typeof__(pthread_mutex_init) *mutex_init;
	__typeof__(pthread_mutex_lock) *mutex_lock;
};

/* While the agent is at work, the functions that it calls are not counted as the program's. */
struct function_busy {
	uint8_t level; /* how many hooks are at work; a signal handler may start one in another */
	/* CALLING_ bits; 0 while the agent runs a signal handler of the program's. */
	uint8_t calling;
	uintptr_t frame; /* of the first hook */
};

enum {
	CALLING_SIMPLY = 1, /* only the calls that come straight from the agent are its own */
	CALLING_DEEPLY = 2, /* so are those that libc makes meanwhile */
};

extern PER_THREAD struct function_busy function_busy;

static inline void function_unmute(const uint8_t *calling)
{
	function_busy.calling = *calling;
}

/* To the end of the scope, no call of libc's is counted. */
#define MUTE_FUNCTIONS \
	const uint8_t unmuted __attribute__((cleanup(function_unmute), unused)) = \
		function_busy.calling; \
	function_busy.calling |= CALLING_DEEPLY

/* Keeps the compiler from moving memory accesses across a point where a handler may run. */
#define signal_fence() __atomic_signal_fence(__ATOMIC_SEQ_CST)

/*
 * Set while the agent holds pointers to the thread's regions. If a signal handler forks then, the
 * child goes on with that work, so it must keep the memory. A jump out of a handler may leave this
 * set, which only makes later children keep the memory too.
 */
extern PER_THREAD bool region_in_use __attribute__((visibility("hidden")));

static inline void region_restore_use(const bool *was_in_use)
{
	signal_fence();
	region_in_use = *was_in_use;
}

/* Sets that to the end of the scope. Every way into the regions begins with this. */
#define USE_REGIONS \
	const bool was_in_use __attribute__((cleanup(region_restore_use), unused)) = \
		region_in_use; \
	region_in_use = true; \
	signal_fence()

extern char __ehdr_start[] __attribute__((visibility("hidden")));
extern char _end[] __attribute__((visibility("hidden")));

/* Whether the address is in the agent's own library. */
static inline bool agent_holds(uintptr_t address)
{
	return address >= (uintptr_t)__ehdr_start && address < (uintptr_t)_end;
}

extern struct agent agent;
extern PER_THREAD struct agent_thread self;
extern const struct trigger timer_trigger, ebb_trigger, no_trigger;

/* agent.c */

/* Each does its work once. Another library's constructor may call a wrapper before ours runs. */
const struct wrapped *agent_next(void);     /* may leave WRAPPED_NEWER unset */
const struct wrapped *agent_next_all(void); /* may allocate memory */
void agent_start(void);
/* The work of pmutool_pause(), with 1, and of pmutool_resume(), with -1. */
void agent_pause(int change);
/* Whether it must start before any library's constructor, whose calls may be counted. */
bool agent_is_wanted_early(void);

/* The next definition of a function of which glibc has those two versions. */
void *agent_find_newer(const char *name, const char *older, const char *newer);

/* glibc has gettid() only from 2.30. */
static inline pid_t agent_tid(void)
{
	return (pid_t)syscall(SYS_gettid);
}

/*
 * The kernel reads a signal mask before it looks at what to do with it, so this call tells whether
 * an address can be read, and does nothing. Sandboxes allow it, unlike process_vm_readv().
 */
static inline bool agent_can_read(uint64_t address)
{
	return syscall(SYS_rt_sigprocmask, -1L, address, NULL, sizeof(uint64_t)) && errno == EINVAL;
}

/* Raises a number that threads share to at least `least`. */
static inline void agent_raise(uint64_t *number, uint64_t least)
{
	for (uint64_t seen = 0;
	     seen < least && !__atomic_compare_exchange_n(number, &seen, least, false,
							  __ATOMIC_RELAXED, __ATOMIC_RELAXED);)
		;
}

static inline void agent_account(enum agent_account account, int64_t amount)
{
	__atomic_fetch_add(&agent.header->accounts[account], amount, __ATOMIC_RELAXED);
}

/* The calling thread's, in nanoseconds, also from before an exec. Under EBB, only user time. */
int64_t agent_cpu_time(void);

/*
 * Whether `agent` describes the calling process. It does not in a child of vfork(), which borrows
 * its parent's memory, or in that of a raw clone().
 */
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

/* How many bytes could be written now. */
static inline size_t channel_room(const struct channel *channel)
{
	/* Acquire: the launcher has finished with all that lies before the tail. */
	const uint64_t used =
		channel->slot->head - __atomic_load_n(&channel->slot->tail, __ATOMIC_ACQUIRE);

	return used < agent.config.ring_size ? agent.config.ring_size - used : 0;
}

/* The free part of the ring, for a record whose length is not known beforehand. */
static inline struct word_ring channel_words(const struct channel *channel)
{
	const uint64_t word = sizeof(uint64_t), next = channel->slot->head / word;

	return (struct word_ring){(uint64_t *)channel->ring, agent.config.ring_size / word - 1,
				  next, next + channel_room(channel) / word};
}

/* Publishes the words that were written, after making the first a struct agent_record. */
static inline void channel_commit(const struct channel *channel, const struct word_ring *out,
				  enum agent_record_type type)
{
	const uint64_t word = sizeof(uint64_t), first = channel->slot->head / word;

	*word_ring_at(out, first) = type | (out->next - first) * word << 32;
	__atomic_store_n(&channel->slot->head, out->next * word, __ATOMIC_RELEASE);
}

struct channel_part {
	const void *bytes;
	size_t size; /* a multiple of 8 */
};

/* Gives false, and writes nothing, if there is no room for all of them. */
bool channel_put(struct word_ring *out, const struct channel_part *parts, size_t count);
/* Appends a whole record, or gives false if there is no room. */
bool channel_write(const struct channel *channel, const struct channel_part *parts, size_t count);

/* Calls the user's handler, if there is one. */
void channel_call_handler(uint64_t address, uint64_t stack_pointer, uint64_t weight,
			  const uint64_t *others, size_t other_count);

/* exec.c */

/* Gives the end. snprintf() is not safe after fork() or in a signal handler, and exec is. */
char *agent_put_number(char *at, unsigned int number);

/* Two ways out of POWER's syscall(), which is in assembly. */
long syscall_exec(long number, long a, long b, long c, long d, long e);
long syscall_failed(int errnum);

/* footprint.c */

struct footprint_cost {
	size_t bytes, mappings;
};

/* Gives false if the limits leave no room for even one thread. */
bool footprint_begin(void);
/*
 * Unmaps all the private memory but the thread's own, `kept`, and forgets the rest's cost. If the
 * rest `is_in_use`, it stays, and blank pages stand in for the shared memory that a child lacks.
 */
void footprint_after_fork(const void *kept, bool is_in_use);
void footprint_map_blank(const volatile void *start, size_t size);

/* Asks before mapping anything. If a limit is too near, it makes a note and gives false. */
bool footprint_take(struct footprint_cost cost);
/* The same for a thread that has started, so a refusal is not noted as one that could not. */
bool footprint_take_more(struct footprint_cost cost);
/* Whether the process has a limit on its address space or its data. */
bool footprint_is_limited(void);
void footprint_give(struct footprint_cost cost);
size_t footprint_bytes(void);

/* These make a note and give NULL if they fail. A forked child does not get shared memory. */
void *footprint_map_private(size_t size);
void *footprint_map_shared(uint64_t offset, size_t size);
void footprint_unmap(void *start, size_t size);

/* Visits all of the agent's memory. */
void footprint_each(void (*visit)(char *start, size_t size, void *arg), void *arg);

/* function_calls.c */

/* The thread has left all its calls, as by pthread_exit(). */
void function_end_all(void);

/* modules.c */

/* Logs the libraries that have been loaded since the last call. */
void modules_update(void);
/* The same as the process exits, for any that were loaded unnoticed. */
void modules_at_exit(void);
/* A child would find the linker's lock held for ever, so a fork waits for an update to end. */
void modules_hold_updates(bool hold);
/* Logs all that the parent had logged. */
void modules_after_fork(void);

/* python.c */

/* Writes a RECORD_PYTHON, unless the thread is in no Python function. It needs `has_python`. */
bool python_record(uint32_t most_frames);

/* region_thread.c: what the rest of the agent tells the regions (region.h). */

void region_install(void);
/* These two are called after the thread's trigger has started, and before it stops. */
void region_thread_begin(void);
void region_thread_end(void);
/* Saves the totals as final, for an exec or an exit; or takes that back after a failed exec. */
void region_finish_process(bool for_exec);
void region_after_failed_exec(void);
/* Before a fork, and after it in the parent. */
void region_around_fork(bool is_before);
/* Before the footprint lets go of the memory. Gives whether interrupted work still uses that. */
bool region_after_fork(void);
/* Follows `self.paused`. */
void region_pause(void);

/* thread.c */

struct footprint_cost thread_cost(void);
void thread_begin_main(void);
/* Follows the calling thread from now on, if it was started behind the agent's back. */
void thread_adopt(void);
void thread_after_fork(void);
void thread_before_exec(void);
void thread_after_failed_exec(void);
void thread_disarm(void);
/* Adds the thread's CPU time since the last call to an account. ACCOUNT_SAMPLED heeds a pause. */
void thread_account(enum agent_account account);
/* Brings the accounts up to date, if the thread is being sampled. */
void thread_settle(void);

/* A number below `bound`. */
static inline uint64_t thread_random(uint64_t bound)
{
	self.random = self.random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
	return (uint64_t)((unsigned __int128)self.random * bound >> 64);
}

/* The low end of the thread's signal stack, and the top of the stack of its EBB entries. */
char *thread_signal_stack(void);

/* signals.c */

/* Gives the thread our alternate stack unless it has a usable one. */
void signal_stack_install(void);
/* Gives false if the thread is running on it. */
bool signal_stack_remove(void);

/* Masks as the kernel has them: libc's functions refuse the signals that it keeps for itself. */
#define SIGNAL_BIT(number) (UINT64_C(1) << ((number)-1))
#define SIGNAL_BITS(set) ((set)->__val[0])

/* Gives the old mask. */
uint64_t signal_mask(int how, uint64_t mask);

/* Gives the old mask. Under EBB, SIGILL must always get through. */
static inline uint64_t signal_block_all(void)
{
	return signal_mask(SIG_BLOCK, ~SIGNAL_BIT(SIGILL));
}

static inline void signal_restore_mask(const uint64_t *mask)
{
	signal_mask(SIG_SETMASK, *mask);
}

/* To the end of the scope, none of the program's signal handlers can run. */
#define BLOCK_SIGNALS \
	const uint64_t old_mask __attribute__((cleanup(signal_restore_mask), unused)) = \
		signal_block_all()

/* The kernel's layout, which is the same on all our machines. */
struct kernel_action {
	void (*handler)(int, siginfo_t *, void *);
	unsigned long flags;
	void *restorer;
	uint64_t mask;
};

void kernel_sigaction(int number, const struct kernel_action *action, struct kernel_action *old);

/* arch/powerpc/agent/interrupted.c */

/* Has a call that our signal made fail run again, unless one of the program's is waiting too. */
void signal_undo_interruption(ucontext_t *context);
