/* A thread's life: its memory, its slot and its trigger. */
#include "agent/agent.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <time.h>

/* The kernel keeps at least this much below the top of the first stack free of other mappings. */
#define STACK_GAP ((uintptr_t)128 << 20)

extern void *__libc_stack_end;

/* Lies in the new thread's memory, since a free() there would make libc set up an arena for it. */
struct launch {
	void *routine, *arg;
	char *memory;
};

static pthread_key_t ending;

uint64_t thread_random(uint64_t bound)
{
	self.random = self.random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
	return (uint64_t)((unsigned __int128)self.random * bound >> 64);
}

static size_t memory_size(void)
{
	return 2 * (size_t)getpagesize() + SIGNAL_STACK + HANDLER_STACK;
}

static char *map_memory(void)
{
	const size_t page = (size_t)getpagesize();
	char *memory = mmap(NULL, memory_size(), PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);

	if (memory == MAP_FAILED) {
		agent_note(NOTE_NO_MEMORY, errno, NULL);
		return NULL;
	}
	mprotect(memory, page, PROT_NONE);
	if (agent.config.trigger == TRIGGER_EBB && !agent.config.flat)
		mprotect(memory + page + SIGNAL_STACK, page, PROT_NONE);
	return memory;
}

static void thread_arm(void)
{
	if (!self.channel.slot || self.armed)
		return;

	const int errnum = agent.trigger->start();

	if (errnum)
		agent_note(NOTE_NO_TRIGGER, errnum, NULL);
}

void thread_disarm(void)
{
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
	thread_disarm();
	set_life_owner(agent.pid);
}

void thread_after_failed_exec(void)
{
	set_life_owner((pid_t)self.tid);
	thread_arm();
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

static void hold_life(pthread_mutex_t *life)
{
	pthread_mutexattr_t robust;

	pthread_mutexattr_init(&robust);
	pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
	pthread_mutexattr_setpshared(&robust, PTHREAD_PROCESS_SHARED);
	pthread_mutex_init(life, &robust);
	pthread_mutex_lock(life);
}

static void join_launcher(void)
{
	struct timespec now = {0};

	self.channel = (struct channel){0};
	self.armed = false;
	if (!self.memory || !log_is_ours() || !channel_open(&self.channel)) {
		count_thread(-1);
		return;
	}

	struct agent_slot *slot = self.channel.slot;

	clock_gettime(CLOCK_MONOTONIC, &now);
	self.tid = (uint32_t)gettid();
	self.random = (uint64_t)now.tv_nsec << 32 | self.tid;
	slot->pid = agent.log.slot->pid; /* even if /proc has gone since */
	slot->process = (uint32_t)(agent.log.slot - agent.header->slots);
	slot->process_serial = agent.log.serial;
	hold_life(&slot->life);
	channel_publish(&self.channel, SLOT_THREAD);
	thread_arm();
}

static void end(void *unused __attribute__((unused)))
{
	KEEP_ERRNO;

	if (!agent_is_home())
		return;
	thread_disarm();
	if (self.channel.slot)
		prctl(PR_GET_NAME, self.channel.slot->name);
	channel_close(&self.channel);
	signal_stack_remove();
	munmap(self.memory, memory_size());
	self.memory = NULL;
}

static void begin(char *memory)
{
	self.memory = memory;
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
	if (gettid() == agent.pid && getrlimit(RLIMIT_STACK, &limit) == 0) {
		self.stack_high = (uintptr_t)__libc_stack_end;
		self.stack_low = self.stack_high -
				 (limit.rlim_cur < 8 * STACK_GAP ? limit.rlim_cur : STACK_GAP);
	}
	begin(pthread_key_create(&ending, end) ? NULL : map_memory());
}

void thread_after_fork(void)
{
	if (self.memory)
		join_launcher();
	else
		begin(map_memory());
}

static void find_stack(void)
{
	pthread_attr_t attr;
	void *low = NULL;
	size_t size = 0;

	if (pthread_getattr_np(pthread_self(), &attr))
		return;
	pthread_attr_getstack(&attr, &low, &size);
	pthread_attr_destroy(&attr);
	self.stack_low = (uintptr_t)low;
	self.stack_high = self.stack_low + size;
}

static struct launch begin_new(const struct launch *arg)
{
	KEEP_ERRNO;
	const struct launch launch = *arg;

	if (agent.config.stacks)
		find_stack();
	begin(launch.memory);
	return launch;
}

static void *run_posix(void *arg)
{
	const struct launch launch = begin_new(arg);

	return ((void *(*)(void *))launch.routine)(launch.arg);
}

static int run_c11(void *arg)
{
	const struct launch launch = begin_new(arg);

	return ((thrd_start_t)launch.routine)(launch.arg);
}

/* NULL if the thread is to run unsampled. */
static struct launch *before_create(void *routine, void *arg)
{
	KEEP_ERRNO;

	agent_start();
	if (!agent.trigger)
		return NULL;
	if (agent.trigger->reveal)
		agent.trigger->reveal(false);

	char *memory = agent_is_home() && !agent_is_closed() ? map_memory() : NULL;

	if (!memory)
		return NULL;

	struct launch *launch = (struct launch *)(memory + memory_size()) - 1;

	*launch = (struct launch){routine, arg, memory};
	count_thread(1);
	return launch;
}

static void after_create(struct launch *launch, bool created)
{
	KEEP_ERRNO;

	if (launch && !created) {
		count_thread(-1);
		munmap(launch->memory, memory_size());
	}
	if (agent.trigger && agent.trigger->conceal)
		agent.trigger->conceal();
}

EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attr, void *(*routine)(void *),
			    void *arg)
{
	const struct wrapped *next = agent_next();
	struct launch *launch = before_create(routine, arg);
	const int result = launch ? next->pthread_create(thread, attr, run_posix, launch)
				  : next->pthread_create(thread, attr, routine, arg);

	after_create(launch, result == 0);
	return result;
}

EXPORTED int thrd_create(thrd_t *thread, thrd_start_t routine, void *arg)
{
	const struct wrapped *next = agent_next();
	struct launch *launch = before_create(routine, arg);
	const int result = launch ? next->thrd_create(thread, run_c11, launch)
				  : next->thrd_create(thread, routine, arg);

	after_create(launch, result == thrd_success);
	return result;
}
