/*
 * A query of a profile, in each of the forms that are for reading. Write errors stay in the stream.
 */
#pragma once

#include "query/annotation.h"

enum profile_tree {
	TREE_DEFAULT, /* a few callers of the hottest functions */
	TREE_CALLERS,
	TREE_CALLEES,
};

struct profile_style {
	struct sort_keys sort;
	enum profile_tree tree;
	const char *source;   /* the function whose lines are shown, or NULL for the hottest */
	size_t top;           /* rows of a table, or 0 for the form's own default */
	bool inlined;         /* inlined functions are frames of their own */
	bool waits;           /* the text report is of the waits alone */
	bool brief;           /* the text report ends with its table */
	bool idle;            /* threads that wait for work are shown too */
	bool headless;        /* the text report starts with its table */
	bool with_samples;    /* its tables say how many samples each row has */
	bool self_only;       /* and have no column of totals */
	double least_percent; /* they leave out rows with a smaller share, and so do its trees */
	const struct annotation *annotation; /* for text and JSON, or NULL */
};

/* Fails, after printing the rest, only if `source` names no function with samples. */
struct error *profile_print_text(const struct query *query, const struct profile_style *style,
				 FILE *out);
void profile_print_json(const struct query *query, const struct profile_style *style, FILE *out);
void profile_print_flame(const struct query *query, const struct profile_style *style, FILE *out);
