#include "pmu/syntax.h"

#include "pmu/event.h"

#include <string.h>

#define SPACE " \t\r\n"
/* Each of these ends a name. */
#define DELIMITERS SPACE ",{}/;#\"\\"

struct scanner {
	const char *text, *at;
	const char *file;
	struct items *items;
	/* Lines are counted up to `counted`, which only moves forward. */
	const char *counted, *line_start;
	size_t line;
};

static struct item position(struct scanner *scanner, const char *at)
{
	for (; scanner->counted < at; scanner->counted++) {
		if (*scanner->counted == '\n') {
			scanner->line++;
			scanner->line_start = scanner->counted + 1;
		}
	}
	return (struct item){.file = scanner->file,
			     .line = scanner->line,
			     .column = (size_t)(at - scanner->line_start) + 1};
}

struct error *item_error(const struct item *item, struct error *error)
{
	if (item->file)
		return error_context(error, "%s:%zu:%zu", item->file, item->line, item->column);
	if (item->line > 1)
		return error_context(error, "event list, line %zu, character %zu", item->line,
				     item->column);
	return item->column > 1 ? error_context(error, "event list, character %zu", item->column)
				: error;
}

static struct error *locate(struct scanner *scanner, const char *at, struct error *error)
{
	const struct item where = position(scanner, at);

	/* A fault in the first character has a position too, though the first event needs none. */
	if (at == scanner->text && !scanner->file)
		return error_context(error, "event list, character 1");
	return item_error(&where, error);
}

static struct error *fault(struct scanner *scanner, const char *at, const char *what,
			   const char *hint)
{
	return locate(scanner, at, error_hint(error_new(ERROR_INPUT, "%s", what), "%s", hint));
}

struct error *syntax_bad_modifier(const char *letter)
{
	return error_hint(
		error_new(ERROR_INPUT, "unknown or repeated modifier at '%.20s'", letter), "%s",
		*letter == 'R' ? "pmutool measures no retire latency; only a formula takes R, for "
				 "the table's mean"
			       : "the modifiers are u k h G H I D e W, and p up to three times");
}

/* Tells whether what it passed parts two events. */
static bool skip_blank(struct scanner *scanner)
{
	const char *start = scanner->at;

	if (!scanner->file) {
		scanner->at += strspn(start, SPACE);
		return memchr(start, '\n', (size_t)(scanner->at - start));
	}
	for (;;) {
		scanner->at += strspn(scanner->at, SPACE ",;\"\\");
		if (*scanner->at != '#')
			return scanner->at > start;
		scanner->at += strcspn(scanner->at, "\r\n");
	}
}

/* In mem:ADDR/LEN and percpu:SYMBOL/LEN, the slash opens no terms. */
static const char *head_end(const char *start)
{
	const char *end = start + strcspn(start, DELIMITERS);

	if (end[0] == '/' && end[1] >= '0' && end[1] <= '9' &&
	    memchr(start, ':', (size_t)(end - start)))
		end += 1 + strcspn(end + 1, DELIMITERS);
	return end;
}

/* The closing slash, or NULL. */
static const char *terms_end(const char *at)
{
	bool quoted = false;

	for (; *at && (quoted || !strchr("/{}", *at)); at++) {
		/* A line break is within the terms only after a comma. */
		if (strchr("\r\n", *at) && !strchr(",\r", at[-1]))
			return NULL;
		quoted ^= *at == '\'';
	}
	return *at == '/' ? at : NULL;
}

static struct error *scan_item(struct scanner *scanner, unsigned int group)
{
	const char *start = scanner->at;
	const char *open = head_end(start);
	const char *close = *open == '/' ? terms_end(open + 1) : NULL;
	const char *end = close ? close + 1 + strcspn(close + 1, DELIMITERS) : open;

	if (open == start)
		return fault(scanner, start,
			     *start == '{' ? "a group inside a group" : "an event is missing",
			     "write events with one comma between them, as in {a,b},pmu/c/");
	if (*open == '/' && !close)
		return fault(scanner, open, "this / is never closed",
			     "write PMU/TERMS/, with a slash at the end");
	if (end - start > SYNTAX_EVENT_MAX)
		return locate(scanner, start,
			      error_hint(error_new(ERROR_LIMIT,
						   "an event is longer than the limit of %d bytes",
						   SYNTAX_EVENT_MAX),
					 "check that this is a list of events"));

	struct item item = position(scanner, start);

	item.group = group;
	item.text = xstrndup(start, (size_t)(end - start));
	item.head = xstrndup(start, (size_t)(open - start));
	if (close) {
		const char *tail = close + 1 + (close[1] == ':');

		item.terms = xstrndup(open + 1, (size_t)(close - open - 1));
		item.tail = xstrndup(tail, (size_t)(end - tail));
	}
	vec_push(scanner->items, item);
	scanner->at = end;
	return scanner->items->len > EVENT_LIST_MAX ? item_error(&item, event_list_too_long())
						    : NULL;
}

/* Moves to the next event. *more is false at the end of the text or at a }. */
static struct error *scan_separator(struct scanner *scanner, bool *more)
{
	const bool parted = skip_blank(scanner);

	*more = *scanner->at && *scanner->at != '}';
	if (*scanner->at == ',') {
		scanner->at++;
		skip_blank(scanner);
	} else if (*more && !parted) {
		return fault(scanner, scanner->at, "a comma is missing",
			     "put one comma between events");
	}
	return NULL;
}

static struct error *scan_group(struct scanner *scanner)
{
	const unsigned int group = (unsigned int)scanner->items->group_letters.len + 1;

	scanner->at++;
	skip_blank(scanner);
	for (bool more = true; more;) {
		TRY(scan_item(scanner, group));
		TRY(scan_separator(scanner, &more));
	}
	if (*scanner->at != '}')
		return fault(scanner, scanner->at, "a { is never closed", "end the group with }");
	scanner->at += scanner->at[1] == ':' ? 2 : 1;

	const char *start = scanner->at;

	scanner->at += start[-1] == ':' ? strcspn(start, DELIMITERS) : 0;

	const char *letters = *vec_push(&scanner->items->group_letters,
					xstrndup(start, (size_t)(scanner->at - start)));
	const char *bad = event_modifiers_parse(letters, &(struct event_modifiers){0});

	return bad ? locate(scanner, start + (bad - letters), syntax_bad_modifier(bad)) : NULL;
}

struct error *syntax_split(const char *text, const char *file, struct items *items)
{
	struct scanner scanner = {text, text, file, items, text, text, 1};

	skip_blank(&scanner);
	if (!*scanner.at)
		return error_hint(
			error_new(ERROR_INPUT, "%s holds no event", file ?: "the event list"),
			"'pmutool list' shows the events");
	for (bool more = true; more;) {
		TRY(*scanner.at == '{' ? scan_group(&scanner) : scan_item(&scanner, 0));
		TRY(scan_separator(&scanner, &more));
	}
	return *scanner.at ? fault(&scanner, scanner.at, "this } closes no group",
				   "remove it, or add its {")
			   : NULL;
}

void items_free(struct items *items)
{
	vec_each(item, items) {
		free(item->text);
		free(item->head);
		free(item->terms);
		free(item->tail);
	}
	vec_free(items);
	strings_free(&items->group_letters);
}
