#include "format/folded.h"

#include "base/encoding.h"
#include "base/number.h"
#include "base/text.h"
#include "format/pprof.h"

#include <sys/param.h>

#define BLANKS " \t"
#define LINE_ENDS "\r\n"

struct folded_line {
	const char *at, *end; /* without white space at either end */
	const char *next;
	size_t number;
};

static void trim(struct folded_line *line)
{
	while (line->end > line->at && strchr(BLANKS, line->end[-1]))
		line->end--;
}

/* Moves to the next line that is neither blank nor a comment. */
static bool next_line(struct folded_line *line)
{
	while (*line->next) {
		/* Each of several files that were joined may have its own byte order mark. */
		line->at = text_after(line->next, UTF8_MARK) ?: line->next;
		line->at += strspn(line->at, BLANKS);
		line->end = line->at + strcspn(line->at, LINE_ENDS);
		line->next = text_after(line->end, "\r\n") ?: line->end + !!*line->end;
		line->number++;
		trim(line);
		if (line->at < line->end &&
		    !(*line->at == '#' && strchr(BLANKS LINE_ENDS, line->at[1])))
			return true;
	}
	return false;
}

/* Takes the last word off the line, if it is a count. A fraction is rounded. */
static bool take_count(struct folded_line *line, uint64_t *count, bool *rounded)
{
	const char *word = line->end;

	while (word > line->at && !strchr(BLANKS, word[-1]))
		word--;

	const char *cursor = word;

	if (word == line->end || !number_scan(&cursor, 10, count) || *count > INT64_MAX)
		return false;
	if (*cursor == '.') {
		const size_t digits = strspn(++cursor, "0123456789");

		*count += digits && *cursor >= '5';
		*rounded |= strspn(cursor, "0") < digits;
		cursor += digits;
	}
	if (cursor != line->end)
		return false;
	line->end = word;
	trim(line);
	return *count <= INT64_MAX;
}

static bool has_two_counts(const char *text)
{
	uint64_t count = 0;
	bool rounded = false;

	for (struct folded_line line = {.next = text}; next_line(&line);) {
		for (int side = 0; side < 2; side++) {
			if (!take_count(&line, &count, &rounded))
				return false;
		}
	}
	return true;
}

/* Undoes our own spelling of a semicolon in a name. */
static uint32_t add_frame(struct profile *profile, const char *name, size_t len)
{
	static const char semicolon[] = "\\x3b";
	scoped(freep) char *text = xstrndup(name, MIN(len, PPROF_MAX_TEXT));
	char *end = text;

	for (const char *at = text; *at; end++) {
		const char *rest = text_after(at, semicolon);

		*end = (char)(rest ? ';' : *at);
		at = rest ?: at + 1;
	}

	const struct profile_function function = {
		.name = profile_add_text(profile, text, (size_t)(end - text))};

	return profile_add_location(
		profile, 0, 0, &(struct profile_line){profile_add_function(profile, function), 0},
		1);
}

/* `locations` is room for the deepest stack. */
static struct error *add_line(struct profile *profile, struct folded_line line, size_t sides,
			      uint32_t *locations)
{
	size_t first = PROFILE_MAX_DEPTH;
	uint64_t counts[2] = {0}; /* after, and before */
	bool rounded = false;

	for (size_t side = 0; side < sides; side++)
		take_count(&line, &counts[side], &rounded);
	if (rounded)
		profile_warn(profile, "counts with a fraction were rounded to whole numbers");
	for (const char *at = line.at, *end; at < line.end; at = end + 1) {
		end = memchr(at, ';', (size_t)(line.end - at)) ?: line.end;
		if (end > at && !first)
			return error_new(ERROR_LIMIT, "it has more than the limit of %d frames",
					 PROFILE_MAX_DEPTH);
		if (end > at)
			locations[--first] = add_frame(profile, at, (size_t)(end - at));
	}
	if (first == PROFILE_MAX_DEPTH)
		locations[--first] = add_frame(profile, "[unknown]", strlen("[unknown]"));
	for (size_t side = 0; side < sides; side++) {
		if (!profile_add_keyed(profile, (struct profile_sample){.negative = side},
				       &locations[first], PROFILE_MAX_DEPTH - first, &counts[side]))
			return error_new(ERROR_LIMIT,
					 "its counts are too large to add up in 63 bits");
	}
	return pprof_make_room(profile);
}

static struct error *settle_column(struct profile *profile)
{
	if (!profile->column_count)
		profile_add_column(profile, COLUMN_SAMPLES, "count");
	if (profile->column_count == 1 && profile_find_column(profile, COLUMN_SAMPLES) == 0)
		return NULL;
	return error_hint(error_new(ERROR_INPUT,
				    "it is folded stacks, not a pprof profile like the "
				    "files before it"),
			  "convert those with 'pmutool report FILE -o NAME.folded'");
}

struct error *folded_check(const char *text)
{
	bool first = true;

	for (struct folded_line line = {.next = text}; next_line(&line); first = false) {
		if (take_count(&line, &(uint64_t){0}, &(bool){false}))
			continue;

		struct error *error =
			error_new(ERROR_INPUT, "line %zu: '%.*s' does not end in a count",
				  line.number, (int)MIN(line.end - line.at, 60), line.at);

		if (!first)
			return error_hint(error,
					  "each line of folded stacks is like 'main;solve 12'");
		error_context(error, "it is not a pprof profile, folded stacks or counts");
		return error_hint(error,
				  "give a file that 'pmutool record' or 'pmutool stat --save' "
				  "wrote, or lines like 'main;solve 12'");
	}
	return first ? error_hint(error_new(ERROR_INPUT, "it is empty%s",
					    strchr(text, '#') ? " but for comments" : ""),
				  "check that the run which writes it has ended without an error")
		     : NULL;
}

struct error *folded_parse(const char *text, struct profile *profile)
{
	const size_t sides = has_two_counts(text) ? 2 : 1;
	scoped(freep) uint32_t *stack = xreallocarray(NULL, PROFILE_MAX_DEPTH, sizeof(*stack));

	TRY(settle_column(profile));
	for (struct folded_line line = {.next = text}; next_line(&line);) {
		struct error *error = add_line(profile, line, sides, stack);

		if (error)
			return error_context(error, "line %zu", line.number);
	}
	return profile_info_add(&profile->info, &(struct profile_info){0});
}
