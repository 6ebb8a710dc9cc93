/* Attaching to the launcher, in a new program and in a forked child. */
#include "agent/agent.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#ifdef __x86_64__
#define FIRST_GLIBC "GLIBC_2.2.5"
#else
#define FIRST_GLIBC "GLIBC_2.17"
#endif

struct agent agent;
PER_THREAD struct agent_thread self;

extern const char go_runtime[] __asm__(GO_RUNTIME) __attribute__((weak, visibility("default")));

static char memory_path[sizeof(agent.setting)];
static uint64_t memory_inode;

/* Once the launcher has gone, its process id and so the path may come to mean anything. */
static bool memory_is_there(void)
{
	struct stat file;

	return stat(memory_path, &file) == 0 && S_ISREG(file.st_mode) && file.st_nlink == 0 &&
	       file.st_ino == memory_inode;
}

bool agent_is_reachable(void)
{
	/* access() goes by the real user, without the capabilities that an exec would drop. */
	return memory_is_there() && access(memory_path, R_OK | W_OK) == 0 &&
	       access(agent.library, R_OK) == 0;
}

void agent_note(unsigned int kind, int errnum, const char *subject)
{
	struct agent_note *note = &agent.header->notes[kind];

	if (__atomic_fetch_add(&note->count, 1, __ATOMIC_RELAXED))
		return;
	note->errnum = errnum;
	strncpy(note->subject, subject ?: program_invocation_short_name, sizeof(note->subject) - 1);
}

void agent_take_back_note(unsigned int kind)
{
	__atomic_fetch_sub(&agent.header->notes[kind].count, 1, __ATOMIC_RELAXED);
}

int64_t agent_cpu_time(void)
{
	struct timespec used = {0};
	struct rusage usage;

	if (agent.config.trigger == TRIGGER_EBB && getrusage(RUSAGE_THREAD, &usage) == 0)
		return usage.ru_utime.tv_sec * 1000000000 + usage.ru_utime.tv_usec * 1000;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return used.tv_sec * 1000000000 + used.tv_nsec;
}

bool agent_is_wanted_early(void)
{
	char **entry = environ ? preload_find(environ, AGENT_VARIABLE) : NULL;

	return entry && strstr(*entry, AGENT_EARLY);
}

static bool read_setting(void)
{
	char **entry = preload_find(environ, AGENT_VARIABLE);
	Dl_info library;

	if (!entry || strlen(*entry) >= sizeof(agent.setting) || !dladdr(&agent, &library))
		return false;
	agent.library = library.dli_fname;
	stpcpy(agent.setting, *entry);
	stpcpy(memory_path, *entry + sizeof(AGENT_VARIABLE));
	preload_remove(environ, agent.library);

	char *colon = strchr(memory_path, ':');

	if (!colon)
		return false;
	*colon = '\0';
	memory_inode = strtoull(colon + 1, NULL, 10);
	return true;
}

/* The descriptor is closed again at once: the program may close, count or reuse any. */
static bool map_header(void)
{
	const long fd = memory_is_there()
				? syscall(SYS_openat, AT_FDCWD, memory_path, O_RDWR | O_CLOEXEC)
				: -1;

	if (fd < 0)
		return false;

	struct agent_header *header =
		mmap(NULL, sizeof(*header), PROT_READ | PROT_WRITE, MAP_SHARED, (int)fd, 0);
	struct stat file;
	bool sound = fstat((int)fd, &file) == 0;

	syscall(SYS_close, fd);
	if (header == MAP_FAILED)
		return false;
	madvise(header, sizeof(*header), MADV_DONTDUMP);
	agent.header = header;
	agent.config = header->config;
	agent.config.handler[PATH_MAX - 1] = '\0';
	for (size_t i = 0; i < AGENT_GROUPS; i++)
		sound &= agent.config.groups[i].len <= AGENT_COUNTERS;
	return sound && agent.config.magic == AGENT_MAGIC && agent.config.slots <= AGENT_SLOTS &&
	       agent.config.group_count <= AGENT_GROUPS &&
	       agent.config.ring_size >= 1U << AGENT_RING_SHIFT &&
	       agent_ring_offset(&agent.config, agent.config.slots) == (uint64_t)file.st_size;
}

static void load_handler(void)
{
	void *library = dlopen(agent.config.handler, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);

	agent.handler = library ? dlsym(library, AGENT_HANDLER) : NULL;
	if (!agent.handler)
		agent_note(NOTE_NO_HANDLER, 0, dlerror());
}

static void open_log(void)
{
	/* After a fork, the log is still the parent's. */
	const struct agent_slot *old = agent.log.slot;
	const uint32_t parent = old && old->serial == agent.log.serial ? old->pid : 0;

	agent.pid = getpid();
	if (!channel_open(&agent.log))
		return;
	agent.log.slot->threads = 1;
	agent.log.slot->parent = parent;
	channel_publish(&agent.log, SLOT_PROCESS);
}

static void before_fork(void)
{
	KEEP_ERRNO;
	MUTE_FUNCTIONS;

	modules_hold_updates(true);
	region_around_fork(true);
}

static void after_fork_in_parent(void)
{
	KEEP_ERRNO;
	MUTE_FUNCTIONS;

	region_around_fork(false);
	modules_hold_updates(false);
}

/* The child has the parent's variables, but none of its rings, timers or events. */
static void after_fork(void)
{
	KEEP_ERRNO;
	MUTE_FUNCTIONS;

	footprint_after_fork(self.memory, region_after_fork());
	open_log();
	modules_after_fork();
	thread_after_fork();
	agent_account(ACCOUNT_STARTING, self.accounted);
}

static const struct trigger *find_trigger(void)
{
#ifdef __powerpc64__
	if (agent.config.trigger == TRIGGER_EBB)
		return &ebb_trigger;
#endif
	return agent.config.trigger == TRIGGER_NONE ? &no_trigger : &timer_trigger;
}

/* Before glibc 2.36, dlsym() gives the older. */
void *agent_find_newer(const char *name, const char *older, const char *newer)
{
	void *found = dlsym(RTLD_NEXT, name);

	if (found == dlvsym(RTLD_NEXT, name, older))
		found = dlvsym(RTLD_NEXT, name, newer) ?: found;
	dlerror();
	return found;
}

#define FIND(name) agent.next.name = dlsym(RTLD_NEXT, #name);

/*
 * The first call comes before the first pthread_create(), so no other thread can race. It may come
 * from a sanitizer whose malloc() does not work yet, so no lookup here may fail: that allocates.
 */
const struct wrapped *agent_next(void)
{
	if (agent.next.__sysv_signal)
		return &agent.next;

	KEEP_ERRNO;

	WRAPPED(FIND)
	return &agent.next;
}

const struct wrapped *agent_next_all(void)
{
	if (agent.mutex_lock)
		return &agent.next;

	KEEP_ERRNO;

	agent_next();
	WRAPPED_NEWER(FIND)
#ifdef __x86_64__
	agent.next.posix_spawn = agent_find_newer("posix_spawn", FIRST_GLIBC, "GLIBC_2.15");
	agent.next.posix_spawnp = agent_find_newer("posix_spawnp", FIRST_GLIBC, "GLIBC_2.15");
#endif
	/* Asking for a version passes over the sanitizers' definitions, which have none. */
	agent.mutex_init = dlvsym(RTLD_NEXT, "pthread_mutex_init", FIRST_GLIBC);
	agent.mutex_lock = dlvsym(RTLD_NEXT, "pthread_mutex_lock", FIRST_GLIBC);
	/* An older libc lacks some, and the program's first dlerror() must not say so. */
	dlerror();
	return &agent.next;
}

__attribute__((constructor)) static void construct(void)
{
	agent_start();
}

void agent_start(void)
{
	static bool started;
	KEEP_ERRNO;

	if (started || !environ)
		return;
	started = true;

	MUTE_FUNCTIONS;

	agent_next_all();
	if (!read_setting() || !map_header() || agent_is_closed())
		return;
	if (agent.config.trigger == TRIGGER_EBB && go_runtime) {
		agent_note(OBSTACLE_GO, 0, NULL);
		return;
	}
	if (!footprint_begin()) {
		munmap(agent.header, sizeof(*agent.header));
		agent.header = NULL;
		return;
	}
	if (*agent.config.handler)
		load_handler();
	open_log();
	agent.trigger = find_trigger();
	agent.trigger->install();
	region_install();
	pthread_atfork(before_fork, after_fork_in_parent, after_fork);
	modules_update();
	thread_begin_main();
	agent_account(ACCOUNT_STARTING, self.accounted);
}

EXPORTED pid_t _Fork(void)
{
	if (!agent_next_all()->_Fork) {
		errno = ENOSYS;
		return -1;
	}

	/* It may be called from a signal handler, and so must wait for no lock. */
	region_around_fork(true);

	const pid_t pid = agent.next._Fork();

	if (pid)
		region_around_fork(false);
	else if (agent.trigger)
		after_fork();
	return pid;
}

static void change_pause(int change)
{
	if (self.paused + change < 0)
		return;
	self.paused += change;
	if (agent.trigger && self.paused && !agent.header->has_paused)
		agent.header->has_paused = true;
	if (agent.trigger && agent.trigger->pause)
		agent.trigger->pause();
	region_pause();
}

void agent_pause(int change)
{
	if (!agent.config.counting) {
		change_pause(change);
		return;
	}

	/* A handler that jumped away from a half-made change would leave the counts frozen. */
	BLOCK_SIGNALS;

	change_pause(change);
}

/* A program built with AddressSanitizer would refuse to start behind a preloaded library. */
const char *__asan_default_options(void);
EXPORTED const char *__asan_default_options(void)
{
	return "verify_asan_link_order=0";
}
