/*
 * make-profile [EVENT [UNIT]] <STACKS >FILE: a pprof file with exactly known contents. Each line is
 * a count and then the frames from the outermost, all parted by tabs. A sample weighs a million.
 */
#include "base/number.h"
#include "profile/pprof.h"

#include <string.h>

static uint32_t add_frame(struct profile *profile, const char *name)
{
	const uint32_t module = profile_add_module(
		profile, (struct profile_module){profile_add_string(profile, "/bin/app"), 0});
	const uint32_t function = profile_add_function(
		profile, (struct profile_function){profile_add_string(profile, name), 0, 0});

	return profile_add_location(profile, strcmp(name, PROFILE_CUT) != 0 ? module : 0, function,
				    &(struct profile_line){function, 0}, 1);
}

static bool add_line(struct profile *profile, char *line)
{
	uint32_t locations[PROFILE_MAX_DEPTH];
	size_t first = ARRAY_LEN(locations);
	uint64_t count = 0;

	line[strcspn(line, "\n")] = '\0';
	if (!number_parse(strsep(&line, "\t"), &count) || !line)
		return false;
	while (line && first)
		locations[--first] = add_frame(profile, strsep(&line, "\t"));
	return profile_add_sample(profile, 0, &locations[first], ARRAY_LEN(locations) - first,
				  (uint64_t[]){count, count * 1000000});
}

int main(int argc, char **argv)
{
	scoped(profile_freep) struct profile *profile = profile_new();
	scoped(freep) char *line = NULL;

	profile_add_column(profile, COLUMN_SAMPLES, "count");
	profile_add_column(profile, argc > 1 ? argv[1] : "cpu-clock",
			   argc > 2 ? argv[2] : "nanoseconds");
	profile->weight = 1;
	for (size_t size = 0; getline(&line, &size, stdin) > 0;) {
		if (!add_line(profile, line))
			return 1;
	}
	pprof_write(profile, stdout);
	return fflush(stdout) != 0;
}
