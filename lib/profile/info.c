#include "profile/info.h"

#include "base/text.h"

#include <sys/param.h>

/* Keeps what all the runs agree on, and otherwise `mixed`. */
static void merge_text(char **kept, const char *text, bool first, const char *mixed)
{
	if (!first && text_equal(*kept ?: "", text ?: ""))
		return;
	text = first ? text : mixed;
	free(*kept);
	*kept = text ? xstrdup(text) : NULL;
}

/* All the samples over all the CPU time. */
static double merge_rates(double rate, uint64_t samples, double more_rate, uint64_t more_samples)
{
	if (!samples || !more_samples)
		return samples ? rate : more_rate;
	if (rate <= 0 || more_rate <= 0)
		return 0;
	return (double)(samples + more_samples) /
	       ((double)samples / rate + (double)more_samples / more_rate);
}

/* The sum is known only if every run's time is. */
static void merge_cpu(struct profile_info *info, struct profile_cpu more, bool first)
{
	const uint64_t all = more.user_ns + more.system_ns;
	struct profile_cpu *sum = &info->cpu;

	if (!all || (!first && !profile_has_cpu(info)) ||
	    all > INT64_MAX - sum->user_ns - sum->system_ns) {
		*sum = (struct profile_cpu){0};
		return;
	}
	sum->user_ns += more.user_ns;
	sum->system_ns += more.system_ns;
	sum->covered_ns += MIN(more.covered_ns, all);
}

struct error *profile_info_add(struct profile_info *info, const struct profile_info *more)
{
	const bool first = !info->sources;

	if (__builtin_add_overflow(info->lost, more->lost, &info->lost) ||
	    more->duration_ns > INT64_MAX - info->duration_ns)
		return error_new(ERROR_LIMIT, "its losses or its duration are too large to add up");
	info->duration_ns += more->duration_ns;
	merge_text(&info->command, more->command, first, NULL);
	merge_text(&info->backend, more->backend, first, "mixed");
	merge_text(&info->reason, more->reason, first, NULL);
	merge_text(&info->filter, more->filter, first, "some of the profiles were filtered");
	merge_text(&info->filtered_by, more->filtered_by, first, "various filters");
	merge_text(&info->columns, more->columns, first, "events in various modes");
	if (more->failure && !info->failure)
		info->failure = xstrdup(more->failure);
	info->unseen = MIN(info->unseen + more->unseen, INT64_MAX);
	info->dropped = MIN(info->dropped + more->dropped, INT64_MAX);
	merge_cpu(info, more->cpu, first);
	info->user_only = more->user_only && (first || info->user_only);
	info->period = first || info->period == more->period ? more->period : 0;
	info->rate = merge_rates(info->rate, info->samples, more->rate, more->samples);
	info->samples += more->samples;
	info->start_ns = first ? more->start_ns : MIN(info->start_ns, more->start_ns);
	info->sources += MAX(more->sources, 1);
	profile_events_add(&info->events, &more->events);
	profile_metrics_add(&info->metrics, &more->metrics);
	vec_each(warning, &more->warnings)
		warnings_copy(&info->warnings, "", warning);
	return NULL;
}

void profile_info_free(struct profile_info *info)
{
	free(info->command);
	free(info->backend);
	free(info->reason);
	free(info->filter);
	free(info->filtered_by);
	free(info->failure);
	free(info->columns);
	profile_events_free(&info->events);
	profile_metrics_free(&info->metrics);
	warnings_free(&info->warnings);
	*info = (struct profile_info){0};
}
