/* The spellings of a set of rows. */
#pragma once

#include "cmd/stat/options.h"
#include "result/rows.h"

/* An error above this many percent earns some advice. */
enum {
	WIDE_PERCENT = 10
};

struct report {
	const struct stat_options *options;
	const struct rows *rows;
	const struct run_times *totals; /* NULL for an interval */
	double time;                    /* an interval's end, in seconds from the start */
	bool first;
	const struct strings *notes;    /* on the rows, and not given before */
	const struct strings *warnings; /* for a format whose `remark` is NULL */
	const char *host;               /* or NULL */
	const char *failure;            /* of a run that is in the rows, or NULL */
};

struct format {
	void (*print)(const struct report *report, FILE *out);
	/* Puts a warning on standard error without upsetting a reader of the rows there. */
	void (*remark)(const char *text);
	bool notes_are_warnings; /* its rows have no room for a reason */
};

extern const struct format table_format, csv_format, json_format;
/* JSON lines whose totals always have the elapsed time. */
extern const struct format saved_format;

void prometheus_print(const struct rows *rows, enum aggregation aggregation, double seconds,
		      FILE *out);

/* A row's value with that many decimals, or perf's "<not counted>". The caller frees it. */
char *format_value(const struct row *row, int decimals);
/* A share that falls short never rounds up to 100, nor one that was counted down to 0. */
double format_percent(const struct row *row, int decimals);
/* "3" for CPU3, as perf's JSON has it; any other aggregate's own name. */
const char *format_aggregate_id(const struct row *row, enum aggregation aggregation);
