#include "render/profile_keys.h"

#include "base/saturate.h"
#include "render/profile_words.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

enum {
	MODULE_WIDTH = 20,
	LONGEST_COMMAND = 100, /* JSON has all of it */
	MOST_COMPARED = 200,   /* rows that a command line is told apart from */
};

/* The first ten are in the order of their keys' bits. Each brings those in `with` along. */
static const struct key_column_form {
	const char *title;
	unsigned int flags;
	enum key_column with[4];
} forms[KEY_COLUMNS] = {
	[KEY_COLUMN_FUNCTION] = {"Function", COLUMN_CUT, {KEY_COLUMN_MODULE}},
	[KEY_COLUMN_LINE] = {"Line", COLUMN_CUT, {KEY_COLUMN_FUNCTION}},
	[KEY_COLUMN_MODULE] = {"Module", COLUMN_CUT, {0}},
	[KEY_COLUMN_THREAD] = {"Thread",
			       COLUMN_CUT,
			       {KEY_COLUMN_PID, KEY_COLUMN_TID, KEY_COLUMN_HOST}},
	[KEY_COLUMN_PROCESS] = {"Process",
				COLUMN_CUT,
				{KEY_COLUMN_RANK, KEY_COLUMN_PID, KEY_COLUMN_HOST,
				 KEY_COLUMN_COMMAND}},
	[KEY_COLUMN_REGION] = {"Region", COLUMN_CUT, {0}},
	[KEY_COLUMN_COMM] = {"Command", COLUMN_CUT, {KEY_COLUMN_PROCESSES}},
	[KEY_COLUMN_RANK] = {"Rank", COLUMN_RIGHT | COLUMN_OPTIONAL, {0}},
	[KEY_COLUMN_CPU] = {"CPU", COLUMN_RIGHT, {KEY_COLUMN_HOST}},
	[KEY_COLUMN_DATA] = {"Data", COLUMN_CUT, {0}},
	[KEY_COLUMN_PID] = {"PID", COLUMN_RIGHT | COLUMN_OPTIONAL, {0}},
	[KEY_COLUMN_TID] = {"TID", COLUMN_RIGHT | COLUMN_OPTIONAL, {0}},
	[KEY_COLUMN_HOST] = {"Host", COLUMN_CUT | COLUMN_OPTIONAL, {0}},
	[KEY_COLUMN_COMMAND] = {"Command line", COLUMN_CUT | COLUMN_OPTIONAL, {0}},
	[KEY_COLUMN_PROCESSES] = {"Processes", COLUMN_RIGHT | COLUMN_OPTIONAL, {0}},
};

static void choose(struct key_columns *columns, const struct sort_keys *keys, bool tight)
{
	const unsigned int by = sort_set(keys);
	/* A column that has a key of its own waits for that. */
	unsigned int taken = by << 1;
	size_t count = 0;

	/* A function's module would crowd out its line or its data, and a command line the code. */
	taken |= tight || by & (BY_LINE | BY_DATA) ? 1U << KEY_COLUMN_MODULE : 0;
	taken |= by & BY_CODE ? 1U << KEY_COLUMN_COMMAND : 0;
	for (size_t i = 0; !i || keys->at[i]; i++) {
		const enum key_column column =
			(enum key_column)__builtin_ffs((int)(keys->at[i] ?: by));
		const enum key_column *with = forms[column].with;

		columns->at[count++] = column;
		for (size_t j = 0; j < ARRAY_LEN(forms->with) && with[j]; j++) {
			if (!(taken >> with[j] & 1))
				columns->at[count++] = with[j];
			taken |= 1U << with[j];
		}
	}
	columns->by_rank = by & BY_RANK;
	columns->with_function = by & (BY_FUNCTION | BY_LINE);
}

/* How much a command line has in common with the one that is most like it, and yet another. */
static size_t shared_length(const struct key_columns *columns, const char *command)
{
	size_t longest = 0;

	for (size_t i = 0; i < MIN(columns->count, MOST_COMPARED); i++) {
		const char *other = profile_text(columns->profile, columns->rows[i].command);
		size_t same = 0;

		while (command[same] && command[same] == other[same])
			same++;
		if (command[same] != other[same])
			longest = MAX(longest, same);
	}
	return longest;
}

/* A compiler's runs differ only after many options, so a line may have to lose its start. */
static char *command_text(const struct key_columns *columns, const char *command, size_t room)
{
	const size_t shared = strlen(command) > room ? shared_length(columns, command) : 0;
	const size_t end = shared + strcspn(command + shared, " ");
	const char *rest = command;

	if (end + strlen("...") > room) {
		/* From the word that differs, or if that is too long, from a folder in it. */
		rest = memrchr(command, ' ', shared) ?: command;
		if ((size_t)(command + end - rest) + strlen("......") > room)
			rest = memrchr(rest, '/', (size_t)(command + shared - rest)) ?: rest;
	}
	return xasprintf("%s%.*s%s", rest > command ? "..." : "", LONGEST_COMMAND, rest,
			 strlen(rest) > LONGEST_COMMAND ? "..." : "");
}

/* Any column but the function's. The caller frees it. */
static char *cell_text(const struct key_columns *columns, enum key_column column,
		       const struct breakdown_row *row)
{
	const struct profile *profile = columns->profile;
	const struct breakdown_key *key = &row->key;

	switch (column) {
	case KEY_COLUMN_LINE:
	case KEY_COLUMN_MODULE:
		if (column == KEY_COLUMN_LINE && key->line)
			return xasprintf("%s:%" PRIu32, basename(profile_text(profile, key->file)),
					 key->line);
		return xstrdup(key->module ? profile_module_name(profile, key->module) : "-");
	case KEY_COLUMN_PID:
	case KEY_COLUMN_TID:
		return xasprintf("%.0" PRIu64,
				 column == KEY_COLUMN_PID ? key->task.pid : key->task.tid);
	case KEY_COLUMN_HOST:
		return xstrdup(columns->many_hosts ? profile_text(profile, key->task.host) : "");
	case KEY_COLUMN_COMMAND:
		return xstrdup(profile_text(profile, row->command));
	case KEY_COLUMN_PROCESSES:
		return row->processes ? words_count(row->processes) : xstrdup("");
	case KEY_COLUMN_RANK:
		if (columns->by_rank)
			return breakdown_task_name(profile, &key->task, BY_RANK);
		return row->rank ? xasprintf("%" PRIu64, row->rank - 1) : xstrdup("");
	default:
		return breakdown_task_name(profile, &key->task, 1U << (column - 1));
	}
}

struct key_columns key_columns_add(const struct profile *profile, const struct sort_keys *keys,
				   const struct breakdown_row *rows, size_t count, size_t used,
				   bool tight, struct table *table)
{
	struct key_columns columns = {profile, rows, count, .reserved = used};

	choose(&columns, keys, tight);
	for (size_t i = 0; i < count; i++)
		columns.many_hosts |= rows[i].key.task.host != rows[0].key.task.host;
	for (const enum key_column *column = columns.at; *column; column++) {
		size_t width = 0;

		table_column(table, forms[*column].title, forms[*column].flags);
		for (size_t i = 0; *column != KEY_COLUMN_FUNCTION && i < count; i++) {
			scoped(freep) char *text = cell_text(&columns, *column, &rows[i]);

			width = MAX(width, strnlen(text, MODULE_WIDTH));
		}
		columns.reserved += width ? MAX(width, strlen(forms[*column].title)) + 2 : 0;
	}
	return columns;
}

void key_columns_fill(const struct key_columns *columns, const struct breakdown_row *row,
		      struct table *table, FILE *out)
{
	/* What is reserved includes the least width of a command line, and a gap after it. */
	const size_t room =
		MIN(MODULE_WIDTH + excess(terminal_width(out) ?: UINT16_MAX, columns->reserved - 2),
		    LONGEST_COMMAND);

	for (const enum key_column *column = columns->at; *column; column++) {
		scoped(freep) char *text =
			*column == KEY_COLUMN_FUNCTION
				? words_function(profile_text(columns->profile, row->key.name),
						 row->real, out, columns->reserved)
			: *column == KEY_COLUMN_COMMAND
				? command_text(columns,
					       profile_text(columns->profile, row->command), room)
				: cell_text(columns, *column, row);

		if (*column == KEY_COLUMN_MODULE && columns->with_function &&
		    strlen(text) > MODULE_WIDTH && terminal_width(out))
			table_cell(table, "%.*s...", MODULE_WIDTH - 3, text);
		else
			table_cell(table, "%s", text);
	}
}
