/* Work whose instructions, branches, loads, FLOPs and bytes are the same on any processor. */
#include "tests/programs/scenario.h"

#include "agent/pmutool.h"

#include <stdint.h>

#if defined(__x86_64__)
#define AGAIN "dec %0; jnz 1b"
#define FLOAT "+x"
#define CLOBBERS "cc"
#elif defined(__aarch64__)
#define AGAIN "subs %0, %0, 1; b.ne 1b"
#define FLOAT "+w"
#define CLOBBERS "cc"
#else
#define AGAIN "addic. %0, %0, -1; bne 1b"
#define FLOAT "+d"
#define CLOBBERS "cr0", "xer"
#endif

static unsigned long rounds(void)
{
	return strtoul(scenario_argument ?: "1", NULL, 10);
}

/* 750,000 instructions, of which one in 10 is a branch. */
DISTINCT static void short_loop(void)
{
	unsigned long steps = 75000;

	__asm__ volatile("1: .rept 8\nnop\n.endr\n" AGAIN : "+r"(steps) : : CLOBBERS);
}

/* 250,000 instructions, of which one in 50 is a branch. */
DISTINCT static void long_loop(void)
{
	unsigned long steps = 5000;

	__asm__ volatile("1: .rept 48\nnop\n.endr\n" AGAIN : "+r"(steps) : : CLOBBERS);
}

static void loops(void)
{
	for (unsigned long i = rounds(); i; i--) {
		short_loop();
		long_loop();
	}
}

static volatile long often[64], seldom[64];

#define READER(name, array) \
	DISTINCT static void name(unsigned long count) \
	{ \
		for (; count; count--) \
			(void)(array)[count % 64]; \
	}

READER(read_often, often)
READER(read_seldom, seldom)

/* Three loads in four are of `often`. */
static void loads(void)
{
	for (unsigned long i = rounds(); i; i--) {
		read_often(3 * 1009);
		read_seldom(1009);
	}
}

/* The region has two million FLOPs for each round, whether or not the compiler fuses them. */
static void flops(void)
{
	double value = 1;

	pmutool_region_begin("flops");
	for (unsigned long i = 1000000 * rounds(); i; i--) {
		value = value * 0.75 + 0.5;
		__asm__ volatile("" : FLOAT(value));
	}
	pmutool_region_end("flops");
}

/* The region reads 2 GiB for each round, which is far more than any cache holds. */
static void stream(void)
{
	const size_t words = (UINT64_C(2) << 30) / sizeof(uint64_t);
	volatile uint64_t *memory = malloc(words * sizeof(*memory));

	must(memory);
	for (size_t i = 0; i < words; i++)
		memory[i] = i;
	pmutool_region_begin("stream");
	for (unsigned long round = rounds(); round; round--)
		for (size_t i = 0; i < words; i++)
			(void)memory[i];
	pmutool_region_end("stream");
	free((void *)memory);
}

RUN_SCENARIOS(SCENARIO(loops), SCENARIO(loads), SCENARIO(flops), SCENARIO(stream))
