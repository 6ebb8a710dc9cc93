/*
 * The memory that the agent takes from the process. It keeps to a small share of each limit, so a
 * program that stays that far below its limits never fails for the agent's sake.
 */
#include "agent/agent.h"

#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>

enum {
	BASE_ALLOWANCE = 4 << 20,
	BYTES_SHARE = 32,
	MOST_RANGES = 3 * AGENT_SLOTS,
};

static struct {
	struct footprint_cost held;
	size_t used; /* no range from here on was ever filled in */
	struct footprint_range {
		char *start; /* NULL if the entry is free */
		uint32_t size;
		bool shared;
	} ranges[MOST_RANGES];
} footprint;

static size_t in_pages(size_t size)
{
	return roundup(size, (size_t)getpagesize());
}

/* The least of the limits on address space and on data. */
static rlim_t byte_limit(void)
{
	struct rlimit space = {RLIM_INFINITY, RLIM_INFINITY}, data = space;

	getrlimit(RLIMIT_AS, &space);
	getrlimit(RLIMIT_DATA, &data);
	return MIN(space.rlim_cur, data.rlim_cur);
}

bool footprint_is_limited(void)
{
	return byte_limit() != RLIM_INFINITY;
}

static bool take_share(struct footprint_cost cost, bool notes_refusal)
{
	struct footprint_cost *held = &footprint.held;
	const rlim_t limit = byte_limit();
	const size_t bytes = __atomic_add_fetch(&held->bytes, cost.bytes, __ATOMIC_RELAXED);
	const size_t count = __atomic_add_fetch(&held->mappings, cost.mappings, __ATOMIC_RELAXED);
	const bool lacks_bytes =
		bytes > MIN(BASE_ALLOWANCE + limit / BYTES_SHARE, limit / AGENT_SHARE);

	if (!lacks_bytes &&
	    (!agent.config.most_mappings || count <= agent.config.most_mappings / AGENT_SHARE))
		return true;
	if (notes_refusal)
		agent_note(lacks_bytes ? NOTE_LOW_MEMORY : NOTE_LOW_MAPPINGS, 0, NULL);
	footprint_give(cost);
	return false;
}

bool footprint_take(struct footprint_cost cost)
{
	return take_share(cost, true);
}

bool footprint_take_more(struct footprint_cost cost)
{
	return take_share(cost, false);
}

void footprint_give(struct footprint_cost cost)
{
	__atomic_sub_fetch(&footprint.held.bytes, cost.bytes, __ATOMIC_RELAXED);
	__atomic_sub_fetch(&footprint.held.mappings, cost.mappings, __ATOMIC_RELAXED);
}

size_t footprint_bytes(void)
{
	return __atomic_load_n(&footprint.held.bytes, __ATOMIC_RELAXED);
}

static void *remember(char *start, size_t size, bool shared)
{
	for (size_t i = 0; i < MOST_RANGES; i++) {
		struct footprint_range *range = &footprint.ranges[i];
		char *none = NULL;

		if (__atomic_load_n(&range->start, __ATOMIC_RELAXED) ||
		    !__atomic_compare_exchange_n(&range->start, &none, start, false,
						 __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
			continue;
		range->shared = shared;
		__atomic_store_n(&range->size, (uint32_t)size, __ATOMIC_RELEASE);
		agent_raise(&footprint.used, i + 1);
		break;
	}
	return start;
}

void footprint_unmap(void *start, size_t size)
{
	for (size_t i = 0; i < __atomic_load_n(&footprint.used, __ATOMIC_RELAXED); i++) {
		if (__atomic_load_n(&footprint.ranges[i].start, __ATOMIC_RELAXED) == start) {
			footprint.ranges[i].size = 0;
			__atomic_store_n(&footprint.ranges[i].start, NULL, __ATOMIC_RELEASE);
			break;
		}
	}
	munmap(start, size);
}

/* Grows a mapping of one page, or unmaps it and gives NULL. */
static char *grow(char *page, size_t size)
{
	char *grown = mremap(page, (size_t)getpagesize(), size, MREMAP_MAYMOVE);

	if (grown != MAP_FAILED)
		return grown;
	agent_note(NOTE_NO_MEMORY, errno, NULL);
	munmap(page, (size_t)getpagesize());
	return NULL;
}

/* Under mlockall(), only this one page is ever locked: a mapping grows with the flags it has. */
static char *first_page(char *mapped)
{
	if (mapped == MAP_FAILED) {
		agent_note(NOTE_NO_MEMORY, errno, NULL);
		return NULL;
	}
	if (agent.locks_future)
		munlock(mapped, (size_t)getpagesize());
	return mapped;
}

/* ThreadSanitizer counts libc's mmap() as a write, and would not see the page move away. */
void *footprint_map_private(size_t size)
{
	const long flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE;
	char *start = first_page((char *)syscall(SYS_mmap, NULL, (long)getpagesize(),
						 (long)(PROT_READ | PROT_WRITE), flags, -1L, 0L));

	return start && (start = grow(start, size)) ? remember(start, size, false) : NULL;
}

/*
 * An old size of 0 makes mremap() map the header's file again. That needs no descriptor and no
 * permission, so it works after the program has changed user or root. It cannot name an offset, so
 * the mapping is walked there: grown at its end, and cut at its start. Under a limit on address
 * space the steps are no larger than the result.
 */
void *footprint_map_shared(uint64_t offset, size_t size)
{
	const size_t page = (size_t)getpagesize();
	const size_t longest = footprint_is_limited() ? MAX(size - page, page) : offset;
	char *start = first_page(mremap(agent.header, 0, page, MREMAP_MAYMOVE));

	for (size_t step; start && offset; offset -= step) {
		step = MIN(offset, longest);
		if ((start = grow(start, step + page))) {
			munmap(start, step);
			start += step;
		}
	}
	if (!start || !(start = grow(start, size)))
		return NULL;
	madvise(start, size, MADV_DONTFORK);
	return remember(start, size, true);
}

/* The library, the header and the log. */
static struct footprint_cost fixed_cost(void)
{
	return (struct footprint_cost){in_pages((size_t)(_end - __ehdr_start)) +
					       in_pages(sizeof(*agent.header)) +
					       agent.config.ring_size,
				       .mappings = 8};
}

bool footprint_begin(void)
{
	footprint.held = fixed_cost();
	if (!footprint_take(thread_cost()))
		return false;
	footprint_give(thread_cost());
	return true;
}

void footprint_map_blank(const volatile void *start, size_t size)
{
	syscall(SYS_mmap, (uintptr_t)start & -(uintptr_t)getpagesize(), size,
		(long)(PROT_READ | PROT_WRITE),
		(long)(MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED), -1L, 0L);
}

void footprint_after_fork(const void *kept, bool is_in_use)
{
	for (size_t i = 0; i < footprint.used; i++) {
		struct footprint_range *range = &footprint.ranges[i];

		if (!range->start || range->start == kept)
			continue;
		if (range->size && range->shared && is_in_use)
			footprint_map_blank(range->start, range->size);
		else if (range->size && !range->shared && !is_in_use)
			munmap(range->start, range->size);
		*range = (struct footprint_range){0};
	}
	footprint.held = fixed_cost();
	if (kept) {
		footprint.held.bytes += thread_cost().bytes;
		footprint.held.mappings += thread_cost().mappings;
	}
}

void footprint_each(void (*visit)(char *start, size_t size, void *arg), void *arg)
{
	visit(__ehdr_start, in_pages((size_t)(_end - __ehdr_start)), arg);
	visit((char *)agent.header, in_pages(sizeof(*agent.header)), arg);
	for (size_t i = 0; i < __atomic_load_n(&footprint.used, __ATOMIC_RELAXED); i++) {
		const size_t size = __atomic_load_n(&footprint.ranges[i].size, __ATOMIC_ACQUIRE);
		char *start = __atomic_load_n(&footprint.ranges[i].start, __ATOMIC_RELAXED);

		if (start && size)
			visit(start, size, arg);
	}
}
