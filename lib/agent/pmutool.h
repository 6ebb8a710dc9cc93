/*
 * What a program can tell pmutool: where its regions begin and end (pmutool-regions(7)), when to
 * pause, and what to do at each sample (pmutool-ebb(7)). There is nothing to link with, and without
 * pmutool each call is a load and a branch.
 */
#ifndef PMUTOOL_H
#define PMUTOOL_H

#include <errno.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Marks the code between the two calls as a region of the calling thread. Regions nest, and each
 * end names the innermost one that is open. The name is copied, and has 1 to 255 bytes.
 */
static __inline__ void pmutool_region_begin(const char *name);
static __inline__ void pmutool_region_end(const char *name);

/* Stops sampling and counting the calling thread until the matching resume. Pairs may nest. */
static __inline__ void pmutool_pause(void);
static __inline__ void pmutool_resume(void);

/* Later versions may add fields at the end. */
struct pmutool_sample {
	uint64_t address; /* of the instruction that the thread will go on with */
	uint64_t stack_pointer;
	uint64_t weight;        /* the events, or nanoseconds, that this sample stands for */
	const uint64_t *others; /* each later event of -e, counted since the previous sample */
	uint32_t other_count;
	uint32_t thread; /* as from gettid() */
};

/*
 * A --handler library defines this. It interrupts the sampled thread anywhere, so it must be safe
 * in the way that a signal handler is, and it must return. It may use every register, errno, and
 * 64 KiB of stack.
 */
__attribute__((visibility("default"))) void pmutool_handler(const struct pmutool_sample *sample);

/*
 * The rest is how the four calls find pmutool's agent, the library that it preloads.
 *
 * A weak symbol is not enough, since the linker replaces one with 0 in code that is not
 * position-independent. So the agent also answers confstr(3), for a key that libc does not know.
 */
#define PMUTOOL_AGENT_KEY 0x706d7574 /* "pmut" */

/* Later versions may add fields at the end. */
struct pmutool_agent_calls {
	void (*region_begin)(const char *name);
	void (*region_end)(const char *name);
	void (*pause)(int change);
};

__attribute__((visibility("default"))) size_t pmutool_confstr(int key, char *answer,
							      size_t size) __asm__("confstr");
__attribute__((weak, visibility("default"))) size_t pmutool_agent_find(int key, char *answer,
								       size_t size);

/* All are null without the agent. */
static __inline__ void pmutool_ask_agent(struct pmutool_agent_calls *calls)
{
	const int kept_errno = errno;
	size_t (*find)(int, char *, size_t) = pmutool_confstr;

#ifdef __PIC__
	/* A library that was opened with RTLD_DEEPBIND would get libc's confstr(). */
	if (pmutool_agent_find)
		find = pmutool_agent_find;
#endif
	__builtin_memset(calls, 0, sizeof(*calls));
#ifdef __cplusplus
	find(PMUTOOL_AGENT_KEY, reinterpret_cast<char *>(calls), sizeof(*calls));
#else
	find(PMUTOOL_AGENT_KEY, (char *)calls, sizeof(*calls));
#endif
	errno = kept_errno;
}

/* Each hook starts as a function that asks for the real one, replaces itself and calls it. */
#define PMUTOOL_CALL_HOOK(hook, argument) \
	do { \
		__typeof__(hook) pmutool_found = __atomic_load_n(&(hook), __ATOMIC_RELAXED); \
		if (pmutool_found) \
			pmutool_found(argument); \
	} while (0)

static __inline__ void pmutool_first_begin(const char *name);
static __inline__ void pmutool_first_end(const char *name);
static __inline__ void pmutool_first_pause(int change);

static __inline__ __attribute__((always_inline)) struct pmutool_agent_calls *pmutool_hooks(void)
{
	static struct pmutool_agent_calls hooks = {pmutool_first_begin, pmutool_first_end,
						   pmutool_first_pause};

	return &hooks;
}

static __inline__ void pmutool_set_hooks(void)
{
	struct pmutool_agent_calls calls;

	pmutool_ask_agent(&calls);
	__atomic_store_n(&pmutool_hooks()->region_begin, calls.region_begin, __ATOMIC_RELAXED);
	__atomic_store_n(&pmutool_hooks()->region_end, calls.region_end, __ATOMIC_RELAXED);
	__atomic_store_n(&pmutool_hooks()->pause, calls.pause, __ATOMIC_RELAXED);
}

static __inline__ void pmutool_first_begin(const char *name)
{
	pmutool_set_hooks();
	pmutool_region_begin(name);
}

static __inline__ void pmutool_first_end(const char *name)
{
	pmutool_set_hooks();
	pmutool_region_end(name);
}

static __inline__ void pmutool_first_pause(int change)
{
	pmutool_set_hooks();
	PMUTOOL_CALL_HOOK(pmutool_hooks()->pause, change);
}

static __inline__ void pmutool_region_begin(const char *name)
{
	PMUTOOL_CALL_HOOK(pmutool_hooks()->region_begin, name ? name : "");
}

static __inline__ void pmutool_region_end(const char *name)
{
	PMUTOOL_CALL_HOOK(pmutool_hooks()->region_end, name ? name : "");
}

static __inline__ void pmutool_pause(void)
{
	/* pmutool looks for this section, to learn before the run that the agent is needed. */
	static const char mark __attribute__((section(".pmutool.pause"))) = 1;

	__asm__("" : : "r"(&mark));
	PMUTOOL_CALL_HOOK(pmutool_hooks()->pause, 1);
}

static __inline__ void pmutool_resume(void)
{
	PMUTOOL_CALL_HOOK(pmutool_hooks()->pause, -1);
}

#ifdef __cplusplus
}

/* A region that ends with its scope, even if an exception leaves it. The name must last as long. */
class pmutool_region
{
      public:
	explicit pmutool_region(const char *name) : name_(name)
	{
		pmutool_region_begin(name_);
	}

	~pmutool_region()
	{
		pmutool_region_end(name_);
	}

      private:
	pmutool_region(const pmutool_region &);
	pmutool_region &operator=(const pmutool_region &);

	const char *name_;
};
#endif

#endif
