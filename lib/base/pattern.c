#include "base/pattern.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* What a part of an expression costs, with its repeats written out. */
struct pattern_cost {
	size_t size;
	size_t anchors, in_a_row; /* all of them, and the most that one match can pass */
	size_t choices;           /* alternatives, and copies that may be left out */
	bool needs_text;          /* it cannot match the empty string */
	bool repeats_nothing;     /* as in (a*)*, for which regcomp() tries every path */
};

/* A pair of parentheses that is still open, or the whole expression. */
struct pattern_group {
	struct pattern_cost done;  /* the alternatives before this one */
	struct pattern_cost start; /* this one, up to its last item */
	struct pattern_cost last;  /* that item, which a repeat applies to */
};

static struct pattern_cost both(struct pattern_cost a, struct pattern_cost b)
{
	return (struct pattern_cost){a.size + b.size,
				     a.anchors + b.anchors,
				     a.in_a_row + b.in_a_row,
				     a.choices + b.choices,
				     a.needs_text || b.needs_text,
				     a.repeats_nothing || b.repeats_nothing};
}

static struct pattern_cost total(const struct pattern_group *group)
{
	const struct pattern_cost latest = both(group->start, group->last);
	struct pattern_cost cost = both(group->done, latest);

	cost.in_a_row = MAX(group->done.in_a_row, latest.in_a_row);
	cost.needs_text = group->done.needs_text && latest.needs_text;
	return cost;
}

static void add_item(struct pattern_group *group, struct pattern_cost item)
{
	group->start = both(group->start, group->last);
	group->last = item;
}

/* Applies the repeat at *at, and moves to the repeat's last character. */
static void repeat(struct pattern_cost *item, const char **at)
{
	size_t least = **at == '+', most = **at == '?';
	bool endless = !most;

	if (**at == '{') {
		char *end = NULL;

		least = strtoul(*at + 1, &end, 10);
		endless = end[0] == ',' && end[1] == '}';
		most = *end == ',' ? strtoul(end + 1, &end, 10) : least;
		*at = *end == '}' ? end : *at;
	}
	least = MIN(least, PATTERN_MAX_SIZE + 1);

	const size_t copies = MAX(least + endless, MIN(most, PATTERN_MAX_SIZE + 1)) ?: 1;

	item->size = item->size * copies + copies - least;
	item->in_a_row = item->anchors *= copies * (endless && !item->needs_text ? 2 : 1);
	item->choices = item->choices * copies + copies - (item->needs_text ? least : 0);
	item->repeats_nothing |= (endless || copies > 1) && !item->needs_text;
	item->needs_text &= least > 0;
}

/* The last character of a bracket expression, such as []a[:digit:]]. */
static const char *bracket_end(const char *at)
{
	at += 1 + (at[1] == '^');
	for (at += *at == ']'; *at && *at != ']'; at++) {
		if (*at == '[' && at[1] && strchr(":.=", at[1]))
			at = (strstr(at + 2, (char[]){at[1], ']', 0}) ?: at) + 1;
	}
	return at - !*at;
}

static void add_character(struct pattern_group *group, const char **at)
{
	const char *start = *at;
	const bool escaped = *start == '\\' && start[1];

	*at = *start == '[' ? bracket_end(start) : start + escaped;

	/* \b is a word's start or its end. */
	const size_t anchors = escaped && strchr("bB", start[1])
				       ? 2
				       : strchr(escaped ? "<>`'" : "^$", start[escaped]) != NULL;

	/* A repeat copies all the bytes of a character. */
	while (((*at)[1] & 0xc0) == 0x80)
		++*at;
	add_item(group, (struct pattern_cost){*start == '[' ? 1 : (size_t)(*at - start) + 1,
					      anchors, anchors, .needs_text = !anchors});
}

static struct error *past_limit(const char *text, int limit, const char *what)
{
	return error_hint(
		error_new(ERROR_LIMIT,
			  "'%.60s' passes the limit of %d %s, with its repeats written out", text,
			  limit, what),
		"use fewer or smaller repeats, or split it into several expressions");
}

static struct error *check_cost(const char *text, struct pattern_cost cost)
{
	if (cost.size > PATTERN_MAX_SIZE)
		return past_limit(text, PATTERN_MAX_SIZE, "bytes");
	if (cost.in_a_row > PATTERN_MAX_ANCHORS)
		return past_limit(text, PATTERN_MAX_ANCHORS, "anchors in a row");
	if (cost.choices > PATTERN_MAX_CHOICES)
		return past_limit(text, PATTERN_MAX_CHOICES, "choices");
	if (cost.repeats_nothing && cost.choices > PATTERN_MAX_EMPTY_CHOICES)
		return past_limit(text, PATTERN_MAX_EMPTY_CHOICES,
				  "choices where a repeated part can be empty");
	return NULL;
}

static struct error *check_limits(const char *text)
{
	const struct pattern_group opened = {.done.needs_text = true};

	TRY(check_cost(text, (struct pattern_cost){.size = strlen(text)}));

	scoped(freep) struct pattern_group *groups = xcalloc(strlen(text) + 1, sizeof(*groups));
	struct pattern_group *group = groups;

	*group = opened;
	for (const char *at = text; *at; at++) {
		if (*at == '\\' && at[1] >= '1' && at[1] <= '9')
			return error_hint(
				error_new(ERROR_INPUT, "'%.60s' has a back-reference", text),
				"extended regular expressions have none: repeat the text instead");
		if (*at == '(') {
			*++group = opened;
			group->done.size = strlen("()");
		} else if (*at == ')' && group > groups) {
			group--;
			add_item(group, total(group + 1));
		} else if (*at == '|') {
			*group = (struct pattern_group){.done = total(group)};
			group->done.size++;
			group->done.choices++;
		} else if (strchr("*+?{", *at)) {
			repeat(&group->last, &at);
		} else {
			add_character(group, &at);
		}
		TRY(check_cost(text, total(group)));
	}
	/* regcomp() makes its copies before it finds that a parenthesis is never closed. */
	for (; group > groups; group--) {
		add_item(group - 1, total(group));
		TRY(check_cost(text, total(group - 1)));
	}
	return NULL;
}

struct error *pattern_compile(regex_t *regex, const char *text, int flags)
{
	TRY(check_limits(text));

	const int failure = regcomp(regex, text, REG_EXTENDED | flags);
	char reason[100];

	if (!failure)
		return NULL;
	regerror(failure, regex, reason, sizeof(reason));
	return error_hint(
		error_new(ERROR_INPUT, "'%s' is not a regular expression: %s", text, reason),
		"put a backslash before a character that stands for itself, as in '\\('");
}
