/* A thread's life: its memory, its slot and its trigger. */
#include "agent/agent.h"

#include "python/capture.h"

#include <linux/futex.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <time.h>

/* The kernel keeps at least this much below the top of the first stack free of other mappings. */
#define STACK_GAP ((uintptr_t)128 << 20)

extern void *__libc_stack_end;

enum {
	OUTER_FRAMES = 2048, /* more than libc's frames take at the top of a thread's stack */
};

/* Lies in the new thread's memory, since a free() there would make libc set up an arena for it. */
struct thread_launch {
	void *routine, *arg;
	char *memory;
	uintptr_t stack_low, stack_high;
	uint32_t waiting; /* a futex: the creator has yet to fill in the stack */
};

static pthread_key_t ending;
static bool has_key;

static size_t entry_stack_size(void)
{
	if (agent.config.trigger != TRIGGER_EBB || agent.config.flat)
		return 0;
	return *agent.config.handler ? HANDLER_STACK : ENTRY_STACK;
}

static size_t stacks_size(void)
{
	return (size_t)getpagesize() + entry_stack_size() + SIGNAL_STACK;
}

static size_t memory_size(void)
{
	return stacks_size() +
	       (agent.config.python ? roundup(sizeof(struct python_reader), (size_t)getpagesize())
				    : 0);
}

char *thread_signal_stack(void)
{
	return self.memory + stacks_size() - SIGNAL_STACK;
}

/* The guard, the stacks, the ring, and under EBB a page for each counter and for the watchdog. */
struct footprint_cost thread_cost(void)
{
	const size_t events = agent.config.trigger == TRIGGER_EBB ? agent.config.counters + 1U : 0;

	return (struct footprint_cost){memory_size() + agent.config.ring_size +
					       events * (size_t)getpagesize(),
				       3 + events};
}

static char *take_memory(void)
{
	if (!footprint_take(thread_cost()))
		return NULL;

	char *memory = footprint_map_private(memory_size());

	if (memory)
		mprotect(memory, (size_t)getpagesize(), PROT_NONE);
	else
		footprint_give(thread_cost());
	return memory;
}

static void give_memory(char *memory)
{
	footprint_unmap(memory, memory_size());
	footprint_give(thread_cost());
}

void thread_account(enum agent_account account)
{
	const int64_t now = agent_cpu_time();

	/* One exchange, since a signal handler may call this in the middle of another call. */
	agent_account(account == ACCOUNT_SAMPLED && self.paused ? ACCOUNT_PAUSED : account,
		      now - __atomic_exchange_n(&self.accounted, now, __ATOMIC_RELAXED));
}

void thread_settle(void)
{
	if (self.armed && agent.trigger->settle && agent_is_home())
		agent.trigger->settle();
}

static void thread_arm(void)
{
	if (!self.channel.slot || self.armed)
		return;
	self.accounted = agent_cpu_time();

	const int errnum = agent.trigger->start();

	if (errnum)
		agent_note(NOTE_NO_TRIGGER, errnum, NULL);
}

void thread_disarm(void)
{
	thread_settle();
	if (self.armed)
		agent.trigger->stop();
}

/* The kernel marks the lock only if it names the thread, to which exec gives the process's id. */
static void set_life_owner(pid_t owner)
{
	if (self.channel.slot)
		__atomic_store_n(&self.channel.slot->life.__data.__lock, owner, __ATOMIC_RELAXED);
}

/* EBB's registers outlive an exec, and so does a pending signal. */
void thread_before_exec(void)
{
	region_finish_process(true);
	thread_disarm();
	set_life_owner(agent.pid);
}

void thread_after_failed_exec(void)
{
	set_life_owner((pid_t)self.tid);
	thread_arm();
	region_after_failed_exec();
}

static bool log_is_ours(void)
{
	return agent.log.slot && agent.log.slot->serial == agent.log.serial;
}

/* The launcher keeps a process until as many threads have ended as were counted here. */
static void count_thread(int change)
{
	if (log_is_ours())
		__atomic_fetch_add(&agent.log.slot->threads, (uint32_t)change, __ATOMIC_RELEASE);
}

/* ThreadSanitizer must not see this lock, which is never unlocked and yet is used again. */
static void hold_life(pthread_mutex_t *life)
{
	pthread_mutexattr_t robust;

	pthread_mutexattr_init(&robust);
	pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
	pthread_mutexattr_setpshared(&robust, PTHREAD_PROCESS_SHARED);
	agent.mutex_init(life, &robust);
	agent.mutex_lock(life);
}

/* A thread that has ended, or that cannot be sampled, holds nothing. */
static void let_go(void)
{
	channel_close(&self.channel);
	if (!self.memory || !signal_stack_remove())
		return;
	give_memory(self.memory);
	self.memory = NULL;
}

static void join_launcher(void)
{
	struct timespec now = {0};

	self.channel = (struct channel){0};
	self.armed = false;
	self.accounted = 0;
	if (!self.memory || !log_is_ours() || !channel_open(&self.channel)) {
		count_thread(-1);
		let_go();
		return;
	}

	struct agent_slot *slot = self.channel.slot;

	clock_gettime(CLOCK_MONOTONIC, &now);
	self.tid = (uint32_t)agent_tid();
	self.random = (uint64_t)now.tv_nsec << 32 | self.tid;
	slot->pid = agent.log.slot->pid; /* even if /proc has gone since */
	slot->process = (uint32_t)(agent.log.slot - agent.header->slots);
	slot->process_serial = agent.log.serial;
	hold_life(&slot->life);
	channel_publish(&self.channel, SLOT_THREAD);
	thread_arm();
	if (self.armed)
		region_thread_begin();
	else
		let_go();
}

static void end(void *memory)
{
	KEEP_ERRNO;
	MUTE_FUNCTIONS;

	if (!agent_is_home())
		return;
	/* The destructors of the program's keys may have regions, so libc must call us again. */
	if (agent.config.counting && memory == self.memory) {
		if (agent.config.functions)
			function_end_all();
		pthread_setspecific(ending, &ending);
		return;
	}
	region_thread_end();
	thread_disarm();
	if (self.channel.slot)
		prctl(PR_GET_NAME, self.channel.slot->name);
	let_go();
}

static void begin(char *memory)
{
	self.memory = memory;
	self.python = memory ? (struct python_reader *)(memory + stacks_size()) : NULL;
	if (memory) {
		signal_stack_install();
		pthread_setspecific(ending, memory);
	}
	if (agent.trigger->conceal)
		agent.trigger->conceal();
	join_launcher();
}

void thread_begin_main(void)
{
	struct rlimit limit = {0};

	/* A thread that libc started may be the first to call us, and its stack is not this one. */
	if (agent_tid() == agent.pid && getrlimit(RLIMIT_STACK, &limit) == 0) {
		self.stack_high = (uintptr_t)__libc_stack_end;
		self.stack_low = self.stack_high -
				 (limit.rlim_cur < 8 * STACK_GAP ? limit.rlim_cur : STACK_GAP);
	}
	self.is_known = true;
	has_key = pthread_key_create(&ending, end) == 0;
	begin(has_key ? take_memory() : NULL);
}

/* Gives true only once. A signal handler may adopt a thread that is just starting. */
static bool meet_thread(void)
{
	return !__atomic_exchange_n(&self.is_known, true, __ATOMIC_SEQ_CST);
}

/* A trigger cannot be started here: in a signal handler, its mask and stack would not last. */
void thread_adopt(void)
{
	MUTE_FUNCTIONS;

	if (agent.trigger != &no_trigger || !has_key || agent_is_closed() || !meet_thread())
		return;
	count_thread(1);
	begin(take_memory());
}

void thread_after_fork(void)
{
	self.is_known = true;
	if (self.memory)
		join_launcher();
	else
		begin(take_memory());
}

/*
 * The creator asks on the new thread's behalf, since asking allocates memory, and libc would
 * reserve an arena of 64 MiB for a thread that might never have needed one.
 */
static void tell_stack(struct thread_launch *launch, pthread_t thread)
{
	pthread_attr_t attr;
	void *low = NULL;
	size_t size = 0;

	if (pthread_getattr_np(thread, &attr) == 0) {
		pthread_attr_getstack(&attr, &low, &size);
		pthread_attr_destroy(&attr);
	}
	launch->stack_low = (uintptr_t)low;
	launch->stack_high = (uintptr_t)low + size;
	__atomic_store_n(&launch->waiting, false, __ATOMIC_RELEASE);
	syscall(SYS_futex, &launch->waiting, FUTEX_WAKE_PRIVATE, 1);
}

static struct thread_launch begin_new(struct thread_launch *arg)
{
	KEEP_ERRNO;
	MUTE_FUNCTIONS;

	while (__atomic_load_n(&arg->waiting, __ATOMIC_ACQUIRE))
		syscall(SYS_futex, &arg->waiting, FUTEX_WAIT_PRIVATE, true, NULL);

	const struct thread_launch launch = *arg;

	/* Thread-local variables lie above the frames, and are not worth copying. */
	self.stack_high =
		MIN(launch.stack_high, (uintptr_t)__builtin_frame_address(0) + OUTER_FRAMES);
	self.stack_low = launch.stack_low;
	if (meet_thread()) {
		begin(launch.memory);
	} else {
		count_thread(-1);
		give_memory(launch.memory);
	}
	agent_account(ACCOUNT_STARTING, self.accounted);
	return launch;
}

static void *run_posix(void *arg)
{
	const struct thread_launch launch = begin_new(arg);

	return ((void *(*)(void *))launch.routine)(launch.arg);
}

static int run_c11(void *arg)
{
	const struct thread_launch launch = begin_new(arg);

	return ((thrd_start_t)launch.routine)(launch.arg);
}

/* NULL if the thread is to run unsampled. */
static struct thread_launch *before_create(void *routine, void *arg)
{
	KEEP_ERRNO;
	MUTE_FUNCTIONS;

	agent_start();
	if (!agent.trigger)
		return NULL;
	if (agent.trigger->reveal)
		agent.trigger->reveal(false);

	char *memory = agent_is_home() && !agent_is_closed() ? take_memory() : NULL;

	if (!memory)
		return NULL;

	struct thread_launch *launch = (struct thread_launch *)(memory + stacks_size()) - 1;

	*launch = (struct thread_launch){routine, arg, memory, .waiting = agent.config.stacks};
	count_thread(1);
	return launch;
}

/* `thread` is NULL if none was made. */
static void after_create(struct thread_launch *launch, const pthread_t *thread)
{
	KEEP_ERRNO;
	MUTE_FUNCTIONS;

	if (launch && !thread) {
		count_thread(-1);
		give_memory(launch->memory);
	} else if (launch && agent.config.stacks) {
		tell_stack(launch, *thread);
	}
	if (agent.trigger && agent.trigger->conceal)
		agent.trigger->conceal();
}

EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attr, void *(*routine)(void *),
			    void *arg)
{
	const struct wrapped *next = agent_next();
	struct thread_launch *launch = before_create(routine, arg);
	const int result = launch ? next->pthread_create(thread, attr, run_posix, launch)
				  : next->pthread_create(thread, attr, routine, arg);

	after_create(launch, result == 0 ? thread : NULL);
	return result;
}

EXPORTED int thrd_create(thrd_t *thread, thrd_start_t routine, void *arg)
{
	const struct wrapped *next = agent_next();
	struct thread_launch *launch = before_create(routine, arg);
	const int result = launch ? next->thrd_create(thread, run_c11, launch)
				  : next->thrd_create(thread, routine, arg);

	after_create(launch, result == thrd_success ? thread : NULL);
	return result;
}
