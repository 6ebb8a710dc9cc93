/* pmutool-guide(7), A LIBRARY CALL: puts a time on each line of a log. -DFIXED mends it. */
#include <stdio.h>
#include <time.h>

enum {
	LINES = 200000
};

__attribute__((noinline)) int format_line(char *line, size_t size, time_t when, int id)
{
#ifdef FIXED
	struct tm parts;
	const struct tm *local = localtime_r(&when, &parts);
#else
	const struct tm *local = localtime(&when);
#endif

	return snprintf(line, size, "%02d:%02d request %d", local->tm_hour, local->tm_min, id);
}

int main(void)
{
	const time_t start = time(NULL);
	char line[64];
	long bytes = 0;

	for (int id = 0; id < LINES; id++)
		bytes += format_line(line, sizeof(line), start + id, id);
	printf("%ld bytes\n", bytes);
	return 0;
}
