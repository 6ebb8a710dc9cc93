/* For fuzzers: whatever was read must render in every form, and be read back with its totals. */
#pragma once

#include "format/folded.h"
#include "format/pprof.h"
#include "query/wait_points.h"
#include "render/profile_words.h"

#include <string.h>

static inline void every_form(const struct profile *profile, size_t runs_before, size_t choice)
{
	const struct profile_style style = {
		.sort = {{1U << choice % 10, choice / 10 % 4 || !(choice % 10) ? 0 : BY_FUNCTION}},
		.tree = choice / 5 % (TREE_CALLEES + 1),
		.inlined = choice / 15 % 2};
	scoped(fclosep) FILE *out = mem_check(fopen("/dev/null", "w"));
	scoped(profile_freep) struct profile *again = profile_new();
	scoped(query_freep) struct query *query = NULL;
	scoped(query_freep) struct query *copy = NULL;
	const struct profile_metrics *metrics = &profile->info.metrics;
	const struct query_request request = {
		.event = metrics->len && choice / 30 % 2 ? metrics->at[0].name : NULL,
		.runs_before = runs_before};

	if (error_discard(query_new(profile, &request, &query)))
		return;
	error_free(profile_print_text(query, &style, out));
	if (waits_apply(query)) {
		const struct profile_style waits = {
			.inlined = style.inlined, .waits = true, .idle = choice % 2};

		profile_print_waits(query, &waits, out);
		profile_summarize_waits(query, &waits, out);
	}
	profile_print_json(query, &style, out);
	folded_write(query, &style, out);
	profile_print_flame(query, &style, out);
	if (runs_before)
		return;

	scoped(freep) char *bytes = NULL;
	size_t size = 0;
	FILE *file = mem_check(open_memstream(&bytes, &size));

	pprof_write(query, file);
	if (fclose(file) || error_discard(pprof_parse(bytes, size, "copy", again)) ||
	    error_discard(query_new(again, NULL, &copy)) ||
	    memcmp(query->totals, copy->totals, sizeof(copy->totals)) != 0 ||
	    (copy->base &&
	     memcmp(query->base->totals, copy->base->totals, sizeof(copy->totals)) != 0))
		abort();
}
