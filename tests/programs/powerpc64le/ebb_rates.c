/* Functions that take short turns, in a known split, and whose IPC differs even under QEMU. */
#include "tests/programs/scenario.h"

#include <pthread.h>

/* A step is ten instructions. QEMU 7.2 does not count those that lead up to a change of priority.
 */
#define STEPPER(name, seventh) \
	DISTINCT static void name(unsigned long steps) \
	{ \
		__asm__ volatile("mtctr %0\n1: .rept 6\n nop\n .endr\n" seventh \
				 "\n nop\n nop\n bdnz 1b" \
				 : \
				 : "r"(steps) \
				 : "ctr"); \
	}

STEPPER(flowing, "nop")
STEPPER(stalled, "or 2,2,2")

static long rounds(void)
{
	return strtol(scenario_argument, NULL, 10);
}

/* alternate ROUNDS: a round is 0.2 ms in the emulator, and three quarters of it are flowing(). */
static void alternate(void)
{
	for (long round = rounds(); round--;) {
		flowing(15000);
		stalled(5000);
	}
}

static void only_flowing(void)
{
	flowing(10000 * (unsigned long)rounds());
}

static void only_stalled(void)
{
	stalled(10000 * (unsigned long)rounds());
}

static void *sleeper(void *unused)
{
	pause();
	return unused;
}

/* The agent stops the counters to signal another thread, as it does at the end of a turn. */
static void stopping(void)
{
	pthread_t other;

	must(pthread_create(&other, NULL, sleeper, NULL) == 0);
	for (long round = rounds(); round--;) {
		flowing(100000);
		pthread_kill(other, 0);
	}
}

#define BRIEF(name) \
	DISTINCT static void name(void) \
	{ \
		__asm__ volatile(".rept 100\n nop\n .endr"); \
	}
#define EACH_BRIEF(each) \
	each(brief0) each(brief1) each(brief2) each(brief3) each(brief4) each(brief5) each(brief6) \
		each(brief7) each(brief8) each(brief9)
#define CALL(name) name();

EACH_BRIEF(BRIEF)

/* half_brief ROUNDS: half of the time is in functions that are each shorter than any window. */
static void half_brief(void)
{
	for (long round = rounds(); round--;) {
		flowing(10000);
		for (int i = 0; i < 100; i++) {
			EACH_BRIEF(CALL)
		}
	}
}

RUN_SCENARIOS(SCENARIO(alternate), SCENARIO(only_flowing), SCENARIO(only_stalled),
	      SCENARIO(half_brief), SCENARIO(stopping))
