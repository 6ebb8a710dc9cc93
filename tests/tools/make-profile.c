/*
 * make-profile [EVENT [UNIT]] <STACKS >FILE: a pprof file with exactly known contents. Each line is
 * a count and then the frames from the outermost, all parted by tabs. A sample weighs a million.
 * A frame may be NAME@MODULE. The count may be followed by labels, as in "5 pid=7 thread=worker",
 * and by "at=MS", from when on the samples are a millisecond apart. $LOST samples were lost.
 *
 * $MORE names further columns, with spaces between, whose values a line gives as "more=7,0,12".
 * Each line of $COMMENTS is a comment of the file. A frame's NAME may end in "#LINE", or in
 * "#LINE#FILE".
 */
#include "base/clock.h"
#include "base/number.h"
#include "base/text.h"
#include "format/pprof_fields.h"

#include <string.h>

static uint32_t add_frame(struct profile *profile, char *frame)
{
	char *line = strsep(&frame, "@");
	const char *name = strsep(&line, "#");
	const uint32_t number = line ? (uint32_t)strtoul(strsep(&line, "#"), NULL, 10) : 0;
	const char *path = frame ?: *name == '[' ? "" : "/bin/app";
	const uint32_t module = profile_add_module(
		profile, (struct profile_module){profile_add_string(profile, path), 0});
	const uint32_t function = profile_add_function(
		profile, (struct profile_function){.name = profile_add_string(profile, name),
						   .file = profile_add_string(profile, line)});

	return profile_add_location(profile, module, function + ((uint64_t)number << 24),
				    &(struct profile_line){function, number}, 1);
}

static uint32_t add_labels(struct profile *profile, char *words, uint64_t *at_ms, uint64_t *more)
{
	struct profile_label labels[8] = {0};
	size_t count = 0;

	while (words && count < ARRAY_LEN(labels)) {
		char *value = strsep(&words, " ");
		const char *key = strsep(&value, "=");

		if (text_equal(key, "more")) {
			for (size_t i = 2; value && i < profile->column_count; i++)
				*more++ = strtoull(strsep(&value, ","), NULL, 10);
			continue;
		}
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

	uint64_t values[PROFILE_MAX_COLUMNS] = {count, count * NS_PER_MS};

	if (!profile_add_keyed(profile,
			       (struct profile_sample){
				       .labels = add_labels(profile, words, &at_ms, &values[2])},
			       &locations[first], ARRAY_LEN(locations) - first, values))
		return false;
	for (size_t i = 0; count && i < profile->column_count; i++)
		values[i] /= count;
	for (uint64_t i = 0; at_ms != UINT64_MAX && i < count; i++)
		profile_add_time(profile, (at_ms + i) * NS_PER_MS, values);
	return true;
}

static bool describe(struct profile *profile)
{
	scoped(strings_free) struct strings names = {0};
	scoped(strings_free) struct strings lines = {0};
	struct pprof_comments comments = {0};
	bool valid = strings_split_words(&names, getenv("MORE") ?: "");

	vec_each(name, &names)
		profile_add_column(profile, *name, "count");
	strings_split(&lines, getenv("COMMENTS") ?: "", "\n");
	vec_each(line, &lines)
		valid &= !error_discard(pprof_read_comment(*line, &comments));
	profile->info = comments.info;
	return valid;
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
	if (!describe(profile) || !number_parse(getenv("LOST") ?: "0", &profile->info.lost))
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
