/* The columns of a text table that say what each row of a breakdown is. */
#pragma once

#include "query/breakdown.h"
#include "render/table.h"

enum key_column {
	KEY_COLUMN_FUNCTION = 1,
	KEY_COLUMN_LINE,
	KEY_COLUMN_MODULE,
	KEY_COLUMN_THREAD,
	KEY_COLUMN_PROCESS,
	KEY_COLUMN_REGION,
	KEY_COLUMN_COMM,
	KEY_COLUMN_RANK,
	KEY_COLUMN_CPU,
	KEY_COLUMN_DATA,
	KEY_COLUMN_PID,
	KEY_COLUMN_TID,
	KEY_COLUMN_HOST,
	KEY_COLUMN_COMMAND,
	KEY_COLUMN_PROCESSES,
	KEY_COLUMNS,
};

struct key_columns {
	const struct profile *profile;
	const struct breakdown_row *rows;
	size_t count;
	enum key_column at[KEY_COLUMNS]; /* up to a 0 */
	size_t reserved;                 /* the width beside a function's name */
	bool many_hosts, with_function, by_rank;
};

/* Adds them for those rows, after columns that are `used` wide. If `tight`, no module follows. */
struct key_columns key_columns_add(const struct profile *profile, const struct sort_keys *keys,
				   const struct breakdown_row *rows, size_t count, size_t used,
				   bool tight, struct table *table);

void key_columns_fill(const struct key_columns *columns, const struct breakdown_row *row,
		      struct table *table, FILE *out);
