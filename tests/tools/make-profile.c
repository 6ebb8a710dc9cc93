/*
 * make-profile [EVENT [UNIT]] <STACKS >FILE: a pprof file with exactly known contents. Each line is
 * a count and then the frames from the outermost, all parted by tabs. A sample weighs a million.
 * A frame may be NAME@MODULE. The count may be followed by labels, as in "5 pid=7 thread=worker",
 * and by "at=MS", from when on the samples are a millisecond apart. $LOST samples were lost.
 */
#include "base/clock.h"
#include "base/number.h"
#include "base/text.h"
#include "format/pprof.h"

#include <string.h>

static uint32_t add_frame(struct profile *profile, char *frame)
{
	const char *name = strsep(&frame, "@");
	const char *path = frame ?: *name == '[' ? "" : "/bin/app";
	const uint32_t module = profile_add_module(
		profile, (struct profile_module){profile_add_string(profile, path), 0});
	const uint32_t function = profile_add_function(
		profile, (struct profile_function){profile_add_string(profile, name), 0, 0});

	return profile_add_location(profile, module, function, &(struct profile_line){function, 0},
				    1);
}

static uint32_t add_labels(struct profile *profile, char *words, uint64_t *at_ms)
{
	struct profile_label labels[8] = {0};
	size_t count = 0;

	while (words && count < ARRAY_LEN(labels)) {
		char *value = strsep(&words, " ");
		const char *key = strsep(&value, "=");

		if (!value || (text_equal(key, "at") && number_parse(value, at_ms)))
			continue;
		labels[count].key = profile_add_string(profile, key);
		if (!number_parse(value, &labels[count].number))
			labels[count].text = profile_add_string(profile, value);
		count++;
	}
	return profile_add_labels(profile, labels, count);
}

static bool add_line(struct profile *profile, char *line)
{
	uint32_t locations[PROFILE_MAX_DEPTH];
	size_t first = ARRAY_LEN(locations);
	uint64_t count = 0;
	uint64_t at_ms = UINT64_MAX;

	line[strcspn(line, "\n")] = '\0';

	char *words = strsep(&line, "\t");

	if (!number_parse(strsep(&words, " "), &count) || !line)
		return false;
	while (line && first)
		locations[--first] = add_frame(profile, strsep(&line, "\t"));
	if (!profile_add_sample(profile, add_labels(profile, words, &at_ms), &locations[first],
				ARRAY_LEN(locations) - first,
				(uint64_t[]){count, count * NS_PER_MS}))
		return false;
	for (uint64_t i = 0; at_ms != UINT64_MAX && i < count; i++)
		profile_add_time(profile, (at_ms + i) * NS_PER_MS, (uint64_t[]){1, NS_PER_MS});
	return true;
}

int main(int argc, char **argv)
{
	scoped(profile_freep) struct profile *profile = profile_new();
	scoped(query_freep) struct query *query = NULL;
	scoped(freep) char *line = NULL;

	profile_add_column(profile, COLUMN_SAMPLES, "count");
	profile_add_column(profile, argc > 1 ? argv[1] : "cpu-clock",
			   argc > 2 ? argv[2] : "nanoseconds");
	profile->weight = 1;
	if (!number_parse(getenv("LOST") ?: "0", &profile->info.lost))
		return 1;
	for (size_t size = 0; getline(&line, &size, stdin) > 0;) {
		if (!add_line(profile, line))
			return 1;
	}
	// NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the guard frees the line.
	if (error_discard(query_new(profile, NULL, &query)))
		return 1;
	pprof_write(query, stdout);
	return fflush(stdout) != 0;
}
