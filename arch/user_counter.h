/* Reading a hardware counter from user space, by way of its event's mapped page. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

#if defined(__x86_64__)

#define USER_COUNTER_INSTRUCTION "rdpmc"
#define USER_COUNTER_CONFIG1 0

/* Intel's top-down events all name one register of fractions, which only the kernel can add up. */
static inline bool user_counter_is_count(uint32_t number)
{
	return !(number & 1U << 29);
}

static inline uint64_t user_counter_register(uint32_t number)
{
	uint32_t low, high;

	__asm__ volatile("rdpmc" : "=a"(low), "=d"(high) : "c"(number) : "memory");
	return (uint64_t)high << 32 | low;
}

#elif defined(__aarch64__)

#define USER_COUNTER_INSTRUCTION "mrs"
#define USER_COUNTER_CONFIG1 2 /* the driver's "rdpmc" field, which asks for access */
#define CYCLE_COUNTER 31

static inline bool user_counter_is_count(uint32_t number)
{
	return number <= CYCLE_COUNTER;
}

/* A register's number is part of the instruction, so this branches into a table of them. */
static inline uint64_t user_counter_register(uint32_t number)
{
	uint64_t value;

	if (number == CYCLE_COUNTER) {
		__asm__ volatile("mrs %0, pmccntr_el0" : "=r"(value) : : "memory");
		return value;
	}
	__asm__ volatile("adr %0, 1f\n"
			 "add %0, %0, %1\n"
			 "br %0\n"
			 "1: .irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,"
			 "16,17,18,19,20,21,22,23,24,25,26,27,28,29,30\n"
			 "hint 36\n" /* bti j */
			 "mrs %0, pmevcntr\\n\\()_el0\n"
			 "b 2f\n"
			 ".endr\n"
			 "2:"
			 : "=&r"(value)
			 : "r"(12 * (uint64_t)number)
			 : "memory");
	return value;
}

#else

#define USER_COUNTER_INSTRUCTION "none"
#define USER_COUNTER_CONFIG1 0

static inline bool user_counter_is_count(uint32_t number __attribute__((unused)))
{
	return false;
}

static inline uint64_t user_counter_register(uint32_t number __attribute__((unused)))
{
	return 0;
}

#endif

/*
 * The event's count, or false if it is not on a counter that the calling thread may read. The
 * kernel changes `lock` whenever it moves the event or its offset, as at a context switch.
 */
static inline bool user_counter_read(const volatile struct perf_event_mmap_page *page,
				     uint64_t *count)
{
	uint32_t lock;

	do {
		lock = page->lock;

		const uint32_t index = page->index;

		if (!page->cap_user_rdpmc || !index || !user_counter_is_count(index - 1))
			return false;

		/* The counter runs up from below 0, so its top bit is a sign. */
		const unsigned int unused = (64U - page->pmc_width) & 63;
		const int64_t value =
			(int64_t)(user_counter_register(index - 1) << unused) >> unused;

		*count = (uint64_t)page->offset + (uint64_t)value;
	} while (lock != page->lock);
	return true;
}
