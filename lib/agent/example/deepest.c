/*
 * An example handler, which finds how far the main thread's stack moves.
 *
 *	cc -O2 -shared -fPIC -o deepest.so deepest.c
 *	pmutool ebb-run --handler ./deepest.so ./app
 */
#include <pmutool.h>

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

/* Only one thread's handler writes these, and it never interrupts itself. */
static volatile uint64_t samples, highest, lowest = UINT64_MAX, deepest_address;

void pmutool_handler(const struct pmutool_sample *sample)
{
	if (sample->thread != (uint32_t)getpid())
		return;
	samples++;
	if (sample->stack_pointer > highest)
		highest = sample->stack_pointer;
	if (sample->stack_pointer < lowest) {
		lowest = sample->stack_pointer;
		deepest_address = sample->address;
	}
}

/* Printing is not safe in the handler, so it waits for the end. */
__attribute__((destructor)) static void report(void)
{
	if (samples)
		fprintf(stderr,
			"deepest: %" PRIu64 " samples span %" PRIu64
			" bytes of stack, down to code at 0x%" PRIx64 "\n",
			samples, highest - lowest, deepest_address);
}
