/* Wording that the forms of a profile share. The caller frees each string. */
#pragma once

#include "query/entry.h"
#include "query/idle.h"
#include "query/stacks.h"
#include "render/extra_columns.h"
#include "render/json.h"
#include "render/profile.h"
#include "render/table.h"

/* "1.25 s", "830 ms", "12.4M". */
char *words_amount(const struct profile *profile, size_t column, uint64_t amount);
/* The same of the weight, with a sign. */
char *words_change(const struct query *query, uint64_t before, uint64_t after);
/* "12,345". */
char *words_count(uint64_t count);

/* The event, the samples, the rate and the losses. */
char *words_headline(const struct query *query, const struct breakdown_summary *summary);

/* Wall, user and system time, and the share that is covered; or NULL if they are not known. */
char *words_times(const struct profile_info *info);

/* "solve (solver.c:41)", or with an offset where there is no line. */
char *words_place(const struct profile *profile, uint32_t location_number);

/* Whether the locale can show blocks and lines. */
bool words_can_draw(void);
const char *words_plus_minus(void);

void words_percent_cell(struct table *table, uint64_t part, uint64_t whole);

/* A function's name, shortened to leave `reserved` columns of `out` for the rest of its line. */
char *words_function(const char *name, bool real, FILE *out, size_t reserved);

/* The figures of a flame graph's box, with its `estimate` of `metric` unless that is NULL. */
char *words_box(const struct query *query, const struct stacks *stacks,
		const struct stacks_node *node, const struct query_metric *metric,
		struct estimate estimate);

/* What ran inside a frame, up to its verb: "faults there have". */
const char *words_entry(enum frame_entry entry);

/* Lines for the header, on the events that did not simply take their own samples. */
void profile_print_methods(const struct query *query, FILE *out);
/* The largest loss of each top-down tree, and the code that owns it. False if there is no tree. */
bool profile_print_answer(const struct query *query, bool inlined, FILE *out);
/* The metrics of all the samples together, if there are any. */
void profile_print_metrics(const struct query *query, FILE *out);

/* The sections that follow the main table of the text report. */
void profile_print_tree(const struct query *query, const struct profile_style *style, FILE *out);
/* Prints nothing for a function with no lines, unless it was `asked` for. */
void profile_print_source(const struct query *query, uint32_t name, uint32_t module, bool asked,
			  size_t top, FILE *out);
void profile_print_annotation(const struct query *query, const struct annotation *annotation,
			      FILE *out);
/* The profile must have a timeline. */
void profile_print_timeline(const struct query *query, const struct profile_style *style,
			    FILE *out);

/* Prints nothing but for several MPI ranks. They are `listed` if the table had a row for each. */
void profile_print_ranks(const struct query *query, bool listed, FILE *out);

/* Those sections in JSON. */
void profile_add_annotation(const struct query *query, const struct annotation *annotation,
			    json *root);
void profile_add_timeline(const struct query *query, const struct profile_style *style, json *root);
void profile_add_ranks(const struct query *query, json *root);
void profile_add_parts(const uint64_t parts[MPI_PARTS], json *object);

#define IDLE_BY_OPTION " below; --idle shows it"

/* These are for a query that waits_apply() to. The first says what idle_fold() has left out. */
void profile_print_idle(const struct query *query, const struct idle *idle, const char *lead,
			const char *remedy, FILE *out);
/* On a page, a row's link has its module in the upper 32 bits, and its name in the lower. */
void profile_print_waits(const struct query *query, const struct profile_style *style, FILE *out);
void profile_summarize_waits(const struct query *query, const struct profile_style *style,
			     FILE *out);
void profile_add_waits(const struct query *query, const struct profile_style *style, json *root);
