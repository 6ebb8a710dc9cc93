/* The options that choose some of a profile's samples. */
#include "cmd/view/view.h"

#include "base/clock.h"
#include "base/number.h"
#include "cmd/command.h"

#include <math.h>
#include <string.h>

enum {
	KEY_FOCUS = 0x2100,
	KEY_IGNORE,
	KEY_COMM,
	KEY_PID,
	KEY_TID,
	KEY_TIME,
};

/* In the order of their keys. */
static const struct argp_option options[] = {
	{"focus", KEY_FOCUS, "REGEX", 0, "Keep only stacks with a function that matches", 0},
	{"ignore", KEY_IGNORE, "REGEX", 0, "Drop stacks with a function that matches", 0},
	{"comm", KEY_COMM, "NAME", 0, "Keep only the processes or threads of that name", 0},
	{"pid", KEY_PID, "PID", 0, "Keep only that process", 0},
	{"tid", KEY_TID, "TID", 0, "Keep only that thread", 0},
	{"time", KEY_TIME, "FROM,TO", 0, "Keep only those seconds of a timeline", 0},
	{0},
};

/* Leaves *time_ns alone if the text is empty. */
static bool parse_seconds(const char *text, uint64_t *time_ns)
{
	double seconds = 0;

	if (!*text)
		return true;
	if (!number_parse_real(text, &seconds) || seconds < 0 || seconds > 1e9)
		return false;
	*time_ns = (uint64_t)llround(seconds * NS_PER_SECOND);
	return true;
}

static bool parse_time(const char *text, struct filter *filter)
{
	const char *comma = strchr(text, ',');
	scoped(freep) char *from = xstrndup(text, strcspn(text, ","));

	filter->to_ns = UINT64_MAX;
	return comma && parse_seconds(from, &filter->from_ns) &&
	       parse_seconds(comma + 1, &filter->to_ns) && filter->from_ns < filter->to_ns;
}

void view_add_pattern(const struct argp_state *state, struct filter_patterns *patterns,
		      const char *text)
{
	scoped(error_freep) struct error *error = filter_add_pattern(patterns, text);

	if (error)
		option_fail(state, "%s; %s", error->message, error->hint);
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct filter *filter = state->input;

	switch (key) {
	case KEY_FOCUS:
	case KEY_IGNORE:
		view_add_pattern(state, key == KEY_FOCUS ? &filter->focus : &filter->ignore, arg);
		break;
	case KEY_COMM:
		strings_add(&filter->names, "%s", arg);
		break;
	case KEY_PID:
		option_ids(state, "--pid", arg, 0, &filter->pids);
		break;
	case KEY_TID:
		option_ids(state, "--tid", arg, 0, &filter->tids);
		break;
	case KEY_TIME:
		if (filter->to_ns)
			option_fail(state, "--time may be given only once");
		if (!parse_time(arg, filter))
			option_fail(
				state,
				"--time takes a start and a later end in seconds, such as 1.5,4 "
				"or 2, for all after 2 s, and not '%s'",
				arg);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	strings_add(&filter->words, "--%s %s", options[key - KEY_FOCUS].name, arg);
	return 0;
}

const struct argp view_filter_argp = {.options = options, .parser = parse};
