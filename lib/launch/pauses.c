#include "launch/pauses.h"

#include "launch/closure.h"

#define MARK ".pmutool.pause" /* see pmutool.h */

static bool pauses(const char *path, const struct sections *sections, void *arg)
{
	(void)path, (void)arg;
	return sections_have(sections, MARK);
}

bool pauses_in_file(const char *path)
{
	scoped(sections_close) struct sections sections;

	sections_open(&sections, path);
	return pauses(path, &sections, NULL);
}

bool pauses_in_command(char *const *words)
{
	return closure_search(&(struct closure){.visit = pauses}, words);
}
