/* bursts BUSY_MS PERIOD_MS COUNT: works at the start of each period, by the wall clock. */
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

static int64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000 + time.tv_nsec;
}

int main(int argc, char **argv)
{
	if (argc != 4)
		return 2;

	const int64_t busy = strtol(argv[1], NULL, 10) * 1000000;
	const int64_t period = strtol(argv[2], NULL, 10) * 1000000;
	int64_t start = now();

	for (long left = strtol(argv[3], NULL, 10); left > 0; left--) {
		/* Reading the clock is slow to emulate. */
		while (now() < start + busy)
			for (int i = 0; i < 10000; i++)
				__asm__ volatile("");
		start += period;
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
				&(struct timespec){start / 1000000000, start % 1000000000}, NULL);
	}
	return 0;
}
