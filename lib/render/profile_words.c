#include "render/profile_words.h"

#include "base/text.h"
#include "profile/shown.h"
#include "query/comparison.h"
#include "render/metric_words.h"
#include "symbol/shorten.h"

#include <inttypes.h>
#include <langinfo.h>
#include <math.h>
#include <sys/param.h>

enum {
	NARROWEST_NAME = 16,
	LONGEST_FILE = 40,
};

static char *in_unit(const char *unit, uint64_t amount)
{
	static const char *const times[] = {" ns", " us", " ms", " s", NULL};
	static const char *const counts[] = {"", "k", "M", "G", "T", "P", "E", NULL};
	const bool is_time = text_equal(unit, "nanoseconds");
	const bool is_named = !is_time && *unit && !text_equal(unit, "count");
	const char *const *scale = is_time ? times : counts;
	/* Another tool's further columns may be negative. */
	const bool negative = amount > INT64_MAX;
	const uint64_t size = negative ? -amount : amount;
	double value = (double)size;

	for (; value >= 999.5 && scale[1]; scale++)
		value /= 1000;

	const int decimals = size < 1000 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;

	return xasprintf("%s%.*f%s%s%.20s", negative ? "-" : "", decimals, value, *scale,
			 is_named ? " " : "", is_named ? unit : "");
}

char *words_amount(const struct profile *profile, size_t column, uint64_t amount)
{
	return in_unit(profile_text(profile, profile->columns[column].unit), amount);
}

char *words_times(const struct profile_info *info)
{
	scoped(freep) char *wall = in_unit("nanoseconds", info->duration_ns);
	scoped(freep) char *user = in_unit("nanoseconds", info->cpu.user_ns);
	scoped(freep) char *system = in_unit("nanoseconds", info->cpu.system_ns);

	if (!profile_has_cpu(info))
		return NULL;
	return xasprintf("%s wall, %s user, %s system; %.0f%% covered%s", wall, user, system,
			 floor(100 * profile_covered(info) + 1e-6),
			 info->user_only ? " (user space only)" : "");
}

char *words_change(const struct query *query, uint64_t before, uint64_t after)
{
	const double change = round(query_change(query, before, after));
	scoped(freep) char *amount =
		words_amount(query->profile, query->weight, (uint64_t)fabs(change));

	return change == 0 ? xstrdup("0") : xasprintf("%c%s", change > 0 ? '+' : '-', amount);
}

char *words_count(uint64_t count)
{
	if (count < 1000)
		return xasprintf("%" PRIu64, count);

	scoped(freep) char *high = words_count(count / 1000);

	return xasprintf("%s,%03" PRIu64, high, count % 1000);
}

/* As in folded stacks, which name no event. */
static bool weighs_samples(const struct query *query)
{
	return query->count == (int)query->weight;
}

static char *describe_sum(const struct query *query, const struct breakdown_summary *summary,
			  bool in_base)
{
	const struct query *side = in_base ? query->base : query;
	const struct breakdown_sum sum = in_base ? summary->base.self : summary->now.self;
	const uint64_t samples = query_whole_per_run(side, sum.samples);
	scoped(freep) char *amount =
		words_amount(query->profile, query->weight, query_whole_per_run(side, sum.weight));
	scoped(freep) char *count = words_count(samples);

	if (weighs_samples(query))
		return xasprintf("%s sample%s", count, text_plural(samples));
	return summary->counted
		       ? xasprintf("%s in %s sample%s", amount, count, text_plural(samples))
		       : take(amount);
}

char *words_headline(const struct query *query, const struct breakdown_summary *summary)
{
	const struct profile_info *info = &query->info;
	scoped(strings_free) struct strings parts = {0};
	scoped(freep) char *now = describe_sum(query, summary, false);
	scoped(freep) char *base = describe_sum(query, summary, true);
	scoped(freep) char *change =
		words_change(query, summary->base.self.weight, summary->now.self.weight);
	scoped(freep) char *rate = words_count((uint64_t)(fmin(info->rate, 1e18) + 0.5));
	scoped(freep) char *lost = words_count(info->lost);

	if (!weighs_samples(query))
		strings_add(&parts, "%.200s: ", query_event(query));
	if (query->base)
		strings_add(&parts, "%s before, %s after (%s)", base, now, change);
	else
		strings_add(&parts, "%s", now);
	if (info->rate > 0 && !query->base)
		strings_add(&parts, " at %s Hz", rate);
	/* Other tools do not say what they lost. */
	if (info->backend || info->lost)
		strings_add(&parts, ", %s lost", lost);
	if (comparison_knows_noise(query))
		strings_add(&parts, ", as the means of %u and %u runs", query->base->runs,
			    query->runs);
	else if (info->sources > 1)
		strings_add(&parts, ", from %zu profiles", info->sources);
	return strings_join(&parts, "");
}

char *words_place(const struct profile *profile, uint32_t location_number)
{
	const struct profile_location *location = profile_location(profile, location_number);
	const struct profile_line *line = &location->lines[location->count - 1];
	const struct profile_function *function = profile_function(profile, line->function);
	const char *name =
		profile_text(profile, line->line ? shown_bare(function) : function->name);

	if (!line->line)
		return xasprintf("%s (0x%" PRIx64 ")", name, location->offset);
	return xasprintf("%s (%s:%" PRIu32 ")", name,
			 basename(profile_text(profile, function->file)), line->line);
}

bool words_can_draw(void)
{
	return text_equal(nl_langinfo(CODESET), "UTF-8");
}

const char *words_plus_minus(void)
{
	return words_can_draw() ? "±" : "+-";
}

char *words_box(const struct query *query, const struct stacks *stacks,
		const struct stacks_node *node, const struct query_metric *metric,
		struct estimate estimate)
{
	const struct stacks_name *name = node->depth ? stacks_name(stacks, node) : NULL;
	scoped(freep) char *amount = words_amount(query->profile, query->weight,
						  query_whole_per_run(query, node->weight[0]));
	const uint64_t samples = query_whole_per_run(query, node->samples[0]);
	scoped(freep) char *count = words_count(samples);
	scoped(freep) char *change = words_change(query, node->weight[1], node->weight[0]);
	scoped(strings_free) struct strings parts = {0};

	strings_add(&parts, "%.2f%%", percent_of(node->weight[0], query_weight(query)));
	if (!weighs_samples(query))
		strings_add(&parts, "%s", amount);
	if (query->count >= 0)
		strings_add(&parts, "%s sample%s", count, text_plural(samples));
	if (query->base)
		strings_add(&parts, "change %s", change);
	if (metric) {
		scoped(freep) char *figure = metric_words(metric, estimate, WORDS_RANGE);

		strings_add(&parts, "%s %s", metric->stored->name,
			    isnan(estimate.value) ? "has no figure" : figure);
	}
	if (name && name->module &&
	    !text_equal(name->text, profile_module_name(query->profile, name->module)))
		strings_add(&parts, "%sin %s", name->real ? "" : "inlined ",
			    profile_module_name(query->profile, name->module));
	return strings_join(&parts, ", ");
}

void words_percent_cell(struct table *table, uint64_t part, uint64_t whole)
{
	table_cell(table, "%.1f%%", percent_of(part, whole));
}

char *words_function(const char *name, bool real, FILE *out, size_t reserved)
{
	const char *mark = real ? "" : BREAKDOWN_INLINED;
	const size_t width = terminal_wraps(out) ? terminal_room(out) : SIZE_MAX;
	const size_t used = reserved + strlen(mark);
	const size_t room = width > used + NARROWEST_NAME ? width - used : NARROWEST_NAME;
	/* Namesakes differ only in their files, so those stay. */
	const char *at = strrchr(name, SHOWN_AT);
	const char *file = at && strlen(at) < LONGEST_FILE ? at : "";
	scoped(freep) char *bare = xstrndup(name, strlen(name) - strlen(file));
	const size_t fit = MAX(room - MIN(room, strlen(file)), NARROWEST_NAME / 2);
	/* In a pipe the scopes stay, for grep: such a name widens its own row alone. */
	scoped(freep) char *brief = shorten_details(bare, fit);
	scoped(freep) char *text = terminal_width(out)
					   ? shorten_to_fit(bare, fit)
					   : shorten_to_fit(brief, MAX(fit, PIPE_LONGEST));

	return xasprintf("%s%s%s", text, file, mark);
}

const char *words_entry(enum frame_entry entry)
{
	static const char *const words[FRAME_ENTRIES] = {
		[ENTRY_CALL] = "that call has",
		[ENTRY_FAULT] = "faults there have",
		[ENTRY_INTERRUPT] = "interrupts there have",
		[ENTRY_SYSTEM_CALL] = "system calls there have",
		[ENTRY_KERNEL] = "faults, interrupts or system calls there have",
		[ENTRY_SIGNAL] = "signal handlers that interrupt it have",
		[ENTRY_WAIT] = "time off the CPU there has",
	};

	return words[entry];
}
